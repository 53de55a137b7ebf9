"""Taking in another machine's lines, and settling them with what this one has learned meanwhile."""

from collections.abc import Callable
from functools import partial

from abhimem.compare.rules import Relation
from abhimem.core import rows, vectors
from abhimem.core.context import Context
from abhimem.core.database import Database
from abhimem.core.embedder import embed_if_possible
from abhimem.core.records import PARAPHRASED, Fact, Tally, digest
from abhimem.facts import facts, history, mentions, neighbours, reconcile
from abhimem.integrations import export_format
from abhimem.privacy import tombstones
from abhimem.projects import projects
from abhimem.sync import versions
from abhimem.sync.versions import LOCAL, NEVER, PARTS, WHOLE, Json, Versions


def take(db: Database, lines: list[Json], tally: Tally, is_last: bool) -> bool:
    """This machine's own changes must be stamped. False if a line waits for another file."""
    its_fact = {one["of"]: one for one in lines if one["entry"] and "wordings" in one}

    def place(line: Json) -> int:
        """Facts come first and go last: by then the mentions of a merged one have left it."""
        is_fact = line["name"].startswith("fact ")
        return int(not is_fact) if line["entry"] else 2 + is_fact

    is_whole = True
    for line in sorted(lines, key=place):
        name, subject = line["name"], line["of"]
        ours = versions.of(db, name)
        won = {part: one for part, one in line["versions"].items() if one > ours.get(part, NEVER)}
        if line["versions"] == ours or versions.is_dead(db, name, subject):
            continue
        if not line["entry"]:
            is_said = name == f"fact {subject}" and bool(
                mentions.of(db, rows.id_of(db, subject) or 0)
            )
            if WHOLE in won and is_said and not is_last:
                is_whole = False
            elif WHOLE in won:
                _remove(db, line, ours, won, is_said)
        elif line is (fact := its_fact.get(subject)) or won:
            if fact and line is not fact and not rows.id_of(db, subject):
                _put(db, fact, fact["versions"], tally)  # it was removed here, but is in use there
            is_whole &= _put(db, line, won, tally)
    return is_whole


def _put(db: Database, line: Json, won: Versions, tally: Tally) -> bool:
    entry = versions.rehomed(line["entry"], "~", projects.real("~"))
    kind, checked = export_format.checked(dict.fromkeys(LOCAL[:4], 0) | entry)
    fields = {name: value for name, value in checked.items() if name not in LOCAL}
    if _is_forgotten(db, kind, fields):
        return True
    ends = {
        name: rows.id_of(db, fields[name]) for name in export_format.REFERENCES if fields.get(name)
    }
    is_whole = all(ends[name] or tombstones.has(db, fields[name]) for name in ends)
    if kind == "fact":
        _put_fact(db, fields | ends, won, line["wordings"], tally)
        if not is_whole and "status" in won:  # a little lower, so that it is taken again
            without = versions.checksums(entry | {"replaced_by": None})["status"]
            won = won | {"status": [won["status"][0], won["status"][1] - 1, without]}
    elif None in ends.values():
        return is_whole
    elif kind in ("message", "action"):
        fields["text"] = tombstones.with_cuts(db, fields["key"], fields["text"])
        if number := rows.id_of(db, fields["key"], kind):
            rows.update(db, number, **fields)
        elif rows.add(db, kind=kind, **fields):
            tally.messages += kind == "message"
        rows.archive_changed(db)
    else:
        holders = db.column("SELECT fact FROM witnesses WHERE key = ?", fields.get("key"))
        db.insert(export_format.table_of(kind), fields | ends, or_update=True)
        rows.recount(db, [ends["fact"] or 0, *holders])
        db.owe("briefing", fields.get("project"))
    if won:
        versions.save(db, line["name"], line["of"], versions.of(db, line["name"]) | won)
    return is_whole


def _put_fact(db: Database, fields: Json, won: Versions, wordings: list[str], tally: Tally) -> None:
    if not (known := rows.select_facts(db, "key = ?", fields["key"])):
        if won and rows.add(db, kind="fact", **fields):
            tally.facts += fields["status"] == "live"
            db.owe("sync compare", fields["key"])
        return
    changes = {name: fields[name] for part in won for name in PARTS.get(part, ())}
    if fields["text"] == (ours := known[0]).text:
        changes.pop("text", None)
    elif "text" not in changes:
        _keep_wording(db, ours, fields["text"])
    elif digest(ours.text) not in wordings:  # else theirs was made from ours, which is on its way
        _keep_wording(db, ours, ours.text)
    if changes:
        rows.update(db, ours.id, **changes)
        db.owe("sync circle", ours.key)
        if ours.status != "live" and changes.get("status") == "live":
            db.owe("sync compare", ours.key)


def _keep_wording(db: Database, fact: Fact, text: str) -> None:
    """Of two edits that were made apart, the earlier goes to the history."""
    key, said = digest(fact.key, text), rows.get_facts(db, facts.with_text(db, text))
    is_there = any(one.replaced_by == fact.id for one in said)
    if not is_there and not tombstones.is_forgotten(db, fact.said_at, key, text=text):
        kept = ("kind", "project", "folder", "source", "said_at", "category", "origin")
        fields = {name: getattr(fact, name) for name in kept}
        rows.add(db, key=key, text=text, status="replaced", replaced_by=fact.id, **fields)


def _remove(db: Database, line: Json, ours: Versions, won: Versions, is_said: bool) -> None:
    name, subject = line["name"], line["of"]
    if present := versions.entries(db, [subject]).get(name):
        entry = versions.rehomed(present[1], "~", projects.real("~"))
        if (kind := entry["type"]) == "fact":
            (fact,) = rows.select_facts(db, "key = ?", subject)
            if is_said or any(
                one > line["versions"].get(part, NEVER) for part, one in ours.items()
            ):
                won = {WHOLE: won[WHOLE]}  # it was used here meanwhile, so it goes out again
            else:
                rows.delete(db, [fact.id])
        else:
            entry |= {one: rows.id_of(db, entry[one]) for one in ("fact", "other") if one in entry}
            keys = versions.KEYS.get(kind, ("key",))
            clause = " AND ".join(f"{one} = ?" for one in keys)
            db.run(
                f"DELETE FROM {export_format.table_of(kind)} WHERE {clause}", *map(entry.get, keys)
            )
            rows.recount(db, [entry.get("fact", 0)])
            db.owe("briefing", entry.get("project"))
            rows.archive_changed(db)
    versions.save(db, name, subject, ours | won)
    db.owe("sync", subject)


def _is_forgotten(db: Database, kind: str, fields: Json) -> bool:
    if kind == "fact":
        return tombstones.covers(
            db, fields["key"], fields["text"], fields["project"], fields["said_at"]
        )
    if kind == "ending" and tombstones.has(db, fields["message"], expired=False):
        return True
    place = {"session": fields.get("session"), "project": fields.get("project")}
    return "said_at" in fields and tombstones.is_forgotten(db, fields["said_at"], **place)


# --- Two machines may settle the same pair at once, so each must decide alike, and delete nothing.


def settle(
    context: Context, index: neighbours.WordIndex | None, have_met: Callable[[str, str], bool]
) -> None:
    """`have_met`: whether some machine holds both of two facts, and so has compared them."""
    db = context.db
    for key in db.owed_for("sync compare"):
        for fact in rows.select_facts(db, "key = ? AND status != 'replaced'", key):
            _compare(context, fact, index.near(fact) if index else None, have_met)
        db.settle("sync compare", key)

    def break_circle(key: str | None) -> None:
        """Each machine may have replaced one fact by the other."""
        line = rows.select_facts(db, "key = ?", key)
        while line and (later := line[-1].replaced_by) and later not in (one.id for one in line):
            line += rows.get_facts(db, [later])
        if line and line[-1].replaced_by == line[0].id:
            facts.bring_back(db, max(line, key=lambda one: (one.affirmed_at, one.key)))
        db.settle("sync circle", key)

    db.in_turns(break_circle, db.owed_for("sync circle"))


def _compare(
    context: Context, fact: Fact, among: list[int] | None, have_met: Callable[[str, str], bool]
) -> None:
    db, settings = context.db, context.settings

    def strangers() -> list[neighbours.Neighbour]:
        near = neighbours.find(db, settings, fact, False, among)
        return [one for one in near if not have_met(fact.key, one.fact.key)]

    if not (near := strangers()):
        return
    # A rewording is told by its cosine. An import's many facts would wait too long for that.
    for pieces in embed_if_possible(context.embedder, [fact.text] * (among is None)).value:
        with db.writing():
            if pieces is not None and vectors.space(db) == (settings.embed_model, pieces.shape[1]):
                vectors.put(db, fact.id, fact.text, pieces)
        near = strangers()
    with db.writing():
        for twin in (one.fact for one in near if one.relation is Relation.REPEAT):
            best, *other = sorted(rows.get_facts(db, [fact.id, twin.id]), key=partial(_rank, db))
            if other and _are_side_by_side(best, other[0]):
                facts.replace(db, other[0], best, PARAPHRASED)
                facts.hand_over(db, other[0], best.id)
                mentions.move(db, other[0].id, best.id)
                return
        near = [one for one in near if rows.get_facts(db, [one.fact.id])]
        for still_here in rows.get_facts(db, [fact.id]):
            if still_here.status in ("live", "suggested"):
                reconcile.meet(db, still_here, near, {fact.project, *facts.said_in(db, fact.id)})


def _rank(db: Database, fact: Fact) -> tuple[int, bool, int, str]:
    """Of twins the lowest stays. A dismissal holds until the person asks for that fact again."""
    decided = [one.at for one in history.verdicts(db, fact.id) if fact.status == "dismissed"]
    asked = fact.said_at if fact.origin == "user" else 0
    return -max([asked, *decided]), fact.status != "live", fact.said_at, fact.key


def _are_side_by_side(first: Fact, second: Fact) -> bool:
    places = {(one.project, one.folder, one.only_on) for one in (first, second)}
    return len(places) == 1 and "replaced" not in (first.status, second.status)
