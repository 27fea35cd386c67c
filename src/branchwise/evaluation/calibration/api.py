"""`calibrate`: runs the tree on labelled cases, fits the model's profile to them, and saves it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Unpack

from branchwise.blocking import blocking
from branchwise.documents import Retriever
from branchwise.errors import InputError
from branchwise.evaluation.calibration.examples import Example
from branchwise.evaluation.calibration.fitting import fit_thresholds
from branchwise.evaluation.calibration.judge_bias import measure_biases
from branchwise.evaluation.calibration.report import Calibration, Fit
from branchwise.evaluation.golden_sets import first_cases, read_sets
from branchwise.evaluation.methods import TREE, target_for
from branchwise.evaluation.runner import Arm, Runner, TrialProgress
from branchwise.files import PathLike
from branchwise.investigation.judges import PROMPTS
from branchwise.llm.profile import profile_of, shipped_profile
from branchwise.llm.profile_store import fitted_profile, save_profile
from branchwise.running.options import RunOptions, choose_models, given
from branchwise.runs import read_run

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
    """Fit the model's profile to golden sets, and save it for every later `ask`.

    `false_prunes` is the share of right answers that may be pruned, and `most_missed` the share of the cases
    that a further level helps which may stop before it. `small` treats the model as the embedded one is.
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

    assumed = profile_of(model)
    if small:
        reading = {name: getattr(assumed, name) for name in ("reranker", "second_reader", "thinking")}
        assumed = replace(shipped_profile("small"), **reading)
    # No earlier fit has a say in these runs, so fitting again reuses them and gives the same profile.
    undeclined = {kind: replace(each, decline_below=0.0) for kind, each in assumed.thresholds.items()}
    arm = Arm(TREE, options, replace(assumed, thresholds=undeclined))
    marks = (await Runner(target, {TREE: arm}, cases, on_step=on_step).run())[TREE]
    results = (read_run(each.run).result if each.run and not each.error else None for each in marks)
    examples = [
        Example(case, result)
        for case, result in zip(cases, results, strict=True)
        if result and result.details.get("levels")
    ]
    by_kind = {kind: [each for each in examples if each.kind == kind] for kind in assumed.thresholds}
    _require_enough(max(map(len, by_kind.values())))
    fits = {
        kind: Fit.of(some, fit_thresholds(some, assumed.thresholds[kind], false_prunes, most_missed))
        for kind, some in by_kind.items()
        if len(some) >= LEAST_CASES
    }
    biases = await measure_biases(examples, assumed, options)
    earlier = fitted_profile(model, PROMPTS)
    kept = (earlier if earlier.trusted == assumed.trusted else assumed).thresholds
    file = save_profile(
        model,
        PROMPTS,
        replace(assumed, thresholds=kept | {kind: fit.thresholds for kind, fit in fits.items()}),
    )
    return Calibration(model.name, str(file), len(cases), len(examples), fits, biases)


calibrate = blocking(calibrate_async)


def _require_enough(cases: int) -> None:
    if cases < LEAST_CASES:
        raise InputError(
            f"Calibration needs {LEAST_CASES} usable cases of one kind (with choices, or without), "
            f"and there are {cases}."
        )
