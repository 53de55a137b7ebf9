"""Repeats, corrections, and changes by hand."""

import itertools

import pytest

from abhimem import Memory
from abhimem.facts import browse, change, remember
from tests.helpers import PNPM, run, run_json, say, texts

POSTGRES, MYSQL = "We use Postgres.", "We moved to MySQL."


@pytest.fixture
def all_alike(ollama):
    """Every pair of texts scores above the threshold, as look-alikes do with a real model."""
    ollama.vector = lambda _: [1.0] * 16


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("Indent with tabs, not spaces.", "Indent with spaces, not tabs.", "replaced"),
        ("CI runs on Python 3.11.", "CI runs on Python 3.12.", "replaced"),
        ("Deploys go out on Tuesdays.", "Deploys go out on Thursdays.", "replaced"),
        ("Ana mentors Bo.", "Bo mentors Ana.", "replaced"),
        ("The wiki is public.", "The wiki isn't public.", "replaced"),
        ("Ana is the release manager.", "Bo is the release manager.", "replaced"),
        (POSTGRES, MYSQL, "replaced"),
        ("We use npm.", PNPM, "replaced"),
        ("The shop uses Postgres.", "The blog moved to MySQL.", "stored"),
        ("Backups of shard 7 go to tape.", "Backups of shard 8 go to tape.", "stored"),
        ("Reboot kiosk1 nightly.", "Reboot kiosk2 nightly.", "stored"),
        ("Map lane 1 to gate 5.", "Map lane 2 to gate 6.", "stored"),
        (POSTGRES, "We moved the database to MySQL.", "replaced"),
        ("The beta flag is on.", "The beta flag is off.", "replaced"),
        ("I live in Oslo.", "I live in Porto now.", "replaced"),
        ("Guests have to sign in.", "Guests no longer have to sign in.", "replaced"),
        ("Faxes are sent through Alfa.", "We migrated faxes over to Bravo.", "replaced"),
        ("The default theme is sepia.", "The default theme is slate.", "replaced"),
        ("I work at Initech.", "I work at Hooli now.", "replaced"),
        (POSTGRES, "We moved analytics to MySQL.", "stored"),
        (POSTGRES, "We might switch to MySQL.", "stored"),
        ("Ana is my colleague.", "Bo is my colleague.", "stored"),
        ("CI runs the tests.", "CI now runs the linter.", "stored"),
        ("Never commit secrets.", "Never commit secrets or binaries.", "stored"),
        ("Never log passwords.", "Never log email addresses.", "stored"),
        ("The Windows port ships first.", "The Linux port ships first.", "stored"),
        ("Keep the 2019 logs.", "Keep the 2020 logs.", "stored"),
        ("Never deploy on Fridays.", "Never deploy on Mondays.", "stored"),
        ("We support Python 3.11.", "We also support Python 3.12.", "stored"),
        ("Lint the inbound hooks nightly.", "Lint the outbound hooks nightly.", "stored"),
        ("The npm token is in the vault.", PNPM, "stored"),
        ("数据库是 MySQL", "数据库不是 MySQL", "stored"),
        ("Ana wrote the importer.", "ana wrote the importer", "duplicate"),
        ("Ana owns the importer.", "The importer is owned by Ana.", "duplicate"),
        ("Tag each release.", "Always tag the releases, please.", "duplicate"),
    ],
)
def test_the_threshold_drops_repeats_but_never_a_difference(memory, all_alike, old, new, outcome):
    memory.remember(old)
    assert memory.remember(new).outcome == outcome
    live = {"replaced": [new], "stored": [new, old], "duplicate": [old]}[outcome]
    assert texts(memory.list()) == live


def test_without_keep_corrections_the_threshold_alone_decides(all_alike):
    with Memory(keep_corrections=False) as memory:
        memory.remember("CI runs on Python 3.11.")
        assert memory.remember("CI runs on Python 3.12.").outcome == "duplicate"


def test_remember_says_what_it_did_and_why_tells_the_story(memory, shop):
    path = say(shop, POSTGRES, "Noted: we use Postgres.", POSTGRES, days_ago=1)
    memory.ingest(path)
    (old,) = memory.list()
    assert f"duplicate of [#{old.id}" in run("remember", POSTGRES, "--project", shop).stdout
    assert f"It replaced [#{old.id}" in run("remember", MYSQL, "--project", shop).stdout
    story = run("why", old.id).stdout
    assert (
        path.stem in story and f'"{POSTGRES}"' in story and "Repeats: 2" in story and MYSQL in story
    )
    assert run_json("why", memory.list()[0].id)["replaces"][0]["status"] == "replaced"
    assert POSTGRES not in texts(memory.recall("Postgres", kind="fact"))


def test_a_correction_stays_in_its_project_and_hides_a_global_fact_there(memory, home, shop, blog):
    memory.remember(POSTGRES, project=blog)
    memory.remember("The line length limit is 80.")
    memory.ingest(say(shop, f"{POSTGRES} {MYSQL} Our line length limit is 100."))
    assert "Postgres" in memory.briefing(blog) and "is 80" in memory.briefing(blog)
    assert "Postgres" not in memory.briefing(shop) and "is 80" not in memory.briefing(shop)
    assert MYSQL in memory.briefing(shop)
    assert "The line length limit is 80." not in texts(memory.recall("line length", project=shop))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("last", [POSTGRES, "We moved to MariaDB."])
def test_what_was_said_later_wins_in_any_order_of_reading(memory, shop, order, last):
    paths = [say(shop, text, days_ago=9 - n) for n, text in enumerate([POSTGRES, MYSQL, last])]
    for number in order:
        memory.ingest(paths[number])
    assert texts(memory.list()) == [last]


def test_a_change_that_could_mean_several_facts_retires_none(memory, context):
    for text in ("We use Postgres for orders.", "We use SQLite for tests.", MYSQL):
        newest = memory.remember(text)
    assert len(memory.list()) == 3 and len(browse.why(context, newest.id).conflicts) == 2


def test_restoring_one_victim_spares_the_other(memory, context):
    victims = [memory.remember(f"We use Redis for {job}.") for job in ("queues", "sessions")]
    assert len(memory.remember("We dropped Redis.").others) == 2
    for victim in victims:
        change.restore(context, victim.id)
    assert texts(memory.list()) == texts(victims)[::-1]


def test_restore_undoes_a_replacement_for_good(memory, shop):
    old = memory.remember(POSTGRES, project=shop)
    new = memory.remember(MYSQL, project=shop)
    run("restore", old.id)
    memory.ingest(say(shop, MYSQL, days_ago=1))
    assert texts(memory.list()) == [POSTGRES]
    run("restore", new.id, "--keep-both")
    memory.remember(POSTGRES, project=shop)
    assert len(memory.list()) == 2


def test_older_words_undo_no_edit_pin_or_move(memory, shop, blog):
    said = [
        "Our API is written in Go.",
        "Deploys go out on Thursdays.",
        "Priya owns the auth service.",
    ]
    memory.ingest(say(shop, " ".join(said), days_ago=5))
    priya, deploys, api = memory.list()
    run("edit", api.id, "The gateway alone is written in Go.")
    run("pin", deploys.id)
    run("move", priya.id, "--project", blog)
    before = [(fact.id, fact.text, fact.project) for fact in memory.list()]
    memory.ingest(say(shop, f"{said[0]} Deploys go out on Mondays. {said[2]}", days_ago=2))
    assert [(fact.id, fact.text, fact.project) for fact in memory.list()] == before
    memory.ingest(say(shop, "Remember that Deploys go out on Fridays."))
    assert (memory.list()[0].text, memory.list()[0].pinned) == ("Deploys go out on Fridays.", True)


def test_claude_adds_no_repeat_and_replaces_no_pin(memory, context, shop):
    pinned = change.pin(context, memory.remember(POSTGRES, project=shop).id).value
    assert (
        remember.for_claude(context, POSTGRES, "project", "claude", str(shop), None).value.repeats
        == 0
    )
    assert (
        remember.for_claude(context, MYSQL, "project", "claude", str(shop), None).value.outcome
        == "stored"
    )
    assert texts(browse.why(context, pinned.id).conflicts) == [MYSQL]
    assert f"stored by Claude] {MYSQL}" in memory.briefing(shop)


def test_why_names_the_rule_that_replaced_a_fact_but_none_after_a_change_by_hand(offline):
    old = offline.remember("The wiki is public.")
    new = offline.remember("The wiki isn't public.")
    for fact in (old, new):
        assert "by the rule: a flipped negation" in run("why", fact.id).stdout
    assert run_json("why", old.id)["rule"] == "a flipped negation"
    run("restore", old.id)
    assert "rule" not in run("why", old.id).stdout + run("why", new.id).stdout
