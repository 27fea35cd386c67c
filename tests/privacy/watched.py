"""Runs commands from a fresh start, refusing any connection or look-up but to one port on loopback.

An audit hook lasts as long as its process, and must be there before the first import.
"""

import json
import sys
from pathlib import Path

port, commands, record = int(sys.argv[1]), json.loads(sys.argv[2]), Path(sys.argv[3])
attempts = set()


def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        address = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        address = arguments
    else:
        return
    place = ":".join(each.decode() if isinstance(each, bytes) else str(each) for each in (address or ())[:2])
    attempts.add(place)
    if place != f"127.0.0.1:{port}":
        raise PermissionError(f"{place} is not this test's server")


sys.addaudithook(watch)

from branchwise.cli import main  # noqa: E402

statuses = [main(command) for command in commands]
record.write_text(json.dumps({"statuses": statuses, "attempts": sorted(attempts)}))
