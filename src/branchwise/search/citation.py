from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Citation:
    """A source's own words, and where they stand. A result numbers its citations: e1, e2, ..."""

    source: str
    locator: str
    quote: str
    id: str = ""
