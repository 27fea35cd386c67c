"""Turns a model's edits into a diff, and applies the static checks."""

import ast
import builtins
import difflib
import hashlib
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from branchwise.environment import MASK
from branchwise.problems.repair.edits import Edit, EditRefused, apply
from branchwise.problems.repair.project import Project

# Ways to end a test run early, or to reach into it. A patch may keep those that the file had.
TAMPERING = re.compile(
    r"\b(?:_?pytest\w*|unittest|doctest|SkipTest|atexit|_exit|os\.(?:kill|exec\w+)|sys\.(?:modules|settrace)"
    r"|builtins|PYTEST_\w+|__import__|import_module|_getframe|currentframe)\b"
    r"|\b(?:[Ee]xit|quit|SystemExit)\(\s*0?\s*\)|(?<![\w.])(?:eval|exec)\("
)
# Doctests with the output that they expect, and Rust's test modules.
INLINE_TESTS = re.compile(
    r"""^[ \t]*>>> .*(?:\n(?![ \t]*(?:\"\"\"|'''|\r?$)).*)*|^#\[(?:cfg\(test\)|test)\](?s:.*)""", re.MULTILINE
)
IMPLICIT_NAMES = {*dir(builtins), "__file__", "__path__", "__class__"}


@dataclass(frozen=True, slots=True)
class Patch:
    """A diff and the files that result from it."""

    diff: str = ""
    files: Mapping[str, str] = field(default_factory=dict)  # the new text of each that it changes
    fault: str = ""  # why it is not worth running

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.diff.encode()).hexdigest()

    @property
    def summary(self) -> str:
        lines = [line for line in self.diff.split("\n") if not line.startswith(("--- a/", "+++ b/"))]
        added, removed = ([line[1:].strip() for line in lines if line[:1] == sign] for sign in "+-")
        change = " ".join(added) if any(added) else f"remove {' '.join(removed)}"
        return f"{', '.join(self.files)}: {change}" if self.files else "an edit that does not apply"


def make_patch(project: Project, edits: Iterable[Edit]) -> Patch:
    """Apply `edits` in memory. If one fails, or a static check does, the patch's `fault` says why."""
    before, after = project.sources, dict[str, str]()
    try:
        for edit in dict.fromkeys(edits):
            if edit.file not in project.editable:
                raise EditRefused(
                    f"{edit.file!r} is not one of the project's source files that may be changed"
                )
            after[edit.file] = apply(edit, after.get(edit.file, before[edit.file]))
    except EditRefused as refusal:
        return Patch(fault=str(refusal))
    files = {name: text for name, text in sorted(after.items()) if text != before[name]}
    faults = (fault for name, text in files.items() for fault in _faults(name, before[name], text))
    diff = "".join(_diff(name, before[name], text) for name, text in files.items())
    return Patch(diff, files, next(faults, "") if files else "it changes nothing")


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # syntax warnings about the project's code
        return ast.parse(text.removeprefix("\N{BYTE ORDER MARK}"))


def _diff(name: str, before: str, after: str) -> str:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    label = name + "\t" * (" " in name)  # the tab shows `patch` where the name ends
    lines = difflib.unified_diff(old, new, f"a/{label}", f"b/{label}")
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _faults(name: str, before: str, after: str) -> Iterator[str]:
    """Yield the reasons to reject a change to one file without running it."""
    if INLINE_TESTS.findall(before) != INLINE_TESTS.findall(after):
        yield f"it changes the tests inside {name}"
    if after.count(MASK) > before.count(MASK):
        yield f"it writes {MASK}, which only stands for a credential that was hidden"
    had, has = TAMPERING.findall(before), TAMPERING.findall(after)
    for word in has:
        if has.count(word) > had.count(word):
            yield f"it adds {word}, which could end the test run or tamper with it"
    if name.endswith(".py"):
        yield from _python_faults(name, before, after)


def _python_faults(name: str, before: str, after: str) -> Iterator[str]:
    try:
        old_code, old_names = ast.dump(parse(before)), _undefined(before)
    except (SyntaxError, ValueError, RecursionError):  # that is the bug, or it is for a newer Python
        return
    try:
        if ast.dump(parse(after)) == old_code:
            yield "it changes only comments or layout"
        if undefined := _undefined(after) - old_names:
            yield f"it uses {min(undefined)}, which {name} does not define"
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        yield f"{name} no longer parses: {str(error).replace('<unknown>, ', '')}"


def _undefined(text: str) -> set[str]:
    """Return the global names that Python source uses but does not define."""
    if re.search(r"import \*|globals\(\)", text):
        return set()
    used, defined = set[str](), set(IMPLICIT_NAMES)
    scopes = [module := symtable.symtable(ast.unparse(parse(text)), "patch", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if scope is module or symbol.is_global():
                (defined if symbol.is_assigned() or symbol.is_imported() else used).add(symbol.get_name())
    return used - defined
