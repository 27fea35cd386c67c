"""`branchwise search`"""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial

import branchwise as bw
from branchwise.cli.options import default, imported
from branchwise.cli.progress import showing_indexing
from branchwise.cli.report import print_citations
from branchwise.cli.text import complain, console, print_json


def search(
    query: str, /, *paths: str, retriever: str | None = None, limit: int = 10, json: bool = False
) -> int:
    """Show what retrieval finds, with no model.

    Parameters
    ----------
    query
        Any text.
    paths
        Files and folders to search.
    retriever
        Your own retriever, as module:name, beside or in place of the paths.
    limit
        The most passages to show. The default is 10.
    json
        Print a list of citations, best first.
    """
    with redirect_stdout(sys.stderr), showing_indexing():  # A retriever may print.
        own = imported(retriever or default("retriever", str))
        found = bw.retrieve(
            query, *paths, retriever=own, limit=limit, warn=partial(complain, label="Warning")
        )
    if json:
        print_json([asdict(citation) for citation in found])
    elif found:
        print_citations(console(), found, longest=1200, keep_lines=True)
    else:
        print("Nothing matches.")
    return 0 if found else 1
