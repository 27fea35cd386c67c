"""Displays a result in a Jupyter notebook."""

from html import escape

from branchwise.errors import BranchwiseError
from branchwise.runs.exports.markdown import HEADINGS
from branchwise.runs.exports.page import page
from branchwise.runs.run_view import RunView, TimedRunState
from branchwise.search.result import Result

MOST_NODES = 1000  # the notebook's file keeps a copy of the page


def notebook_view(result: Result) -> str:
    """Return HTML with the answer on one line, and the viewer in a sandboxed frame."""
    try:
        view = RunView.read(result.run)
    except BranchwiseError:  # it was stored on another machine
        view = RunView(result.run, TimedRunState(result=result))
    # The class keeps MathJax from reading dollar signs as a formula.
    return (
        f'<p class="tex2jax_ignore mathjax_ignore"><b>{HEADINGS[result.status]}</b> '
        f"{escape(result.choice or result.answer or '')}</p>"
        f'<iframe title="Branchwise run" sandbox="allow-scripts" style="width:100%;height:640px;border:0" '
        f'srcdoc="{escape(page(view, most_nodes=MOST_NODES))}"></iframe>'
    )
