"""Evidence: documents read into passages, indexed, searched and quoted."""

from branchwise.evidence.analysis import terms
from branchwise.evidence.masking import mask
from branchwise.evidence.passage import Passage
from branchwise.evidence.retrievers import Retriever
from branchwise.evidence.sources import Sources

__all__ = ["Passage", "Retriever", "Sources", "mask", "terms"]
