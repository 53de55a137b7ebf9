"""Vectors for new facts. Without them a fact is stored all the same, and compared again later."""

from __future__ import annotations

from typing import TYPE_CHECKING

from abhimem.errors import ModelError
from abhimem.models.embedder import BATCH_TEXTS, Embedder
from abhimem.models.ollama import WAITING_SECONDS
from abhimem.records import Result

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

_SECONDS_FOR_EACH_TEXT = 0.5


def if_possible(
    embedder: Embedder | None, texts: list[str], seconds: float | None = None
) -> Result[list[Vectors | None]]:
    """Without `seconds`, it takes no longer than a person would wait."""
    warnings = []
    if texts and embedder and not embedder.is_stale:
        seconds = seconds or WAITING_SECONDS + _SECONDS_FOR_EACH_TEXT * min(len(texts), BATCH_TEXTS)
        try:
            return Result(list(embedder.texts(texts, seconds)), [])
        except ModelError as error:
            warnings.append(f"Compared by words alone for now. {error}")
    return Result([None] * len(texts), warnings)
