"""Fetches an auxiliary model's files, and converts its weights the first time."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from branchwise.models.embedded.download import cache_folder, download, locked

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

Json = dict[str, Any]

CONVERTED = "int8-v1"  # a change to a converter's output needs a new name


def converted(repo: str, convert: Callable[[Json, Path, Path], None]) -> Path:
    """The folder that `convert` fills, once, from the configuration and the safetensors file."""
    target = cache_folder(repo) / "branchwise" / CONVERTED
    if target.exists():
        return target
    with locked(target.with_suffix(".lock")):
        if not target.exists():  # another process may have made it while this one waited
            # A cache of their own, so that deleting the weights takes nothing from another program.
            scratch = target.with_name("safetensors")
            config = json.loads(download(repo, "config.json").read_bytes())
            checkpoint = download(repo, "model.safetensors", cache=scratch)
            (draft := scratch / CONVERTED).mkdir(parents=True, exist_ok=True)
            try:
                convert(config, checkpoint, draft)
                draft.rename(target)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return target


def tokenizer_of(repo: str) -> "CompiledTokenizer":
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(download(repo, "tokenizer.json"))).compile()


def is_english(text: str, tokenizer: "CompiledTokenizer", characters_a_token: float) -> bool:
    """An English vocabulary cuts other languages into shorter pieces than that."""
    text = " ".join(text.split())
    return len(text) >= characters_a_token * len(tokenizer.encode(text, truncation=None))
