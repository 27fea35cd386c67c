"""Profiles that were fitted to labelled runs. Each holds for one model and one version of the prompts."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from branchwise.errors import InputError
from branchwise.home import profiles_folder
from branchwise.models import Model
from branchwise.search.effects import fingerprint
from branchwise.thinking.profile import Kind, Profile, Router, Weights, profile_of

SHIPPED = Path(__file__).with_name("profiles")


def fitted_profile(
    model: Model | None, prompts: Mapping[str, str], warn: Callable[[str], object] = lambda _: None
) -> Profile:
    """The user's own, or else the one that ships, or else what is assumed of any such model."""
    files = [folder / _file_name(model) for folder in (profiles_folder(), SHIPPED)] if model else []
    for file in filter(Path.is_file, files):
        fitted_for, profile = _read(file)
        if fitted_for == prompts:
            return profile
        warn(f"{file} was fitted for other prompts, so it is not used. Run `branchwise calibrate` again.")
    return profile_of(model)


def save_profile(model: Model, prompts: Mapping[str, str], profile: Profile) -> Path:
    file = profiles_folder() / _file_name(model)
    stored = {"model": model.name, "prompts": dict(prompts), "profile": asdict(profile)}
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps(stored, indent=2) + "\n", "utf-8")
        return draft.replace(file)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None


def _file_name(model: Model) -> str:
    """Two servers may give one name to different models."""
    return f"{fingerprint(model.name, getattr(model, 'address', None))}.json"


def _read(file: Path) -> tuple[dict[str, str], Profile]:
    try:
        stored = json.loads(file.read_bytes())
        fields = stored["profile"]
        weights = {kind: Weights(**fields["weights"][kind]) for kind in get_args(Kind)}
        routers = {kind: Router(**fields["routers"][kind]) for kind in get_args(Kind)}
        return stored["prompts"], Profile(**fields | {"weights": weights, "routers": routers})
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"The profile {file} cannot be read ({error!r}). Delete it, or fit it again."
        ) from None
