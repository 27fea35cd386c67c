"""Downloads a file from Hugging Face into a cache."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from branchwise.models.embedded.progress import ProgressStep

WEIGHTS = (".safetensors", ".gguf")  # the other files arrive in a moment


def cache_folder(repo: str, cache: Path | None = None) -> Path:
    """The repository's folder in `cache`, which is by default the one that Hugging Face's tools share."""
    from huggingface_hub import constants

    return Path(cache or constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")


def download(repo: str, filename: str, revision: str | None = None, cache: Path | None = None) -> Path:
    """The file's path in the shared cache if it is there, and otherwise after downloading it to `cache`."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, filename, revision=revision), str):
        return Path(cached)
    turn_off_telemetry()
    folder = cache_folder(repo, cache)
    _clear_leftovers(folder)  # first, since they may fill the room that this one needs
    bar = _hub_bar(shown=filename.endswith(WEIGHTS))
    path = hf_hub_download(repo, filename, revision=revision, cache_dir=cache, tqdm_class=bar)
    _clear_leftovers(folder)  # of one that was killed while this one waited its turn
    return Path(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock that other processes share, and report progress if it has to be waited for."""
    lock = FileLock(path)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        waiting = ProgressStep("Waiting for another process to fetch the model")
        waiting.reach(0)
        held = lock.acquire()
        waiting.reach(1)
    with held:
        yield


def turn_off_telemetry() -> None:
    """Stop the hub's client from reporting on each transfer, and on the tools that it finds in use."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # its variable is read once, at an import that may be past


def _clear_leftovers(folder: Path) -> None:
    """Delete the partial files of killed downloads, which the hub's client neither resumes nor removes."""
    for leftover in folder.glob("blobs/*.incomplete"):
        blob = leftover.name.partition(".")[0]
        # The client holds this lock while it downloads, and a `Timeout` is an `OSError`.
        with suppress(OSError), FileLock(folder.parent / ".locks" / folder.name / f"{blob}.lock", timeout=0):
            leftover.unlink()


def _hub_bar(*, shown: bool) -> Any:
    """A class that the hub's client takes for its progress bar, and that reports to a `ProgressStep`."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]
            self._step = ProgressStep(f"Downloading the model ({(self.total or 0) / 1e9:.1f} GB, once)")
            self.update(0)

        def update(self, n: float = 1) -> None:
            self.n += n
            if shown and self.total:
                self._step.reach(self.n / self.total)

        def update_transfer(self, *_: Any, **__: Any) -> None:
            """Without these two, a Xet download makes a second bar, for its compressed bytes."""

        set_transfer_postfix_str = update_transfer

    return Bar
