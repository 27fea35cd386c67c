"""An option's default: `BRANCHWISE_<OPTION>` in the environment, or else its line in the settings file."""

import os
import tomllib

from branchwise.errors import InputError
from branchwise.home import settings_file


def setting(option: str) -> str | None:
    """`option` is spelled as in Python: `base_url`. The value is text, as on the command line."""
    if value := os.environ.get(f"BRANCHWISE_{option.upper()}"):
        return value
    stored = stored_settings().get(option)
    if isinstance(stored, list):
        return ",".join(map(str, stored))
    return None if stored is None else str(stored)


def stored_settings() -> dict[str, object]:
    path = settings_file()
    try:
        stored = tomllib.loads(path.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}") from error
    return {name.lower().replace("-", "_"): value for name, value in stored.items()}
