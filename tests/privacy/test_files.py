"""What is stored is its owner's alone, and links lead no command out of the folder it was given."""

import os
import shutil
from pathlib import Path

import pytest
from scripted import anything

import branchwise as bw
from branchwise.llm.profile import profile_of
from branchwise.llm.profile_store import save_profile
from branchwise.models import load_model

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
        save_profile(load_model("any", base_url=model.url), {}, profile_of(None))
        bw.evaluate(EXAMPLES / "golden/outage.jsonl", methods=["rag"], limit=1, **model.options)
    finally:
        os.umask(usual)
    stored = [path for path in home.rglob("*") if path.is_file() and path.stat().st_size]
    kinds = {path.relative_to(home).parts[0] for path in stored}
    assert kinds >= {"runs.sqlite", "runs.sqlite-wal", "indexes", "replies", "trials", "profiles"}
    assert [path for path in stored if is_shared(path, home)] == []


def with_links_out(folder):
    (outside := folder.with_name(f"{folder.name}-private")).mkdir()
    (outside / "diary.log").write_text("14:32:00 ERROR checkout failed: the zeppelin lost a billing job.\n")
    for suffix in ("log", "py"):
        (folder / f"direct.{suffix}").symlink_to(outside / "diary.log")
    (folder / "chained.log").symlink_to("direct.log")
    (folder / "up").symlink_to("..")
    return folder


@pytest.mark.parametrize(
    ("example", "words"),
    [
        ("outage", ["ask", "Why did checkout fail?", "{}/outage"]),
        ("outage", ["search", "checkout failed", "{}/outage"]),
        ("outage", ["eval", "{}/golden/outage.jsonl", "--method", "rag", "--limit", "2"]),
        ("incidents/checkout", ["diagnose", "latency spiked at 14:32 UTC", "{}/incidents/checkout"]),
        ("handbook", ["solve", "merge", "{}/handbook"]),
        ("plans/queue/documents", ["solve", "decide", "{}/plans/queue/decision.toml"]),
    ],
)
def test_links_do_not_lead_out(command, serve, tmp_path, example, words):
    copy, model = shutil.copytree(EXAMPLES, tmp_path / "examples"), serve(anything)
    with_links_out(copy / example)
    flags = [] if words[0] == "search" else ["--max-calls", 6, *model.flags]
    printed = command(*(word.format(copy) for word in words), *flags)
    skipped = [f"Skipped {name}: it is a link" in printed for name in ("direct.log", "chained.log", "up")]
    assert model.asked if words[0] == "eval" else all(skipped)  # a report leaves warnings to its runs
    assert "zeppelin" not in printed + str(model.asked)


def test_repair_shows_no_model_a_file_behind_a_link(command, serve, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "app.py").write_text("PORT = 1\n")
    (project / "test_app.py").write_text(
        "raise SystemExit('direct.py:1: and up/project-private/diary.log:1:')"
    )
    model, flags = serve(anything), ["--test", "python test_app.py", "--allow-run", "--max-calls", 2]
    command("solve", "repair", with_links_out(project), *flags, *model.flags)
    assert model.asked
    assert "zeppelin" not in str(model.asked)
