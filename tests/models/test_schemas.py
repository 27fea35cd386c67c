"""Reply types that JSON Schema can describe in ways that strict servers reject."""

import json
from typing import Annotated, Literal, NamedTuple

import pytest
from models.loopback import Say, complete
from pydantic import BaseModel, Field
from scripted import anything

import branchwise as bw
from branchwise.llm.structured_output import ReplyParser
from branchwise.models import Request, load_model


class Stop(NamedTuple):
    name: str
    minutes: int


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


KINDS = [
    (tuple[int, int], (1, 1)),
    (tuple[Literal["a"], int], ("a", 1)),
    (list[tuple[bool, tuple[int, Literal["a"]]]], [(True, (1, "a"))] * 2),
    (Stop, Stop("text 1 tuple_item_1", 1)),
    (set[int], {1}),
    (Annotated[Cat | Dog, Field(discriminator="kind")], Cat(kind="cat")),
]


@pytest.mark.parametrize(("kind", "value"), KINDS)
def test_the_schema_is_strict_and_the_reply_has_the_type_asked_for(serve, kind, value):
    server, replies = serve(anything), []
    bw.solve(
        bw.Problem(0, lambda _, ctx: replies.append(ctx.ask("Fill it in", kind)) or []), **server.options
    )
    assert replies == [value]
    sent = json.dumps(server.asked[0].schema)
    assert not any(word in sent for word in ("prefixItems", "uniqueItems", "oneOf", "$defs"))


@pytest.mark.parametrize(
    "spec", ["openai:gpt-4.1-mini", "anthropic:claude-haiku-4-5", "gemini:gemini-2.5-flash-lite"]
)
def test_each_sdk_takes_a_tuple(server, spec):
    form = ReplyParser(bw.record(stop=Stop, place=tuple[int, int]))
    server.script = [Say('{"stop": ["depot", 5], "place": [1, 2]}')]
    reply = complete(load_model(spec), Request("Where?", schema=form.schema))
    assert form.read(reply.text) == {"stop": Stop("depot", 5), "place": (1, 2)}
    assert '"required": ["tuple_item_1", "tuple_item_2"]' in json.dumps(server.seen[0].body)
