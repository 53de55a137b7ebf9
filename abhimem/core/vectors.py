"""The stored vectors. All are of one model, named in `meta`. A change of model drops them."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from abhimem.core.database import AMONG, Database

if TYPE_CHECKING:
    from abhimem.core.ollama import Vectors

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
    _reset_signs(db)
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
    due_at = max(_LEAST_FOR_CENTRE, _GROWTH * (db.get("centred_at") or 0))
    return _is_building(db) or _last_id(db) >= due_at


def centre(db: Database) -> None:
    """Build the index anew if that is due. For the holder of the worker's lock."""
    if needs_centring(db):
        begin_centring(db)
        _in_steps(db, centre_some)


def put(db: Database, record: int, text: str, pieces: Vectors | None) -> None:
    """Store a record's vectors, unless it changed meanwhile. None: the embedder refuses it."""
    sql = "UPDATE records SET embedded = 1 WHERE id = ? AND embedded = 0 AND text = ?"
    if db.run(sql, record, text) and pieces is not None:
        for vector in pieces:
            db.insert("vectors", {"record": record, "vector": vector.tobytes()})
        _add_signs(db, [record])


def remove(db: Database, records: list[int]) -> None:
    _remove_signs(db, records)
    db.run(f"DELETE FROM vectors WHERE record {AMONG}", records)
    db.run(f"DELETE FROM graph_vectors WHERE id {AMONG}", records)


def rescope(db: Database, records: list[int]) -> None:
    _remove_signs(db, records)
    _add_signs(db, records)


def nearest(
    db: Database, kind: str, vector: Vectors, project: str | None, count: int, *, used: bool = True
) -> list[int]:
    """Records that are probably the closest, in a project and everywhere, or in all projects.

    Without `used`, they are the project's suggested and dismissed facts.
    """
    found = _nearest_by_signs(db, kind, vector, project, count, used=used)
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
    _reset_signs(db)
    for name in ("embed_model", "embed_size", "usual_cosine"):
        db.set(name, None)
    return False


# --- The index of each vector's signs, which shortlists what is then scored exactly. An embedder's
# vectors all lean one way, so that many signs are the same for every text. They are therefore taken
# about a centre: the mean of the facts, or of the messages. For new centres, a second index is
# built beside the one in use, and takes its place when it is whole. An earlier release made these
# tables with vec0, which scans every project for each search. The same SQL works on those until
# they are replaced.

_KINDS = ("fact", "message")
_IN_USE, _NEXT = "signs", "next_signs"
_LEAST_FOR_CENTRE, _SAMPLE = 64, 2000  # vectors
_GROWTH = 8  # a centre serves until so many times as many vectors have been stored
_PIECES = (
    "SELECT v.id, kind, project, status, vector FROM vectors v JOIN records r ON r.id = record"
)

Piece = tuple[int, str, str | None, str, bytes]


def _reset_signs(db: Database) -> None:
    """Begin an empty index, with no centre."""
    _drop(db, _NEXT)
    _drop(db, _IN_USE)
    _create(db, _IN_USE, {})
    db.set("centred_at", None)


def _add_signs(db: Database, records: list[int]) -> None:
    pieces = db.rows(f"{_PIECES} WHERE record {AMONG}", records)
    for index in _kept_up(db):
        _insert(db, index, pieces)


def _remove_signs(db: Database, records: list[int]) -> None:
    indexes = _kept_up(db)
    for piece, kind, *_ in db.rows(f"{_PIECES} WHERE record {AMONG}", records):
        for index in indexes:
            db.run(f"DELETE FROM {kind}_{index} WHERE rowid = ?", piece)


def _nearest_by_signs(
    db: Database, kind: str, vector: Vectors, project: str | None, count: int, *, used: bool
) -> list[int]:
    """The ids of the vectors that differ from this one in the fewest signs."""
    if not used:
        among = f"scope = {_scope(project, used=False)}"
    elif project:
        among = f"scope IN (0, {_scope(project)})"
    else:
        among = "scope >= 0"
    distance = "vec_distance_hamming(vec_bit(signs), vec_bit(?))"
    sql = f"SELECT rowid FROM {kind}_{_IN_USE} WHERE {among} ORDER BY {distance} LIMIT ?"
    with db.reading():  # or the index might be replaced once its centre is read
        return db.column(sql, _signs(vector.tobytes(), _centre(db, kind, _IN_USE)), count)


def begin_centring(db: Database) -> None:
    """Start on the next index, unless one was left unfinished."""
    if _is_building(db):
        return
    sql = "SELECT v.id FROM records r JOIN vectors v ON record = r.id WHERE kind = ?"
    ids = {kind: db.column(sql, kind) for kind in _KINDS}
    of_all = _mean(db, ids["fact"] + ids["message"])
    centres = {kind: _mean(db, ids[kind]) or of_all for kind in _KINDS}
    with db.writing():
        _create(db, _NEXT, centres)
        db.set("centred_up_to", 0)


def centre_some(db: Database, count: int) -> bool:
    """Add vectors to the next index. False once it is whole, and in use."""
    after = db.get("centred_up_to")
    pieces = db.rows(f"{_PIECES} WHERE v.id > ? ORDER BY v.id LIMIT ?", after, count)
    _insert(db, _NEXT, pieces)
    if len(pieces) == count:
        db.set("centred_up_to", pieces[-1][0])
        return True
    _drop(db, _IN_USE)
    for kind in _KINDS:
        db.run(f"ALTER TABLE {kind}_{_NEXT} RENAME TO {kind}_{_IN_USE}")
        db.set(f"{kind}_{_IN_USE}_centre", _centre(db, kind, _NEXT))
    db.set("centred_at", _last_id(db))
    _drop(db, _NEXT)
    return False


def _mean(db: Database, ids: list[int]) -> bytes | None:
    import numpy as np

    if len(ids) < _LEAST_FOR_CENTRE:  # the mean of a few would outlive them, and tell of them
        return None
    sample = ids[:: len(ids) // _SAMPLE + 1]
    found = db.column(f"SELECT vector FROM vectors WHERE id {AMONG}", sample)
    each = [np.frombuffer(vector, np.float32) for vector in found]
    return bytes(np.mean(each, axis=0).tobytes()) if each else None


def _create(db: Database, index: str, centres: dict[str, bytes | None]) -> None:
    # In the order of scopes, so that a search in one project reads no other's rows.
    columns = "scope INTEGER, rowid INTEGER UNIQUE, signs BLOB, PRIMARY KEY (scope, rowid)"
    for kind in _KINDS:
        db.run(f"CREATE TABLE {kind}_{index} ({columns}) WITHOUT ROWID")
        db.set(f"{kind}_{index}_centre", centres.get(kind))


def _drop(db: Database, index: str) -> None:
    for kind in _KINDS:
        db.run(f"DROP TABLE IF EXISTS {kind}_{index}")
        db.set(f"{kind}_{index}_centre", None)
    db.set("centred_up_to", None)


def _insert(db: Database, index: str, pieces: list[Piece]) -> None:
    centres = {kind: _centre(db, kind, index) for kind in _KINDS}
    # What was stored while the next index is being built is in it already.
    insert = "INSERT OR REPLACE" if index == _NEXT else "INSERT"
    for piece, kind, project, status, vector in pieces:
        sql = f"{insert} INTO {kind}_{index} (rowid, signs, scope) VALUES (?, vec_bit(?), ?)"
        scope = _scope(project, used=status in ("live", "replaced"))
        db.run(sql, piece, _signs(vector, centres[kind]), scope)


def _kept_up(db: Database) -> list[str]:
    return [_IN_USE, _NEXT] if _is_building(db) else [_IN_USE]


def _is_building(db: Database) -> bool:
    return db.get("centred_up_to") is not None


def _last_id(db: Database) -> int:
    """About how many vectors were ever stored, without counting them."""
    return int(db.value("SELECT max(id) FROM vectors") or 0)


def _centre(db: Database, kind: str, index: str) -> bytes | None:
    centre: bytes | None = db.get(f"{kind}_{index}_centre")
    return centre


def _signs(vector: bytes, centre: bytes | None) -> bytes:
    import numpy as np

    middle = np.frombuffer(centre, np.float32) if centre else 0
    return np.packbits(np.frombuffer(vector, np.float32) > middle).tobytes()


def _scope(project: str | None, *, used: bool = True) -> int:
    """A project's number in the index. Only a shortlist depends on it, so two may collide."""
    number = zlib.crc32(project.encode(errors="replace")) + 1 if project else 0
    # Suggestions outnumber facts, and would crowd them out of a shortlist that they shared.
    return number if used else -1 - number
