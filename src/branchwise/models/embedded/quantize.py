"""Rounds weights to llama.cpp's Q4_K format, which the `gguf` package reads but does not write."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

BLOCK = 256  # weights, in 8 groups. A weight is stored as its group's step times 0 to 15, less its offset
GROUP = 32


def to_q4_k(rows: Floats) -> Bytes:
    """Each row as blocks of 144 bytes. Its length must be a multiple of `BLOCK`."""
    groups = rows.reshape(-1, BLOCK // GROUP, GROUP)
    offset_unit, offsets = _in_six_bits(np.maximum(-groups.min(axis=2), 0))
    shifted = groups + (offset_unit.astype(np.float32) * offsets)[..., None]
    step_unit, steps = _in_six_bits(np.maximum(shifted.max(axis=2), 0) / 15)
    levels = _multiples(shifted, (step_unit.astype(np.float32) * steps)[..., None], 15)
    parts = (
        step_unit.view(np.uint8),
        offset_unit.view(np.uint8),
        steps[:, :4] | steps[:, 4:] >> 4 << 6,
        offsets[:, :4] | offsets[:, 4:] >> 4 << 6,
        steps[:, 4:] & 15 | offsets[:, 4:] << 4,
        (levels[:, 0::2] | levels[:, 1::2] << 4).reshape(len(groups), -1),
    )
    return np.concatenate(parts, axis=1, dtype=np.uint8).reshape(len(rows), -1)


def _in_six_bits(values: Floats) -> tuple[NDArray[np.float16], Bytes]:
    """Each row's unit, and its values as multiples of that."""
    unit = (values.max(axis=1, keepdims=True) / 63).astype(np.float16)
    return unit, _multiples(values, unit.astype(np.float32), 63)


def _multiples(values: Floats, unit: Floats, most: int) -> Bytes:
    return np.asarray(np.rint(values / np.where(unit > 0, unit, np.inf)).clip(0, most), np.uint8)
