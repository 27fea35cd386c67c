"""The converter, on checkpoints of one tiny layer."""

import json
import math

import gguf
import numpy as np
import pytest

from branchwise.errors import ModelError
from branchwise.models.embedded.convert import check_convertible, convert

CONFIG = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_attention_heads": 1,
    "num_hidden_layers": 1,
    "max_position_embeddings": 131_072,
    "rms_norm_eps": 1e-5,
    "vocab_size": 3,
}
TOKENIZER = {
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "added_tokens": [],
    "pre_tokenizer": {"pretokenizers": [{"type": "Split"}, {"type": "ByteLevel"}]},
}
LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}


def converted(folder, matrix=None, **config):
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    name, tensor = ("norm", np.ones(64)) if matrix is None else ("layers.0.mlp.up_proj", matrix)
    entry = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [0, 4 * tensor.size]}
    header = json.dumps({f"model.{name}.weight": entry}).encode()
    shard = folder / "model.safetensors"
    shard.write_bytes(len(header).to_bytes(8, "little") + header + tensor.astype("<f4").tobytes())
    check_convertible(folder)
    convert(folder, [shard], folder / "model.gguf")
    return gguf.GGUFReader(folder / "model.gguf")


@pytest.mark.parametrize(("columns", "kind"), [(512, "Q4_K"), (576, "Q4_0")])
def test_weights_read_back_within_the_rounding_of_four_bits(tmp_path, columns, kind):
    matrix = np.random.default_rng(1).normal(0, 0.02, (200, columns))
    matrix[0], matrix[1], matrix[2] = 0, abs(matrix[1]), -abs(matrix[2])
    [tensor] = converted(tmp_path, matrix).tensors
    errors = gguf.dequantize(tensor.data, tensor.tensor_type) - matrix
    assert tensor.tensor_type.name == kind
    assert errors.std(axis=1).max() < 0.1 * 0.02


def test_smollm3_keeps_its_architecture_and_gets_no_start_token(tmp_path):
    fields = converted(tmp_path, model_type="smollm3", rope_theta=5e6, rope_scaling=None).fields
    assert fields["general.architecture"].contents() == "smollm3"
    assert fields["smollm3.rope.freq_base"].contents() == 5e6
    assert fields["tokenizer.ggml.add_bos_token"].contents() is False


@pytest.mark.parametrize(
    "config",
    [{"rope_theta": 5e5, "rope_scaling": LLAMA_3}, {"rope_parameters": LLAMA_3 | {"rope_theta": 5e5}}],
)
def test_llama_3_slows_only_its_long_wavelengths(tmp_path, config):
    [factors] = (each.data for each in converted(tmp_path, **config).tensors if "rope_freqs" in each.name)
    # Wavelengths 0-14 are under 8192 / 4 positions, and 18-31 are over 8192.
    assert (list(factors[:15]), list(factors[18:])) == ([1] * 15, [32] * 14)
    blend = (8192 / (2 * math.pi * math.sqrt(5e5)) - 1) / (4 - 1)
    assert factors[16] == pytest.approx(1 / ((1 - blend) / 32 + blend))


@pytest.mark.parametrize("scaling", [{"rope_type": "yarn"}, {"type": "linear"}])
def test_other_scaling_is_refused(tmp_path, scaling):
    with pytest.raises(ModelError, match="RoPE scaling"):
        converted(tmp_path, rope_scaling=scaling)
