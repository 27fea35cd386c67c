"""The example folder, and scripted models that answer questions about it."""

import json
import math
import re
from pathlib import Path

from scripted import Said, quote_of

FOLDER = Path(__file__).parents[1] / "examples/outage"
QUESTION = "Why did checkout fail on 14 March?"
EXPORT = "The revenue export held the database connections"
RELEASE = "The storefront release"
GATEWAY = "The payment gateway"
EXPLANATION = "The revenue export held 180 connections, which left too few for checkout."
MENTIONS = {EXPORT: "revenue export", RELEASE: "rolled the storefront", GATEWAY: "gateway was healthy"}
UNKNOWN = "Undetermined"
SMALL = "SmolLM3-3B"  # a name that has a small model's profile


def quotes(asked, words):
    return [quote] if (quote := quote_of(asked, words)) else []


def finding(asked, name, answer, standing="supported", words=None, **more):
    return {
        "id": name,
        "part": "",
        "answer": answer,
        "reason": f"{answer} is {standing}.",
        "quotes": quotes(asked, MENTIONS.get(answer, answer) if words is None else words),
        "standing": standing,
        "probability": {"supported": 0.9, "open": 0.4, "ruled out": 0.02}[standing],
        **more,
    }


def sentence(asked, text, words, inferred=False):
    return {
        "text": text,
        "quotes": [quote_of(asked, words) or {"passage": "p1", "text": words}],
        "inferred": inferred,
    }


def judgement(hypotheses=(), progress="settled", answer="", sentences=(), lookups=(), **more):
    """A strong model's reply. A lookup is (hypothesis, action, target, file)."""
    wanted = [dict(zip(("for", "action", "target", "file"), each, strict=True)) for each in lookups]
    said = {
        "hypotheses": list(hypotheses),
        "progress": progress,
        "answer": answer,
        "sentences": list(sentences),
    }
    return {**said, "lookups": wanted, "conflicts": [], "gap": "", **more}


def may_look(asked):
    return "more rounds" in asked.prompt


def reader(best=EXPORT, proposals=(RELEASE, EXPORT, GATEWAY), sentences=(EXPLANATION,)):
    """A strong model that settles at once. `best` may be a function of what was asked."""

    def script(asked):
        winner = best(asked) if callable(best) else best
        known = dict(re.findall(r"^- (h\d+) \(open\): (.*)", asked.prompt, re.MULTILINE))
        named = known or {f"h{number}": answer for number, answer in enumerate(dict.fromkeys(proposals), 1)}
        findings = [
            finding(asked, name, answer, "supported" if answer == winner else "ruled out")
            for name, answer in named.items()
        ]
        told = [sentence(asked, text, "held 180") for text in sentences if quote_of(asked, "held 180")]
        return judgement(findings, answer=winner, sentences=told or [sentence(asked, "So it seems.", "")])

    return script


def filler(folder):
    """Write more text than a model may simply read, so that it has to look things up."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(8):
        (folder / f"{number}.txt").write_text(" ".join(f"filler{number}x{word}" for word in range(400)))
    return folder


def looking_further(asked):
    """A strong model that leans to the export, and wants a lookup for each answer."""
    findings = [finding(asked, "h1", EXPORT, "open"), finding(asked, "h2", RELEASE, "open")]
    return judgement(
        findings, "look further", lookups=[(each["id"], "search", each["answer"], "") for each in findings]
    )


def readout(**chances):
    """A one-token reply with these probabilities."""
    top = [{"token": label, "logprob": math.log(chance)} for label, chance in chances.items()]
    best = max(top, key=lambda each: each["logprob"])
    return Said(best["token"], "length", logprobs=[best | {"top_logprobs": top}])


def options_in(asked):
    return dict(re.findall(r"^([A-Z])\. (.*)", asked.prompt.rpartition("Question: ")[2], re.MULTILINE))


def picking(asked, favourite, chance):
    """A readout in which the other options share what is left."""
    options = options_in(asked)
    others = (1 - chance) / max(len(options) - 1, 1)
    return readout(**{key: chance if each == favourite else others for key, each in options.items()})


def are_opposed(one, other):
    """All that the scripted models know of meaning."""
    return len({bool(re.search("(not|n't|nobody) approved", each, re.I)) for each in (one, other)}) == 2


def small_reader(
    answer=EXPORT, stated=0.99, rivals=("", ""), search="", standing=(), in_full=None, descriptions=()
):
    """A small model. An argument may be a function of the evidence. It rules out all but the `standing`."""

    def script(asked):
        def given(value):
            return value(asked.prompt.partition("</evidence>")[0]) if callable(value) else value

        if "short_answer" in asked.fields:
            text = json.dumps({"short_answer": given(answer)})
            return Said(text, logprobs=[{"token": text, "logprob": -0.01}])
        if asked.prompt.endswith("Answer in a few words."):
            return given(answer if in_full is None else in_full)
        if "option" in asked.fields:
            options = json.loads(re.search(r"Options: (.*)", asked.prompt)[1])
            return {"option": UNKNOWN if UNKNOWN in options else options[-1]}
        if "descriptions" in asked.fields:
            return {"descriptions": list(descriptions)}
        if asked.fields:
            return dict(
                zip(
                    asked.fields,
                    rivals if "first" in asked.fields else [search],
                    strict=True,
                )
            )
        if rival := re.search('rule out "(.*)"', asked.prompt):
            return readout(Yes=0.1, No=0.9) if rival[1] in standing else readout(Yes=0.9, No=0.1)
        if proposed := re.search('give this answer: "(.*)"', asked.prompt):
            return readout(Yes=0.9, No=0.1) if proposed[1] == given(answer) else readout(Yes=0.1, No=0.9)
        if pair := re.search("First answer: (.*)\nSecond answer: (.*)", asked.prompt):
            return readout(Yes=0.1, No=0.9) if are_opposed(*pair.groups()) else readout(Yes=0.9, No=0.1)
        if "not known?" in asked.prompt:
            return readout(Yes=0.9, No=0.1) if UNKNOWN in asked.prompt else readout(Yes=0.1, No=0.9)
        if not (options := options_in(asked)):
            return readout(Yes=given(stated), No=1 - given(stated))
        pick = next((letter for letter, option in options.items() if option == given(answer)), [*options][-1])
        return readout(**dict.fromkeys(options, 0.001) | {pick: 0.99})

    return script
