"""Azure OpenAI, Bedrock and Vertex: their addresses, credentials and errors."""

import json
import sys

import pytest
from models.loopback import KEY, SCHEMA, Raw, complete, failure

from branchwise.errors import ModelError
from branchwise.models import PromptTooLong, Request, Token, TryAgain, load_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

AZURE = "azure:gpt-4.1-mini"
BEDROCK = "bedrock:eu.anthropic.claude-haiku-4-5-20251001-v1:0"
GEMINI = "vertex:gemini-2.5-flash-lite"
CLAUDE = "vertex:anthropic/claude-haiku-4-5"
HELLO = Request("Hello", logprobs=True)


@pytest.mark.parametrize(
    "path", ["", "/", "/openai", "/openai/v1/", "/openai/deployments/chat/chat/completions?api-version=1"]
)
def test_azures_endpoint_may_be_any_that_the_portal_shows(server, monkeypatch, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url + path)
    reply = complete(load_model("azure:prod-chat"), HELLO)
    assert (server.seen[0].path, server.seen[0].body["model"]) == ("/openai/v1/chat/completions", "prod-chat")
    assert reply.tokens == (Token("Yes", {"Yes": -0.1, "No": -2.5}),)


def test_azure_takes_an_entra_token(server, monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "made.up.token")
    complete(load_model(AZURE), HELLO)
    assert server.seen[0].headers["authorization"] == "Bearer made.up.token"


def test_azures_content_filter_is_one_refusal(server):
    server.script = [failure(400, "The response was filtered", code="content_filter", param="prompt")]
    assert complete(load_model(AZURE), HELLO).finish == "refusal"


def test_bedrock_signs_for_its_region(server):
    complete(load_model(BEDROCK), HELLO)
    assert "/eu-west-1/bedrock/aws4_request" in server.seen[0].headers["authorization"]
    assert server.seen[0].path == "/model/eu.anthropic.claude-haiku-4-5-20251001-v1%3A0/converse"


def test_a_bedrock_api_key_is_preferred_and_never_sent_in_the_clear(server, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    with pytest.raises(ModelError, match="Bearer authorization requires an HTTPS endpoint"):
        complete(load_model(BEDROCK), HELLO)
    assert not server.seen


def test_a_bedrock_model_without_structured_output_is_shown_the_schema(server):
    complete(load_model("bedrock:meta.llama3-1-8b-instruct-v1:0"), Request("Pick", schema=SCHEMA))
    assert json.dumps(SCHEMA) in server.seen[0].body["messages"][0]["content"][0]["text"]


@pytest.mark.parametrize(
    ("status", "kind", "message", "raised", "said"),
    [
        (429, "Throttling", "Too many tokens, please wait before trying again.", TryAgain, "429: Too many"),
        (429, "Throttling", "Too many tokens per day, please wait.", ModelError, "quota is used up"),
        (424, "ModelError", "The model failed.", TryAgain, "The model failed"),
        (400, "Validation", "Input is too long for requested model.", PromptTooLong, "too long"),
        (400, "Validation", "The provided model identifier is invalid.", ModelError, "model's name"),
        (400, "Validation", "Retry with the ID of an inference profile.", ModelError, "inference profile"),
        (403, "ExpiredToken", "The security token is expired", ModelError, "aws sso login"),
        (403, "AccessDenied", "arn:aws:sts::1:assumed-role/ci is not authorized", ModelError, "may use"),
    ],
)
def test_bedrocks_errors(server, status, kind, message, raised, said):
    server.script = [failure(status, message, type=f"{kind}Exception")]
    with pytest.raises(raised, match=said):
        complete(load_model(BEDROCK), Request("Hello", system="Be brief."))
    assert len(server.seen) == 1


def test_bedrock_names_its_extra(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(ModelError, match=r"\[bedrock\]"):
        complete(load_model(BEDROCK), HELLO)


@pytest.mark.parametrize(
    ("spec", "ending"),
    [
        (GEMINI, "google/models/gemini-2.5-flash-lite:generateContent"),
        (CLAUDE, "anthropic/models/claude-haiku-4-5:rawPredict"),
    ],
)
def test_vertex_uses_the_project_and_location_and_no_api_key(server, monkeypatch, spec, ending):
    monkeypatch.setenv("GEMINI_API_KEY", "another-key")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "other")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    complete(load_model(spec), HELLO)
    assert server.seen[0].path.endswith(f"/projects/other/locations/europe-west4/publishers/{ending}")
    assert "another-key" not in str(server.seen[0].headers)


@pytest.mark.parametrize("spec", [GEMINI, CLAUDE])
def test_a_revoked_google_account_ends_the_run(server, spec):
    server.routes["/token"] = lambda _: Raw(400, {"error": "invalid_grant", "error_description": "Revoked"})
    with pytest.raises(ModelError, match="gcloud auth"):
        complete(load_model(spec), HELLO)


@pytest.mark.parametrize(
    ("spec", "variables", "advice"),
    [
        (AZURE, {"AZURE_OPENAI_ENDPOINT": None}, "AZURE_OPENAI_ENDPOINT"),
        (AZURE, {"AZURE_OPENAI_API_KEY": None}, "AZURE_OPENAI_API_KEY"),
        (BEDROCK, {"AWS_REGION": None}, "AWS_REGION"),
        (BEDROCK, {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "aws sso login"),
        (BEDROCK, {"AWS_PROFILE": "nobody"}, "nobody"),
        (GEMINI, {"GOOGLE_APPLICATION_CREDENTIALS": "missing.json"}, "gcloud auth"),
    ],
)
def test_a_missing_setting_is_named_before_any_request(server, monkeypatch, spec, variables, advice):
    for name, value in variables.items():
        monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)
    with pytest.raises(ModelError, match=advice):
        complete(load_model(spec), HELLO)
    assert not server.seen


@pytest.mark.parametrize("spec", [AZURE, BEDROCK, GEMINI, CLAUDE])
def test_the_price_and_window_are_known(server, spec):
    complete(model := load_model(spec), HELLO)
    assert model.price.output > model.price.input > 0
    assert model.window >= 200_000
