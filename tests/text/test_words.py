"""Words, stems and sizes of text, and how a fact is taken apart."""

import string
from concurrent.futures import ThreadPoolExecutor

import pytest

from abhimem.compare.claims import is_value, parse
from abhimem.compare.rules import Relation, relate
from abhimem.text import words
from abhimem.text.fit import fit


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Café Straße", ["cafe", "strasse"]),
        ("src/auth_token.ts", ["src", "auth", "token", "ts"]),
        ("ＡＰＩ v2", ["api", "v2"]),
        ("Мой йод", ["мой", "йод"]),
        ("数据库是MySQL", ["数据", "据库", "库是", "mysql"]),
        ("猫", ["猫"]),
        ("?!", []),
    ],
)
def test_words_are_folded_and_unspaced_scripts_come_in_pairs(text, expected):
    assert words.words(text) == expected


@pytest.mark.parametrize(
    "forms",
    ["deploy deploys deployed deploying", "retry retries retried", "run runs running", "use used"],
)
def test_the_forms_of_a_word_have_one_stem(forms):
    assert len(set(map(words.stem, forms.split()))) == 1


def test_words_share_a_stem_just_when_the_keyword_index_finds_one_by_the_other(offline):
    vocabulary = "deploy deployed general generate note not quick quickly hat hate".split()
    for word in ("deployed", "generate", "note", "quickly", "hate"):
        offline.remember(word)
    stored = [fact.text for fact in offline.list()]
    for word in vocabulary:
        alike = {text for text in stored if words.stem(text) == words.stem(word)}
        assert {hit.text for hit in offline.recall(word)} == alike, word


@pytest.mark.parametrize("word", ["हिन्दी", "ที่", "ทู", "が", "数据", "한국", "йод", "aကing", "", "-"])
def test_what_is_not_english_is_its_own_stem(word):
    assert words.stem(word) == word


def test_threads_can_stem_at_once():
    numbers = range(5000)
    with ThreadPoolExecutor(8) as threads:
        stems = list(threads.map(words.stem, (f"task{number}runs" for number in numbers)))
    assert stems == [f"task{number}run" for number in numbers]


def test_stems_leave_out_stop_words():
    assert words.stems("What did we cache?") == {words.stem("caching")}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deploy deployed", ["deployed"]),
        ("user_id user_name", ["user id", "user name", "user", "id", "name"]),
        ("who is it", ["who", "is", "it"]),
        ("ที่ทู", ["ที", "ี่", "่ท", "ทู"]),
    ],
)
def test_terms_have_each_identifier_whole_and_each_word_once(query, expected):
    assert words.terms(query) == expected


def test_a_long_query_is_cut_to_the_most_terms():
    assert len(words.terms(" ".join(f"word{n}" for n in range(500)))) == words.MAX_TERMS


def test_pairs_do_not_reach_over_a_stop_word():
    assert words.pairs("retry limit of upload queue") == ["retry limit", "upload queue"]


def test_a_phrase_is_never_query_syntax():
    assert words.phrase('a" OR b\0*') == '"a"" OR b *"'


@pytest.mark.parametrize("text", ["One line. And another.\n" * 50, "x" * 999, "数据库" * 200])
def test_chunks_fit_and_lose_nothing(text):
    chunks = list(words.chunks(text, 20))
    assert "".join(chunks) == text
    assert max(map(words.tokens, chunks)) <= 20


def test_fit_keeps_another_form_of_the_word_asked_for():
    lines = [f"checked the {letter * 5} cache" for letter in string.ascii_lowercase]
    lines[13] = "deployed the cache"
    assert "deployed" not in fit("\n".join(lines), 40, "rollback")
    assert "deployed" in fit("\n".join(lines), 40, "deploy")


@pytest.mark.parametrize(
    ("text", "affirmed", "denied"),
    [
        ("Use tabs, not spaces.", "tab", "space"),
        ("I prefer vim over emacs.", "prefer vim", "emacs"),
        ("To work fast, I prefer vim.", "work fast prefer vim", ""),
        ("We moved from npm to pnpm.", "pnpm", "npm"),
        ("We replaced Jest with Vitest.", "vitest", "jest"),
        ("Don't mock, but stub.", "stub", "mock"),
        ("We use Go.", "go", ""),
    ],
)
def test_a_claim_affirms_some_words_and_denies_others(text, affirmed, denied):
    claim = parse(text)
    assert (claim.affirmed, claim.denied) == (set(affirmed.split()), set(denied.split()))


def test_a_claim_has_a_subject_a_setting_and_names():
    claim = parse("The shop uses Postgres for audit logs.")
    assert (claim.subject, claim.setting, claim.names) == ({"shop"}, {"audit", "log"}, {"postgres"})


def test_a_claim_knows_its_words_of_change():
    said = "We use pnpm.", "We use pnpm now.", "From now on, use pnpm.", "We switched to pnpm."
    assert [parse(text).changes for text in said] == [False, True, True, True]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("prod db config", "production database configuration"),
        ("app deps docs", "applications dependency documentation"),
        ("likes replies", "wants responses"),
        ("requires a deadline", "needs due"),
        ("PostgreSQL", "pg"),
        ("one day", "1 days"),
        ("Mondays at 9:00am", "monday at 9 am"),
        ("March 3rd", "mar 3"),
        ("managers", "manager"),
    ],
)
def test_two_ways_to_say_a_thing_read_alike(one, other):
    assert parse(one).sequence == parse(other).sequence


@pytest.mark.parametrize(
    "pair",
    [
        "one on",
        "note not",
        "hat hate",
        "manager manage",
        "iOS IO",
        "universal universe",
        "generic generate",
    ],
)
def test_words_that_only_look_alike_stay_apart(pair):
    first, second = (f"Check the {word} list." for word in pair.split())
    assert relate(first, second, close=False) is not Relation.REPEAT


@pytest.mark.parametrize("verb", ["archive", "register", "deliver", "ship", "copy"])
def test_a_verb_is_known_again_in_another_form(verb):
    doing = {"archive": "archiving", "ship": "shipping"}.get(verb, f"{verb}ing")
    relation = relate(f"We {verb} old logs.", f"We stopped {doing} old logs.", close=False)
    assert relation is Relation.UPDATE


@pytest.mark.parametrize("text", ["v3.12", "eu-west-1", "Fridays", "June", "days", "minutes", "GB"])
def test_values_are_still_values_once_parsed(text):
    (word,) = parse(text).content
    assert is_value(word)
