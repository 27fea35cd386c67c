"""The ways in which a time is written."""

import re

from branchwise.documents.dates import MONTHS

# Abbreviations with one common meaning, in hours east of Greenwich.
ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "IST": 5.5, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12,
    "NZDT": 13, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}

_MONTH = rf"(?P<month>(?i:{'|'.join(f'{name[:3]}(?:{name[3:]}|t)?' for name in MONTHS)}))\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_OFFSET = r"(?:UTC|GMT)[+-]\d\d?(?::?\d\d)?|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?(?![\d:])"
_ZONE = rf"(?: ?(?P<zone>{_OFFSET}|(?:{'|'.join(ZONE_HOURS)})\b))?"
_SECOND = r"(?::(?P<second>\d\d(?:[.,]\d+)?))?"
_TIME = rf"(?P<hour>\d\d?):(?P<minute>\d\d){_SECOND}(?:\s?(?P<half>[AaPp])\.?[Mm]\b\.?)?{_ZONE}"
_THEN_TIME = rf"(?:(?:[T_:]|,?\s+(?:at |@ |- )?){_TIME})?"

DATED = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d)(?P<year>[12]\d{{3}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_THEN_TIME}",
        rf"(?<![\d:]){_DAY}[ /-]{_MONTH}[ /-](?P<year>\d{{4}}|\d\d(?![\d:])){_THEN_TIME}",
        rf"\b{_MONTH} +{_DAY},? (?P<year>[12]\d{{3}}){_THEN_TIME}",
        rf"\b{_MONTH} +{_DAY},? (?:at )?{_TIME}(?: (?P<year>(?:19|20)\d\d)\b)?",
        rf"(?<![\d.])(?P<a>\d\d?)(?P<mark>[/.-])(?P<b>\d\d?)(?P=mark)(?P<c>\d{{4}}|\d\d)(?![\d.]){_THEN_TIME}",
        rf"^[IWEF](?P<month>\d\d)(?P<day>\d\d) {_TIME}",
        r"(?<!\w)(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)[T -]?(?P<hour>\d\d):?(?P<minute>\d\d):?"
        rf"(?P<second>\d\d(?:\.\d+)?)(?!\d){_ZONE}",
    )
]
TIME_OF_DAY = re.compile(rf"(?<![\w:.]){_TIME}")
LINE_FORMS = [
    *DATED,
    re.compile(r"^\[?(?P<epoch>1\d{9}(?:\.\d+|\d{3}|\d{6}|\d{9})?)\b"),
    re.compile(r"^@4000000(?P<tai>[0-9a-f]{9})[0-9a-f]{8}"),
    re.compile(rf"^[-*\[| ]{{0,4}}{_TIME}"),
]
# As people speak: "March 12", "12 March", "2pm".
SPOKEN_DAYS = [re.compile(rf"\b{_MONTH} {_DAY}\b(?!:)"), re.compile(rf"(?<![\w:]){_DAY} (?:of )?{_MONTH}\b")]
SPOKEN_HOUR = re.compile(rf"\b(?P<hour>\d\d?) ?(?P<half>[AaPp])\.?[Mm]\b{_ZONE}")
SPOKEN_EPOCH = re.compile(r"\b(?P<epoch>1\d{9}(?:\d{3})?)\b")


def earliest(forms: list[re.Pattern[str]], text: str) -> re.Match[str] | None:
    """The match that starts first, and of those the longest."""
    found = filter(None, (form.search(text) for form in forms))
    return min(found, key=lambda match: (match.start(), -match.end()), default=None)
