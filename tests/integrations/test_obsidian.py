"""The vault: the note that we write, and the inbox that we read."""

import os
import time
from collections import Counter

import pytest

from abhimem import Memory
from abhimem.core.records import MAX_NOTE_BYTES
from abhimem.integrations import obsidian_inbox
from tests.helpers import PNPM, eventually, run, texts

NOTE = (
    "---\ncategory: Project\n---\n# Café\n\n- Opens at [[Hours|nine]]\n- Serves"
    " tea\n\nThe rent is\npaid in €.\n"
)
ENDS = ("", "/", ".git", ".git/")
MEMORIES = ["Café: Opens at nine", "Café: Serves tea", "Café: The rent is paid in €."]


def drop(vault, content, name="note.md"):
    path = vault / "Memory Inbox" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_the_note_follows_every_change_and_keeps_what_the_user_wrote(vault, offline, shop):
    note = vault / "Claude Memory.md"
    note.write_bytes(mine := b"---\r\ntags: a\r\n---\r\nmy caf\xe9 notes")
    fact = offline.remember(PNPM, "project", project=shop)
    note.write_bytes(note.read_bytes() + b"and more of mine")
    offline.remember(
        "x\n# h ![[secret]] ![a](http://evil/a.png) <img src=x> <!-- abhimem:end --> `=a` ^b"
    )
    written = note.read_bytes()
    assert written.startswith(mine) and written.endswith(b"and more of mine")
    assert f"## Project\r\n\r\n- {PNPM} ({fact.day}) #project/shop ^m{fact.id}".encode() in written
    assert rb"- x \# h !\[\[secret\]\] !\[a\](http://evil/a.png) \<img src=x> " in written
    assert written.count(b"<!-- abhimem:end") == 1
    before = note.stat()
    run("obsidian", "sync")
    assert (note.stat().st_ino, note.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    offline.forget(fact.id)
    assert b"pnpm" not in note.read_bytes()


def test_forget_reaches_a_note_that_lost_a_marker(vault, offline):
    fact, note = offline.remember(PNPM), vault / "Claude Memory.md"
    note.write_text(note.read_text().replace("<!-- abhimem:end -->", "mine"))
    offline.forget(fact.id)
    assert "pnpm" not in note.read_text() and "mine" in note.read_text()


def test_a_missing_vault_is_told_of_and_never_made(home):
    os.environ["ABHIMEM_VAULT"] = str(home / "unplugged")
    assert "no Obsidian vault" in run("remember", PNPM).stderr
    for command in ("sync", "import"):
        assert "unplugged" in run("obsidian", command, code=1).stderr
    assert not (home / "unplugged").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("note.md", NOTE),
        ("NOTE.MD", NOTE.encode("utf-8-sig")),
        ("deep/é.md", NOTE.replace("\n", "\r\n").encode("cp1252")),
        ("note.md", NOTE.encode("utf-16")),
        ("note.md", NOTE.replace("\n- ", "\n- [ ] ")),
        ("note.md", NOTE.replace("\n- ", "\n1. ")),
        ("note.md", "\n" + NOTE.replace("category: Project", "Category:\n  - project\ntags: no")),
    ],
    ids=range(7),
)
def test_a_note_as_people_save_it_gives_the_same(vault, offline, name, content):
    path = drop(vault, content, name)
    saved = path.read_bytes()
    run("obsidian", "import")
    assert sorted(texts(offline.list(category="project"))) == MEMORIES
    assert not path.exists() and (vault / "Memory Inbox" / "processed" / name).read_bytes() == saved


def test_front_matter_sets_the_project_and_nothing_is_cut_off(vault, offline, shop):
    long = " ".join(f"word{n}" for n in range(6000))
    drop(vault, f"---\nproject: {shop}\n---\n- We use Postgres\n- We use MySQL\n\n{long}")
    run("obsidian", "import")
    assert {fact.project for fact in offline.list()} == {"github.com/acme/shop"}
    assert " ".join(texts(offline.list())[::-1]) == f"We use Postgres We use MySQL {long}"


def test_a_project_is_understood_in_any_form(vault, offline, home, shop, blog, monkeypatch):
    offline.remember(PNPM, project=shop)
    (blog / "shop").mkdir()
    monkeypatch.chdir(blog)
    forms = ["shop", "Shop/", "acme/shop", "~/shop/", "git@github.com:acme/shop.git"]
    forms += [f"{start}GitHub.com/acme/shop{end}" for start in ("", "https://") for end in ENDS]
    for number, form in enumerate(forms):
        drop(vault, f"---\nproject: {form}\n---\nRack{number} is full.", f"{number}.md")
    drop(vault, "---\nproject: example.com/not/cloned.git\n---\nIt is in Go.")
    run("obsidian", "import")
    stored = Counter(one.project for one in offline.list(history=True))
    assert stored == {"github.com/acme/shop": len(forms) + 1, "example.com/not/cloned": 1}


def test_a_project_that_no_briefing_would_show_is_refused(vault, offline, home, shop, blog):
    offline.remember(PNPM, project=shop)
    run("exclude", blog)
    (home / "todo.txt").touch()
    causes = {
        "~/shpo": "There is no folder ~/shpo.",
        "~/shop/gone": "There is no folder ~/shop/gone.",
        "~/todo.txt": "~/todo.txt is a file.",
        "~/blog": "~/blog is excluded.",
        "shpo": "'shpo' is neither",
        "github.com/acme/shpo": "acme/shpo. Did you mean github.com/acme/shop?",
        "https://github.com/acme/shop/tree/main": "main. Did you mean github.com/acme/shop?",
    }
    notes = [
        drop(vault, f"---\nproject: {form}\n---\nIt runs on heron.", f"{number}.md")
        for number, form in enumerate(causes)
    ]
    problems = run("obsidian", "import", code=1).stderr.splitlines()
    for note, cause, problem in zip(notes, causes.values(), problems, strict=True):
        assert note.exists() and note.name in problem and cause in problem
    assert texts(offline.list()) == [PNPM]


def test_a_bad_note_is_named_stays_and_stops_no_other(vault, offline):
    causes = {
        drop(vault, "---\na: [\n---\nx", "a.md"): "not valid YAML",
        drop(vault, b"\x89PNG\x00\x01\x02", "b.md"): "binary",
        drop(vault, "", ".c.md.icloud"): "iCloud placeholder",
        drop(vault, "---\ncategory: odd\n---\nx", "d.md"): "not a category",
        drop(vault, "x" * (MAX_NOTE_BYTES + 1), "e.md"): "over 1 MB",
    }
    ignored = [drop(vault, "draft", name) for name in (".z.md.swp", "z.md~", ".#z.md")]
    drop(vault, "Fine.", "z.md")
    lines = run("obsidian", "import", code=1).stderr.splitlines()
    assert all(
        any(p.name in line and cause in line for line in lines) for p, cause in causes.items()
    )
    assert all(path.exists() for path in [*causes, *ignored]) and texts(offline.list()) == ["Fine."]


def test_a_note_never_lands_on_another_and_stays_if_storing_fails(
    vault, offline, context, monkeypatch
):
    for text in ("First.", "Second."):
        drop(vault, text)
        run("obsidian", "import")
    assert {p.read_text() for p in vault.glob("*/processed/*")} == {"First.", "Second."}
    path = drop(vault, "Third.")
    context.db.run(
        "CREATE TRIGGER fail BEFORE INSERT ON records BEGIN SELECT raise(ABORT, 'no'); END"
    )
    with pytest.raises(Exception, match="no"):
        obsidian_inbox.from_inbox(context)
    assert path.exists()


def test_a_note_that_is_still_being_typed_loses_nothing(vault, offline, context):
    with drop(vault, "").open("a") as editor:
        print("- Secret plan\n- The backups go to", end="", file=editor, flush=True)
        assert obsidian_inbox.from_inbox(context, quiet_seconds=60)[1] and not offline.list()
        obsidian_inbox.from_inbox(context)
        offline.forget(offline.list()[1].id)
        (moved,) = vault.glob("*/processed/*")
        moved.rename(moved.with_name("renamed.md"))
        print(" tape\n- Logs rotate", file=editor, flush=True)
    obsidian_inbox.from_inbox(context)
    assert texts(offline.list()) == ["Logs rotate", "The backups go to tape"]


def test_the_server_imports_a_note_by_itself(vault, offline, serve):
    serve()
    time.sleep(1)
    path = drop(vault, NOTE)
    eventually(lambda: not path.exists())
    assert sorted(texts(offline.list())) == MEMORIES


def test_each_profile_has_its_own_note(vault, offline):
    offline.remember("Mine.")
    with Memory(user_id="ana") as other:
        other.remember("Hers.")
    assert "Hers" not in (vault / "Claude Memory.md").read_text()
    assert "Hers" in (vault / "Claude Memory (ana).md").read_text()
