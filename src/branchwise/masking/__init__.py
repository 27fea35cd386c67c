"""Credentials are hidden before any text is indexed, stored or sent."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from branchwise.environment import MASK, conceal
from branchwise.masking.tables import NAME, holds_name, mask_tables

__all__ = ["MASK", "mask"]

_PASSWORD = r"pass(?:word|wd|phrase)"
_WORDS = r"(?P<words>\w[\w'!?.,@$%&*+-]*+(?: \w[\w'!?.,@$%&*+-]*+){1,23}+)(?=[ \t\r]*+(?:$|#)|;)"
# A bare value runs to the next blank or quote, or to the separator before another parameter.
_VALUE = (
    r"""(?:\\?"(?P<double>(?:[^"\\\n]|\\[^"\n]|\\"(?=\w))*+)|'(?P<single>[^'\n]*+)"""
    r"|\u201c(?P<curly>[^\u201c\u201d\n]*+)"
    r"""|(?P<bare>(?:[^\s"'`&;,\\]|[&;,\\](?![\w ]{1,30}=|[\s"']|$))++))"""
)
# What follows the name where there are several.
_WHICH_ONE = (
    r"(?:_?\d\d?|[_.-](?:prod(?:uction)?|stag(?:e|ing)|dev|test|live|old|new|admin)| \([\w ]{1,20}\))"
)
_ISSUED_KEYS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"(?:github_pat_|glpat-|xox[abeprs]-|xapp-|pypi-AgE|dop_v1_|whsec_|GOCSPX-|ya29\.|hvs\.)[\w-]{10,}",
    r"sk-(?=[\w-]{0,60}[A-Z0-9])[\w-]{20,}",
    r"[sr]k_(?:live|test)_\w{10,}",
    r"(?:hf|npm|gsk)_[A-Za-z0-9]{30,}",
    r"AIza[\w-]{30,}",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
)
_ISSUED_HINTS = "_ akia asia glpat- xox xapp- pypi- gocspx- ya29. hvs. sk- aiza sg. eyj"
_RAREST_FIRST = "_@=:\"zqjx'9-k"
# What stands where a credential would: a variable, a template, or a word about it.
_PLACEHOLDER = re.compile(
    r"\$[{(].*|\$[a-z_]+|[{<\[(]+[a-z_. -]*(?:[}>\])].*)?|%s|%\(.*|\W*"
    r"|none|null|nil|true|false|yes|no|str|string|bytes|int"
    r"|required|optional|missing|expired|invalid|unknown|undefined|empty|redacted|ok"
    r"|timeout|forbidden|unauthori[sz]ed|denied|revoked|malformed|eof|x509:",
    re.IGNORECASE,
)
_EXPRESSION = re.compile(
    rf"[A-Za-z_][A-Za-z_.]*(?:[(\[][\w.()\[\]]*|\.[a-z_]+[)}}]*)|(?:[a-z_.]*[_.])?{NAME}(?:[)}}].*)?"
)
_WORD_OR_COUNT = re.compile(r"(?:[^\W\d_][a-z]{0,19}(?:-[a-z]{1,20})?|\d{1,3})[.!?:)*]*")
_NOTHING_MORE = re.compile(r"[ \t]*(?:$|#)", re.MULTILINE)
# Words that say something about a password, and words of code that fetches one.
_REMARK = re.compile(
    r"(?i)\b(?:not|no|must|should|cannot|see|ask|use[ds]?|your|user's|reset|changed|rotated|stored|failed"
    r"|required|optional|missing|expired|invalid|incorrect|characters|password|passphrase|if|or|await|new|str)\b"
)


def _always(match: re.Match[str], value: str) -> bool:
    return True


def _is_literal(match: re.Match[str], value: str) -> bool:
    return not _PLACEHOLDER.fullmatch(value)


def _is_not_a_word(match: re.Match[str], value: str) -> bool:
    return _is_literal(match, value) and not _WORD_OR_COUNT.fullmatch(value)


def _has_digit(match: re.Match[str], value: str) -> bool:
    return _is_literal(match, value) and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _is_passphrase(match: re.Match[str], value: str) -> bool:
    return _is_literal(match, value) and not _REMARK.search(value) and not value.endswith((".", "?", ","))


def _is_assigned_secret(match: re.Match[str], value: str) -> bool:
    """Tells `password: swordfish` from "the secret: nobody checked" and `token = fetch()`."""
    if not _is_literal(match, value.rstrip(")")):
        return False
    if match.lastgroup != "bare":
        return True
    is_argument = ")" in value or value.endswith(("(", "[")) or match.string.startswith(",", match.end())
    if (is_argument or match["sign"] != "=") and _EXPRESSION.fullmatch(value):
        return False
    if match["sign"] == "=" or _is_not_a_word(match, value):
        return True
    return value.isalpha() and _NOTHING_MORE.match(match.string, match.end()) is not None


class _Rule(NamedTuple):
    hints: tuple[str, ...]  # Most texts hold none of these, and looking for them is far cheaper.
    pattern: str  # Its last group is the credential.
    applies: Callable[[re.Match[str], str], bool]
    needs_name: bool = False  # It cannot match where `holds_name` finds none.


_RULES = (
    _Rule(
        ("private key",),
        r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?P<key>(?:[^-]|-(?!----))++(?=-----END)|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{20,})++)",
        _always,
    ),
    _Rule(tuple(_ISSUED_HINTS.split()), rf"(?<![\w-])(?P<key>{'|'.join(_ISSUED_KEYS)})", _always),
    _Rule(("@",), r"://[^\s:/@]{0,200}+:(?P<password>[^\s/\"']{1,200})@", _is_literal),
    _Rule(("@",), r"://(?P<token>[\w-]{20,200}+)@", _has_digit),
    _Rule(("jdbc:oracle",), r"jdbc:oracle:\w{1,9}:\w{1,100}/(?P<password>[^\s@]{1,200})@", _is_literal),
    _Rule(("hooks",), r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<key>[\w/-]+)", _always),
    _Rule(
        ("sig=", "signature=", "key="),
        r"(?i)[?&](?:sig|(?:x-amz-|x-goog-)?signature|key)=(?P<key>[\w%+/=-]{16,})",
        _always,
    ),
    _Rule(
        ("authorization",),
        r"""(?i:authorization[\\"']{0,2}[:=] ?[\\"']{0,2}(?:basic|bearer|token|api-?key) )"""
        r"(?P<key>[\w.~+/=-]+)",
        _is_not_a_word,
    ),
    _Rule(("bearer ",), r"(?i)bearer (?P<key>[\w.~+/=-]{12,})", _has_digit),
    _Rule(("cookie:",), r"(?i)cookie: ?[\w.-]{1,60}=(?P<cookies>[^\n\"']+)", _is_literal),
    _Rule(("curl",), r""" (?:-u|--user) ["']?[^\s:]{1,100}:(?P<password>[^\s"']+)""", _is_not_a_word),
    _Rule(
        ("pass", "_secret"),
        r"(?im)(?:^[ \t>*#/\d.)-]{0,40}+(?:[a-z-]{1,20} ){0,2}|;)"  # A setting, not the end of a sentence.
        rf"[\w.-]{{0,40}}(?:{_PASSWORD}|_pass|_secret)\**+ ?[:=]\**+[ \t]*+{_WORDS}",
        _is_passphrase,
        needs_name=True,
    ),
    # Neither a variable's value nor, wherever it stands, a phrase's, ends at its first blank.
    _Rule(
        ("pass",), rf"(?m)^(?:export )?[A-Z\d_]{{0,40}}PASS(?:WORD|PHRASE)={_WORDS}", _always, needs_name=True
    ),
    _Rule(
        ("phrase",), rf"(?im)(?:(?:pass|seed |recovery )phrase ?[:=] ?|--passphrase ){_WORDS}", _is_passphrase
    ),
    _Rule(
        (": |", ": >"),
        rf"(?im)^(?P<indent> *+)[\w.-]{{0,40}}{NAME}: [|>][+-]?(?P<block>(?:\n(?P=indent) .*)++)",
        _always,
        needs_name=True,
    ),
    _Rule(
        (":", "="),
        rf"""(?i){NAME}(?:\\?["']\]?|\*\*|: str(?= =))?"""
        r"""(?P<sign>[ \t\xa0]{0,20}(?:=>|:=|=(?!=)|:(?!:))(?:\*\*)?[ \t\xa0]{0,20})"""
        rf"`?{_VALUE}",
        _is_assigned_secret,
        needs_name=True,
    ),
    _Rule(("--",), rf"(?i)--(?!-)[a-z-]{{0,30}}{NAME} (?!-){_VALUE}", _is_not_a_word, needs_name=True),
    _Rule(
        ("value:",),
        rf"""(?i)name: ["']?\w{{0,60}}{NAME}["']?\n *value: {_VALUE}""",
        _is_literal,
        needs_name=True,
    ),
    _Rule(
        ('value="', '"value"'),
        rf"""(?i)(?:name|key)"?[=:] ?"[\w.:-]{{0,60}}{NAME}",?\s{{1,40}}"?value"?[=:] ?"(?P<value>[^"\n]+)""",
        _is_literal,
        needs_name=True,
    ),
    _Rule(("_key",), r"""[A-Z]_KEY ?[=:] ?["']?(?P<key>[\w+/=-]{20,})""", _has_digit),
    _Rule(('"auth"',), r'"auth": ?"(?P<key>[A-Za-z0-9+/=]{16,})"', _is_not_a_word),
    _Rule(("env ",), rf"(?m)^ENV \w{{0,60}}(?i:{NAME}) +{_VALUE}", _is_literal, needs_name=True),
    _Rule(
        ("login ",), r"\blogin \S{1,100}\s{1,20}password (?P<password>\S+)", _is_not_a_word, needs_name=True
    ),
    _Rule(("mysql",), r"""\bmysql\w{0,9} [^\n|;]{0,200}?(?<= )-p["']?(?P<password>[^\s"']+)""", _is_literal),
    _Rule(
        ("sshpass", "docker login", "redis-cli"),
        r"""\b(?:sshpass -p|docker login\b[^\n|;]{0,200}? -p|redis-cli\b[^\n|;]{0,200}? -a)"""
        r""" ?["']?(?P<password>[^\s"']+)""",
        _is_literal,
    ),
    _Rule(("pwd",), r"(?i)\bpwd ?[:=] ?(?P<password>\w[^\s/\\;,\"'(]*+)(?![/\\(])", _has_digit),
    _Rule(
        ("password '", "identified by '"),
        r"(?:PASSWORD|(?i:identified by|(?:with|encrypted|login) password)) '(?P<password>[^'\n]+)'",
        _is_literal,
    ),
    _Rule(
        ("|", ",", ";", "\t"),  # a table of two columns: each setting's name, and its value
        rf"(?im)^[| ]{{0,3}}+[\w .-]{{0,30}}{NAME}:? ?[|,;\t] ?(?!\d{{4}}-)(?P<value>[^\s|,;]{{6,}}+)[ |]*+$",
        _has_digit,
        needs_name=True,
    ),
    _Rule(("</",), rf"(?i){NAME}>(?P<value>[^<>\n]{{1,200}})</", _is_literal, needs_name=True),
    _Rule(
        ("password",),
        rf"(?i)password (?:for [\w -]{{1,40}}? )?(?:is|was) `?{_VALUE}",
        _has_digit,
        needs_name=True,
    ),
    _Rule((":", "="), rf"""(?i){NAME}{_WHICH_ONE}["']? ?[:=] ?{_VALUE}""", _has_digit, needs_name=True),
    _Rule(
        ("(",),
        rf"""(?i)\b(?:set\w{{0,30}}{NAME}\(|(?:define|put|set\w{{0,12}})\( ?["'][\w.]{{0,60}}{NAME}["'], ?)"""
        rf"""(?=["']){_VALUE}""",
        _is_literal,
        needs_name=True,
    ),
    _Rule(
        ("pass=", "pass:", 'pass"'),  # Alone, the word is as often a test's verdict.
        r"(?m)(?:[?&]pass|^(?:export )?PASS(?==)|[a-z]Pass|(?i:user(?:name)?[:=] ?\S{1,60}[ ,]{1,3}pass))"
        rf'"?[:=] ?{_VALUE}',
        _has_digit,
    ),
    _Rule(("requirepass", "_access_key "), rf"\b(?:requirepass|aws_secret_access_key) {_VALUE}", _has_digit),
)


def mask(text: str) -> str:
    """The text with each credential replaced by "[masked]". Every line keeps its number."""
    text = conceal(text)
    lowered = text.casefold()
    for turkish_i in ("i\u0307", "\u0131"):  # Patterns that ignore case take these for an "i".
        lowered = lowered.replace(turkish_i, "i")
    if named := holds_name(lowered):
        text = mask_tables(text)
    rules, hints = _rules_and_hints(named)
    if found := {hint for mark, some in hints if mark in lowered for hint in some if hint in lowered}:
        for rule in rules:
            if not found.isdisjoint(rule.hints):
                text = _apply(rule, text)
    return text


@cache
def _rules_and_hints(named: bool) -> tuple[list[_Rule], list[tuple[str, list[str]]]]:
    """The hints come under the rarest character in each, since one character is far quicker to look for."""
    rules = [rule for rule in _RULES if named or not rule.needs_name]
    hints: dict[str, list[str]] = {}
    for hint in {hint for rule in rules for hint in rule.hints}:
        hints.setdefault(next((mark for mark in _RAREST_FIRST if mark in hint), ""), []).append(hint)
    return rules, list(hints.items())


def _apply(rule: _Rule, text: str) -> str:
    def hide(match: re.Match[str]) -> str:
        start, end = match.span(match.lastgroup or 0)
        if not rule.applies(match, text[start:end]):
            return match[0]
        return text[match.start() : start] + re.sub(r"\S.*", MASK, text[start:end]) + text[end : match.end()]

    return re.sub(rule.pattern, hide, text)
