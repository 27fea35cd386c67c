"""Many questions under one total budget, in this process or over a Dask cluster."""

from branchwise.problems.batch.api import ask_batch, ask_batch_async

__all__ = ["ask_batch", "ask_batch_async"]
