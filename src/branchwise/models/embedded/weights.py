"""Finds the GGUF file for a name, fetching and converting it the first time."""

import shutil
from contextlib import suppress
from pathlib import Path

from branchwise.atomic_write import replacing
from branchwise.errors import ModelError
from branchwise.models.embedded.download import cache_folder, download, locked, turn_off_telemetry

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM3-3B"
# Repositories of safetensors, and where the same model is ready as a GGUF file a third of the size.
GGUF_BUILDS = {DEFAULT_SOURCE: "ggml-org/SmolLM3-3B-GGUF"}
CONVERTED = "converted-v2.gguf"
CHOSEN = "chosen.txt"  # which of a GGUF repository's files to use, so that later runs need no network
CONFIG = "config.json"
TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
PREFERRED_QUANTISATIONS = ("q4_0", "q4_k_m", "q4", "q5", "q8")


def find_weights(source: str) -> Path:
    """The GGUF file for `source`: a path, a Hugging Face repository or `REPO/FILE.gguf`. May take minutes."""
    path = Path(source).expanduser()
    if path.is_file():
        return path.resolve()
    owner, _, rest = source.partition("/")
    name, _, filename = rest.partition("/")
    looks_like_path = not owner or owner.startswith((".", "~")) or "\\" in source or Path(owner).is_dir()
    if source.endswith(".gguf") and (looks_like_path or not filename):
        raise ModelError(f"There is no model file at {path}.")
    repo = f"{owner}/{name}"
    turn_off_telemetry()
    try:
        return download(repo, filename) if filename else _from_repository(repo)
    except ModelError:
        raise
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the disk's
        raise ModelError(f"Could not get {source} from Hugging Face: {_explain(error)}") from error


def _explain(error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.RepositoryNotFoundError | errors.GatedRepoError):
        return "there is no such model, or it needs a token. Check the name, or set HF_TOKEN."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return "the repository has no such file."
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"{cause}\nCheck the connection and the free disk space, or name a file: local:FILE.gguf."


def _from_repository(repo: str) -> Path:
    from huggingface_hub import list_repo_files

    # Beside the repository's snapshots, so that deleting it from the cache deletes these too.
    folder = cache_folder(repo) / "branchwise"
    if converted := max(folder.glob("converted-*.gguf"), default=None):  # an earlier converter's file serves
        return converted
    if (folder / CHOSEN).exists():
        return download(repo, (folder / CHOSEN).read_text("utf-8"))

    if repo in GGUF_BUILDS:
        with suppress(Exception):  # a mirror may lack it, and any other fault recurs below
            return _from_repository(GGUF_BUILDS[repo])

    files = list_repo_files(repo)
    if builds := [file for file in files if _is_whole_gguf(file)]:
        chosen = min(builds, key=_preference)
        path = download(repo, chosen)
        with replacing(folder / CHOSEN) as draft:
            draft.write_text(chosen, "utf-8")
        return path
    return _convert_once(repo, files, folder / CONVERTED)


def _convert_once(repo: str, files: list[str], target: Path) -> Path:
    from branchwise.models.embedded.convert import check_convertible, convert

    shards = [file for file in files if file.startswith("model") and file.endswith(".safetensors")]
    if not shards or CONFIG not in files:
        raise ModelError(f"{repo} holds neither a single-file GGUF model nor a safetensors one.")
    with locked(target.with_suffix(".lock")):
        if not target.exists():  # another process may have made it while this one waited
            # All from one revision, though the repository may have moved on since an interrupted try.
            snapshot = download(repo, CONFIG).parent
            for file in (name for name in TOKENIZER_FILES if name in files):
                download(repo, file, snapshot.name)
            check_convertible(snapshot)
            for leftover in target.parent.glob(f"{target.name}.*"):  # of a conversion that was killed
                leftover.unlink()
            # A cache of their own, so that deleting them takes nothing from another program.
            scratch = target.with_name("safetensors")
            paths = [download(repo, shard, snapshot.name, scratch) for shard in shards]
            with replacing(target) as draft:
                convert(snapshot, paths, draft)
            shutil.rmtree(scratch, ignore_errors=True)
    return target


def _is_whole_gguf(filename: str) -> bool:
    return filename.endswith(".gguf") and "-of-" not in filename and "mmproj" not in filename


def _preference(filename: str) -> tuple[list[bool], int]:
    return [kind not in filename.lower() for kind in PREFERRED_QUANTISATIONS], len(filename)
