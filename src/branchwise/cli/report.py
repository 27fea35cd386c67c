"""Prints a result: the answer, the reason against each rival, and the sources."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby

from rich.console import Console
from rich.text import Text

from branchwise.cli.text import complain, console, counted, harmless, literal, one_line, print_json, shortened
from branchwise.runs.doubts import unstated_doubts
from branchwise.search.citation import Citation
from branchwise.search.result import Candidate, Result

Body = Callable[[Console, Result], None]

HEADINGS = {
    "answered": ("Answer", "bold green"),
    "needs_review": ("Best so far (needs review)", "bold yellow"),
    "no_answer": ("No answer", "bold red"),
}
MOST_RIVALS = 8
LONGEST_QUOTE = 400


def print_result(out: Console, result: Result) -> None:
    out.print(Text(*HEADINGS[result.status]))
    if result.text:
        indented(out, literal(result.text))
    if doubts := unstated_doubts(result):
        indented(out, literal(one_line(f"In doubt: {' '.join(doubts)}"), "yellow"))
    if len(result.steps) > 1:
        heading(out, "Steps")
        for number, step in enumerate(result.steps, 1):
            indented(out, literal(f"{number}. {one_line(step, 300)}"))
    print_rivals(out, result)
    referred_to = {*_own_citations(result), *(each for rival in _rivals(result) for each in rival.citations)}
    if sources := [citation for citation in result.citations if citation.id in referred_to]:
        heading(out, "Sources")
        print_citations(out, sources)
    print_usage(out, result)


def report(result: Result, *, as_json: bool, body: Body = print_result) -> None:
    """Print the warnings to stderr, and the result to stdout as JSON or through `body`."""
    for warning in result.warnings:
        complain(warning, "Warning")
    if as_json:
        print_json(result.to_json())
    else:
        body(console(), result)


def print_rivals(out: Console, result: Result) -> None:
    if explained := _rivals(result):
        heading(out, "Why not")
        for reason, rivals in groupby(explained, _cited_reason):  # neighbours with one reason share it
            for rival in rivals:
                indented(out, literal(one_line(rival.thought, 300), "bold"))
            indented(out, literal(reason), 4)


def _cited_reason(rival: Candidate) -> str:
    return " ".join([rival.reason, *(f"[{each}]" for each in rival.citations)])


def _rivals(result: Result) -> list[Candidate]:
    return [rival for rival in result.rivals if rival.reason][:MOST_RIVALS]


def _own_citations(result: Result) -> list[str]:
    """Return the citation ids in the answer's text, or else those of the winning candidate."""
    marked = re.findall(r"\[(e\d+)\]", result.answer or "")
    return marked or [each for winner in result.candidates[:1] for each in winner.citations]


def print_citations(
    out: Console, citations: Iterable[Citation], longest: int = LONGEST_QUOTE, keep_lines: bool = False
) -> None:
    """Print each place and quote. A quote with indented lines, such as code, always keeps its lines."""
    for citation in citations:
        out.print(literal(f"  [{citation.id}] {one_line(citation.place)}", "cyan"), soft_wrap=True)
        if re.search(r"\n" if keep_lines else r"\n[ \t]+\S", citation.quote):
            quote = shortened(harmless(citation.quote), longest).expandtabs(4).replace("\n", "\n     ")
            out.print(literal(f'    "{quote}"', "dim"), soft_wrap=True)
        else:
            indented(out, literal(f'"{one_line(citation.quote, longest)}"', "dim"), 4)


def print_usage(out: Console, result: Result) -> None:
    usage = result.usage
    parts = [
        *(["one reading"] if result.details.get("route") == "cheap" else []),
        counted(usage.calls, "call"),
        counted(usage.retrievals, "retrieval"),
        counted(usage.tokens, "token"),
        *([f"${usage.cost:.4f}"] if usage.cost else []),
        f"{usage.seconds:.1f} s",
    ]
    out.print(f"\nRun {result.run} ({result.stop}): {', '.join(parts)}", style="dim", soft_wrap=True)


def heading(out: Console, title: str) -> None:
    out.print(f"\n{title}", style="bold")


def indented(out: Console, text: Text, by: int = 2) -> None:
    for line in text.wrap(out, max(out.width - by, 20)):
        line.rstrip()
        out.print(Text(" " * by) + line, soft_wrap=True)
