"""What an evaluation gives back."""

from dataclasses import dataclass
from typing import Any

from branchwise.evaluation.marking import Mark
from branchwise.evaluation.regression import Change
from branchwise.evaluation.summaries import Group
from branchwise.evaluation.sweeps import Sweep
from branchwise.search.states import json_of


@dataclass(frozen=True, kw_only=True)
class Report:
    command: str
    model: str | None
    answer_model: str | None
    prompts: dict[str, dict[str, str]]  # each method's versions
    cases: int
    overall: Group
    sets: dict[str, Group]
    tags: dict[str, Group]
    sweeps: dict[str, Sweep]
    changes: dict[str, Change]  # since the report that it was run against
    marks: list[Mark]  # one for each case and method, with its run's id
    warnings: list[str]

    @property
    def regressions(self) -> list[str]:
        return [f"{method}: {each.regression}" for method, each in self.changes.items() if each.regression]

    def to_json(self) -> dict[str, Any]:
        return {**json_of(self), "regressions": self.regressions}

    def to_html(self) -> str:
        """One page that needs no other file and no network."""
        from branchwise.evaluation.page import page

        return page(self)
