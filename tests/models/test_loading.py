import pytest
from models.loopback import complete

from branchwise.errors import InputError, ModelError
from branchwise.models import Request, load_model


def test_none_is_no_model():
    assert load_model("none") is None


@pytest.mark.parametrize("spec", ["", "gpt-4.1-mini", "openai", "openai: ", "nobody:x", "local:", "local:x"])
def test_keys_in_the_environment_complete_no_name(server, spec):
    with pytest.raises(InputError, match="does not name a model"):
        load_model(spec)


def test_local_stays_local_among_keys(server):
    assert load_model("local").name == "local:HuggingFaceTB/SmolLM3-3B"


@pytest.mark.parametrize("url", ["localhost:8080", "ftp://me:secret@host", "http://", "http://host:port"])
def test_a_bad_url_is_refused_and_not_quoted(monkeypatch, url):
    with pytest.raises(InputError, match="base URL") as caught:
        load_model("m", base_url=url)
    assert "secret" not in str(caught.value)
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        load_model("openai:m")


def test_a_missing_or_damaged_model_file_is_named(tmp_path):
    path = tmp_path / "mine.gguf"
    with pytest.raises(ModelError, match="no model file"):
        complete(load_model(f"local:{path}"), Request("Hello"))
    path.write_text("not a model")
    with pytest.raises(ModelError, match=r"could not load .*mine\.gguf"):
        complete(load_model(f"local:{path}"), Request("Hello"))
