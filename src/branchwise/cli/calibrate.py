"""`branchwise calibrate`"""

import sys
from contextlib import redirect_stdout

import branchwise as bw
from branchwise.cli.eval_output import print_tables, showing_steps
from branchwise.cli.options import Options, default, imported
from branchwise.cli.text import console, literal, print_json


def calibrate(
    *cases: str,
    limit: int | None = None,
    source: list[str] | None = None,
    retriever: str | None = None,
    false_prunes: float = 0.03,
    most_missed: float = 0.25,
    small: bool = False,
    options: Options | None = None,
) -> int:
    """Fit a model's profile to golden sets, for every later ask. Finished runs are reused.

    Parameters
    ----------
    cases
        Golden sets of questions, in JSONL or CSV.
    limit
        Only the first so many cases of each set.
    source
        A file or folder for the cases that name no sources. May be repeated.
    retriever
        Your own retriever, as module:name.
    false_prunes
        The share of right answers that may be pruned. The default is 0.03.
    most_missed
        Of the cases that a further level helps, the share that may stop before it. The default is 0.25.
    small
        Treat the model as the embedded one is: little to read, and no reasons asked of it.
    """
    options = (options or Options()).with_settings()
    with redirect_stdout(sys.stderr), showing_steps() as on_step:
        found = bw.calibrate(
            *cases,
            sources=source or (),
            retriever=imported(retriever or default("retriever", str)),
            limit=limit,
            small=small,
            on_step=on_step,
            false_prunes=false_prunes,
            most_missed=most_missed,
            **options.for_library(),
        )
    if options.json:
        print_json(found.to_json())
    else:
        out = console()
        print_tables(out, f"{found.model}, on {found.usable} of {found.cases} cases", found.tables())
        out.print(literal(f"\nSaved to {found.file}"), soft_wrap=True)
    return 0
