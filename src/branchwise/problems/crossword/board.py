"""The grid, and the words written on it."""

import re
from dataclasses import dataclass

SIZE = 5
BLANK = "_"
SQUARES = {
    **{f"h{row + 1}": slice(row * SIZE, (row + 1) * SIZE) for row in range(SIZE)},
    **{f"v{column + 1}": slice(column, None, SIZE) for column in range(SIZE)},
}
SLOTS = tuple(SQUARES)


@dataclass(frozen=True, slots=True)
class Board:
    letters: str = BLANK * SIZE**2  # row by row
    filled: frozenset[str] = frozenset()  # slots given a word of their own, not just completed by crossings

    def __getitem__(self, slot: str) -> str:
        return self.letters[SQUARES[slot]]

    def __str__(self) -> str:
        return " ".join(self.rows)

    @property
    def rows(self) -> list[str]:
        return [self[slot] for slot in SLOTS[:SIZE]]

    @property
    def blanks(self) -> int:
        return self.letters.count(BLANK)

    def write(self, slot: str, word: str) -> "Board | None":
        """Return the board with `word` in `slot`, or None if the slot is filled or the word does not fit."""
        word = "".join(word.upper().split())
        if slot in self.filled or not (word.isalpha() and re.fullmatch(self[slot].replace(BLANK, "."), word)):
            return None
        letters = list(self.letters)
        letters[SQUARES[slot]] = word
        return Board("".join(letters), self.filled | {slot})
