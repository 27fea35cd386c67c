"""The ways to answer that `ask`'s tree has to beat. Each is a problem on the same engine and meter."""

from branchwise.questions.baselines import direct, rag, react, self_consistency, textbook
from branchwise.questions.baselines.common import Baseline, Brief

BASELINES = {
    "direct": Baseline(direct.problem, direct.SHAPES, direct.PROMPTS, retrieves=False),
    "rag": Baseline(rag.problem, rag.SHAPES, rag.PROMPTS),
    "react": Baseline(react.problem, react.SHAPES, react.PROMPTS),
    "self-consistency": Baseline(self_consistency.problem, self_consistency.SHAPES, self_consistency.PROMPTS),
    "textbook": Baseline(textbook.problem, textbook.SHAPES, textbook.PROMPTS),
}

__all__ = ["BASELINES", "Baseline", "Brief"]
