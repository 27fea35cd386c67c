"""Documents, read into passages, indexed, searched and quoted."""

from branchwise.documents.grep import Matches
from branchwise.documents.passage import Passage
from branchwise.documents.progress import indexing_progress_to
from branchwise.documents.retrievers import Retriever
from branchwise.documents.sources import Sources
from branchwise.documents.terms import terms

__all__ = ["Matches", "Passage", "Retriever", "Sources", "indexing_progress_to", "terms"]
