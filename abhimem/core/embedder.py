"""Embedding with the configured model, and never mixing its vectors with another's."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING

from abhimem.core import outside, vectors
from abhimem.core.database import Database
from abhimem.core.errors import BadReply, ModelError, ModelUnavailable
from abhimem.core.ollama import BATCH_SECONDS, EMBED_TOKENS, WAITING_SECONDS, Ollama
from abhimem.core.records import Result
from abhimem.learn import backlog
from abhimem.text import words

if TYPE_CHECKING:
    from abhimem.core.ollama import Vectors

BATCH_TEXTS = 32
_MOST_PIECES = 96  # about 70,000 characters; keywords reach the rest of a longer text
_UNRELATED = [
    "Leave the changelog to me",
    "our invoices are rendered on a separate box",
    "don't add a dependency without asking",
    "The mobile app has to work offline.",
    "i find nested ternaries hard to read",
    "seed data comes from a nightly dump",
    "Error messages should name the remedy.",
    "the design team owns every icon",
]


class Embedder:
    def __init__(self, db: Database, ollama: Ollama, model: str) -> None:
        self._db, self._ollama, self.model = db, ollama, model

    @property
    def is_stale(self) -> bool:
        return vectors.space(self._db)[0] not in (None, self.model)

    def query(self, text: str, seconds: float) -> Vectors | None:
        """None if there is nothing to compare it with."""
        return self.start_query(text, seconds)()

    def start_query(self, text: str, seconds: float) -> Callable[[], Vectors | None]:
        """Returns what waits for `query`'s answer, so that the caller can work meanwhile."""
        if self.is_stale:
            raise ModelUnavailable(f"The memory is waiting to be embedded with {self.model}.")
        start = next(words.chunks(text, EMBED_TOKENS))
        _, coming = outside.in_thread(lambda: self._embed([start], seconds, query=True)[0])
        return lambda: coming.result() if self._fits(len(coming.result())) else None

    def texts(self, texts: list[str], seconds: float) -> list[Vectors]:
        """For each text, the vectors of its pieces."""
        import numpy as np

        cut = [
            list(itertools.islice(words.chunks(text or " ", EMBED_TOKENS), _MOST_PIECES))
            for text in texts
        ]
        pieces = [piece for group in cut for piece in group]
        found: list[Vectors] = []
        for start in range(0, len(pieces), BATCH_TEXTS):
            batch = self._embed(pieces[start : start + BATCH_TEXTS], seconds)
            with self._db.writing():
                if not self._fits(batch.shape[1]) and not self.is_stale:
                    vectors.begin(self._db, self.model, batch.shape[1])
            found.append(batch)
        return np.split(np.concatenate(found), np.cumsum([len(group) for group in cut])[:-1])

    def catch_up(self) -> int:
        """Embed a batch of what waits, facts first. Returns how many.

        For the holder of the worker's lock. Once nothing waits, it sees to the index.
        """
        if self.is_stale:
            self.probe()  # the old vectors go only once the new model has answered
            vectors.start_over(self._db)
        waiting = backlog.to_embed(self._db, BATCH_TEXTS)
        if not waiting:
            vectors.centre(self._db)
            return 0
        texts = [text for _, text in waiting]
        try:
            found: list[Vectors | None] = list(self.texts(texts, BATCH_SECONDS))
        except ModelError:
            self.probe()
            found = [self._alone(text) for text in texts]
        with self._db.writing():
            if vectors.space(self._db)[0] == self.model:
                for (record, text), pieces in zip(waiting, found, strict=True):
                    vectors.put(self._db, record, text, pieces)
        return len(waiting)

    def measure_usual_cosine(self, seconds: float = BATCH_SECONDS) -> None:
        """Each embedder has its own scale: unrelated texts score 0.1 with one, 0.7 with another."""
        import numpy as np

        if vectors.usual_cosine(self._db) is None and not self.is_stale:
            found = np.concatenate(self.texts(_UNRELATED, seconds))
            pairs = (found @ found.T)[np.triu_indices(len(found), 1)]
            self._db.set("usual_cosine", float(np.median(pairs)))

    def probe(self) -> None:
        self.texts(["ready"], 3 * WAITING_SECONDS)

    def warm(self) -> None:
        """Have Ollama load the model, and keep it for a while. The database is not touched."""
        self._embed(["ready"], BATCH_SECONDS, query=True)

    def _embed(self, texts: list[str], seconds: float, *, query: bool = False) -> Vectors:
        if vectors.takes_folded_text(self.model):
            texts = [folded(text) for text in texts]
        return self._ollama.embed(self.model, texts, seconds=seconds, query=query)

    def _alone(self, text: str) -> Vectors | None:
        """One text that the model refuses must not block the rest, so it goes without a vector."""
        for _ in range(3):
            try:
                return self.texts([text], BATCH_SECONDS)[0]
            except ModelError:
                self.probe()
        return None

    def _fits(self, size: int) -> bool:
        model, stored = vectors.space(self._db)
        if model == self.model and size != stored:
            raise BadReply(
                f"{model} sent a vector of {size} numbers, not {stored}. If the model itself has"
                " changed, run `abhimem work --reembed`."
            )
        return model == self.model


def folded(text: str) -> str:
    """What BERT's uncased tokenizer makes of a text, so one that does its job sees no change.

    >>> folded("Zoë's CAFÉ")
    "zoe's cafe"
    """
    letters = unicodedata.normalize("NFD", text)
    return "".join(one.lower() for one in letters if unicodedata.category(one) != "Mn")


# --- Vectors for new facts. Without them a fact is stored all the same, and compared again later.

_SECONDS_FOR_EACH_TEXT = 0.5


def embed_if_possible(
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
