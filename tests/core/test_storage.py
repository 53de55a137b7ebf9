"""The database: other readers, export and import, older and newer files, and damage."""

import json
import shlex
import sqlite3
from contextlib import closing

import pytest

from abhimem import Memory
from abhimem.facts import change
from abhimem.install import status
from abhimem.integrations import backup
from abhimem.migrations import schema
from tests.helpers import DATA, PNPM, memory_folder, opened, run, run_json, say, texts


def query(path, sql):
    with closing(sqlite3.connect(path)) as plain:
        return plain.execute(sql).fetchall()


@pytest.fixture
def file(home):
    (home / ".abhimem").mkdir(exist_ok=True)
    return home / ".abhimem" / "memory.db"


@pytest.fixture
def full(memory, context, shop):
    memory.ingest(
        say(shop, f"{PNPM} We use Postgres.", "Noted.", "Priya owns the auth service.", days_ago=2)
    )
    priya, _, pnpm = memory.list()
    memory.remember("We moved to MySQL.", project=shop)
    change.edit(context, change.pin(context, pnpm.id).value.id, "Always pnpm.")
    memory.forget(priya.id)
    return memory


def test_notesgraph_reads_live_facts_and_the_newest_vectors_with_plain_sqlite(memory, file):
    for number in range(103):
        memory.remember(f"alpha{number} beta{number}")
    memory.remember("We use Postgres.")
    newest = memory.remember("We moved to MySQL.")
    nodes = query(
        file,
        "SELECT id, text, category, created_at FROM memories ORDER BY created_at DESC, id DESC",
    )
    assert len(nodes) == 104 and nodes[0] == (
        newest.id,
        newest.text,
        "general",
        newest.said_at // 1000,
    )
    edges = dict(query(file, "SELECT id, embedding FROM memories WHERE embedding IS NOT NULL"))
    assert set(edges) == {node[0] for node in nodes[:100]}
    assert sum(x * x for x in json.loads(edges[newest.id])) == pytest.approx(1, abs=1e-3)


def test_export_import_export_gives_the_same_and_twice_adds_nothing(full, home):
    run("export", home / "all.jsonl")
    with Memory(home / "second") as second:
        backup.import_file(opened(home / "second"), home / "all.jsonl")
        assert backup.import_file(opened(home / "second"), home / "all.jsonl").facts == 0
        second.ingest()
        assert "".join(backup.export(opened(home / "second"))) == (home / "all.jsonl").read_text()
        assert second.list(kind="all", history=True) == full.list(kind="all", history=True)
    assert "Priya" not in (home / "all.jsonl").read_text()


def test_importing_into_a_memory_in_use_merges(full, home, shop):
    run("export", home / "all.jsonl")
    with Memory(home / "second") as second:
        second.remember("Always pnpm.", project=shop)
        second.remember("Logs rotate weekly.")
        second.ingest()
        backup.import_file(opened(home / "second"), home / "all.jsonl")
        merged = second.list(kind="all", history=True)
        backup.import_file(opened(home / "second"), home / "all.jsonl")
        assert second.list(kind="all", history=True) == merged
        assert set(texts(second.list())) == {
            "Always pnpm.",
            "Logs rotate weekly.",
            "We moved to MySQL.",
        }
        assert "Priya" not in "".join(backup.export(opened(home / "second")))


@pytest.mark.parametrize(
    "bad", ["{", '{"type": "fact", "key": 5}', "[" * 99_999, '{"type": []}'], ids=range(4)
)
def test_a_bad_line_is_named_and_nothing_is_half_imported(full, home, bad):
    lines = [*backup.export(opened()), bad]
    (home / "bad.jsonl").write_text("".join(lines))
    with pytest.raises(ValueError, match=f"line {len(lines)}:"):
        backup.import_file(opened(home / "second"), home / "bad.jsonl")
    assert len(list(backup.export(opened(home / "second")))) == 2


def test_a_failed_export_keeps_the_last_one_and_a_cut_one_is_refused(full, home, monkeypatch):
    def failing(*_):
        yield "the start"
        raise OSError(28, "No space left on device")

    run("export", file := home / "all.jsonl")
    whole = file.read_text()
    monkeypatch.setattr(backup, "export", failing)
    run("export", file, code=1)
    assert file.read_text() == whole and not list(home.glob(".*.tmp"))
    file.write_text("".join(whole.splitlines(keepends=True)[:-2]))
    assert "cut short" in run("import", file, code=1).stderr


def test_forgotten_words_stay_out_when_the_archive_is_read_in_again(full, home):
    with Memory(home / "second") as second:
        backup.import_file(opened(home / "second"), memory_folder() / "backups" / "facts.jsonl")
        second.ingest()
        assert "[forgotten]" in texts(second.list(kind="message"))
        assert "Priya" not in "".join(backup.export(opened(home / "second")))


def test_the_originals_database_is_upgraded(file, ollama):
    old = [
        (3, "Uses tabs", "extracted", 1_700_000_000, "session:abc"),
        (7, "Uses tabs", "task", 5, "manual"),
    ]
    with closing(sqlite3.connect(file, isolation_level=None)) as plain:
        plain.execute(
            "CREATE TABLE memories (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL,"
            " category TEXT, created_at INTEGER NOT NULL, source TEXT, embedding TEXT)"
        )
        plain.executemany(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?, '[1]')", [*old, (9, "x", "", 1, "")]
        )
        plain.execute("DELETE FROM memories WHERE id = 9")
    run("work")
    columns = "SELECT id, text, category, created_at, source FROM memories ORDER BY id"
    assert query(file, columns) == old and not file.with_name("memory.db.v0.bak").exists()
    assert run_json("remember", "New")["id"] == 10
    assert (
        run_json("recall", "tabs")[0]["similarity"]
        and len(run_json("list", "--category", "extracted")) == 1
    )
    assert "Uses tabs" in file.with_name("MEMORY.md").read_text()


@pytest.mark.parametrize("fixture", [f"format-{number}" for number in schema.MIGRATIONS])
def test_a_database_of_each_format_opens_whole(file, offline, fixture):
    offline.close()
    file.write_bytes((DATA / fixture / "memory.db").read_bytes())
    with Memory() as memory:
        kept = [json.loads(line) for line in (DATA / fixture / "export.jsonl").open()]
        assert {"fact", "message", "witness", "mark", "link", "folder"} < {
            row["type"] for row in kept
        }
        now = [json.loads(line) for line in backup.export(opened())]
        assert all(any(row.items() <= other.items() for other in now) for row in kept[1:])
        assert texts(memory.recall("数据", kind="fact")) == ["数据库是 MySQL"]
        assert memory.remember("Logs rotate weekly.").outcome == "stored"
        assert change.dismiss(opened(), [memory.list()[0].id]).value[0].status == "dismissed"
        status.check_database(opened())
    assert (
        backup.import_file(opened(file.parent / "second"), DATA / fixture / "export.jsonl").facts
        > 5
    )


def test_a_failing_migration_changes_nothing_and_leaves_a_backup(file, monkeypatch):
    def half_done(connection):
        connection.execute("DELETE FROM records")
        raise RuntimeError

    run("remember", PNPM)
    monkeypatch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS | {99: half_done})
    with pytest.raises(RuntimeError):
        Memory()
    for path in (file, file.with_name(f"memory.db.v{sorted(schema.MIGRATIONS)[-2]}.bak")):
        assert query(path, "SELECT text FROM memories") == [(PNPM,)]


def test_a_file_from_a_newer_version_is_refused_untouched(file):
    run("remember", PNPM)
    query(file, "PRAGMA user_version = 99")
    before = file.read_bytes()
    assert "newer abhimem" in run("remember", "More", code=1).stderr
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "damage", [lambda d: b"junk" * 999, lambda d: d[:8192], lambda d: b""], ids=range(3)
)
def test_a_damaged_database_is_left_alone_and_the_message_restores_it(file, damage):
    for text in (PNPM, "Logs rotate weekly."):
        run("remember", text)
    run("work")
    file.write_bytes(broken := damage(file.read_bytes()))
    message = run("remember", "More", code=1).stderr
    assert "FAIL  database" in run("doctor", code=1).stdout and file.read_bytes() == broken
    run(*shlex.split(message.split("`")[1])[1:])
    assert len(run_json("list")) == 2
    assert [path.read_bytes() for path in file.parent.glob("memory.damaged-*.db")] == [broken]


def test_an_export_that_is_not_utf_8_is_refused_by_name(home):
    (home / "wide.jsonl").write_text(run("export").stdout, "utf-16")
    assert "wide.jsonl is not UTF-8" in run("import", home / "wide.jsonl", code=1).stderr
