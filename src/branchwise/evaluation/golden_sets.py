"""Reads golden sets into cases, and keeps the files that hold labels out of every case's sources."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from branchwise.errors import InputError, require_count
from branchwise.evaluation.cases import CaseInput, GoldenCase, Labels
from branchwise.evaluation.golden_rows import Record, read_records
from branchwise.files import PathLike, each_path, find_files, listed, well_formed

FIELDS = """
    id question sources baseline choices at tz playbook answer aliases rubric mechanism lines evidence
    ruled_out tags
""".split()  # noqa: SIM905


def read_sets(
    paths: Iterable[PathLike], *, sources: PathLike | Iterable[PathLike] = (), hidden: Iterable[PathLike] = ()
) -> list[list[GoldenCase]]:
    """Return each file's cases. `sources` is the default for cases that name none.

    The sets themselves, and the `hidden` files, are removed from every case's sources.
    """
    files = list(dict.fromkeys(map(_located, paths)))
    if not files:
        raise InputError("Give a golden set: a JSONL or CSV file of cases.")
    secret = frozenset(_located(path).resolve() for path in (*files, *hidden))
    usual = tuple(map(_located, each_path(sources)))

    @cache
    def visible(paths: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(part for path in paths for part in _without(secret, path))

    def guarded(case: GoldenCase) -> GoldenCase:
        given = case.question
        kept = visible(given.sources or usual)
        if (given.sources or usual) and not kept:
            raise InputError(
                f"The sources of {case.name} hold nothing but the labels, which are never searched."
            )
        return replace(case, question=replace(given, sources=kept, baseline=visible(given.baseline)))

    return [list(map(guarded, _read_set(*each))) for each in zip(files, _names(files), strict=True)]


def first_cases(sets: Iterable[list[GoldenCase]], limit: int | None) -> list[GoldenCase]:
    """Return the first `limit` cases of each set, in one list."""
    require_count("limit", limit)
    return [case for cases in sets for case in cases[:limit]]


def _read_set(file: Path, name: str) -> list[GoldenCase]:
    cases: dict[str, GoldenCase] = {}
    for line, record in read_records(file):
        try:
            question = _question(record, str(len(cases) + 1), file.parent)
            if question.id in cases:
                raise ValueError(f"the id {question.id!r} is used twice")
            cases[question.id] = GoldenCase(name, question, _labels(record, question.choices))
        except ValueError as fault:
            raise InputError(f"{file}, line {line}: {fault}.") from None
    if not cases:
        raise InputError(f"{file} holds no cases.")
    return list(cases.values())


def _question(record: Record, number: str, folder: Path) -> CaseInput:
    absent = [name for name in FIELDS if name not in record]
    for key in sorted(record.keys() - FIELDS):  # other keys are the user's own notes
        if meant := get_close_matches(key, absent, 1, cutoff=0.82):
            raise ValueError(f"{key!r} is not a field; {meant[0]!r} is")
    given = record.get("question", "")
    text = json.dumps(given, default=float) if isinstance(given, dict | list) else _text("question", given)
    if not text:
        raise ValueError("there is no question")

    def paths(name: str) -> tuple[Path, ...]:
        found = tuple(_located(each.replace("\\", "/"), folder) for each in _texts(name, record.get(name)))
        if missing := [str(path) for path in found if not os.path.exists(path)]:  # noqa: PTH110 - never raises
            raise ValueError(f"there is no file or folder at {listed(missing)}")
        return found

    def optional(name: str) -> str | None:
        return _text(name, record.get(name, "")) or None

    playbook = optional("playbook")
    return CaseInput(
        id=optional("id") or number,
        text=text,
        sources=paths("sources"),
        baseline=paths("baseline"),
        choices=_texts("choices", record.get("choices")),
        at=optional("at"),
        tz=optional("tz"),
        playbook=playbook and str(_file_named(playbook, folder) or playbook),
        input_file=_file_named(text, folder),
    )


def _labels(record: Record, choices: Sequence[str]) -> Labels:
    def as_offered(text: str) -> str:
        alike = [choice for choice in choices if choice.casefold() == text.casefold()]
        return alike[0] if len(alike) == 1 else text

    is_unanswerable = record.get("answer", "") is None
    given = [] if is_unanswerable else record.get("answer", [])
    answers = [_text("answer", each) for each in (given if isinstance(given, list) else [given])]
    answers = list(filter(None, map(as_offered, [*answers, *_texts("aliases", record.get("aliases"))])))
    if choices and answers and not set(answers) & set(choices):
        raise ValueError(f"the answer {answers[0]!r} is not one of its choices: {listed(list(choices))}")
    ruled_out = _parsed(record.get("ruled_out", {}))
    if not isinstance(ruled_out, dict):
        raise ValueError('ruled_out must be a JSON object, such as {"a wrong answer": ["p1"]}')
    return Labels(
        answers=tuple(answers),
        is_unanswerable=is_unanswerable,
        rubric=_texts("rubric", record.get("rubric")),
        mechanism=_patterns(record.get("mechanism", [])),
        lines=_line_spans(_parsed(record.get("lines", []))),
        evidence=_texts("evidence", record.get("evidence")),
        ruled_out={as_offered(rival.strip()): _texts("ruled_out", ids) for rival, ids in ruled_out.items()},
        tags=_texts("tags", record.get("tags")),
    )


def _patterns(value: Any) -> tuple[str, ...]:
    """Parse a list of regular expressions, or one alone: here | is alternation, and divides no list."""
    is_list = isinstance(value, list) or str(value).startswith('["')
    patterns = _texts("mechanism", value if is_list else [value])
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"the mechanism {pattern!r} is not a regular expression ({error})") from None
    return patterns


def _line_spans(value: Any) -> tuple[tuple[int, int], ...]:
    def span(pair: Any) -> tuple[int, int]:
        match pair:
            case [int(first), int(last)] if 0 < first <= last:
                return first, last
        raise ValueError("lines must list spans by their first and last line, such as [[12, 12], [40, 44]]")

    return tuple(map(span, value if isinstance(value, list) else [None]))


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str | int | float | Decimal):
        raise ValueError(f"{name} must hold text, not {type(value).__name__}")
    text = json.dumps(value) if isinstance(value, bool) else str(value)
    return well_formed(text).replace("\N{NO-BREAK SPACE}", " ").strip()


def _texts(name: str, value: Any) -> tuple[str, ...]:
    """Parse a list of strings. In a table's cell it is JSON, or items separated by | or line breaks."""
    if not isinstance(items := _parsed(value), list):
        items = [] if value is None else _text(name, value).replace("\n", "|").split("|")
    return tuple(dict.fromkeys(filter(None, (_text(name, item) for item in items))))


def _parsed(cell: Any) -> Any:
    """Parse a cell that holds a JSON array or object. Return any other cell unchanged."""
    if not (isinstance(cell, str) and cell.startswith(("[", "{"))):
        return cell
    try:
        return json.loads(cell, parse_float=Decimal)
    except (ValueError, RecursionError):
        if cell.endswith(("]", "}")) and "|" not in cell:
            raise ValueError(f"{cell[:40]!r} is not JSON, whose texts stand in double quotes") from None
        return cell


def _file_named(text: str, folder: Path) -> Path | None:
    return folder / text if os.path.isfile(folder / text) else None  # noqa: PTH113 - Path raises on a long name


def _located(path: PathLike, folder: Path = Path()) -> Path:
    return Path(os.path.abspath(folder / os.path.expanduser(path)))  # noqa: PTH100, PTH111 - links keep their names


def _names(files: list[Path]) -> list[str]:
    """Return a distinct name for each set: its file's stem, or its folder's name for `cases`."""
    names = [file.parent.name if file.stem == "cases" else file.stem for file in files]
    return [name if names.count(name) == 1 else f"{name}-{place}" for place, name in enumerate(names, 1)]


def _without(secret: frozenset[Path], path: Path) -> Iterator[Path]:
    """Yield paths that cover all of `path` except the `secret` files."""
    real = path.resolve()
    if not any(file.is_relative_to(real) for file in secret):
        yield path
    elif real not in secret:
        for name in dict.fromkeys(file.name.split("/")[0] for file in find_files([path])):
            yield from _without(secret, path / name)
