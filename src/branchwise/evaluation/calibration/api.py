"""The public function."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Unpack

from branchwise.blocking import blocking
from branchwise.documents import Retriever
from branchwise.errors import InputError
from branchwise.evaluation.calibration.examples import Lesson
from branchwise.evaluation.calibration.judge_bias import measure_biases
from branchwise.evaluation.calibration.report import Calibration, Fit
from branchwise.evaluation.calibration.routing import fit_router
from branchwise.evaluation.calibration.weights import fit_weights
from branchwise.evaluation.cases import GoldenCase
from branchwise.evaluation.golden_sets import first_cases, read_sets
from branchwise.evaluation.methods import PLAIN, TREE, EvalTarget, target_for
from branchwise.evaluation.runner import Arm, Runner, TrialProgress
from branchwise.files import PathLike
from branchwise.llm.profile import SMALL, Kind, Profile, profile_of
from branchwise.llm.profile_store import fitted_profile, save_profile
from branchwise.questions import prompts
from branchwise.running.options import RunOptions, choose_models, given

LEAST_CASES = 20  # of one kind of question


async def calibrate_async(
    *sets: PathLike,
    sources: PathLike | Sequence[PathLike] = (),
    retriever: Retriever | None = None,
    limit: int | None = None,
    false_prunes: float = 0.03,
    most_missed: float = 0.25,
    small: bool = False,
    on_step: Callable[[TrialProgress], object] | None = None,
    **options: Unpack[RunOptions],
) -> Calibration:
    """Fit the model's profile and router to golden sets, and save them for every later `ask`.

    `false_prunes` is the share of right answers that may be pruned, and `most_missed` the share of the cases
    that need the tree which the router may keep from it. `small` treats the model as the embedded one is.
    """
    options = given(options)
    for name, share in (("false prunes", false_prunes), ("missed cases", most_missed)):
        if not 0 <= share < 1:
            raise InputError(f"The share of {name} must be at least 0 and less than 1, not {share!r}.")
    model, answer_model = choose_models(options)
    if not model:
        raise InputError("There is no model to calibrate: the model is `none`.")
    if answer_model is not model:
        raise InputError("A profile is one model's: calibrate with --model alone, and no answer model.")
    read = read_sets(sets, sources=sources)
    target, cases = target_for(read, "ask", None, retriever), first_cases(read, limit)
    _require_enough(len(cases))

    assumed = SMALL if small else profile_of(model)
    lessons = await _lessons(target, cases, assumed, options, on_step)
    by_kind = {kind: [each for each in lessons if each.kind == kind] for kind in assumed.weights}
    _require_enough(max(map(len, by_kind.values())))
    fits: dict[Kind, Fit] = {}
    for kind, some in by_kind.items():
        if len(some) >= LEAST_CASES:
            weights = fit_weights(some, assumed.weights[kind], false_prunes)
            fits[kind] = Fit.of(some, weights, fit_router(some, weights, most_missed))
    biases = await measure_biases(lessons, assumed.leads, options)
    earlier = fitted_profile(model, prompts.VERSIONS)
    earlier = earlier if earlier.leads == assumed.leads else assumed
    profile = replace(
        assumed,
        weights=earlier.weights | {kind: fit.weights for kind, fit in fits.items()},
        routers=earlier.routers | {kind: fit.routing.router for kind, fit in fits.items()},
    )
    file = save_profile(model, prompts.VERSIONS, profile)
    return Calibration(model.name, str(file), len(cases), len(lessons), fits, biases)


calibrate = blocking(calibrate_async)


async def _lessons(
    target: EvalTarget,
    cases: list[GoldenCase],
    assumed: Profile,
    options: RunOptions,
    on_step: Callable[[TrialProgress], object] | None,
) -> list[Lesson]:
    """An earlier fit has no say in these runs, so fitting again reuses them and gives the same profile."""
    arms = {method: Arm(method, options, assumed) for method in (PLAIN, TREE)}
    marks = await Runner(target, arms, cases, on_step=on_step).run()
    return list(filter(None, map(Lesson.of, cases, marks[PLAIN], marks[TREE])))


def _require_enough(cases: int) -> None:
    if cases < LEAST_CASES:
        raise InputError(
            f"Calibration needs {LEAST_CASES} usable cases of one kind (with choices, of fact, or of cause), "
            f"and there are {cases}."
        )
