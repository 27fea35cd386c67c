"""The Markdown export: a post-mortem draft with the run's findings, and headings for people to fill in."""

import re
from collections.abc import Iterable, Iterator

from branchwise.runs.attribution import basis_label
from branchwise.runs.exports.answer import answer_parts
from branchwise.runs.run_view import RunView
from branchwise.search.result import Result

HEADINGS = {"answered": "Answer", "needs_review": "Best so far (needs review)", "no_answer": "No answer"}
TO_WRITE = {
    "Impact": "who was affected, how badly and for how long",
    "Actions": "what will be done, by whom and by when",
}
MARKUP = re.compile(
    r"[\\`*\[\]<>|~&#$@]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # inside a word, an underscore is plain
    r"|:(?=//)|(?<=www)\."  # a bare address would become a link
    r"|^[-+=]"
)
LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
CITATION_MARK = re.compile(r"\\\[(e\d+)\\\](?![(:])")  # before either of these, it would make a link


def post_mortem(view: RunView) -> str:
    result, warnings = view.result, view.run_state.warnings
    blocks = [f"# {plain(view.title)}"]
    blocks += _findings(view, result) if result else ["This run has not finished."]
    if warnings:
        blocks += ["## Caveats", "\n".join(f"- {plain(each)}" for each in warnings)]
    for heading, prompt in TO_WRITE.items():
        blocks += [f"## {heading}", f"*To write: {prompt}.*"]
    if result:
        blocks += [*_evidence(result), "## Method", _method(view, result)]
    return "\n\n".join(blocks) + "\n"


def plain(text: object) -> str:
    """Return `text` on one line, with its Markdown syntax escaped."""
    return LIST_NUMBER.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", " ".join(str(text).split())))


def _findings(view: RunView, result: Result) -> Iterator[str]:
    yield f"## {HEADINGS[result.status]}"
    if result.choice and view.basis:
        yield f"**{plain(result.choice)}** ({basis_label(view.basis, settled=result.status == 'answered')})"
    for text, is_laid_out in answer_parts(result):
        lines = (CITATION_MARK.sub(r"[\1]", plain(line)) for line in text.splitlines() if line.strip())
        yield from [_fenced(text)] if is_laid_out else lines
    if len(result.steps) > 1:
        yield "## Steps"
        yield "\n".join(f"{number}. {plain(step)}" for number, step in enumerate(result.steps, 1))
    if view.run_state.started.get("command") == "diagnose" and result.details.get("timeline"):
        yield "## Timeline"
        if onset := result.details["onset"]:
            yield f"The symptom began at {_clock(onset)} UTC."
        events = (
            (_clock(each["time"]), plain(each["entity"]), _cited(each["text"], each["citations"]))
            for each in result.details["timeline"]
        )
        yield _table(("Time (UTC)", "Where", "What changed"), events)
    if rivals := result.rivals:
        yield "## Why not"
        rows = (
            (plain(each.thought), _score(each.score), _cited(each.reason, each.citations)) for each in rivals
        )
        yield _table(("Rival", "Score", "Reason"), rows)


def _evidence(result: Result) -> Iterator[str]:
    if result.citations:
        yield "## Evidence"
    for citation in result.citations:
        yield f"**[{plain(citation.id)}]** {plain(citation.place)}"
        yield _fenced(citation.quote)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _method(view: RunView, result: Result) -> str:
    started, usage = view.run_state.started, result.usage
    models = dict.fromkeys(filter(None, (started.get("model"), started.get("answer_model"))))
    facts = {
        "Run": f"{view.run}, of branchwise {started.get('command')}",
        "Model": ", ".join(models) if usage.calls else "none",
        "Search": f"{started.get('strategy')}; nodes: {len(view.nodes):,}; stop: {result.stop}",
        "Spent": f"{usage.seconds:.1f} s; calls: {usage.calls:,}; retrievals: {usage.retrievals:,}; "
        f"tokens: {usage.tokens:,}" + (f"; cost: ${usage.cost:.4f}" if usage.cost else ""),
    }
    return "\n".join(f"- {name}: {plain(fact)}" for name, fact in facts.items())


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ("---",) * len(header), *rows])


def _cited(text: str, ids: list[str]) -> str:
    return f"{plain(text)} {''.join(f'[{plain(each)}]' for each in ids)}".strip()


def _score(score: float | None) -> str:
    return "" if score is None else plain(round(score, 2) if isinstance(score, float) else score)


def _clock(iso: str) -> str:
    return plain(iso.replace("T", " ").removesuffix("Z"))
