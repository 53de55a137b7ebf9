"""How far a correction reaches: a package's stays in the package, and a branch's on the branch."""

import re

from abhimem.core.database import Database
from abhimem.core.records import Record
from abhimem.projects.projects import inside
from abhimem.store import facts, history
from abhimem.text.cues import cue, is_standing_rule

_OF_ONESELF = cue(r"\b(?:i|im|my|me)\b(?![./])")
_OF_THE_TEAM = cue(r"\b(?:we|our)\b")
_CHANGE_MADE = cue(r"\b(?:switched|migrated|moved|ported|replaced|upgraded|rewrote|renamed)\b")
_WHOLE_PROJECT = cue(r"""\b(?:
    (?:this|the|whole|entire)\ (?:mono)?(?:repo|repository|project|codebase)
    | (?:all|every|each|both)\ (?:the\ |our\ )?(?:package|workspace|app|service)s?
    | everywhere | across\ the\ board | (?:repo|project)[ -]wide
)\b""")


def are_apart(first: str | None, second: str | None) -> bool:
    """Whether two folders of a project have no part in common. None is all of it.

    >>> are_apart("web", "api"), are_apart("web", "web/admin"), are_apart("web", None)
    (True, False, False)
    """
    return bool(first and second and not inside(first, second) and not inside(second, first))


def claim_of(fact: Record) -> str:
    """Its text without the words that name its folder, which would pass for a difference."""
    if not (folder := fact.folder or fact.package):
        return fact.text
    name = re.escape(folder.rpartition("/")[2])
    place = rf"(?:the\ )?[`'\"]?[\w@./-]*?\b{name}\b/?[`'\"]?(?:\ (?:package|app|service|crate))?"
    place += r"|this\ [\w-]+" if fact.folder else ""
    return cue(rf"\ ?\b(?:in|inside|under|for)\ (?:{place}),?").sub("", fact.text, 1).strip()


def kept_to_packages(db: Database, old: Record, new: Record) -> bool:
    """Of two facts that conflict, let each hold in its own package. False if `new` is to win."""
    was, now = _package_meant(old), _package_meant(new)
    if not old.project or not new.project or not any((old.folder, now)):
        return False
    if was == now:
        _limit(db, new, old.folder, old)
        return False
    if now is None:
        if _WHOLE_PROJECT.search(new.text):
            return False
        facts.link(db, new.id, old.id, "conflicts")  # the package may still be an exception
        return True
    _limit(db, new, now, new)
    if was is None or inside(now, was):
        facts.link(db, new.id, old.id, "hides")
        return True
    _limit(db, old, was, new)
    if inside(was, now):
        facts.link(db, old.id, new.id, "hides")
    return True


def is_of_another_package(fact: Record, message: Record) -> bool:
    """Whether the message's words were said of a part of the project that the fact is not about."""
    return are_apart(_package_meant(fact), _package_meant(message))


def waits_for_merge(
    old: Record, words: str, branch: str | None, *, tells_of_code: bool = False
) -> bool:
    """Whether words that end `old` tell of the code on their branch, which the rest lacks so far.

    What the person wants or has decided is true at once, on whatever branch they say it.
    """
    if not branch or not old.project or old.branch == branch or not _is_of_code(old):
        return False
    if tells_of_code or _CHANGE_MADE.search(words):
        return True
    is_wish = old.category == "preference" or is_standing_rule(old.text)
    return not _OF_ONESELF.search(words) and (not is_wish or bool(_OF_THE_TEAM.search(words)))


def _package_meant(said: Record) -> str | None:
    if said.folder:
        return said.folder
    return said.package if _is_of_code(said) and not _WHOLE_PROJECT.search(said.text) else None


def _is_of_code(said: Record) -> bool:
    return said.category not in ("person", "task") and not _OF_ONESELF.search(said.text)


def _limit(db: Database, fact: Record, folder: str | None, cause: Record) -> None:
    if folder and not fact.folder:
        history.change(db, fact, "limited", on=cause, folder=folder, named_files=None)
