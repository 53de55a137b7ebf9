"""The stored vectors. All are of one model, named in `meta`. A change of model drops them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from abhimem.store import signs
from abhimem.store.database import AMONG, Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

GRAPH_FACTS = 100  # notesgraph compares every pair that it gets
_UNUSABLE = "(to be dropped)"  # in a model's place; no model has a space in its name
_AT_ONCE = 1000  # vectors in one transaction
_NARROWEST_RANGE = 0.01  # an embedder may give every text the same vector


def space(db: Database) -> tuple[str | None, int | None]:
    """The model and the size of the stored vectors. If they are of no use, it is no real model."""
    label, size = db.get("embed_model"), db.get("embed_size")
    if label is None:
        return None, size
    model = label.partition(" ")[0]
    return model if label == _label(model) else _UNUSABLE, size


def takes_folded_text(model: str) -> bool:
    """Whether we lower-case this model's input and strip its accents.

    Ollama 0.13.1 to 0.24 leaves that step out of nomic's tokenizer, whose vocabulary has neither
    capitals nor accents: "We use Sentry" and "We use Stripe" get one vector. Version 2 has both.
    """
    return bool(re.search("nomic-embed-text(?!-v2)", model.lower()))


def usual_cosine(db: Database) -> float | None:
    """How near unrelated sentences lie with the stored vectors' model, once that is measured."""
    found: float | None = db.get("usual_cosine")
    return found


def begin(db: Database, model: str, size: int) -> None:
    """Get ready for a model's vectors. None may be stored."""
    signs.reset(db)
    db.set("embed_model", _label(model))
    db.set("embed_size", size)
    db.set("usual_cosine", None)


def start_over(db: Database) -> None:
    """Drop all vectors. For the holder of the worker's lock, outside a transaction.

    They are out of use at once. If this is interrupted, they count as another model's.
    """
    db.set("embed_model", _UNUSABLE)
    _in_steps(db, _drop_some)


def needs_centring(db: Database) -> bool:
    """Cheap enough to ask often."""
    return signs.needs_centring(db)


def centre(db: Database) -> None:
    """Build the index anew if that is due. For the holder of the worker's lock."""
    if signs.needs_centring(db):
        signs.begin_centring(db)
        _in_steps(db, signs.centre_some)


def put(db: Database, record: int, text: str, pieces: Vectors | None) -> None:
    """Store a record's vectors, unless it changed meanwhile. None: the embedder refuses it."""
    sql = "UPDATE records SET embedded = 1 WHERE id = ? AND embedded = 0 AND text = ?"
    if db.run(sql, record, text) and pieces is not None:
        for vector in pieces:
            db.insert("vectors", {"record": record, "vector": vector.tobytes()})
        signs.add(db, [record])


def remove(db: Database, records: list[int]) -> None:
    signs.remove(db, records)
    db.run(f"DELETE FROM vectors WHERE record {AMONG}", records)
    db.run(f"DELETE FROM graph_vectors WHERE id {AMONG}", records)


def rescope(db: Database, records: list[int]) -> None:
    signs.remove(db, records)
    signs.add(db, records)


def nearest(
    db: Database, kind: str, vector: Vectors, project: str | None, count: int, *, used: bool = True
) -> list[int]:
    """Records that are probably the closest, in a project and everywhere, or in all projects.

    Without `used`, they are the project's suggested and dismissed facts.
    """
    found = signs.nearest(db, kind, vector, project, count, used=used)
    return db.column(f"SELECT DISTINCT record FROM vectors WHERE id {AMONG}", found)


def load(db: Database, records: list[int]) -> tuple[list[int], Vectors]:
    """Every piece's vector, with the record that each belongs to."""
    import numpy as np

    found = db.rows(f"SELECT record, vector FROM vectors WHERE record {AMONG}", records)
    flat = np.frombuffer(b"".join(vector for _, vector in found), np.float32)
    return [record for record, _ in found], flat.reshape(len(found), space(db)[1] or 0)


def cosines(db: Database, records: list[int], vector: Vectors) -> dict[int, float]:
    """For each record that has vectors, that of its closest piece."""
    return best_cosines(*load(db, records), vector)


def best_cosines(owners: list[int], pieces: Vectors, vector: Vectors) -> dict[int, float]:
    """As `cosines`, for what `load` has already returned."""
    if not owners:
        return {}
    scores = (pieces @ vector).clip(-1, 1).tolist()
    # Lowest first, so that each record is left with its highest.
    return dict(sorted(zip(owners, scores, strict=True), key=lambda pair: pair[1]))


def closeness(cosine: float, usual: float) -> float:
    """A cosine on a scale that all embedders share: 0 for unrelated texts, 1 for the same text.

    `usual` is the cosine of unrelated texts.

    >>> closeness(0.75, usual=0.5)
    0.5
    """
    return (cosine - usual) / max(_NARROWEST_RANGE, 1 - usual)


def refresh_graph(db: Database) -> None:
    """Keep JSON vectors for the newest live facts alone."""
    ids = db.column(
        "SELECT id FROM records WHERE kind = 'fact' AND status = 'live'"
        " ORDER BY said_at DESC, id DESC LIMIT ?",
        GRAPH_FACTS,
    )
    db.run(f"DELETE FROM graph_vectors WHERE id NOT {AMONG}", ids)
    missing = f"record {AMONG} AND record NOT IN (SELECT id FROM graph_vectors)"
    for record, vector in db.rows(f"SELECT record, vector FROM vectors WHERE {missing}", ids):
        numbers = [round(number, 6) for number in memoryview(vector).cast("f")]
        db.insert("graph_vectors", {"id": record, "embedding": json.dumps(numbers)})


def _label(model: str) -> str:
    """An earlier release stored the bare name, with vectors of the text as it was."""
    return f"{model} folded" if takes_folded_text(model) else model


def _in_steps(db: Database, step: Callable[[Database, int], bool]) -> None:
    """Take a step while it says that more is left, each in a transaction of its own."""
    while True:
        with db.writing():
            if not step(db, _AT_ONCE):
                return


def _drop_some(db: Database, count: int) -> bool:
    pieces = "records r LEFT JOIN vectors ON record = r.id"
    sql = f"SELECT r.id FROM {pieces} WHERE embedded != 0 AND kind != 'action' LIMIT ?"
    records = db.column(sql, count)
    remove(db, records)
    db.run(f"UPDATE records SET embedded = 0 WHERE id {AMONG}", records)
    if len(records) == count:
        return True
    signs.reset(db)
    for name in ("embed_model", "embed_size", "usual_cosine"):
        db.set(name, None)
    return False
