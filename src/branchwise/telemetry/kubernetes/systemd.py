"""Reads what `systemctl status` prints for one unit."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from branchwise.telemetry.kubernetes.blocks import OutputBlock
from branchwise.telemetry.kubernetes.objects import Unit

HEADING = re.compile(r"(?:\S{1,3} )?([\w@.-]+)\.service(?: - |$)")
_ACTIVE = re.compile(r"\s*Active: (\w+(?: \([\w-]+\))?)")
_JOURNAL = re.compile(r"(?:\S+ +\d+ [\d:]{8}|\d{4}-\S+) (\S+) [\w.-]+\[\d+\]: ")
LAST_LINES = 3


def read_unit(block: OutputBlock) -> Iterator[Unit]:
    """Its node is the host in its journal or, where no journal is shown, the file's folder."""
    lines = block.lines
    heading = HEADING.match(lines[0])
    assert heading
    journal = [(index, found[1]) for index, line in enumerate(lines) if (found := _JOURNAL.match(line))]
    node = journal[-1][1] if journal else PurePosixPath(block.name).parent.name
    last = journal[-LAST_LINES:]
    last_words = block.location(last[0][0], last[-1][0] - last[0][0] + 1) if last else None
    for index, line in enumerate(lines):
        if (active := _ACTIVE.match(line)) and "Loaded: not-found" not in lines[1]:
            yield Unit(heading[1], node, active[1], block.location(0, index + 1), last_words)
