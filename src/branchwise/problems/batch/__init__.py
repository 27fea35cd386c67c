"""Many questions under one total budget, in this process or over a Dask cluster."""

from branchwise.problems.batch.api import ask_batch, ask_batch_async
from branchwise.problems.batch.pool import Pool, open_pool

__all__ = ["Pool", "ask_batch", "ask_batch_async", "open_pool"]
