"""A fact that may be out of date says so, and can be corrected by name."""

import shutil

import pytest

from abhimem.core.records import Decision, Filter
from abhimem.facts import listing, remember
from abhimem.learn import review, review_text
from abhimem.recall import search
from tests.helpers import commit, eventually, git, hook, opened, run, run_json, say, texts

DEPLOY = "We always deploy with scripts/deploy.sh."
YARN, PNPM = "We always use yarn to install dependencies.", "We switched from yarn to pnpm."


def missing():
    run("work")
    return [name for fact in run_json("list") for name in fact["missing"]]


def claude_stores(memory, text, folder, replaces=None):
    old = replaces and remember.to_replace(opened(), replaces.id, str(folder))
    return remember.for_claude(opened(), text, "general", "claude", str(folder), None, old)


@pytest.fixture
def script(offline, shop):
    git(shop, "symbolic-ref", "HEAD", "refs/heads/main")
    commit(shop, "scripts/deploy.sh")
    return shop / "scripts" / "deploy.sh"


def test_the_worker_marks_a_fact_whose_file_has_gone_until_it_is_back(offline, shop, script):
    offline.ingest(transcript := say(shop, DEPLOY))
    script.unlink()
    assert "missing" not in hook("SessionStart", shop)
    hook("Stop", shop, transcript)
    eventually(lambda: "missing" in offline.briefing(shop))
    (line,) = [one for one in hook("SessionStart", shop).splitlines() if "missing" in one]
    assert line.startswith("- [#") and line.endswith(DEPLOY)
    script.touch()
    assert not missing()


@pytest.mark.parametrize(
    ("file", "before", "after", "text", "name"),
    [
        ("src/db/seed.py", "", None, "Test data comes from seed.py.", "seed.py"),
        ("Dockerfile", "", None, "Keep the Dockerfile small.", "Dockerfile"),
        (".nvmrc", "", None, "Node is pinned in .nvmrc, always.", ".nvmrc"),
        ("docs/my notes.md", "", None, "Read `docs/my notes.md` first.", "docs/my notes.md"),
        ("bin/ship", "", None, "发布用./bin/ship脚本。", "bin/ship"),
        ("web/src/a.ts", "", None, "Types live in src/a.ts:12.", "src/a.ts"),
        (
            "package.json",
            '\ufeff{"scripts": {"e2e:ci": "x"}}',
            "{}",
            "Use pnpm e2e:ci.",
            "pnpm e2e:ci",
        ),
        ("app/(a)/[id]/p.tsx", "", None, "See (app/(a)/[id]/p.tsx).", "app/(a)/[id]/p.tsx"),
        ("package.json", '{"scripts": {"gen": ""}}', "{}", "Do npm run -s gen.", "npm run -s gen"),
        ("Makefile", "a seed: b\r\n\tx", "seed := 1", "Run make seed first.", "make seed"),
        ("justfile", "@ship env='a':\n x", "", "Release with `just ship`.", "just ship"),
    ],
)
def test_each_kind_of_name_is_watched(offline, shop, script, file, before, after, text, name):
    (shop / file).parent.mkdir(parents=True, exist_ok=True)
    (shop / file).write_text(before)
    offline.remember(text, project=shop)
    assert not missing()
    (shop / file).unlink() if after is None else (shop / file).write_text(after)
    assert missing() == [name]


def test_only_what_existed_and_has_really_gone_counts(offline, shop, script):
    (shop / "dist").mkdir()
    for name in ("dist/app.js", "seed.py"):
        (shop / name).touch()
    commit(shop, ".gitignore", "dist")
    for text in ("Never create lib/util.py.", "We serve dist/app.js on Node.js.", "Run seed.py."):
        offline.remember(text, project=shop)
    shutil.rmtree(shop / "dist")
    (shop / "seed.py").rename(shop / "scripts" / "seed.py")
    assert not missing()


def test_a_checkout_that_is_away_has_lost_nothing(offline, shop, script):
    offline.remember(DEPLOY, project=shop)
    shutil.rmtree(shop)
    assert not missing()


def test_gits_history_tells_of_a_file_that_went_before_the_fact_was_read(offline, shop, script):
    transcript = say(shop, DEPLOY)
    script.unlink()
    offline.ingest(transcript)
    offline.remember("We removed scripts/deploy.sh last week.", project=shop)
    run("work")
    assert [fact.text for fact in offline.list(history=True) if fact.missing] == [DEPLOY]


def test_a_branch_neither_loses_the_main_lines_files_nor_its_own(offline, shop, script, home):
    offline.remember(DEPLOY, project=shop)
    git(shop, "worktree", "add", "-b", "tidy", home / "tree")
    (home / "tree" / "scripts" / "deploy.sh").unlink()
    commit(home / "tree", "schema.sql")
    offline.remember("The tables are in schema.sql.", project=home / "tree")
    for folder in (home / "tree", shop):
        hook("SessionStart", folder, say(folder, "hello"))
        assert not missing()


@pytest.mark.parametrize("decider", ["person", "Claude"])
def test_review_asks_about_it_and_keeping_it_settles_that(offline, context, shop, script, decider):
    offline.ingest(say(shop, DEPLOY))
    script.unlink()
    assert missing()
    doubts = listing.to_review(context, Filter())["doubts"]
    assert texts(listing.page(context, "fact", doubts, 9, 0).records) == [DEPLOY]
    asked = review_text.for_the_tool(review.for_claude(context, str(shop)))
    assert DEPLOY in asked and "Missing: scripts/deploy.sh" in asked
    (fact,) = offline.list()
    if decider == "person":
        run("keep", fact.id)
    else:
        review.apply_claudes_verdict(context, str(shop), Decision([fact.id], [], {}))
    assert not missing() and "missing" not in offline.briefing(shop)


def test_the_tools_and_the_page_know_what_is_stale(offline, shop, blog, script, serve):
    old = offline.remember(DEPLOY, project=shop)
    run("keep", old.id)
    script.unlink()
    run("work")
    server = serve()
    assert (
        "missing from the repo: scripts/deploy.sh" in server.http.get("/", headers=server.auth).text
    )
    assert "abhimem keep" in server.call("review", cwd=shop)
    asked = {"text": "Releases go out from CI.", "replaces": old.id}
    assert "another project" in server.call("remember", **asked, cwd=blog, fails=True)
    assert "no memory #99" in server.call("remember", **asked | {"replaces": 99}, fails=True)
    assert texts(offline.list()) == [DEPLOY]
    assert f"It replaced [#{old.id}" in server.call("remember", **asked, cwd=shop)
    assert texts(offline.list()) == [asked["text"]]
    assert "Claude named it" in run("why", old.id).output
    run("restore", old.id)
    assert texts(offline.list()) == [DEPLOY]


def test_the_frame_tells_how_to_correct_a_note(offline, shop):
    offline.remember(DEPLOY)
    frame = offline.briefing(shop).partition("##")[0]
    assert "out of date" in frame and "`replaces`" in frame


def test_a_named_fact_is_replaced_even_by_what_looks_like_its_repeat(offline, shop):
    old = offline.remember("The build is in the Makefile", project=shop)
    new = claude_stores(offline, "the build is in the makefile.", shop, old).value
    assert [fact.id for fact in offline.list()] == [new.id] != [old.id]
    assert claude_stores(offline, new.text, shop, new).value.outcome == "duplicate"
    assert texts(offline.list()) == [new.text]


def test_naming_a_fact_retires_it_nowhere_else_nor_against_a_pin(offline, shop, blog):
    general, pinned = offline.remember("Answer tersely."), offline.remember(DEPLOY, project=shop)
    run("pin", pinned.id)
    assert (
        "other projects" in claude_stores(offline, "Explain each step.", shop, general).warnings[0]
    )
    assert "pinned" in claude_stores(offline, "Releases go out from CI.", shop, pinned).warnings[0]
    assert "tersely" in offline.briefing(blog) and "tersely" not in offline.briefing(shop)
    assert DEPLOY in offline.briefing(shop)


def test_a_message_is_recalled_with_what_has_replaced_its_fact(offline, context, shop):
    offline.ingest(first := say(shop, YARN, days_ago=3), say(shop, PNPM, days_ago=2))
    newest = offline.remember("We switched from pnpm to bun.", project=shop)
    asked = ("recall", "how do I install dependencies", "--project", shop)
    mark = f"{YARN}\n  (No longer true, replaced by #{newest.id} on {newest.day}: {newest.text})"
    assert mark in run(*asked).output and mark in run("sessions", first.stem).output
    ((_, hit),) = search.sessions(context, "install dependencies", 1, str(shop))
    assert hit.as_dict()["reversals"][0]["text"] == newest.text
    run("restore", min(fact.id for fact in offline.list(history=True)))
    assert "No longer" not in run(*asked).output


def test_a_successor_in_another_project_is_not_shown(offline, shop, blog):
    offline.ingest(say(shop, YARN, days_ago=3), say(shop, PNPM, days_ago=2))
    run("move", offline.list()[0].id, "--project", blog)
    shown = run("recall", "install dependencies", "--project", shop).output
    assert "No longer true" in shown and "pnpm" not in shown


def test_a_namesake_elsewhere_does_not_stand_in_for_the_file(offline, shop, script):
    for name in ("config.yml", "examples/config.yml"):
        commit(shop, name)
    offline.remember("Ports are set in config.yml.", project=shop)
    (shop / "config.yml").unlink()
    assert missing() == ["config.yml"]


def test_the_main_line_decides_whichever_checkout_was_used_last(offline, shop, script, home):
    offline.remember(DEPLOY, project=shop)
    git(shop, "worktree", "add", "-b", "older", home / "tree")
    git(shop, "sparse-checkout", "set", "docs")
    assert not script.exists() and not missing()
    git(shop, "sparse-checkout", "disable")
    git(shop, "checkout", "-b", "tidy")
    script.unlink()
    commit(shop, "other.py")
    assert not missing()
    git(shop, "checkout", "main")
    git(shop, "merge", "tidy")
    hook("SessionStart", home / "tree", say(home / "tree", "hello"))
    assert missing()


def test_naming_a_fact_that_was_replaced_already_tells_by_what(offline, shop):
    old = offline.remember("Production is on Heroku.", project=shop)
    claude_stores(offline, "The app runs at Render.", shop, old)
    assert "Render" in claude_stores(offline, "Railway hosts us.", shop, old).warnings[0]


def test_an_answer_that_echoes_a_reversed_fact_is_marked_too(offline, shop):
    general = "In all my projects I use yarn to install dependencies."
    offline.ingest(say(shop, general, "I will run yarn install.", days_ago=3))
    offline.ingest(say(shop, "In this repo we switched from yarn to pnpm."))
    hits = offline.recall("install", kind="message", project=shop)
    assert sorted(hit.role for hit in hits if hit.reversals) == ["assistant", "user"]


def test_going_back_replaces_the_correction(offline, shop):
    offline.ingest(say(shop, YARN, days_ago=3), say(shop, PNPM, days_ago=2))
    offline.ingest(say(shop, YARN))
    assert texts(offline.list()) == [YARN]
    assert [hit.text for hit in offline.recall("yarn", project=shop) if hit.reversals] == [PNPM]
