"""The index of each vector's signs, which shortlists what is then scored exactly.

An embedder's vectors all lean one way, so that many signs are the same for every text. They are
therefore taken about a centre: the mean of the facts, or of the messages. For new centres, a second
index is built beside the one in use, and takes its place when it is whole.

An earlier release made these tables with vec0, which scans every project for each search. The
same SQL works on those until they are replaced.
"""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

from abhimem.store.database import AMONG, Database

if TYPE_CHECKING:
    from abhimem.models.ollama import Vectors

_KINDS = ("fact", "message")
_IN_USE, _NEXT = "signs", "next_signs"
_LEAST_FOR_CENTRE, _SAMPLE = 64, 2000  # vectors
_GROWTH = 8  # a centre serves until so many times as many vectors have been stored
_PIECES = (
    "SELECT v.id, kind, project, status, vector FROM vectors v JOIN records r ON r.id = record"
)

Piece = tuple[int, str, str | None, str, bytes]


def reset(db: Database) -> None:
    """Begin an empty index, with no centre."""
    _drop(db, _NEXT)
    _drop(db, _IN_USE)
    _create(db, _IN_USE, {})
    db.set("centred_at", None)


def add(db: Database, records: list[int]) -> None:
    pieces = db.rows(f"{_PIECES} WHERE record {AMONG}", records)
    for index in _kept_up(db):
        _insert(db, index, pieces)


def remove(db: Database, records: list[int]) -> None:
    indexes = _kept_up(db)
    for piece, kind, *_ in db.rows(f"{_PIECES} WHERE record {AMONG}", records):
        for index in indexes:
            db.run(f"DELETE FROM {kind}_{index} WHERE rowid = ?", piece)


def nearest(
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


def needs_centring(db: Database) -> bool:
    due_at = max(_LEAST_FOR_CENTRE, _GROWTH * (db.get("centred_at") or 0))
    return _is_building(db) or _last_id(db) >= due_at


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
