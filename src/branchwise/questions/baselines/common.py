"""What the baselines share: what they are told, and how an answer becomes a result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from branchwise.documents import Passage
from branchwise.errors import InputError
from branchwise.llm import Context
from branchwise.llm.profile import Profile
from branchwise.questions import prompts
from branchwise.questions.exhibits import Exhibits, places, tidy
from branchwise.questions.question import Question
from branchwise.questions.rag import NOT_WEIGHED
from branchwise.questions.wording import gist, kind_of_answer
from branchwise.questions.writing import Writer, cited
from branchwise.running.options import Effort, Shape
from branchwise.search.citation import Footnotes
from branchwise.search.problem import Problem
from branchwise.search.result import Candidate, Conclusion

RAG_PROMPT = {"rag": prompts.VERSIONS["rag"]}


@dataclass(frozen=True, slots=True)
class Brief:
    question: str
    choices: list[str]
    branches: int
    depth: int
    allowance: int | None = None  # of tokens, for self-consistency

    @property
    def posed(self) -> str:
        return f"Question: {self.question}" + "".join(f"\n- {choice}" for choice in self.choices)

    @property
    def wanted(self) -> str:
        return "one of the options" if self.choices else kind_of_answer(self.question)

    def rag_prompt(self, labels: Sequence[str], writer: Profile) -> prompts.Prompt:
        return prompts.rag(self.question, self.choices, labels, writer)

    def choice_in(self, answer: str) -> str | None:
        """None if the model declined to answer."""
        if answer in self.choices:
            return answer
        return None if gist(answer) in ("", prompts.NONE) else tidy(answer)


class Baseline(NamedTuple):
    problem: Callable[[Brief], Problem]
    shapes: Mapping[Effort, Shape]  # its own, since the tree's limit on calls would starve it
    prompts: Mapping[str, str]
    retrieves: bool = True


class Desk:
    """Writes an answer from some passages, with its quotes checked as the tree's are."""

    def __init__(self, brief: Brief, passages: list[Passage], ctx: Context) -> None:
        self.exhibits = Exhibits().labelled(passages)
        self.notes = Footnotes()
        self._question = Question.within(brief.question, ctx)
        self.writer = Writer(self._question, self.exhibits, ctx)

    def answer(self, choice: str, reply: Any) -> str:
        nearest = [self._question.telling_sentence(each) for each in list(self.exhibits.values())[:1]]
        return cited(self.writer.claims(choice, prompts.sentences_in(reply), nearest), self.notes)

    @property
    def cited(self) -> list[str]:
        return [each.id for each in self.notes.citations]


def concluded(
    brief: Brief,
    candidates: list[Candidate],
    passages: Iterable[Passage] = (),
    answer: str | None = None,
    notes: Footnotes | None = None,
) -> Conclusion:
    """The first candidate is the choice, if there is an answer. No baseline has grounds for confidence."""
    named = {each.choice for each in candidates}
    unweighed = [Candidate(c, c, "open", None, NOT_WEIGHED) for c in brief.choices if c not in named]
    return Conclusion(
        status="needs_review" if answer else "no_answer",
        answer=answer,
        choice=candidates[0].choice if answer else None,
        candidates=[*candidates, *unweighed],
        citations=notes.citations if notes else [],
        details={"passages": places(passages)} | ({} if answer else {"why": "The model gave no answer."}),
    )


def require_model(method: str, model: object) -> None:
    if model is None:
        raise InputError(f"The method {method} needs a model, and the model is `none`.")
