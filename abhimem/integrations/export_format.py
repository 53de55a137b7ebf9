"""The export format: JSON Lines that refer to each other by key. See docs/integrations.md."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

from abhimem.core.database import Database
from abhimem.core.errors import BadInput
from abhimem.core.records import (
    LEARNED,
    MAX_LINE_BYTES,
    ChangeKind,
    Learning,
    Origin,
    Status,
    assistant,
)
from abhimem.privacy.redact import redact

VERSION = 4
_FIRST_WITH_READERS = 4
_HEADER = {"type": "abhimem", "version": VERSION}
_END = {"type": "end"}
_LONGEST_LINE = 3 * MAX_LINE_BYTES  # escaping makes a message up to three times as long
_LAST_TIME = 200_000_000_000_000
_TEXT, _MAYBE_TEXT, _NUMBER, _MAYBE_NUMBER = str, str | None, int, int | None
_RECORD: dict[str, Any] = {
    **dict.fromkeys(("key", "text", "source"), _TEXT),
    **dict.fromkeys(("id", "said_at", "changed_at"), _NUMBER),
    "project": _MAYBE_TEXT,
}
_FIELDS: dict[str, dict[str, Any]] = {
    "mark": {"key": _TEXT, "at": _NUMBER, "expired": _NUMBER},
    "folder": {"path": _TEXT, "project": _TEXT, "stamp": _TEXT},
    "message": {
        **_RECORD,
        "session": _TEXT,
        "role": Literal["user", "assistant"],
        **dict.fromkeys(("slot", "cwd", "branch", "author"), _MAYBE_TEXT),
        **dict.fromkeys(("learning", "ruled"), _NUMBER),
        "unread": _MAYBE_NUMBER,
    },
    "action": {
        **_RECORD,
        "session": _TEXT,
        "role": Literal["command", "file", "todo"],
        **dict.fromkeys(("slot", "branch"), _MAYBE_TEXT),
        "failed": _MAYBE_NUMBER,
    },
    "fact": {
        **_RECORD,
        "category": _TEXT,
        "origin": Origin,
        "status": Status,
        **dict.fromkeys(("pinned", "edited", "moved", "reviewed", "affirmed_at"), _NUMBER),
        "session": _MAYBE_TEXT,
        "expires_at": _MAYBE_NUMBER,
        "replaced_by": _MAYBE_TEXT,
        **dict.fromkeys(("rule", "branch", "package", "folder"), _MAYBE_TEXT),
        **dict.fromkeys(("named_files", "missing", "worded_by"), _MAYBE_TEXT),
        **dict.fromkeys(("forbidden_commands", "forbidden_paths", "guard_mode"), _MAYBE_TEXT),
        "guarded_by": _MAYBE_TEXT,
    },
    "witness": {
        "key": _TEXT,
        "fact": _TEXT,
        "origin": Origin,
        "said_at": _NUMBER,
        **dict.fromkeys(("message", "session", "project", "quote"), _MAYBE_TEXT),
        "confidence": float | None,
        "to_judge": _MAYBE_NUMBER,
    },
    "ending": {
        **dict.fromkeys(("key", "fact", "rule"), _TEXT),
        **dict.fromkeys(("successor", "message", "session", "project", "quote"), _MAYBE_TEXT),
        **dict.fromkeys(("branch", "tip"), _MAYBE_TEXT),
        "seen_at": _MAYBE_NUMBER,
        "said_at": _NUMBER,
    },
    "link": {"fact": _TEXT, "other": _TEXT, "kind": Literal["conflicts", "hides", "agrees"]},
    "verdict": {
        **dict.fromkeys(("key", "fact", "decider"), _TEXT),
        "action": ChangeKind,
        "was": Literal[Status, ""],
        **dict.fromkeys(("became", "words"), _MAYBE_TEXT),
        "at": _NUMBER,
    },
    "share": {**dict.fromkeys(("fact", "project", "line"), _TEXT), "top": _MAYBE_TEXT},
    "clash": {
        **dict.fromkeys(("fact", "line"), _TEXT),
        **dict.fromkeys(("project", "file", "text"), Literal[""]),
        "accepted": Literal[1],
    },
}
_BOUNDS: dict[str, dict[str, Any]] = {
    "key": {"pattern": r"\S"},
    "text": {"pattern": r"\S"},
    "confidence": {"ge": 0, "le": 1},
    "learning": {"ge": -1, "lt": _LAST_TIME},  # earlier releases wrote -1 for "done"
}
_PROSE = ("text", "quote", "source", "forbidden_commands", "forbidden_paths")
REFERENCES = ("replaced_by", "fact", "other", "successor")
_OWN_FACTS = "(SELECT id FROM records WHERE kind = 'fact' AND project = ?1)"
# Each type's table, its rows, those of them that are of one project, and their order.
_SOURCES = {
    "mark": ("marks", "1", "?1 IS NULL", "key"),  # a hash doesn't tell whose it is
    "folder": ("folders", "1", "project = ?1", "path"),
    "message": ("records", "kind = 'message'", "project = ?1", "id"),
    "action": ("records", "kind = 'action'", "project = ?1", "id"),
    "fact": ("records", "kind = 'fact'", "project = ?1", "id"),
    "witness": ("witnesses", "1", f"fact IN {_OWN_FACTS}", "key"),
    "ending": ("endings", "1", f"fact IN {_OWN_FACTS}", "key"),
    "link": ("links", "1", f"fact IN {_OWN_FACTS} AND other IN {_OWN_FACTS}", "1, 2"),
    "verdict": ("history", "1", f"fact IN {_OWN_FACTS}", "key"),
    "share": ("shares", "1", f"fact IN {_OWN_FACTS} AND project = ?1", "1, 2, 3"),
    "clash": ("clashes", "accepted", f"fact IN {_OWN_FACTS}", "1, 2"),
}
_WHERE_IT_WAS_SAID = ("message", "session", "project", "quote", "branch", "tip", "to_judge")


def export(db: Database, *, archive: bool = True, project: str | None = None) -> Iterator[str]:
    """Everything but the vectors, which can be made again. Or what is of one project."""
    yield json.dumps(_HEADER) + "\n"
    with db.reading():
        sql = (
            "SELECT session FROM witnesses WHERE project != ?1 EXCEPT SELECT session FROM witnesses"
        )
        foreign = set(db.column(f"{sql} WHERE project = ?1", project) if project else ())
        for kind in _FIELDS:
            if kind in ("message", "action") and not archive:
                continue
            for entry in entries(db, kind, _SOURCES[kind][2] if project else "?1 IS NULL", project):
                yield json.dumps(_said_within(project, entry, foreign) if project else entry) + "\n"
    yield json.dumps(_END) + "\n"


def entries(db: Database, kind: str, clause: str, *values: Any) -> Iterator[dict[str, Any]]:
    """Those of one type whose rows meet the clause."""
    key_of, (table, every, _, order) = "(SELECT key FROM records WHERE id = t.{})", _SOURCES[kind]
    columns = (key_of.format(name) if name in REFERENCES else name for name in _FIELDS[kind])
    sql = f"SELECT {', '.join(columns)} FROM {table} t WHERE {every} AND {clause} ORDER BY {order}"
    for row in db.each(sql, *values):
        yield {"type": kind, **dict(zip(_FIELDS[kind], row, strict=True))}


def table_of(kind: str) -> str:
    return _SOURCES[kind][0]


def _said_within(project: str, entry: dict[str, Any], foreign: set[str]) -> dict[str, Any]:
    """A fact that was moved here comes without what was said of it in another project."""
    if entry.get("project") not in (project, None):
        return entry | {name: None for name in _WHERE_IT_WAS_SAID if name in entry}
    is_foreign = entry["type"] == "fact" and entry["session"] in foreign
    return entry | {"session": None} if is_foreign else entry


def read(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's type and checked fields."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from _parse(iter(lambda: file.readline(_LONGEST_LINE), ""), str(path))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8. Nothing was imported: save it as that.") from None


def _parse(lines: Iterable[str], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    version, ended = 0, False
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            if len(line) >= _LONGEST_LINE:
                raise BadInput(f"it is over {_LONGEST_LINE >> 20} MB")
            entry = json.loads(line)
            if entry == _END:
                ended = True
            elif version:
                yield _as_of_today(version, *checked(entry))
            else:
                _check_header(entry)
                version = int(entry["version"])
        except (ValueError, RecursionError) as error:
            cause = error if isinstance(error, BadInput) else "it is not valid JSON"
            raise BadInput(f"{name}, line {number}: {cause}. Nothing was imported.") from None
    if not version:
        raise BadInput(f"{name} is empty. Make an export with `abhimem export FILE`.")
    if not ended:
        raise BadInput(
            f"{name} is cut short after line {number}. Nothing was imported: copy it again."
        )


def _as_of_today(version: int, kind: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """What the migrations do for a database."""
    if version >= _FIRST_WITH_READERS:
        return kind, fields
    if kind == "message" and fields["role"] == "user" and fields["author"] in (None, "person"):
        fields["unread"] = None if fields["learning"] == Learning.DECLINED else 1
    elif kind == "fact":
        reader = assistant(fields["source"])
        fields["worded_by"] = reader if fields["origin"] == "claude" else None
        is_given = fields["forbidden_commands"] or fields["forbidden_paths"]
        fields["guarded_by"] = reader if is_given and not fields["guard_mode"] else None
    elif kind == "witness" and fields["quote"] and fields["origin"] in LEARNED:
        fields["to_judge"] = 1
    return kind, fields


def _check_header(entry: Any) -> None:
    if not isinstance(entry, dict) or entry.get("type") != "abhimem":
        raise BadInput("this is not an abhimem export (conversations go to `abhimem ingest`)")
    if str(entry.get("version")) not in map(str, range(1, VERSION + 1)):
        raise BadInput(f"it is of version {entry.get('version')!r:.20}, so upgrade abhimem first")


def checked(entry: Any) -> tuple[str, dict[str, Any]]:
    """Its type, and its fields without their secrets."""
    kind = entry.get("type") if isinstance(entry, dict) else None
    if not isinstance(kind, str) or kind not in _FIELDS:
        raise BadInput(f"its type must be one of {', '.join(_FIELDS)}")
    from pydantic import ValidationError  # slow to import, and the daily copy needs none of it

    given = {name: _storable(entry.get(name)) for name in _FIELDS[kind]}
    try:
        fields: dict[str, Any] = vars(_model(kind)(**given))
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"its {first['loc'][0]} is wrong ({first['msg']})") from None
    for name in (name for name in _PROSE if fields.get(name)):
        is_command = name == "text" and fields.get("role") == "command"
        fields[name] = redact(fields[name], is_command=is_command)
    return kind, fields


def _storable(value: object) -> object:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


@cache
def _model(kind: str) -> Any:
    from pydantic import Field, create_model

    fields: dict[str, Any] = {}
    for name, its_type in _FIELDS[kind].items():
        usual = {"ge": 0, "lt": _LAST_TIME} if its_type in (_NUMBER, _MAYBE_NUMBER) else {}
        fields[name] = its_type, Field(**({} if kind == "clash" else _BOUNDS.get(name, usual)))
    return create_model(kind, **fields)
