"""What is stored is its owner's alone, and links lead no command out of the folder it was given."""

import os
import shutil
from pathlib import Path

import pytest
from scripted import anything

import branchwise as bw

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")

EXAMPLES = Path(__file__).parents[2] / "examples"


def is_shared(path, home):
    folders = [folder for folder in path.parents if folder.is_relative_to(home)]
    return path.stat().st_mode & 0o044 and all(folder.stat().st_mode & 0o011 for folder in folders)


def test_in_a_home_open_to_all_nothing_stored_can_be_read_by_others(home, serve):
    home.chmod(0o777)
    model, usual = serve(anything), os.umask(0)
    try:
        bw.ask("Why did checkout fail?", EXAMPLES / "outage", cache=True, **model.options)
        bw.evaluate(EXAMPLES / "golden/outage.jsonl", methods=["rag"], limit=1, **model.options)
    finally:
        os.umask(usual)
    stored = [path for path in home.rglob("*") if path.is_file() and path.stat().st_size]
    kinds = {path.relative_to(home).parts[0] for path in stored}
    assert kinds >= {"runs.sqlite", "runs.sqlite-wal", "indexes", "replies", "trials"}
    assert [path for path in stored if is_shared(path, home)] == []


@pytest.mark.parametrize(
    ("example", "words"),
    [
        ("outage", ["ask", "Why did checkout fail?"]),
        ("incidents/checkout", ["diagnose", "checkout latency spiked at 14:32 UTC"]),
        ("handbook", ["solve", "merge"]),
    ],
)
def test_links_do_not_lead_out(command, serve, tmp_path, example, words):
    folder, model = shutil.copytree(EXAMPLES / example, tmp_path / "docs"), serve(anything)
    (outside := tmp_path / "docs-private").mkdir()
    (outside / "diary.log").write_text("14:32:00 ERROR checkout failed because of the zeppelin.\n")
    (folder / "direct.log").symlink_to(outside / "diary.log")
    (folder / "chained.log").symlink_to("direct.log")
    (folder / "up").symlink_to("..")
    printed = command(*words, folder, "--max-calls", 6, *model.flags)
    assert all(f"Skipped {name}: it is a link" in printed for name in ("direct.log", "chained.log", "up"))
    assert "zeppelin" not in printed + str(model.asked)
