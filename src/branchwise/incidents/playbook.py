"""A playbook: the kinds of cause that a field knows, and the signatures that need no search."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

from branchwise.errors import InputError
from branchwise.files import PathLike, decode
from branchwise.telemetry.detectors.findings import UNSEEN, Finding, Shape
from branchwise.telemetry.metrics.kinds import Signal, words

SIGNATURE_STRENGTH = 0.95


@dataclass(frozen=True, slots=True)
class Rule:
    """Matches a finding that meets every condition given."""

    signal: Signal | None = None
    shape: Shape | None = None
    words: Iterable[str] = ()

    def __post_init__(self) -> None:
        for given, known in ((self.signal, get_args(Signal)), (self.shape, get_args(Shape))):
            if given not in (None, *known):
                raise ValueError(f"{given!r} is not one of {', '.join(known)}")
        if not (isinstance(self.words, list | tuple) and all(isinstance(word, str) for word in self.words)):
            raise ValueError("`words` must be a list of texts")

    def matches(self, finding: Finding) -> bool:
        said = words(f"{finding.component} {finding.text} {finding.series.cohort if finding.series else ''}")
        return (
            self.signal in (None, finding.signal)
            and self.shape in (None, finding.shape)
            and (not self.words or any(word.lower() in said for word in self.words))
        )


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    meaning: str = ""
    advice: str = ""
    when: tuple[Rule, ...] = ()


@dataclass(frozen=True, slots=True)
class Signature:
    name: str
    pattern: str
    kind: str
    runbook: str

    def is_in(self, finding: Finding) -> bool:
        return bool(re.search(self.pattern, finding.message, re.IGNORECASE))


@dataclass(frozen=True, slots=True)
class Playbook:
    kinds: tuple[Kind, ...]
    signatures: tuple[Signature, ...] = ()

    def __post_init__(self) -> None:
        if not self.kinds:
            raise ValueError("it needs at least one [[kinds]] table")
        for signature in self.signatures:
            re.compile(signature.pattern)
            if signature.kind not in (kind.name for kind in self.kinds):
                raise ValueError(
                    f"the signature {signature.name!r} names an unknown kind, {signature.kind!r}"
                )

    def kind_of(self, findings: list[Finding]) -> Kind:
        if signature := self.signature_in(findings):
            return next(kind for kind in self.kinds if kind.name == signature.kind)
        matching = (
            kind for kind in self.kinds if any(rule.matches(f) for rule in kind.when for f in findings)
        )
        return next(matching, self.kinds[-1])

    def signature_in(self, findings: Iterable[Finding]) -> Signature | None:
        marked = [finding for finding in findings if finding.signal == "signature"]
        return next((each for each in self.signatures if any(map(each.is_in, marked))), None)

    def recognised(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """One line is enough if it is a known signature, provided that it is new."""
        for finding in findings:
            is_new = finding.normal_until != UNSEEN and finding.signal in ("errors", "resource")
            if is_new and (known := next((each for each in self.signatures if each.is_in(finding)), None)):
                text = f"known signature, {known.name}: {finding.text}"
                yield replace(finding, signal="signature", strength=SIGNATURE_STRENGTH, text=text)


def load_playbook(name_or_file: PathLike) -> Playbook:
    folder = files(__package__) / "playbooks"
    bundled = {file.name.removesuffix(".toml"): file for file in folder.iterdir()}
    file = bundled.get(str(name_or_file)) or Path(name_or_file).expanduser()
    if not file.is_file():
        names = " or ".join(sorted(bundled))
        raise InputError(
            f"There is no playbook {str(name_or_file)!r}. Give {names}, or the path of a TOML file."
        )
    try:
        return _playbook(**tomllib.loads(decode(file.read_bytes())))
    except (ValueError, TypeError, OSError, re.error) as error:
        reason = re.sub(r"^[\w.]+\(\) ", "a table ", str(error)).replace("keyword argument", "key")
        raise InputError(f"The playbook {name_or_file} cannot be used: {reason}.") from None


def _playbook(kinds: Iterable[dict[str, Any]] = (), signatures: Iterable[dict[str, Any]] = ()) -> Playbook:
    return Playbook(tuple(_kind(**kind) for kind in kinds), tuple(Signature(**each) for each in signatures))


def _kind(when: Iterable[dict[str, Any]] = (), **texts: str) -> Kind:
    return Kind(when=tuple(Rule(**rule) for rule in when), **texts)
