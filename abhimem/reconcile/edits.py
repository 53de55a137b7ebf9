"""Changes by hand."""

from abhimem.config import Settings
from abhimem.errors import BadInput
from abhimem.extract.statements import expiry
from abhimem.reconcile.compare import Relation, relate
from abhimem.reconcile.reconcile import settle
from abhimem.records import Record, digest, now_ms
from abhimem.store import facts, rows
from abhimem.store.database import Database


def edit(db: Database, settings: Settings, fact: Record, text: str, category: str) -> None:
    """The fact keeps its id. Its old wording joins its history, and absorbs repeats there."""
    expires_at = expiry(text, category, now_ms())
    if text == fact.text:
        same = category == fact.category
        facts.affirm(
            db, fact, category=category, expires_at=fact.expires_at if same else expires_at
        )
        return
    kept = ("kind", "text", "project", "source", "session", "said_at", "category", "origin")
    rows.add(
        db,
        key=digest(fact.key, fact.text, now_ms()),
        status="replaced",
        replaced_by=fact.id,
        affirmed_at=now_ms() - 1,
        **{name: getattr(fact, name) for name in kept},
    )
    facts.unlink(db, fact.id)
    changes = {"text": text, "category": category, "expires_at": expires_at}
    facts.affirm(db, fact, edited=True, origin="user", **changes)
    settle(db, settings, fact.id, by_hand=True)


def move(db: Database, settings: Settings, fact: Record, project: str | None) -> None:
    facts.unlink(db, fact.id)
    facts.affirm(db, fact, project=project, moved=True)
    settle(db, settings, fact.id, by_hand=True)


def restore(db: Database, fact: Record, *, keep_both: bool) -> Record | None:
    """Bring a replaced fact back. Returns the fact that makes way for it, if one does."""
    if fact.status == "live":
        raise BadInput(
            f"#{fact.id} is live already. `abhimem list --history` shows replaced facts."
        )
    current, seen = fact, {fact.id}
    while current.replaced_by is not None and current.replaced_by not in seen:
        seen.add(current.replaced_by)
        (current,) = rows.get(db, [current.replaced_by])
    facts.affirm(db, fact, status="live", replaced_by=None, unsettled=False)
    if current.status != "live" or current.project != fact.project:
        return None
    # Further down the line there may be a fellow victim, restored before this one.
    relation = relate(fact.text, current.text, close=False)
    if current.id != fact.replaced_by and relation in (Relation.APART, Relation.DOUBT):
        return None
    rows.update(db, current.id, reviewed=True, unsettled=False)
    if keep_both:
        facts.link(db, current.id, fact.id, "agrees")
        return None
    facts.replace(db, current, fact.id)
    return current
