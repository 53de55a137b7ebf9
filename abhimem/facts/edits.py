"""Changes by hand."""

from abhimem.compare.rules import Relation, relate
from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import PARAPHRASED, PERSON, Ending, Fact, now_ms
from abhimem.core.settings import Settings
from abhimem.facts import endings, facts, history, mentions, neighbours
from abhimem.facts.reconcile import compare_with_known
from abhimem.instructions import clashes
from abhimem.learn.statements import expiry
from abhimem.repo import named_files


def edit(db: Database, settings: Settings, fact: Fact, text: str, category: str) -> None:
    """The fact keeps its id. Its old wording joins its history, and absorbs repeats there."""
    changes: dict[str, object] = {}
    if (text, category) != (fact.text, fact.category):
        changes = {"category": category, "expires_at": expiry(text, category, now_ms())}
    if text != fact.text:
        changes |= {"text": text, "edited": True, "origin": "user", "worded_by": None}
    history.change(db, fact, "reworded" if changes else "kept", PERSON, None, **changes)
    if text != fact.text:
        _settle_anew(db, settings, fact)


def move(
    db: Database, settings: Settings, fact: Fact, project: str | None, folder: str | None = None
) -> None:
    place = dict.fromkeys(("branch", "package", "named_files", "missing"))
    place |= {"project": project, "folder": folder}
    history.change(db, fact, "moved", PERSON, None, moved=True, **place)
    for wording in rows.get_facts(db, facts.earlier_wordings(db, fact.id)):
        history.change(db, wording, "moved", project=project, folder=folder)
    clashes.drop_clashes_with(db, fact)
    for ending in endings.of(db, fact.id) + endings.by(db, fact.id):
        if ending.branch:  # of a repository that it is leaving
            endings.remove(db, ending)
    _settle_anew(db, settings, fact)


def keep(db: Database, settings: Settings, fact: Fact) -> list[Fact]:
    """Make a suggestion live, or approve of a live fact. Returns the facts that it replaced."""
    if fact.status == "live":
        present = named_files.without_the_missing(db, fact)
        history.change(db, fact, "kept", PERSON, None, affirmed_at=fact.affirmed_at, **present)
        facts.unlink(db, fact.id, "conflicts")
        clashes.accept_clashes(db, fact)
        return []
    is_overdue = fact.expires_at is not None and fact.expires_at < now_ms()
    expires_at = expiry("", "task", now_ms()) if is_overdue else fact.expires_at
    history.change(db, fact, "kept", PERSON, status="live", expires_at=expires_at)
    _take_in_twins(db, settings, fact.id)
    return compare_with_known(db, settings, fact.id).others


def undo_keep(db: Database, fact: Fact) -> None:
    """Make a fact a suggestion again, whoever made it live. What it replaced is live again."""
    if fact.status != "live" or not fact.quote:
        raise BadInput(
            f"#{fact.id} is not a live fact that was learned, so it can't be made a suggestion."
            f" `abhimem why {fact.id}` shows what it is."
        )
    history.change(db, fact, "suggested", PERSON, status="suggested", affirmed_at=fact.affirmed_at)
    facts.give_back(db, fact)


def dismiss(db: Database, fact: Fact, by: str = PERSON) -> list[Fact]:
    """Returns the facts that it had replaced, which are in use again."""
    if fact.status == "replaced":
        raise BadInput(f"#{fact.id} was replaced, so it is out of use already.")
    if fact.status == "dismissed" and (fact.reviewed or by != PERSON):
        return []
    history.change(db, fact, "dismissed", by, status="dismissed", affirmed_at=fact.affirmed_at)
    return facts.give_back(db, fact) if fact.status != "dismissed" else []


def restore(db: Database, settings: Settings, fact: Fact, *, keep_both: bool) -> list[Fact]:
    """Bring a replaced or dismissed fact back. Returns those that make way for it."""
    if fact.status == "suggested":
        raise BadInput(f"#{fact.id} is a suggestion. `abhimem keep {fact.id}` makes it live.")
    if fact.status == "dismissed":
        facts.bring_back(db, fact, PERSON)
        others = compare_with_known(db, settings, fact.id, by_hand=keep_both).others
    else:
        waiting = [one for one in endings.of(db, fact.id) if one.branch]
        rivals = (
            _undo_replacement(db, fact) if fact.status != "live" else _call_off(db, fact, waiting)
        )
        others = [_make_way(db, rival, fact, keep_both) for rival in rivals]
    if keep_both:
        return []
    _take_in_twins(db, settings, fact.id)
    return others


def _undo_replacement(db: Database, fact: Fact) -> list[Fact]:
    """Returns the fact that stands in its place now, if they can't both hold."""
    current, seen = fact, {fact.id}
    while current.replaced_by is not None and current.replaced_by not in seen:
        seen.add(current.replaced_by)
        (current,) = rows.get_facts(db, [current.replaced_by])
    # A wording belongs wherever its fact has been moved since.
    is_a_wording = fact.id in facts.earlier_wordings(db, fact.replaced_by or 0)
    place = {"project": current.project, "folder": current.folder} if is_a_wording else {}
    state = {"status": "live", "replaced_by": None, "unsettled": False}
    back = history.change(db, fact, "restored", PERSON, None, **state, **place)
    if current.status == "live" and back.project and not current.project:
        facts.link(db, fact.id, current.id, "hides")
    # Another fact that the same correction replaced may have been restored already.
    is_rival = current.id == fact.replaced_by or relate(fact.text, current.text) in (
        Relation.REPEAT,
        Relation.UPDATE,
        Relation.DOUBT,
    )
    return (
        [current]
        if is_rival and (current.status, current.project) == ("live", back.project)
        else []
    )


def _call_off(db: Database, fact: Fact, waiting: list[Ending]) -> list[Fact]:
    """It was to end when a branch is merged. Returns the facts that were to replace it."""
    if not waiting:
        raise BadInput(
            f"#{fact.id} is live already. `abhimem list --history` shows replaced facts."
        )
    history.change(db, fact, "kept", PERSON)
    for ending in waiting:
        endings.remove(db, ending)
    successors = rows.get_facts(db, [one.successor for one in waiting if one.successor])
    return [new for new in successors if new.status == "live"]


def _make_way(db: Database, rival: Fact, fact: Fact, keep_both: bool) -> Fact:
    """Replace `rival` by `fact`, unless `keep_both`. `fact` has its state before the restore."""
    if keep_both:
        history.change(db, rival, "kept", PERSON, affirmed_at=rival.affirmed_at, unsettled=False)
        facts.link(db, rival.id, fact.id, "agrees")
    else:
        facts.replace(db, rival, fact, by=PERSON)
        if fact.replaced_by == rival.id and not mentions.of(db, fact.id):
            mentions.move(db, rival.id, fact.id)  # the quotes go with the wording that is in use
    return rows.get_facts(db, [rival.id])[0]


def _settle_anew(db: Database, settings: Settings, fact: Fact) -> None:
    """After an edit or a move, drop the fact's links and compare it with the others again."""
    facts.unlink(db, fact.id)
    _take_in_twins(db, settings, fact.id)
    compare_with_known(db, settings, fact.id, by_hand=True)


def _take_in_twins(db: Database, settings: Settings, number: int) -> None:
    """Of facts that now say the same in one place, the others go to this one's history."""
    (fact,) = rows.get_facts(db, [number])
    if fact.status != "live":
        return
    near = [one.fact.id for one in neighbours.find(db, settings, fact, False)]
    others = {*near, *facts.with_text(db, fact.text)} - {number, *facts.agreeing(db, number)}
    for twin in rows.get_facts(db, sorted(others)):
        if twin.status not in ("live", "suggested") or not _says_the_same(fact, twin):
            continue
        if (twin.project, twin.folder, twin.only_on) == (fact.project, fact.folder, fact.only_on):
            facts.replace(db, twin, fact, PARAPHRASED)
            facts.hand_over(db, twin, number)
        elif twin.status == "live" and (fact.project is None) != (twin.project is None):
            own, general = (fact, twin) if fact.project else (twin, fact)
            facts.link(db, own.id, general.id, "hides")  # so that the project is told once


def _says_the_same(fact: Fact, other: Fact) -> bool:
    """Both ways round, since a fact also repeats one that says more."""
    pairs = [(fact.text, other.text), (other.text, fact.text)]
    return fact.text == other.text or all(relate(*pair) is Relation.REPEAT for pair in pairs)
