"""Converts a Llama or SmolLM3 safetensors checkpoint into a 4-bit GGUF file, with numpy alone."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from branchwise.errors import ModelError
from branchwise.models.embedded.progress import ProgressStep
from branchwise.models.embedded.quantize import BLOCK, Floats, to_q4_k

Json = dict[str, Any]

# By `model_type`. SmolLM3 is Llama without RoPE in every fourth layer.
ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
# The steps that split text ahead of byte-pair encoding, and llama.cpp's name for them.
PRE_TOKENIZERS = {
    ("Digits", "ByteLevel"): "smollm",
    ("Split", "ByteLevel"): "llama-bpe",
    ("ByteLevel",): "gpt-2",
}
# These keep eight bits. Rounding in the first two lands straight on the logits, and the others are small.
DELICATE = ("token_embd", "output", "attn_k", "attn_v")
ROWS_AT_ONCE = 128  # keeps the quantiser's temporaries small


class Tensor(NamedTuple):
    name: str
    stored: NDArray[Any]  # mapped from the file


def check_convertible(folder: Path) -> None:
    """Raise `ModelError` if the model is unsupported. Reads only the configuration and the tokenizer."""
    config = _read(folder / "config.json")
    if config.get("model_type") not in ARCHITECTURES or config.get("quantization_config"):
        raise _unsupported("it is not an unquantised model of the Llama or SmolLM3 architecture")
    _rope_factors(config)
    _pre_tokenizer(_read(folder / "tokenizer.json"))


def convert(folder: Path, shards: Sequence[Path], target: Path) -> None:
    """Write `target` from the configuration and tokenizer in `folder` and the weights in `shards`."""
    config = _read(folder / "config.json")
    architecture = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_network(writer, config)
    _describe_tokenizer(writer, folder, config)
    if (factors := _rope_factors(config)) is not None:
        writer.add_tensor("rope_freqs.weight", factors)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = [tensor for shard in shards for tensor in _tensors(shard)]
    step = ProgressStep("Quantising the model (once)")
    for done, tensor in enumerate(tensors):
        step.reach(done / len(tensors))
        if tensor.name.endswith("inv_freq"):
            continue
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise _unsupported(f"its tensor {tensor.name} is not part of its architecture")
        rotary = ".attn_q." in name or ".attn_k." in name
        _add_tensor(writer, name, _interleave(tensor.stored, _head_size(config)) if rotary else tensor.stored)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    step.reach(1)


def _describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_S)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _rope(config: Json) -> Json:
    """The RoPE settings, which transformers 4 and 5 save under different keys."""
    settings = config.get("rope_scaling") or config.get("rope_parameters") or {}
    kind = settings.get("type", "default")
    return {"rope_theta": config.get("rope_theta", 10_000), "rope_type": kind} | settings


def _rope_factors(config: Json) -> Floats | None:
    """The divisor of each rotary frequency under Llama 3's scaling, or None if the model has no scaling."""
    rope = _rope(config)
    if rope["rope_type"] == "default":
        return None
    if (config["model_type"], rope["rope_type"]) != ("llama", "llama3"):
        raise _unsupported(f"it uses RoPE scaling of type {rope['rope_type']}")
    size = _head_size(config)
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    # Fast frequencies are kept, slow ones are divided by the factor, and those between are blended.
    kept = np.interp(turns, (rope["low_freq_factor"], rope["high_freq_factor"]), (0, 1))
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    vocabulary = [(f"[PAD{index}]", gguf.TokenType.UNUSED) for index in range(config["vocab_size"])]
    for text, index in tokenizer["model"]["vocab"].items():
        vocabulary[index] = (text, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        vocabulary[added["id"]] = (added["content"], kind)

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(tokenizer))
    writer.add_token_list([text for text, _ in vocabulary])
    writer.add_token_types([kind for _, kind in vocabulary])
    special = gguf.SpecialVocab(folder, load_merges=True)
    # Unless told, llama.cpp starts every prompt with a BOS token for Llama 3's pre-tokenizer.
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _pre_tokenizer(tokenizer: Json) -> str:
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    if steps not in PRE_TOKENIZERS:
        raise _unsupported("its tokenizer is not a byte-level BPE")
    return PRE_TOKENIZERS[steps]


def _tensors(shard: Path) -> Iterator[Tensor]:
    file = np.memmap(shard, np.uint8, "r")
    header_end = 8 + int.from_bytes(file[:8].tobytes(), "little")
    header = json.loads(file[8:header_end].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] not in STORED_AS:
            raise _unsupported(f"its tensor {name} is of type {entry['dtype']}")
        data = np.asarray(file[header_end:][slice(*entry["data_offsets"])])
        yield Tensor(name, data.view(STORED_AS[entry["dtype"]]).reshape(entry["shape"]))


def _add_tensor(writer: gguf.GGUFWriter, name: str, stored: NDArray[Any]) -> None:
    if stored.ndim == 1:
        writer.add_tensor(name, _floats(stored))
        return
    slices = (_floats(stored[row : row + ROWS_AT_ONCE]) for row in range(0, len(stored), ROWS_AT_ONCE))
    if name.split(".")[-2] in DELICATE:
        kind = gguf.GGMLQuantizationType.Q8_0
    else:  # Q4_K rounds less and the usual wheel reads it faster, but it needs rows of whole blocks
        kind = gguf.GGMLQuantizationType.Q4_0 if stored.shape[1] % BLOCK else gguf.GGMLQuantizationType.Q4_K
    is_q4_k = kind == gguf.GGMLQuantizationType.Q4_K
    blocks = [to_q4_k(rows) if is_q4_k else gguf.quantize(rows, kind) for rows in slices]
    writer.add_tensor(name, np.concatenate(blocks), raw_dtype=kind)


def _floats(stored: NDArray[Any]) -> Floats:
    if stored.dtype == np.uint16:  # bfloat16, which numpy lacks, is the top half of a float32
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)


def _interleave(weights: NDArray[Any], head_size: int) -> NDArray[Any]:
    """Checkpoints rotate each head's first half against its second; llama.cpp rotates neighbours."""
    halves = weights.reshape(-1, 2, head_size // 2, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _read(path: Path) -> Json:
    if not path.exists():
        raise _unsupported(f"it has no {path.name}")
    return dict(json.loads(path.read_bytes()))


def _unsupported(reason: str) -> ModelError:
    return ModelError(f"Cannot convert this model: {reason}. Name a GGUF build of it: local:REPO/FILE.gguf.")
