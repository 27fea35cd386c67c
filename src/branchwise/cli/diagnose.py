"""`branchwise diagnose`"""

from dataclasses import replace
from functools import partial
from typing import Any

from rich.console import Console
from rich.text import Text

import branchwise as bw
from branchwise.cli import report
from branchwise.cli.options import Options, default, imported
from branchwise.cli.running import run_and_report
from branchwise.cli.saved_command import resumable
from branchwise.cli.text import literal, one_line

HEADINGS = {
    "answered": ("Cause", "bold green"),
    "needs_review": ("Likeliest cause (needs review)", "bold yellow"),
}
MOST_RIVALS = 6
LONGEST_QUOTE = 180


@resumable
def diagnose(
    symptom: str,
    /,
    *paths: str,
    at: str | None = None,
    baseline: list[str] | None = None,
    playbook: str | None = None,
    tz: str | None = None,
    choice: list[str] | None = None,
    retriever: str | None = None,
    options: Options | None = None,
) -> int:
    """Find an incident's cause in logs, metrics and change records. No model is used unless you name one.

    Parameters
    ----------
    symptom
        What went wrong and when: "checkout latency spiked at 14:32 UTC".
    paths
        Files or folders of logs, metrics, change records and call graphs. - is standard input.
    at
        When it began, if the symptom does not say.
    baseline
        The same exports from a healthy period. May be repeated.
    playbook
        The kinds of cause to consider: service (the default), fab, or a TOML file.
    tz
        The zone of times that name none, such as Europe/Paris. The default is UTC.
    choice
        A suspect. Repeat it to give them all, in place of those found in the data.
    retriever
        Your own retriever, as module:name, for a model that asks for more evidence.
    """
    search = partial(
        bw.diagnose,
        symptom,
        *paths,
        at=at,
        baseline=baseline or (),
        playbook=playbook or default("playbook", str) or "service",
        tz=tz or default("tz", str),
        choices=choice or (),
        retriever=imported(retriever or default("retriever", str)),
    )
    return run_and_report(search, (options or Options()).with_settings(), print_diagnosis)


def print_diagnosis(out: Console, result: bw.Result) -> None:
    details = result.details
    if not details.get("timeline"):
        return report.print_result(out, _brief(result))
    title, style = HEADINGS[result.status]
    out.print(Text(f"{title}: ", style) + literal(result.choice, "bold") + literal(f" ({details['kind']})"))
    for line in filter(None, (details["advice"], details["opinion"])):
        report.indented(out, literal(line))
    report.heading(out, f"Timeline ({details['timeline'][0]['time'][:10]}, UTC)")
    for event in details["timeline"]:
        _print_event(out, event, details["timeline"], is_cause=event["entity"] == result.choice)
    brief = _brief(result)
    report.print_rivals(out, brief)
    report.heading(out, "Sources")
    report.print_citations(out, brief.citations, LONGEST_QUOTE)
    return report.print_usage(out, result)


def _print_event(
    out: Console, event: dict[str, Any], timeline: list[dict[str, Any]], *, is_cause: bool
) -> None:
    is_one_day = timeline[0]["time"][:10] == timeline[-1]["time"][:10]
    when = event["time"][11:19] if is_one_day else event["time"][5:16].replace("T", " ")
    name = literal(one_line(event["entity"]), "bold" if is_cause else "")
    report.indented(out, Text(f"{when}  ") + name + Text(f"  {event['sparkline']}", "magenta"))
    marks = "".join(f"[{each}]" for each in event["citations"])
    report.indented(out, literal(f"{one_line(event['text'])} {marks}"), len(when) + 4)


def _brief(result: bw.Result) -> bw.Result:
    """The leading candidates, and only the sources that the page refers to. `--json` has the rest."""
    candidates = result.candidates[: MOST_RIVALS + 1]
    used = {name for each in candidates for name in each.citations}
    used |= {name for event in result.details.get("timeline", ()) for name in event["citations"]}
    cited = [each for each in result.citations if each.id in used or f"[{each.id}]" in (result.answer or "")]
    return replace(result, candidates=candidates, citations=cited)
