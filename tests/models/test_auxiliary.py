"""The real converters and CTranslate2, on the reranker and the smallest Flan-T5."""

import pytest

from branchwise.models.auxiliary.reranker import load_reranker
from branchwise.models.auxiliary.t5 import load_t5

pytestmark = pytest.mark.real_model

NOTE = "The pump in the cellar was repaired by {}. The roof of the building is green."


@pytest.fixture(scope="module")
def t5():
    return load_t5("google/flan-t5-small")


@pytest.mark.parametrize("name", ["Ida Kestrel", "Luka Modrić", "Nils Skarsgård"])
def test_t5_answers_with_the_texts_own_spelling(t5, name):
    text, probability = t5.reply(f"{NOTE.format(name)}\n\nAnswer this question: Who repaired the pump?")
    assert text == name
    assert 0 < probability <= 1


def test_t5_gives_each_labels_probability(t5):
    prompt = f"{NOTE.format('Ida')}\n\nAnswer this question: What colour is the roof?"
    red, green = t5.chances(prompt, ["red", "green"])
    assert green > 0.9
    assert red + green == pytest.approx(1)


@pytest.mark.parametrize(
    "prompt",
    [
        "水泵停了 因为老鼠咬断了电缆",
        "La bomba se detuvo porque los ratones mordieron el cable durante la noche, y nadie se dio cuenta.",
        NOTE * 100,
    ],
    ids=["Chinese", "Spanish", "too long"],
)
def test_t5_leaves_what_it_cannot_read(t5, prompt):
    assert (t5.reply(prompt), t5.chances(prompt, ["Yes", "No"])) == (None, None)


def test_the_reranker_prefers_the_text_that_answers_and_leaves_other_languages():
    reranker = load_reranker("cross-encoder/ms-marco-MiniLM-L6-v2")
    roof, mice = reranker.scores("Why did the pump stop?", ["The roof is green.", "Mice stopped the pump."])
    assert mice > roof
    assert reranker.scores("¿Por qué se detuvo la bomba?", ["Los ratones mordieron el cable."]) is None
