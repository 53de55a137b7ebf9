"""The files and scripts that facts name, and those of them that have gone."""

from abhimem.core import rows
from abhimem.core.database import Database
from abhimem.core.records import Fact

_TO_LOOK_UP = "kind = 'fact' AND status = 'live' AND project NOT NULL AND named_files IS NULL"
_NAMING = "named_files != '' AND status = 'live'"


def to_look_up(db: Database) -> list[tuple[int, str, str, str | None]]:
    """The id, project, text and folder of each live fact whose names are yet to be looked for."""
    return db.rows(
        f"SELECT id, project, text, folder FROM records INDEXED BY to_look_up WHERE {_TO_LOOK_UP}"
    )


def projects(db: Database) -> set[str]:
    """Those with a live fact that names a file."""
    return set(db.column(f"SELECT project FROM records INDEXED BY naming_files WHERE {_NAMING}"))


def in_project(db: Database, project: str) -> list[tuple[Fact, dict[str, str]]]:
    """Each such fact, with the path at which each of its names was found."""
    sql = f"SELECT id FROM records INDEXED BY naming_files WHERE {_NAMING} AND project = ?"
    return [(fact, _of(db, fact)) for fact in rows.get_facts(db, db.column(sql, project))]


def set_found(db: Database, fact: int, text: str, paths: dict[str, str]) -> None:
    """Unless the fact was reworded meanwhile."""
    lines = "\n".join(f"{name}\t{path}" for name, path in paths.items())
    sql = "UPDATE records SET named_files = ? WHERE id = ? AND text = ? AND named_files IS NULL"
    db.run(sql, lines, fact, text)


def set_missing(db: Database, fact: Fact, names: list[str]) -> None:
    sql = "UPDATE records SET missing = ?1 WHERE id = ?2 AND text = ?3 AND missing IS NOT ?1"
    db.run(sql, "\n".join(names) or None, fact.id, fact.text)


def without_the_missing(db: Database, fact: Fact) -> dict[str, str | None]:
    """The columns for a fact that is true all the same, so that those names are watched no more."""
    if not fact.missing:
        return {}
    left = [f"{name}\t{path}" for name, path in _of(db, fact).items() if name not in fact.missing]
    folder = None if f"{fact.folder}/" in fact.missing else fact.folder
    return {"named_files": "\n".join(left), "missing": None, "folder": folder}


def missing(db: Database, project: str | None = None) -> list[Fact]:
    """The live facts with a name that has gone: in one project, or in all."""
    sql = (
        "SELECT id FROM records INDEXED BY naming_missing WHERE missing NOT NULL"
        " AND status = 'live' AND project = coalesce(?, project) ORDER BY id DESC"
    )
    return rows.get_facts(db, db.column(sql, project))


def _of(db: Database, fact: Fact) -> dict[str, str]:
    lines = db.value("SELECT named_files FROM records WHERE id = ?", fact.id) or ""
    return dict(line.partition("\t")[::2] for line in lines.split("\n") if line)
