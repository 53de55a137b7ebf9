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


def hashed(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


@cache
def load() -> Mapping[str, Array]:
    """Large arrays are whole numbers of one byte: NAME times `NAME.step` gives the weights."""
    with np.load(io.BytesIO(zstandard.decompress(FILE.read_bytes()))) as arrays:
        return {
            name: a.astype(np.float32) if a.dtype.kind == "f" else a for name, a in arrays.items()
        }
