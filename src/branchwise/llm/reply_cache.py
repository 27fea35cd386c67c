"""Replies kept from one run to the next, a file each, so that processes can share them without locks."""

import json
from collections.abc import Callable
from pathlib import Path

from branchwise.models import Model, Reply
from branchwise.replacing import replacing
from branchwise.search.effects import fingerprint
from branchwise.search.states import fields_of


class ReplyCache:
    """A `key` names a request and its sample number, so that thirty samples stay thirty."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, model: Model, key: str) -> Reply | None:
        """A damaged file is a miss: the model can be asked again."""
        from pydantic import TypeAdapter  # slow to import

        try:
            stored = json.loads(self._file(model, key).read_bytes())
            return TypeAdapter(Reply).validate_python(stored)
        except (OSError, ValueError):
            return None

    def put(self, model: Model, key: str, reply: Reply, warn: Callable[[str], None]) -> None:
        try:
            with replacing(self._file(model, key)) as draft:
                draft.write_text(json.dumps(fields_of(reply)))
        except OSError as error:
            warn(f"Replies cannot be cached in {self._folder}: {error.strerror}.")

    def _file(self, model: Model, key: str) -> Path:
        return self._folder / f"{fingerprint(getattr(model, 'address', None), key)}.json"
