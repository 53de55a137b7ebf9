"""The trained weights that ship with the package. They know features by hash, and hold no words."""

import io
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

FILE = Path(__file__).with_name("weights.npz.zst")
Array = np.ndarray[Any, Any]
_ZERO = 8  # of the sixteen values of half a byte


def hashed(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def load() -> Mapping[str, Array]:
    """The classifier's."""
    return read(FILE)


@cache
def read(file: Path) -> Mapping[str, Array]:
    """Large arrays are whole numbers of one byte: NAME times `NAME.step` gives the weights."""
    with np.load(io.BytesIO(zstandard.decompress(file.read_bytes()))) as arrays:
        found = {
            name: a.astype(np.float32) if a.dtype.kind == "f" else a for name, a in arrays.items()
        }
    for name in [name.removesuffix(".pairs") for name in found if name.endswith(".pairs")]:
        found[name] = _unpacked(*(found.pop(f"{name}.{part}") for part in ("pairs", "at", "large")))
    return found


def packed(name: str, matrix: Array) -> dict[str, Array]:
    """Two small numbers to a byte, and the few large ones apart, which compresses better."""
    at = np.flatnonzero(np.abs(matrix) >= _ZERO).astype(np.uint32)
    left, right = np.hsplit((matrix.clip(-_ZERO, _ZERO - 1) + _ZERO).astype(np.uint8), 2)
    return {f"{name}.pairs": left << 4 | right, f"{name}.at": at, f"{name}.large": matrix.flat[at]}


def _unpacked(pairs: Array, at: Array, large: Array) -> Array:
    """
    >>> _unpacked(*packed("name", np.array([[-1, 0, 7, 90]], np.int8)).values()).tolist()
    [[-1, 0, 7, 90]]
    """
    matrix = np.hstack([pairs >> 4, pairs & 15]).astype(np.int8) - _ZERO
    matrix.flat[at] = large
    return matrix
