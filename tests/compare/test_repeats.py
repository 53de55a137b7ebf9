"""A repeat is never a different fact."""

import pytest

from abhimem.compare.rules import Relation, relate
from abhimem.core.records import digest, now_ms
from abhimem.learn import questions
from abhimem.privacy import tombstones
from tests.helpers import say, suggest, texts

REENA, RANI = "सर्वर की चाबी रीना के पास है।", "सर्वर की चाबी रानी के पास है।"
MYSQL = "我们的数据库用的是 MySQL。"
TWINS = [
    ("Run the checks before a release.", "Run the checks after a release."),
    ("All endpoints need auth.", "Some endpoints need auth."),
    ("Reviewers must run the tests.", "Reviewers can run the tests."),
    ("The cluster is in Frankfurt.", "The cluster was in Frankfurt."),
    ("The user table is partitioned.", "The project table is partitioned."),
    ("Release notes are written by me.", "Release notes are written by you."),
    ("The product database is read-only.", "The production database is read-only."),
    (REENA, RANI),
]


@pytest.mark.parametrize(("old", "new"), TWINS)
def test_near_twins_both_stay_and_reach_the_reviewer(memory, context, ollama, shop, old, new):
    ollama.vector = lambda _: [1.0] * 16
    for text in (old, new):
        stored = memory.remember(text, project=shop)
    assert texts(memory.list()) == [new, old]
    (pair,) = questions.doubtful_pairs(context.db, stored.project)
    assert set(texts(pair)) == {old, new}


@pytest.mark.parametrize(
    ("old", "new"), [*TWINS, ("The parser is thread-safe.", "The parser is null-safe.")]
)
def test_near_twins_both_stay_with_no_embedder(offline, old, new):
    offline.remember(old)
    assert offline.remember(new).outcome == "stored"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I like long commit messages.", "I dislike long commit messages."),
        ("I hate trailing commas.", "I love trailing commas."),
    ],
)
def test_the_opposite_replaces(offline, old, new):
    offline.remember(old)
    offline.remember(new)
    assert texts(offline.list()) == [new]


@pytest.mark.parametrize(
    "said",
    [
        "数据库没有从 MySQL 换成 PostgreSQL。",
        "数据库可能从 MySQL 换成 PostgreSQL。",
        "博客已经从 MySQL 换成 PostgreSQL 了。",
        "数据库已经从 Oracle 换成 MySQL 了。",
    ],
)
def test_a_switch_that_is_denied_unsure_or_of_something_else_retires_nothing(offline, said):
    offline.remember(MYSQL)
    offline.remember(said)
    assert MYSQL in texts(offline.list())


@pytest.mark.parametrize("close", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Don't commit generated files.", "do not commit the generated file"),
        ("Ana owns the importer.", "The importer is owned by Ana."),
        ("The user prefers tabs.", "i prefer tabs"),
    ],
)
def test_case_punctuation_and_form_make_a_repeat_at_any_cosine(old, new, close):
    assert relate(old, new, close=close) is Relation.REPEAT


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The sprint begins on Monday.", "The sprint starts on Monday."),
        ("Squash commits before merging.", "Always squash commits before a merge."),
    ],
)
def test_other_words_make_a_repeat_only_above_the_threshold(old, new):
    assert relate(old, new, close=True) is Relation.REPEAT
    assert relate(old, new, close=False) is Relation.TWIN


def test_a_suggestion_reworded_on_another_day_goes_live_with_no_embedder(offline, shop):
    suggest(offline, shop, "Squash commits before merging.", days_ago=2, confidence=0.45)
    suggest(offline, shop, "Please squash commits before a merge.", confidence=0.4)
    assert texts(offline.list()) == ["Squash commits before merging."]


def test_forgetting_a_fact_does_not_block_its_near_twin(offline, shop):
    offline.ingest(say(shop, "Always write the drivers in C.", days_ago=1))
    offline.forget(offline.list()[0].id)
    offline.ingest(say(shop, "Always write the drivers in C++.", days_ago=2))
    offline.ingest(say(shop, "always write the drivers in c", days_ago=3))
    assert texts(offline.list()) == ["Always write the drivers in C++."]


def test_a_tombstone_tells_vowel_signs_apart():
    assert tombstones.of_words(REENA) != tombstones.of_words(RANI)


def test_a_tombstone_from_an_earlier_release_still_holds(offline, context):
    db = context.db
    with db.writing():
        tombstones.add(db, [digest("words", "we", "use", "the", "cafe", "theme")])
        assert tombstones.is_forgotten(db, now_ms() - 60_000, text="We use the Café theme.")
