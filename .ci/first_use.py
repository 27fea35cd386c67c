"""Uses the installed command as a newcomer would, in a folder that has only a copy of the examples."""

import json
import platform
import subprocess
from importlib.resources import files
from pathlib import Path

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
OUTAGE = Path("examples/outage")


def branchwise(*arguments):
    done = subprocess.run(["branchwise", *arguments], stdout=subprocess.PIPE, encoding="utf-8", timeout=240)
    assert done.returncode in (0, 1), f"{arguments[0]} exited with status {done.returncode}"
    return done.stdout


def words(text):
    return " ".join(text.split())


def ask():
    """So small a model may well be wrong, but its answer must be whole and its quotes real."""
    question = "Why did checkout fail on 14 March?"
    result = json.loads(branchwise("ask", question, OUTAGE, "--model", MODEL, "--json"))
    assert result["status"] in ("answered", "needs_review"), result
    assert result["stop"] != "error", result
    assert result["usage"]["output_tokens"] > 0, result
    assert any(f"[{citation['id']}]" in result["answer"] for citation in result["citations"]), result
    for citation in result["citations"]:
        assert words(citation["quote"]) in words((OUTAGE / citation["source"]).read_text("utf-8")), citation


def diagnose_and_export():
    """These need the wheel's playbooks and the viewer's files."""
    symptom = "checkout latency spiked at 14:32 UTC"
    result = json.loads(branchwise("diagnose", symptom, "examples/incidents/checkout", "--json"))
    assert (result["status"], result["choice"]) == ("answered", "ledger"), result
    page = branchwise("export", result["run"], "--format", "html")
    assert all(part in page for part in (symptom, "<script", "<style")), page[:1000]


if __name__ == "__main__":
    package = Path(files("branchwise"))
    assert package.is_relative_to(Path.cwd()), f"{package} is not the wheel's copy"
    assert (package / "llm/profiles.toml").is_file(), "The models' profiles are missing"
    ask()
    diagnose_and_export()
    print(f"The wheel works on Python {platform.python_version()}.")
