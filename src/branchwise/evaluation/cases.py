"""A golden case: its input and its labels. A trial gets only the input, so labels cannot reach a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class CaseInput:
    """All that a method is given for one case."""

    id: str
    text: str  # for `diagnose` the symptom, and for `solve` the input
    sources: tuple[Path, ...] = ()
    baseline: tuple[Path, ...] = ()
    choices: tuple[str, ...] = ()
    at: str | None = None
    tz: str | None = None
    playbook: str | None = None
    input_file: Path | None = None  # the one that `text` names, for a problem that is read from a file

    @property
    def playbook_file(self) -> Path | None:
        """The playbook's path, or None if it is bundled or unset."""
        return file if (file := Path(self.playbook or "")).is_file() else None


@dataclass(frozen=True, slots=True)
class Labels:
    """The expected answer and evidence for one case."""

    answers: tuple[str, ...] = ()  # the answer, then its aliases
    is_unanswerable: bool = False  # the right result is `no_answer`
    rubric: tuple[str, ...] = ()
    mechanism: tuple[str, ...] = ()  # regular expressions, all of which the stated mechanism must match
    lines: tuple[tuple[int, int], ...] = ()  # the first and last of each span of lines that tells the cause
    evidence: tuple[str, ...] = ()
    ruled_out: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a wrong candidate's passages
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class GoldenCase:
    set: str  # the name of its file
    question: CaseInput
    labels: Labels

    @property
    def name(self) -> str:
        return f"{self.set}/{self.question.id}"
