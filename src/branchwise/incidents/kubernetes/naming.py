"""Compares names as people choose them: `MAIL_ADDR`, `mailservice` and `/api/mail` mean one thing."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

_FILLER = re.compile(
    r"(?:services?|svc|server|api|app|addrs?|address|host|hostname|url|uri|endpoint|port|v\d+)$"
)


def stem(name: str) -> str:
    """A name's letters and digits, less the words that any name may have."""
    return "".join(words(name))


def words(name: str) -> list[str]:
    parts = (
        _FILLER.sub("", part) if part.endswith(("service", "services")) else part for part in _parts(name)
    )
    return [part for part in parts if part and not _FILLER.match(part)]


@lru_cache(maxsize=16)
def by_stem(names: tuple[str, ...]) -> dict[str, str]:
    """The shortest name with each stem. A prefix that most of the names share is left out of the stems."""
    split = {name: words(name) for name in sorted(names, key=len, reverse=True)}
    firsts = Counter(parts[0] for parts in split.values() if len(parts) > 1)
    shared = {first for first, count in firsts.items() if count > max(2, len(split) / 2)}
    return {
        "".join(parts[len(parts) > 1 and parts[0] in shared :]): name
        for name, parts in split.items()
        if parts
    }


def misspelt(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is a slip of the keyboard away from."""
    return next(iter(get_close_matches(name, list(known), n=1, cutoff=0.9)), None)


def _parts(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())
