"""Vectors, and the sqlite-vec indexes of their signs, which shortlist what is then scored exactly.

All stored vectors are of one model, named in `meta`. A change of model drops them.
"""

from __future__ import annotations

import json
import math
import zlib
from typing import TYPE_CHECKING

from abhimem.store.database import AMONG, Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

GRAPH_FACTS = 100  # notesgraph compares every pair that it gets
_KINDS = ("fact", "message")
_NARROWEST_RANGE = 0.01  # an embedder may give every text the same vector


def space(db: Database) -> tuple[str | None, int | None]:
    """The model and the size of the stored vectors."""
    return db.get("embed_model"), db.get("embed_size")


def usual_cosine(db: Database) -> float | None:
    """How near unrelated sentences lie with the stored vectors' model, once that is measured."""
    found: float | None = db.get("usual_cosine")
    return found


def start_over(db: Database, model: str | None = None, size: int | None = None) -> None:
    db.run("DELETE FROM vectors; DELETE FROM graph_vectors")
    db.run("UPDATE records SET embedded = 0 WHERE embedded != 0")
    for kind in _KINDS:
        db.run(f"DROP TABLE IF EXISTS {kind}_signs")
        if size:
            columns = f"signs bit[{math.ceil(size / 8) * 8}], scope integer"
            db.run(f"CREATE VIRTUAL TABLE {kind}_signs USING vec0({columns})")
    db.set("embed_model", model)
    db.set("embed_size", size)
    db.set("usual_cosine", None)


def put(db: Database, record: int, text: str, pieces: Vectors | None) -> None:
    """Store a record's vectors, unless it changed meanwhile. None: the embedder refuses it."""
    sql = "UPDATE records SET embedded = 1 WHERE id = ? AND embedded = 0 AND text = ?"
    if db.run(sql, record, text) and pieces is not None:
        for vector in pieces:
            db.insert("vectors", {"record": record, "vector": vector.tobytes()})
        _index(db, [record])


def remove(db: Database, records: list[int]) -> None:
    _unindex(db, records)
    db.run(f"DELETE FROM vectors WHERE record {AMONG}", records)
    db.run(f"DELETE FROM graph_vectors WHERE id {AMONG}", records)


def rescope(db: Database, records: list[int]) -> None:
    _unindex(db, records)
    _index(db, records)


def nearest(
    db: Database, kind: str, vector: Vectors, project: str | None, count: int, *, used: bool = True
) -> list[int]:
    """Records that are probably the closest, in a project and everywhere, or in all projects.

    Without `used`, they are the project's suggested and dismissed facts.
    """
    if not used:
        among = f"scope = {_scope(project, used=False)}"
    elif project:
        among = f"scope IN (0, {_scope(project)})"
    else:
        among = "scope >= 0"
    sql = f"SELECT rowid FROM {kind}_signs WHERE signs MATCH vec_bit(?) AND k = ? AND {among}"
    found = db.column(sql, _signs(vector.tobytes()), count)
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


def _pieces(db: Database, records: list[int]) -> list[tuple[int, str, str | None, str, bytes]]:
    joined = "vectors v JOIN records r ON r.id = v.record"
    return db.rows(
        f"SELECT v.id, kind, project, status, vector FROM {joined} WHERE record {AMONG}", records
    )


def _index(db: Database, records: list[int]) -> None:
    for piece, kind, project, status, vector in _pieces(db, records):
        sql = f"INSERT INTO {kind}_signs (rowid, signs, scope) VALUES (?, vec_bit(?), ?)"
        db.run(sql, piece, _signs(vector), _scope(project, used=status in ("live", "replaced")))


def _unindex(db: Database, records: list[int]) -> None:
    for piece, kind, *_ in _pieces(db, records):
        db.run(f"DELETE FROM {kind}_signs WHERE rowid = ?", piece)


def _signs(vector: bytes) -> bytes:
    import numpy as np

    return np.packbits(np.frombuffer(vector, np.float32) > 0).tobytes()


def _scope(project: str | None, *, used: bool = True) -> int:
    """A project's number in the index. Only a shortlist depends on it, so two may collide."""
    number = zlib.crc32(project.encode(errors="replace")) + 1 if project else 0
    # Suggestions outnumber facts, and would crowd them out of a shortlist that they shared.
    return number if used else -1 - number
