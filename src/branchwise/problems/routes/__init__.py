"""Same-day deliveries: vans, time windows, capacities and cold pallets."""

from branchwise.problems.routes.audit import audit
from branchwise.problems.routes.day import Day
from branchwise.problems.routes.drawing import draw
from branchwise.problems.routes.problem import routes
from branchwise.problems.routes.scoring import learn_scorer

__all__ = ["Day", "audit", "draw", "learn_scorer", "routes"]
