"""The ways to answer a question. They stand apart, so that the command's help imports none of them."""

from typing import Literal

Method = Literal["auto", "tree", "rag", "direct", "react", "self-consistency", "textbook"]
