"""The ways to answer that `ask`'s tree has to beat. Each is a problem on the same engine and meter."""

from branchwise.questions.baselines import one_request, react, self_consistency, textbook
from branchwise.questions.baselines.common import ANSWER_PROMPTS, Baseline, Brief

BASELINES = {
    "direct": Baseline(one_request.direct, one_request.SHAPES, one_request.DIRECT_PROMPTS, retrieves=False),
    "rag": Baseline(one_request.rag, one_request.SHAPES, ANSWER_PROMPTS),
    "react": Baseline(react.problem, react.SHAPES, react.PROMPTS),
    "self-consistency": Baseline(self_consistency.problem, self_consistency.SHAPES, self_consistency.PROMPTS),
    "textbook": Baseline(textbook.problem, textbook.SHAPES, textbook.PROMPTS),
}

__all__ = ["BASELINES", "Baseline", "Brief"]
