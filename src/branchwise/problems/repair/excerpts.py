"""Selects the evidence for repair prompts: the test output, and the code most relevant to it."""

import math
import re
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

import branchwise as bw
from branchwise.problems.repair.project import Project

BLOCK_LINES = 80
MOST_CODE = 24_000  # characters, as are the next two
CODE_BEFORE_FEEDBACK = 3_000
MOST_OUTPUT = 3_000
DECORATION = re.compile(r"^[\s=_~^!-]*\n|(?<=[=_!-]{3})[=_!-]+", re.MULTILINE)


class CodeBlock(NamedTuple):
    file: str
    first: int  # its first line's number
    text: str
    words: frozenset[str]


class Excerpts:
    """The project's source in blocks, ranked by tracebacks and by rare words shared with a failure."""

    def __init__(self, project: Project) -> None:
        self._editable = set(project.editable)
        self._blocks = [block for name, text in project.sources.items() for block in _blocks(name, text)]
        spread = Counter(word for block in self._blocks for word in block.words)
        self._rarity = {word: math.log(1 + len(self._blocks) / count) for word, count in spread.items()}

    def about(self, failure: str, cause: str = "", feedback: str = "") -> list[str]:
        """Return the evidence for a prompt, most important first.

        For a small project, the items before `feedback` never change, so the server can cache that prefix.
        """
        failure = shortened(failure)
        tests = [block for block in self._ranked(failure) if block.file not in self._editable][:2]
        clues = "\n".join([failure, *(block.text for block in tests)])
        code = _within(
            MOST_CODE, [each for each in self._ranked(clues + cause) if each.file in self._editable]
        )
        code = [block for block in self._ranked(clues) if block in code]
        lead = len(_within(CODE_BEFORE_FEEDBACK, blocks := [*code[:2], *tests, *code[2:]]))
        shown = [self._shown(block) for block in blocks]
        return [f"The tests print:\n{failure}\n", *shown[:lead], *filter(None, [feedback]), *shown[lead:]]

    def _ranked(self, clues: str) -> list[CodeBlock]:
        words = _words(clues)
        places = re.findall(r"""([\w./-]+\.\w+)(?:", line |:)(\d{1,9})""", clues)

        def relevance(block: CodeBlock) -> tuple[bool, float]:
            lines = (int(line) for name, line in places if name == block.file)
            is_pointed_at = any(0 <= line - block.first < BLOCK_LINES for line in lines)
            return is_pointed_at, math.fsum(self._rarity[word] for word in words & block.words)

        return sorted(self._blocks, key=relevance, reverse=True)

    def _shown(self, block: CodeBlock) -> str:
        place = f", from line {block.first}" if block.first > 1 else ""
        role = "" if block.file in self._editable else " (must not be changed)"
        return f"File {block.file}{place}{role}:\n{bw.mask(block.text)}\n"


def shortened(output: str) -> str:
    """Return test output cut to its start, which has the first failure, and its end, with the summary."""
    output = DECORATION.sub("", output).strip()
    half = MOST_OUTPUT // 2
    return output if len(output) <= MOST_OUTPUT else f"{output[:half]}\n[...]\n{output[-half:]}"


def _blocks(name: str, text: str) -> list[CodeBlock]:
    lines = text.replace("\r\n", "\n").split("\n")
    if "PRIVATE KEY" in text:  # masked before it is cut, so that no cut parts it from its heading
        lines = bw.mask("\n".join(lines)).split("\n")
    pieces = ((at + 1, "\n".join(lines[at : at + BLOCK_LINES])) for at in range(0, len(lines), BLOCK_LINES))
    return [
        CodeBlock(name, first, piece.strip("\n")[: MOST_CODE // 3], _words(f"{name} {piece}"))
        for first, piece in pieces
        if piece.strip()
    ]


def _within(room: int, blocks: list[CodeBlock]) -> list[CodeBlock]:
    """Return the leading blocks that fit in `room` characters, and always at least one."""
    sizes = accumulate(len(block.text) for block in blocks)
    return blocks[: max(sum(size <= room for size in sizes), 1)]


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d]\w{2,}", text))
