"""A Flan-T5 model, which follows short instructions about English text. It runs on this machine."""

import math
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from branchwise.models.auxiliary.checkpoints import Json, converted, is_english, tokenizer_of
from branchwise.models.embedded.cpus import usable_cores

PAD, END, UNKNOWN = "0", "1", "2"  # it is given the tokens' ids in place of their texts
LONGEST_PROMPT = 1024  # tokens
LONGEST_REPLY = 32
LEAST_CHARACTERS_A_TOKEN = 2.8
MOST_UNKNOWN = 0.1  # of a prompt's tokens. Its vocabulary has few letters beyond English's


class T5:
    def __init__(self, repo: str) -> None:
        """Downloads and converts the model the first time. Raises OSError if it cannot be had."""
        import ctranslate2  # type: ignore[import-untyped]

        self._tokenizer = tokenizer_of(repo)
        folder = str(converted(repo, _convert))
        self._model = ctranslate2.Translator(folder, compute_type="int8", intra_threads=usable_cores())

    def reply(self, prompt: str) -> tuple[str, float] | None:
        """Its likeliest reply, and that reply's probability. None if it cannot read the prompt."""
        if not (result := self._run(prompt, max_decoding_length=LONGEST_REPLY, return_scores=True)):
            return None
        return self._text(result.hypotheses[0], prompt), math.exp(result.scores[0])

    def chances(self, prompt: str, labels: Sequence[str]) -> list[float] | None:
        """The probability of each label, by its first token. None if it cannot read the prompt."""
        if not (result := self._run(prompt, max_decoding_length=1, return_logits_vocab=True)):
            return None
        logits = np.ravel(result.logits[0][0])[[int(self._tokens(label)[0]) for label in labels]]
        weights = np.exp(logits - logits.max(), dtype=float)
        return [float(each) for each in weights / weights.sum()]

    def _run(self, prompt: str, **options: Any) -> Any:
        tokens = self._tokens(prompt)
        if len(tokens) > LONGEST_PROMPT or tokens.count(UNKNOWN) > MOST_UNKNOWN * len(tokens):
            return None
        if not is_english(prompt, self._tokenizer, LEAST_CHARACTERS_A_TOKEN):
            return None
        return self._model.translate_batch([tokens], beam_size=1, length_penalty=0, **options)[0]

    def _tokens(self, text: str) -> list[str]:
        return [str(each) for each in self._tokenizer.encode(text, truncation=None).ids]

    def _text(self, tokens: list[str], prompt: str) -> str:
        """Letters that the vocabulary lacks are restored from the prompt, or else the reply is empty."""
        text = self._tokenizer.decode([int(each) for each in tokens], skip_special_tokens=False)
        first, *rest = (re.escape(each) for each in text.strip().split("<unk>"))
        if not rest:
            return text.strip()
        found = re.search(r"[^\x00-\x7f]+".join([first, *rest]), prompt)
        return found[0] if found else ""


load_t5 = cache(T5)


def _convert(config: Json, checkpoint: Path, target: Path) -> None:
    from ctranslate2 import specs
    from safetensors import safe_open

    stored: Any = safe_open(checkpoint, "numpy")

    def tensor(name: str) -> Any:
        return stored.get_tensor(f"{name}.weight")

    def quantise(spec: Any, *names: str) -> None:
        """One matrix at a time, since all of them at full precision would take gigabytes."""
        weight = np.concatenate([tensor(name) for name in names])
        spec.weight_scale = 127 / np.abs(weight).max(axis=1)
        spec.weight = np.rint(weight * spec.weight_scale[:, None]).astype(np.int8)

    def attention(spec: Any, layer: str, kind: str, *fused: str) -> None:
        spec.queries_scale, spec.layer_norm.gamma = 1.0, tensor(f"{layer}.layer_norm")
        for linear, parts in zip(spec.linear, fused, strict=True):
            quantise(linear, *(f"{layer}.{kind}.{part}" for part in parts))

    model = specs.TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=specs.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    quantise(model.encoder.embeddings[0], "shared")
    quantise(model.decoder.embeddings, "shared")
    quantise(model.decoder.projection, "lm_head")
    for name, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        stack.scale_embeddings, stack.layer_norm.gamma = False, tensor(f"{name}.final_layer_norm")
        bias = tensor(f"{name}.block.0.layer.0.SelfAttention.relative_attention_bias")
        farthest = np.int32(config["relative_attention_max_distance"])
        for number, block in enumerate(stack.layer):
            layers = (f"{name}.block.{number}.layer.{each}" for each in range(3))
            attention(block.self_attention, next(layers), "SelfAttention", "qkv", "o")
            block.self_attention.relative_attention_bias = bias
            block.self_attention.relative_attention_max_distance = farthest
            if stack is model.decoder:
                attention(block.attention, next(layers), "EncDecAttention", "q", "kv", "o")
            ffn, layer = block.ffn, next(layers)
            ffn.layer_norm.gamma = tensor(f"{layer}.layer_norm")
            for linear, part in ((ffn.linear_0, "wi_0"), (ffn.linear_0_noact, "wi_1"), (ffn.linear_1, "wo")):
                quantise(linear, f"{layer}.DenseReluDense.{part}")
    vocabulary = [str(number) for number in range(config["vocab_size"])]
    model.register_source_vocabulary(vocabulary)
    model.register_target_vocabulary(vocabulary)
    model.config.bos_token = model.config.decoder_start_token = PAD
    model.config.eos_token, model.config.unk_token = END, UNKNOWN
    model.validate()
    model.optimize()
    model.save(str(target))
