"""The commands, and the exit status of each way to fail."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from branchwise.errors import BranchwiseError, ModelError

BAD_INPUT, MODEL_UNUSABLE, INTERRUPTED, PIPE_CLOSED = 2, 3, 130, 141

# Named by text, so that `--help` imports none of them.
COMMANDS = {
    "ask": ("ask:ask", "Answer a question from documents, and say why not each rival answer."),
    "diagnose": ("diagnose:diagnose", "Find an incident's cause in logs, metrics and change records."),
    "solve": ("solve:solve", "Search a problem for its solution."),
    "search": ("search:search", "Show what retrieval finds, with no model."),
    "eval": ("eval:evaluate", "Compare methods on a golden set."),
    "calibrate": ("calibrate:calibrate", "Fit a model's profile and router to a golden set."),
    "runs": ("runs:runs", "List stored runs, newest first."),
    "show": ("runs:show", "Show a stored run: its tree and its answer."),
    "view": ("view:view", "Open a run in the browser, live while it runs."),
    "export": ("export:export", "Write a run as one HTML file, a post-mortem draft, or data."),
    "serve": ("serve:serve", "Serve ask and diagnose over HTTP, and as a model for chat clients."),
    "mcp": ("mcp:mcp", "Offer ask, diagnose and search to a coding agent."),
}


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return int(_app()(arguments, exit_on_error=False, result_action="return_value") or 0)
    except CycloptsError:  # it has said what was wrong
        return BAD_INPUT
    except BranchwiseError as error:
        from branchwise.cli.text import complain

        complain(str(error))
        return MODEL_UNUSABLE if isinstance(error, ModelError) else BAD_INPUT
    except BrokenPipeError:  # the reader has gone, and the flush at exit must not complain of it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED


def _app() -> App:
    app = App(
        name="branchwise",
        help="Tree-of-Thoughts search with evidence: a cited answer, and why not each rival.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=(), show_default=False),
    )
    for place, (name, (target, summary)) in enumerate(COMMANDS.items()):
        app.command(f"branchwise.cli.{target}", name=name, help=summary, sort_key=place)
    return app


def _version() -> str:
    from importlib.metadata import version

    return version("branchwise")
