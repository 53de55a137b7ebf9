"""The bounds on where a project's facts hold. home/limits.py applies them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from abhimem.store.database import Database

if TYPE_CHECKING:
    from abhimem.home.limits import Limit

_WAITING = """endings e CROSS JOIN records old ON old.id = e.fact
    LEFT JOIN records new ON new.id = e.successor
    WHERE e.branch NOT NULL AND e.project = ?1 AND coalesce(new.status, 'live') = 'live'"""
_LIMITS = f"""
    SELECT id, 'only in', folder, 0 FROM records INDEXED BY in_a_folder
        WHERE folder NOT NULL AND project = ?1 AND status = 'live'
    UNION SELECT o.id, 'not in', f.folder, o.project IS NULL FROM records f INDEXED BY in_a_folder
        CROSS JOIN links l ON l.fact = f.id CROSS JOIN records o ON o.id = l.other
        WHERE f.folder NOT NULL AND f.project = ?1 AND l.kind = 'hides'
        AND f.status = 'live' AND o.status = 'live'
    UNION SELECT new.id, 'only on', e.branch, 0 FROM {_WAITING} AND new.project = ?1
    UNION SELECT old.id, 'not on', e.branch, 0 FROM {_WAITING} AND old.status = 'live'
"""


def of(db: Database, project: str | None) -> list[Limit]:
    return [
        {"id": fact, "kind": kind, "name": name, "is_general": bool(is_general)}
        for fact, kind, name, is_general in db.each(_LIMITS, project)
    ]
