"""Finds the passages that hold an exact string or match a regular expression."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from branchwise.documents.passage import Passage
from branchwise.errors import InputError
from branchwise.files import well_formed

MOST_SECONDS = 10  # of CPU
LONGEST_PATTERN = 1000

CountMatches = Callable[[str], int]


@dataclass(slots=True)
class Matches:
    passages: list[Passage] = field(default_factory=list)  # the first few that match
    count: int = 0  # of matches, in all passages
    passage_count: int = 0
    files: dict[str, int] = field(default_factory=dict)  # each file that has any, and how many
    complete: bool = True  # False if time ran out, so that the counts are lower bounds


def compile_pattern(pattern: str, regex: bool) -> CountMatches:
    """A function that counts the pattern's matches in a text. RE2 never backtracks, whatever the pattern."""
    import re2  # type: ignore[import-untyped]

    if not pattern.strip() or len(pattern) > LONGEST_PATTERN:
        raise InputError(f"A pattern must have 1 to {LONGEST_PATTERN:,} characters.")
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = False, False, True
    pattern = well_formed(pattern)
    # A phrase may be wrapped over two lines.
    expression = f"(?m){pattern}" if regex else r"\s+".join(map(re2.escape, pattern.split()))
    try:
        compiled = re2.compile(expression.encode(), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise InputError(f"{pattern!r} is not a regular expression that RE2 accepts: {reason}.") from None
    return lambda text: sum(match.end() > match.start() for match in compiled.finditer(text.encode()))


def find_matches(count_matches: CountMatches, files: Iterable[list[Passage]], limit: int) -> Matches:
    """Keeps the first `limit` passages that match, and counts them all, for at most MOST_SECONDS."""
    found, deadline = Matches(), time.thread_time() + MOST_SECONDS
    for passage in (each for passages in files for each in passages):
        if time.thread_time() > deadline:
            found.complete = False
            break
        if count := count_matches(passage.text):
            found.count += count
            found.passage_count += 1
            found.files[passage.source] = found.files.get(passage.source, 0) + count
            if len(found.passages) < limit:
                found.passages.append(passage)
    return found
