"""A BERT cross-encoder that scores how well short texts answer a query. It runs on this machine."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from branchwise.models.auxiliary.checkpoints import Json, converted, is_english, tokenizer_of

LONGEST_PAIR = 256  # tokens
LEAST_CHARACTERS_A_TOKEN = 3.1


class Reranker:
    def __init__(self, repo: str) -> None:
        """Downloads and converts the model the first time. Raises OSError if it cannot be had."""
        import ctranslate2  # type: ignore[import-untyped]

        self._tokenizer = tokenizer_of(repo)
        folder = converted(repo, _convert)
        self._encoder = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1)
        self._classifier = np.load(folder / "classifier.npy")

    def scores(self, query: str, texts: Sequence[str]) -> list[float] | None:
        """Higher is better. None if the texts are not in the model's language."""
        from tokenizers import Truncation

        if not is_english(" ".join([query, *texts]), self._tokenizer, LEAST_CHARACTERS_A_TOKEN):
            return None
        pairs = [self._tokenizer.encode((query, text), truncation=Truncation(LONGEST_PAIR)) for text in texts]
        # One at a time: padding a batch to its longest text costs more than batching saves.
        encoded = (self._encoder.forward_batch([each.ids], token_type_ids=[each.type_ids]) for each in pairs)
        return [float(np.array(each.pooler_output)[0] @ self._classifier) for each in encoded]


load_reranker = cache(Reranker)


def _convert(config: Json, checkpoint: Path, target: Path) -> None:
    from ctranslate2 import specs
    from safetensors.numpy import load_file

    weights = {name.removeprefix("bert."): tensor for name, tensor in load_file(checkpoint).items()}

    def linear(spec: Any, *names: str) -> None:
        spec.weight, spec.bias = (
            np.concatenate([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")
        )

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{number}"
        linear(
            layer.self_attention.linear[0],
            *(f"{name}.attention.self.{each}" for each in ("query", "key", "value")),
        )
        linear(layer.self_attention.linear[1], f"{name}.attention.output.dense")
        norm(layer.self_attention.layer_norm, f"{name}.attention.output")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output")
    model = specs.TransformerEncoderModelSpec(encoder, pooling_layer=True)
    linear(model.pooler_dense, "pooler.dense")
    model.register_vocabulary([str(number) for number in range(config["vocab_size"])])  # it is given ids
    model.config.layer_norm_epsilon, model.config.unk_token = config["layer_norm_eps"], "0"
    model.validate()
    model.optimize(quantization="int8")
    model.save(str(target))
    np.save(target / "classifier.npy", weights["classifier.weight"][0])
