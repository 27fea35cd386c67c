"""The baseline methods, written as problems so that they use the same engine and meter as the tree."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from branchwise.errors import InputError
from branchwise.llm import Context
from branchwise.llm.proposers import sample_steps
from branchwise.llm.sampling import PROPOSAL_TEMPERATURE, record
from branchwise.llm.voting import vote
from branchwise.running.options import Effort, Shape
from branchwise.running.tuned_problem import Task, TunedProblem
from branchwise.search.budget import Budget
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Score, Verdict, read_verdict
from branchwise.search.result import Conclusion

Method = Literal["direct", "cot", "self-consistency", "best-of-n", "refine"]

PROMPTS = {"direct": "1", "cot": "1", "revise": "1", "choose": "1"}
DIRECT = '{question}\n\nReply in JSON, with the answer alone under the key "answer".'
REASONED = """Reply in JSON, with these keys.
"reasoning": your working, step by step
"answer": the answer alone"""
REVISE = """{question}

An earlier answer:
{answer}

{feedback} Give a better answer, or the same one if nothing is wrong with it."""
CHOOSE = "{question}\n\nBelow are several answers to that. Choose the one most likely to be right."
REPLY_TOKENS = 1500

# `branches` is the number of samples, or of drafts.
SHAPES: dict[Effort, Shape] = {
    "low": Shape(1, 3, Budget(calls=12, nodes=1000)),
    "medium": Shape(1, 5, Budget(calls=40, nodes=1000)),
    "high": Shape(1, 15, Budget(calls=200, nodes=1000)),
}


@dataclass(frozen=True, slots=True)
class Answer:
    """One reply to the question, or the question itself at the root."""

    answer: str
    reasoning: str = ""
    draft: int = 1  # 0 is the question itself
    agreement: tuple[int, int] = (1, 1)  # (samples with this answer, all samples)

    def __str__(self) -> str:
        return self.answer

    @property
    def normalised(self) -> str:
        return " ".join(self.answer.casefold().split()).rstrip(".")


def baseline(method: Method, task: Task | str) -> TunedProblem:
    """Return the problem that answers `task` by `method`. The task's check applies to every answer."""
    task = Task(task) if isinstance(task, str) else task
    if not isinstance(task, Task) or not task.question.strip():
        raise InputError(f"A baseline needs a question, as text or a Task, not {task!r}.")
    if method not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    return TunedProblem(
        start=Answer(task.question, draft=0),
        key=lambda attempt: (attempt.draft, attempt.normalised),
        conclude=partial(_conclude, task),
        name=method,
        prompts=PROMPTS,
        shapes=SHAPES,
        **{"check": partial(_check, task), **METHODS[method](task)},
    )


def _direct(task: Task) -> dict[str, Any]:
    return {"propose": _likeliest_reply(DIRECT.format(question=task.question), record(answer=str))}


def _chain_of_thought(task: Task) -> dict[str, Any]:
    return {"propose": _likeliest_reply(f"{task.question}\n\n{REASONED}", _reasoned())}


def _self_consistency(task: Task) -> dict[str, Any]:
    def agreement(attempt: Answer) -> Score:
        same, samples = attempt.agreement
        return Score(same / samples, f"{same} of {samples} samples")

    return {"propose": _sampled_replies(task), "score": agreement, "until": "best"}


def _best_of_n(task: Task) -> dict[str, Any]:
    def with_reasoning(attempt: Answer) -> str:
        return f"{attempt.reasoning}\nAnswer: {attempt.answer}"

    judge = vote(lambda _: CHOOSE.format(question=task.question), describe=with_reasoning)
    return {"propose": _sampled_replies(task), "judge": judge, "until": "best"}


def _refine(task: Task) -> dict[str, Any]:
    async def revise(last: Answer, ctx: Context) -> list[Answer]:
        if last.draft == ctx.branches:
            return []
        verdict, fault = _check(task, last)
        wrong = verdict is Verdict.INVALID
        feedback = f"A check found it wrong: {fault or 'it failed'}." if wrong else "Look for its faults."
        revision = REVISE.format(question=task.question, answer=last.answer, feedback=feedback)
        text = f"{revision if last.draft else task.question}\n\n{REASONED}"
        reply = await ctx.ask(
            text, _reasoned(), temperature=PROPOSAL_TEMPERATURE if wrong else 0, max_tokens=REPLY_TOKENS
        )
        attempt = reply and Answer(**reply, draft=last.draft + 1)
        has_settled = attempt and last.draft and not wrong and attempt.normalised == last.normalised
        return [attempt] if attempt and not has_settled else []

    def check(attempt: Answer) -> tuple[Verdict, str]:
        """Like `_check`, but a wrong draft stays open, to be revised."""
        verdict, reason = _check(task, attempt)
        return Verdict.OPEN if verdict is Verdict.INVALID else verdict, reason

    def draft_number(attempt: Answer) -> int | None:
        return None if _check(task, attempt)[0] is Verdict.INVALID else attempt.draft

    return {"propose": revise, "check": check, "score": draft_number}


METHODS: dict[Method, Callable[[Task], dict[str, Any]]] = {
    "direct": _direct,
    "cot": _chain_of_thought,
    "self-consistency": _self_consistency,
    "best-of-n": _best_of_n,
    "refine": _refine,
}


def _reasoned() -> Any:
    return record(reasoning=str, answer=str)


def _likeliest_reply(prompt: str, form: Any) -> Callable[..., Any]:
    async def propose(state: Answer, ctx: Context) -> list[Answer]:
        reply = None if state.draft else await ctx.ask(prompt, form, max_tokens=REPLY_TOKENS)
        return [Answer(**reply)] if reply else []

    return propose


def _sampled_replies(task: Task) -> Callable[..., Any]:
    sample = sample_steps(
        lambda _: f"{task.question}\n\n{REASONED}",
        _reasoned(),
        then=lambda _, reply: Answer(**reply),
        max_tokens=REPLY_TOKENS,
    )

    async def propose(state: Answer, ctx: Context) -> list[Answer]:
        attempts: Sequence[Answer] = [] if state.draft else await sample(state, ctx)
        tally = Counter(attempt.normalised for attempt in attempts)
        return [
            replace(attempt, agreement=(tally[attempt.normalised], len(attempts))) for attempt in attempts
        ]

    return propose


def _check(task: Task, attempt: Answer) -> tuple[Verdict, str]:
    if not attempt.normalised:
        return Verdict.INVALID, "the answer is empty"
    return read_verdict(task.check(attempt.answer) if task.check and attempt.draft else Verdict.OPEN)


def _conclude(task: Task, outcome: Outcome) -> Conclusion:
    if outcome.best and _check(task, outcome.best.state)[0] is not Verdict.INVALID:
        return replace(outcome.draft, steps=[])
    # Drafts that were left open for revision are wrong all the same.
    wrong = [replace(candidate, status="pruned") for candidate in outcome.draft.candidates]
    return Conclusion(candidates=wrong)
