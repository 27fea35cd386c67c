"""`ask`: checks its arguments, and runs an investigation or a baseline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack, get_args

from branchwise.blocking import blocking
from branchwise.documents import Retriever
from branchwise.documents.trust import Distrust
from branchwise.errors import InputError, require_count
from branchwise.files import PathLike
from branchwise.investigation.hypotheses import Assessment
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges import PROMPTS
from branchwise.investigation.tree import Investigation
from branchwise.llm.profile import Profile
from branchwise.masking import mask
from branchwise.questions.baselines import BASELINES, Brief
from branchwise.questions.methods import Method
from branchwise.running.follow_ups import Earlier, earlier_of
from branchwise.running.options import Effort, RunOptions, Shape, shaped
from branchwise.running.run_inputs import absolute
from branchwise.running.solve import solve_async
from branchwise.search.budget import Budget
from branchwise.search.result import Result

SHAPES: dict[Effort, Shape] = {
    "low": Shape(1, 2, Budget(calls=8, retrievals=300, depth=1)),
    "medium": Shape(2, 3, Budget(calls=20, retrievals=400, depth=3)),
    "high": Shape(3, 4, Budget(calls=40, retrievals=600, depth=5)),
}
REQUESTS_A_LEVEL, USUAL_DEPTH = 3, 3
LONGEST_QUESTION = 20_000  # characters
MOST_CANDIDATES = 50


async def ask_async(
    question: str,
    *paths: PathLike,
    after: str | Earlier | None = None,
    choices: Iterable[str] = (),
    method: Method = "auto",
    retriever: Retriever | None = None,
    distrust: PathLike | Iterable[PathLike] | Distrust = (),
    allowance: int | None = None,
    profile: Profile | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Answer from files, folders or a retriever, with citations and a reason against each rival.

    `after` names a stored run, whose sources and findings this question starts from.
    `distrust` names files, folders or patterns among the sources that deserve less trust.
    With the method "self-consistency", samples are drawn until `allowance` tokens have been spent.
    `profile` stands in for the model's own.
    """
    if method not in get_args(Method):
        raise InputError(f"The method must be one of {', '.join(get_args(Method))}, not {method!r}.")
    baseline = BASELINES.get(method)
    require_count("allowance", allowance)
    options = shaped(options, shapes_of(method))
    branches = options.pop("branches") or 0  # the engine would cut the user's choices down to that many
    require_count("number of branches", branches)
    question, candidates = _checked(question, choices, branches)
    earlier = earlier_of(after, options.get("resume"))
    paths, before = tuple(earlier.paths_with(paths)), earlier.inputs
    if not isinstance(distrust, Distrust):
        distrust = checked_distrust(distrust or (), paths, retriever, method)
    inputs = replace(
        before,
        after=earlier.run,
        paths=absolute(paths),
        has_retriever=bool(retriever),
        distrusted_names=tuple(dict.fromkeys([*before.distrusted_names, *distrust.names])),
        distrusted_places=tuple(dict.fromkeys([*before.distrusted_places, *distrust.places])),
    )
    options["metadata"] = inputs.added_to(options.get("metadata"))
    # Here depth is the tree's shape, not a limit that cuts the work short.
    budget = options["budget"] or Budget()
    require_count("depth", budget.depth)
    depth, options["budget"] = budget.depth or 0, replace(budget, depth=None)
    if baseline:
        brief = Brief(question, candidates, branches, depth, allowance, profile, earlier.findings)
        problem = baseline.problem(brief)
    else:
        distrusts = Distrust(inputs.distrusted_names, inputs.distrusted_places).among(paths)
        inquire = partial(
            Inquiry,
            question,
            choices=candidates,
            branches=branches,
            requests=1 + REQUESTS_A_LEVEL * max(depth, USUAL_DEPTH),
            distrusts=distrusts,
            thorough=method == "tree",
            earlier=earlier.findings,
        )
        problem = Investigation(inquire, Assessment.of(candidates), depth, profile).problem("ask", question)
    if baseline and not baseline.retrieves:
        return await solve_async(problem, **options)
    with earlier.sources(paths, retriever, options.get("kept_open")) as sources:
        if not sources.paths and not sources.retriever:
            raise InputError("There is nothing to search: give a file, a folder or a retriever.")
        options["kept_open"] = sources
        return await solve_async(problem, sources=sources.paths, retriever=sources.retriever, **options)


def prompt_versions(method: str) -> Mapping[str, str]:
    """The versions of the prompts that a method may send. An evaluation reuses no run made with others."""
    return BASELINES[method].prompts if method in BASELINES else PROMPTS


def checked_distrust(
    marks: PathLike | Iterable[PathLike], paths: Sequence[PathLike], retriever: Retriever | None, method: str
) -> Distrust:
    if marks and method not in ("auto", "tree"):
        raise InputError(f"The method {method} trusts every source alike. To distrust, use auto or tree.")
    return Distrust.of(marks, paths, has_retriever=bool(retriever))


def _checked(question: str, choices: Iterable[str], branches: int) -> tuple[str, tuple[str, ...]]:
    if not question.strip():
        raise InputError("The question is empty.")
    if isinstance(choices, str):
        raise InputError("`choices` must be a list of texts, not one text.")
    candidates = list(choices)
    if not all(isinstance(choice, str) and choice.strip() for choice in candidates):
        raise InputError("Each choice must be some text.")
    if max(map(len, [question, *candidates])) > LONGEST_QUESTION:
        raise InputError(
            f"A question or a choice may have {LONGEST_QUESTION:,} characters. Put long text in a file."
        )
    if max(len(candidates), branches) > MOST_CANDIDATES:
        raise InputError(f"At most {MOST_CANDIDATES} candidates can be compared at once.")
    return mask(question.strip()), tuple(dict.fromkeys(map(mask, candidates)))


ask = blocking(ask_async)


def shapes_of(method: str | None) -> Mapping[Effort, Shape]:
    """The strategy and limits that a method has at each effort."""
    baseline = BASELINES.get(method or "")
    return baseline.shapes if baseline else SHAPES
