"""Writes the decision up, in Markdown. Whatever came from a user, a document or a model stays plain text."""

from collections.abc import Iterable, Iterator, Sequence

import branchwise as bw
from branchwise.problems.decide.appraisal import Appraisal
from branchwise.runs.exports.markdown import plain


def write_record(
    winner: Appraisal | None, rivals: Sequence[Appraisal], doubts: Sequence[str], notes: bw.Footnotes
) -> str:
    appraisals = [winner, *rivals] if winner else rivals
    sections = {
        "Decision": list(_decision(winner, doubts, notes)),
        "To review": [f"- {plain(doubt)}" for doubt in doubts],
        "Comparison": list(_comparison(appraisals)),
        "Rejected options": [line for rival in rivals for line in _rejection(rival, winner, notes)][1:],
        "Sources": list(map(_source, notes.citations)),
    }
    written = (f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines)
    return "\n\n".join([f"# {plain(appraisals[0].decision.question)}", *written])


def summary(appraisal: Appraisal, winner: Appraisal | None) -> str:
    if appraisal.failed:
        return f"It fails the gate {' and the gate '.join(appraisal.failed)}."
    against = f", against {_total(winner)}" if winner and winner is not appraisal else ""
    return f"Its score is {_total(appraisal)}{against}."


def _decision(winner: Appraisal | None, doubts: Sequence[str], notes: bw.Footnotes) -> Iterator[str]:
    if not winner:
        yield "None: every option that was weighed fails a gate."
        return
    word = "Proposed" if doubts else "Chosen"
    yield f"{word}: **{plain(winner.option.name)}**. {summary(winner, winner)}\n"
    yield from _findings(winner, winner.ratings, notes)


def _comparison(appraisals: Sequence[Appraisal]) -> Iterator[str]:
    decision = appraisals[0].decision
    labels = {each.name: f"{each.name} (weight {each.weight:g})" for each in decision.criteria}
    labels |= {gate.name: f"Gate: {gate.name}" for gate in decision.gates}
    yield _row(["", *(appraisal.option.name for appraisal in appraisals)])
    yield "|---" * (1 + len(appraisals)) + "|"
    for name, label in labels.items():
        yield _row(
            [
                label,
                *(
                    appraisal[name].verdict if name in appraisal.ratings else "not tried"
                    for appraisal in appraisals
                ),
            ]
        )
    yield _row(["Score", *map(_total, appraisals)])


def _rejection(rival: Appraisal, winner: Appraisal | None, notes: bw.Footnotes) -> list[str]:
    heading = f"### {plain(rival.option.name)}\n\n{plain(summary(rival, winner))}"
    grounds = _findings(rival, rival.failed or rival.ratings, notes)
    return ["", heading, *([""] if grounds else []), *grounds]


def _findings(appraisal: Appraisal, names: Iterable[str], notes: bw.Footnotes) -> list[str]:
    def line(name: str) -> str:
        found = appraisal[name]
        parts = f"- {plain(name)}: {found.verdict}.", plain(found.reason), notes.marks(found.quotes)
        return " ".join(filter(None, parts))

    return list(map(line, names))


def _source(citation: bw.Citation) -> str:
    return f'- [{citation.id}] {plain(citation.place)}: "{plain(citation.quote)}"'


def _total(appraisal: Appraisal) -> str:
    return "unknown" if (total := appraisal.total()) is None else f"{total:.2f}"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(plain, cells))} |"
