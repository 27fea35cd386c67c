"""The project to repair. It is only read: patches are applied to temporary copies."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

import branchwise as bw
from branchwise.files import GENERATED_FOLDER_MARKERS

MOST_FILES = 50_000
MOST_BYTES = 500_000_000
LARGEST_SOURCE_BYTES = 500_000
# Nothing else can be patched, which rules out every manifest, build file, setting and stored expectation.
SOURCE = re.compile(r".+\.(py|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|cs|swift|lua|[ch]|cc|[ch]pp)")
NOT_COPIED = re.compile(
    r"\.(git|hg|svn|tox|nox)|__pycache__"
    r"|.*\.env|\.(env\..+|envrc|netrc|npmrc|pypirc|pgpass|git-credentials|aws|azure|gnupg|kube|ssh)"
)
THIRD_PARTY = re.compile(r"(^|/)(\.|(node_modules|site-packages|vendor)/)")
TEST_PATH = re.compile(
    r"(?i:(^|[/_.-])(tests?|testing|testdata|fixtures?|e2e)[/_.-])|(^|/)specs?/|[._]spec\.|Tests?\.|(^|/)Test[A-Z]"
    r"|__(mocks|snapshots)__/"
)
TEST_SETTINGS = re.compile(
    r"(^|/)((conftest|setup|noxfile|manage|sitecustomize|usercustomize)\.py|build\.rs|setupTests\.\w+)$"
    r"|\.(config|conf|setup)\.[cm]?[jt]s$"
)
TEST_CODE = re.compile(
    r"^\s*(import|from) (pytest|unittest|django\.test)\b|^(async )?def test(_|\(\))|^class Test[A-Z_]|@Test\b"
    r"""|["'](node:test|vitest|mocha|@jest/globals)["']""",
    re.MULTILINE,
)
SHELL_WORD = re.compile(r"&&|\|\|?|;|\d?>.*|<")


class Project:
    """A project's files and test command, and which of the files a patch may change."""

    def __init__(
        self, folder: str | os.PathLike[str], command: str | Sequence[str], protect: Iterable[str]
    ) -> None:
        if not os.path.isdir(given := os.path.expanduser(folder)):  # noqa: PTH111, PTH112 - Path reads "" as "."
            raise bw.InputError(f"There is no folder at {given!r}. Name the project's folder.")
        self.root = Path(given).resolve()
        self.command = _words(command)
        self._spellings = {str(self.root), os.path.abspath(given)}  # noqa: PTH100 - with its links
        self._entries = self._list()
        self.sources = {name: text for name in self._entries if (text := self._source(name)) is not None}
        self.runs_doctests = any("doctest" in word for word in self.command[1:])
        self.named = self._named_in_command()
        patterns = [protect] if isinstance(protect, str) else protect
        off_limits = self.named.union(*map(self._protected_by, patterns))
        self.editable = [
            name for name, text in self.sources.items() if name not in off_limits and not _is_test(name, text)
        ]
        if not self.editable:
            raise bw.InputError(f"{given} has no source file in UTF-8, apart from tests and their settings.")
        # Part of each test run's key, so that a resumed run reuses no result from a changed project.
        stamps = [(name, each.st_size, each.st_mtime_ns) for name, each in self._entries.items()]
        self.version = hashlib.sha256(ascii((stamps, self.command)).encode()).hexdigest()

    def copy_to(self, copy: Path, changed: Mapping[str, str]) -> None:
        """Copy the project to `copy`, with the `changed` files' text replaced."""
        copy.mkdir(parents=True)
        for name in self._entries:
            source, target = self.root / name, copy / name
            if source.is_symlink():
                target.symlink_to(self.relocated(os.path.realpath(source), copy))
            elif source.is_dir():
                target.mkdir()
            elif name in self.sources:
                target.write_bytes(changed.get(name, self.sources[name]).encode())
                shutil.copymode(source, target)
            else:
                shutil.copy2(source, target)

    def relocated(self, text: str, copy: Path) -> str:
        """Return `text` with the project's paths redirected to `copy`, except those that were not copied."""

        def move(found: re.Match[str]) -> str:
            inside = (found[1] or "").lstrip("/")
            return found[0] if self._was_left_out(inside) else str(copy) + (found[1] or "")

        roots = "|".join(map(re.escape, self._spellings))
        return re.sub(rf"""(?<![\w./-])(?:{roots})(/[^\s:"']*)?(?![\w.-])""", move, text)

    def command_in(self, copy: Path) -> list[str]:
        """Return the test command, with its paths redirected to `copy`."""
        program, *arguments = (self.relocated(word, copy) for word in self.command)
        if "/" in program and self._was_left_out(os.path.normpath(program)):  # such as .venv/bin/pytest
            program = str(self.root / program)
        return [program, *arguments]

    def _was_left_out(self, name: str) -> bool:
        return (
            bool(name) and str(PurePosixPath(name)) not in self._entries and os.path.lexists(self.root / name)
        )

    def _list(self) -> dict[str, os.stat_result]:
        entries, size = {}, 0
        try:
            for path in _walk(self.root):
                entries[path.relative_to(self.root).as_posix()] = status = path.lstat()
                size += status.st_size
                if len(entries) > MOST_FILES or size > MOST_BYTES:
                    limit = f"{MOST_FILES:,} files or {MOST_BYTES // 10**6} MB"
                    raise bw.InputError(f"{self.root} is too large to copy for each patch: over {limit}.")
        except OSError as error:
            raise bw.InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        return entries

    def _source(self, name: str) -> str | None:
        """Return the text of a source file in UTF-8, or None for any other entry."""
        path = self.root / name
        if not (SOURCE.fullmatch(name) and name.isprintable()) or THIRD_PARTY.search(name):
            return None
        if path.is_symlink() or path.is_dir() or self._entries[name].st_size > LARGEST_SOURCE_BYTES:
            return None
        try:
            return path.read_bytes().decode()
        except UnicodeDecodeError:
            return None
        except OSError as error:
            raise bw.InputError(f"Cannot read {path}: {error.strerror}.") from None

    def _named_in_command(self) -> set[str]:
        """Return the source files that the test command names, except those named for their doctests."""
        line = " ".join(self.command)
        words = [*self.command, *re.split(r"""[\s;&|"']+|::""", line)]
        modules = [module.replace(".", "/") for module in re.findall(r"-m ([\w.]+)", line)]
        words += [module + end for module in modules for end in (".py", "/__main__.py")]
        named = self.sources.keys() & map(self._relative, words)
        return {name for name in named if not (self.runs_doctests and ">>> " in self.sources[name])}

    def _protected_by(self, pattern: str) -> set[str]:
        """Return the entries that match `pattern`, taken from the working folder or any project folder."""
        forms = self._relative(pattern), self._relative(os.path.realpath(pattern))
        wanted = [f"{start}{form}{end}" for form in forms for start in ("", "*/") for end in ("", "/*")]
        found = {
            name for name in self._entries if name in forms or any(fnmatch(name, each) for each in wanted)
        }
        if not found:
            raise bw.InputError(f"{pattern!r} is to be protected, but matches nothing in {self.root}.")
        return found

    def _relative(self, path: str) -> str:
        return Path(os.path.relpath(self.root / path, self.root)).as_posix()


def _is_test(name: str, text: str) -> bool:
    return bool(TEST_PATH.search(name) or TEST_SETTINGS.search(name) or TEST_CODE.search(text))


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the paths to copy, each folder before its contents. Links are not followed."""
    for path in sorted(folder.iterdir()):
        if NOT_COPIED.fullmatch(path.name):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and not any((path / marker).exists() for marker in GENERATED_FOLDER_MARKERS):
            yield path
            yield from _walk(path)


def _words(command: str | Sequence[str]) -> list[str]:
    try:
        words = (
            shlex.split(command, posix=os.name != "nt") if isinstance(command, str) else [*map(str, command)]
        )
    except ValueError as error:
        raise bw.InputError(f"The test command cannot be read: {error}.") from None
    if not words:
        raise bw.InputError('Give the command that runs the tests, such as --test "pytest -q".')
    if "=" in words[0] or any(map(SHELL_WORD.fullmatch, words)):
        raise bw.InputError("The test command is run with no shell. If it needs one, write sh -c '...'.")
    return words
