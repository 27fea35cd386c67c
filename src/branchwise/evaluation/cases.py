"""A golden case, in two parts. A trial is given the `CaseInput` alone, so no label can reach a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class CaseInput:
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
        """None for a playbook that is bundled."""
        return file if (file := Path(self.playbook or "")).is_file() else None


@dataclass(frozen=True, slots=True)
class Labels:
    answers: tuple[str, ...] = ()  # the answer, then its aliases
    rubric: tuple[str, ...] = ()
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
