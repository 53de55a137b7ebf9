"""Keeping an embedder's vectors on disk, so that a second run asks it for none."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from abhimem.core.ollama import Ollama

_TABLE = "CREATE TABLE IF NOT EXISTS kept (name TEXT PRIMARY KEY, vector BLOB)"


def keep_in(file: Path) -> None:
    """For the rest of this process."""
    db, embed = sqlite3.connect(file, timeout=60, check_same_thread=False), Ollama.embed
    db.execute(_TABLE)

    def kept(name: str) -> tuple[bytes] | None:
        return db.execute("SELECT vector FROM kept WHERE name = ?", [name]).fetchone()

    def embed_once(
        self: Ollama, model: str, texts: Sequence[str], *, seconds: float, query: bool = False
    ) -> np.ndarray:
        names = [f"{model} {query} {text}" for text in texts]
        if new := {name: text for name, text in zip(names, texts, strict=True) if not kept(name)}:
            found = embed(self, model, list(new.values()), seconds=seconds, query=query)
            with db:
                db.executemany(
                    "REPLACE INTO kept VALUES (?, ?)", zip(new, map(bytes, found), strict=True)
                )
        return np.array([np.frombuffer(kept(name)[0], np.float32) for name in names])

    Ollama.embed = embed_once
