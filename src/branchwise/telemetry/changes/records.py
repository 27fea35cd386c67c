"""Change records and status notes, from their own files or from among a log's lines."""

import re
from collections.abc import Iterator

from branchwise.masking import mask
from branchwise.telemetry.component_names import subject_of_notes
from branchwise.telemetry.detectors.findings import Finding
from branchwise.telemetry.incident import Incident
from branchwise.telemetry.logs.messages import TROUBLE
from branchwise.telemetry.logs.timeline import Entries, grouped
from branchwise.telemetry.recording import Notice, Template

MOST_REPEATS = 5  # what is logged more often than this is routine, whatever it says
_CHANGE = re.compile(
    r"(?i)\b(?:deploy(?:ed|ing|ment)?\b|roll(?:ed|ing)? ?out|upgrad(?:ed|ing)|releas(?:ed|ing) v|migration|"
    r"feature flag|(?:config\w*|recipe|setting)\b.{0,30}(?:chang|updat|reload|appli)|"
    r"start(?:ed|ing)\b.{0,40}\bv(?:ersion )?\d)"
)
_BAD_NEWS = re.compile(r"(?i)degrad|outage|\bdown\b|disrupt|elevated|investigating|incident|slow|latency")
_GOOD_NEWS = re.compile(
    r"(?i)resolved|operational|recovered|\bnormal|\bno (?:known |open )?(?:incident|issue)"
)


def notice_findings(statements: list[Template], now: Entries, incident: Incident) -> Iterator[Finding]:
    for notice in [*incident.now.notices, *_logged_changes(statements, now)]:
        is_change = notice.kind == "change" or _CHANGE.search(notice.text)
        is_trouble = (TROUBLE.search(notice.text) or _BAD_NEWS.search(notice.text)) and not _GOOD_NEWS.search(
            notice.text
        )
        named = [
            notice.entity,
            *incident.names.mentioned_in(notice.text),
            subject_of_notes(notice.spot.origin.name),
        ]
        entity = incident.names.of(next(filter(None, named), ""))
        if entity and (is_change or is_trouble):
            said = mask(notice.text).strip("|-: ")[:160]
            yield Finding(
                entity,
                "change" if is_change else "notice",
                1.0,
                f'{"change recorded" if is_change else "status note"}: "{said}"',
                notice.time,
                notice.time,
                (notice.spot,),
                message=notice.text,
            )


def _logged_changes(statements: list[Template], now: Entries) -> Iterator[Notice]:
    for number, places in grouped(now.statement):
        statement = statements[number]
        if len(places) <= MOST_REPEATS and not statement.severity and _CHANGE.search(statement.example):
            for place in places:
                yield Notice("change", now.time[place], statement.entity, statement.example, now.spot(place))
