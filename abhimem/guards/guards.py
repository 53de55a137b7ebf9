"""Guards: listing them, setting one by hand, and writing them out for the hook."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from abhimem.core import files, paths, rows
from abhimem.core.database import Database
from abhimem.core.records import Fact, Forbidden, Guard
from abhimem.facts import facts, render
from abhimem.guards import first_test, patterns, verdict
from abhimem.guards.forbids import forbidden_by
from abhimem.projects import projects
from abhimem.text import escape

if TYPE_CHECKING:
    from abhimem.core.settings import Settings

VERSION = 2  # raise it when facts are to be read for guards again
_QUOTE_CHARS = 300
_WHOLE_LETTERS = re.compile(r"(?<![a-z*?\]])[a-z]+(?![a-z*?\[])")


def of(fact: Fact, profile: paths.AnyPath | None = None) -> Guard | None:
    """With the `profile`, it tells how often it has fired. The person's patterns stand alone."""
    # A ban that went live only by being said twice may have been for the moment, both times.
    said = forbidden_by(fact.text) if fact.confirmed or fact.is_sure else Forbidden()
    given = fact.forbidden_commands, fact.forbidden_paths
    if fact.guard_mode and any(given):
        forbidden = Forbidden(*map(tuple, given))
    else:
        both = zip((said.commands, said.paths), given, strict=True)
        commands, file_patterns = (tuple(dict.fromkeys([*one, *other])) for one, other in both)
        forbidden = Forbidden(commands, file_patterns, said.instead)
    fired = verdict.firing_times(profile, fact.key) if profile else 0
    return Guard(fact, forbidden, fired) if forbidden else None


def in_scope(
    db: Database, project: str | None, profile: paths.AnyPath | None = None
) -> list[Guard]:
    """Those of its live facts, newest first, also if they are switched off."""
    texts = facts.live_texts(db, project)
    guarded = [number for number, text, is_given in texts if is_given or forbidden_by(text)]
    return [guard for fact in rows.get_facts(db, guarded) if (guard := of(fact, profile))]


def for_the_hook(db: Database, project: str | None) -> list[dict[str, Any]]:
    return [_entry(guard) for guard in in_scope(db, project) if guard.mode != "off"]


def write_first_test(
    settings: Settings, project: str | None, entries: Sequence[dict[str, Any]]
) -> None:
    """Bring one scope's lines up to date. The caller holds the database's lock."""
    name = paths.file_name(os.path.relpath(settings.profile, settings.home))[-200:]
    file = os.path.join(settings.home, first_test.FOLDER, name)
    scope = projects.folder_name(project) if project else "everywhere"
    lines = {line for line in projects.read(file).splitlines() if line.partition(" ")[0] != scope}
    lines |= {" ".join([scope, *words]) for entry in entries for words in needed_words(entry)}
    if lines:
        files.write(file, "\n".join(sorted(lines)))
    else:
        files.remove(file)


def _entry(guard: Guard) -> dict[str, Any]:
    fact = guard.fact
    return vars(guard.forbidden) | {
        "id": fact.id,
        "key": fact.key,
        "line": render.note(fact),
        "by": fact.guarded_by or fact.worded_by,
        "quote": escape.one_line(fact.quote or "", _QUOTE_CHARS),
        "folder": fact.folder,
        "strict": guard.mode == "strict",
        "until": fact.expires_at / 1000 if fact.expires_at and not fact.pinned else None,
    }


def needed_words(entry: dict[str, Any]) -> Iterator[list[str]]:
    """For each way to break a guard, words that the call is sure to hold."""
    for path in entry["paths"]:
        yield _letters(path.rstrip("/*").rpartition("/")[2])
    for command in entry["commands"]:
        program, *rest = command.split()
        if program.startswith("-"):
            spelled_out = [one if len(one) > 5 else "" for one in program.split("|")]  # no cluster
            yield from map(_letters, [*spelled_out, *patterns.with_a_short_form_of(program)])
            continue
        names = (
            patterns.RUNNERS
            if program == patterns.ANY_RUNNER
            else os.path.basename(program).split("|")
        )
        vague = {"run", *patterns.SHORT_FORMS}
        subcommand = next((one for one in rest if one[0] != "-" and one not in vague), "").split(
            "|"
        )
        subcommand += [short for short, long in patterns.SHORT_FORMS.items() if long in subcommand]
        for name, word in itertools.product(names, subcommand):
            yield _letters(name) + _letters(word)


def _letters(pattern: str) -> list[str]:
    """JSON may escape what is not ASCII, so such a word shows nothing for sure."""
    return _WHOLE_LETTERS.findall(pattern.lower()) if pattern.isascii() else []
