"""The bounds on where a project's facts hold. `briefing.left_out` applies them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from abhimem.core.database import Database
from abhimem.core.records import DOUBTED

if TYPE_CHECKING:
    from abhimem.briefing.briefing import Limit

_CHANGES = f"(SELECT * FROM endings WHERE branch NOT NULL AND rule != '{DOUBTED}')"
_WAITING = f"""{_CHANGES} e CROSS JOIN records old ON old.id = e.fact
    LEFT JOIN records new ON new.id = e.successor
    WHERE e.project = ?1 AND coalesce(new.status, 'live') = 'live'"""
_BRANCHES = f"SELECT group_concat(branch, ' ') FROM {_CHANGES} WHERE successor = f.id"
_LIMITS = f"""
    -- A package's facts, unless its folder has gone: it may only have been renamed.
    SELECT id, 1, folder, NULL FROM records INDEXED BY in_a_folder
        WHERE folder NOT NULL AND project = ?1 AND status = 'live'
        AND NOT instr(coalesce(missing, '') || char(10), folder || '/' || char(10))
    -- Those to which a package is an exception.
    UNION SELECT l.other, 0, f.folder, ({_BRANCHES}) FROM records f INDEXED BY in_a_folder
        CROSS JOIN links l ON l.fact = f.id
        WHERE f.folder NOT NULL AND f.project = ?1 AND l.kind = 'hides' AND f.status = 'live'
    -- The two sides of a change that waits for a merge.
    UNION SELECT new.id, 1, NULL, group_concat(e.branch, ' ') FROM {_WAITING}
        AND new.project = ?1 GROUP BY new.id
    UNION SELECT old.id, 0, NULL, e.branch FROM {_WAITING}
        AND NOT EXISTS (SELECT 1 FROM links WHERE (fact, other, kind) = (new.id, old.id, 'hides'))
"""


def of(db: Database, project: str | None) -> list[Limit]:
    return [
        {"id": fact, "only": bool(only), "folder": folder, "branches": (branches or "").split()}
        for fact, only, folder, branches in db.each(_LIMITS, project)
    ]
