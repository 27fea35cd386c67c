"""Can a strong model help `ask`? A scripted one, with no profile, is told the truth where evidence misleads.

python benchmarks/overturn.py CASES.jsonl... [--limit N]
"""

import argparse
import json

import branchwise as bw
from branchwise.evaluation.golden_sets import read_sets
from branchwise.models import Reply


class Oracle:
    """It names the truth wherever a reply's form allows, gives no probabilities, and rules nothing out."""

    name, window, price, thinking_tokens = "oracle", 100_000, None, 0

    def __init__(self, truth):
        self._truth = truth

    async def open(self):
        pass

    async def close(self):
        pass

    async def complete(self, request):
        return Reply(json.dumps(self._filled(request.schema, request.schema.get("$defs"))), None, None)

    def _filled(self, schema, definitions):
        if "$ref" in schema:
            return self._filled(definitions[schema["$ref"].rpartition("/")[2]], definitions)
        if options := schema.get("enum"):
            return next((each for each in (self._truth, "unsupported") if each in options), options[0])
        if "properties" in schema:
            return {name: self._filled(each, definitions) for name, each in schema["properties"].items()}
        return (
            [self._filled(schema["items"], definitions)]
            if "items" in schema
            else schema.get("const", self._truth)
        )


def chosen(question, model):
    return bw.ask(question.text, *question.sources, choices=question.choices, model=model).choice


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--limit", type=int, default=100)
    args = parser.parse_args()

    for cases in read_sets(args.sets):
        overturned = []
        for case in cases[: args.limit]:
            truth = case.labels.answers[0]
            if chosen(case.question, "none") != truth:
                overturned.append(chosen(case.question, Oracle(truth)) == truth)
        print(f"{cases[0].set}: {sum(overturned)} of {len(overturned)} wrong rankings overturned")


if __name__ == "__main__":
    main()
