"""The example folder, and a scripted model that answers questions about it."""

import re
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "examples/outage"
QUESTION = "Why did checkout fail on 14 March?"
EXPORT = "The revenue export held the database connections"
RELEASE = "The storefront release"
GATEWAY = "The payment gateway"
EXPLANATION = "The revenue export held 180 connections, which left too few for checkout."
MENTIONS = {EXPORT: "held 180", RELEASE: "rolled the storefront", GATEWAY: "gateway was healthy"}


def label_of(asked, words):
    found = re.search(rf"^\[(p\d+)\].*{words}", asked.prompt, re.MULTILINE)
    return found[1] if found else None


def step(asked):
    for name, field in {"rag": "answer", "write": "sentences", "judge": "best", "propose": "query_1"}.items():
        if field in asked.fields:
            return name
    return "propose"


def reader(best=EXPORT, proposals=(RELEASE, EXPORT, GATEWAY), sentences=(EXPLANATION,), verdicts=None):
    """`best` may be a function of what was asked. `verdicts` replaces its finding on every answer."""

    def finding(asked, answer, winner):
        verdict = verdicts or ("supported" if answer == winner else "contradicted")
        evidence = label_of(asked, MENTIONS.get(answer, "nothing")) or "none"
        return {"reason": f"{answer} is {verdict}.", "evidence": evidence, "verdict": verdict}

    def script(asked):
        winner = best(asked) if callable(best) else best
        if step(asked) == "propose":
            answers = {f"answer_{n}": answer for n, answer in enumerate(proposals, 1)}
            return {name: answers.get(name, f"search {asked.number} {name}") for name in asked.fields}
        if step(asked) == "judge":
            named = re.findall(r"^(candidate_\d+): (.*)", asked.prompt, re.MULTILINE)
            return {name: finding(asked, answer, winner) for name, answer in named} | {"best": winner}
        label = label_of(asked, "held 180") or label_of(asked, "")
        return {"answer": winner, "sentences": [{"text": text, "evidence": label} for text in sentences]}

    return script
