"""What Ollama's releases really do, and the index of the vectors that they give."""

import os
import zlib

import numpy as np
import pytest

from abhimem import Memory
from abhimem.core import config, rows, settings, vectors
from abhimem.core.errors import ModelError
from abhimem.core.ollama import Ollama
from abhimem.learn import catch_up
from abhimem.learn.judge import Judge
from tests import fake_ollama
from tests.helpers import PNPM, killed_at, opened, run

LLAMA, NOMIC = "llama3.2:3b", "nomic-embed-text"


def inputs(ollama):
    return [text for body in ollama.sent("embed") for text in body["input"]]


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("::", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        ("[0:0::0]", "http://[::1]:11434"),
        ("[::1]:1234", "http://[::1]:1234"),
        ("http://[::]", "http://[::1]:80"),
        ("[fe80::1%en0]:1234", "http://[fe80::1%en0]:1234"),
        (' " 0.0.0.0:1234 " ', "http://127.0.0.1:1234"),
        ("'localhost'", "http://127.0.0.1:11434"),
        ('""', "http://127.0.0.1:11434"),
        (" ", "http://127.0.0.1:11434"),
        (":1234", "http://127.0.0.1:1234"),
        ("tcp://box", "http://box:11434"),
        ("box:66000", "http://box:11434"),
        ("box:-1", "http://box:11434"),
        ("https://box:port/ollama/", "https://box:443/ollama"),
        ("https://me:secret@box", "https://box:443"),
        ("ollama.com", "https://ollama.com:443"),
    ],
)
def test_ollama_host_means_what_it_means_to_ollama(given, url):
    os.environ["OLLAMA_HOST"] = given
    assert config.load().ollama_host == url


@pytest.mark.parametrize("given", ["two words", "htps://box", "1:2:3", 11434])
def test_what_is_no_address_is_refused(given):
    with pytest.raises(settings.BadSetting, match="an address such as"):
        settings.check("ollama_host", given, "config.toml")


@pytest.mark.parametrize(
    ("model", "sent", "is_redone"),
    [
        (NOMIC, "zoe uses sentry.", True),
        (f"{NOMIC}:v1.5", "zoe uses sentry.", True),
        (f"{NOMIC}-v2-moe", "Zoë uses Sentry.", False),
        ("all-minilm", "Zoë uses Sentry.", False),
    ],
)
def test_nomic_alone_gets_folded_text_and_is_redone_once(ollama, model, sent, is_redone):
    ollama.models.add(model)
    os.environ["ABHIMEM_EMBED_MODEL"] = model
    with Memory() as memory:
        memory.remember("Zoë uses Sentry.")
        memory.recall("Zoë uses Sentry.")
        assert [text.split(": ")[-1] for text in inputs(ollama)] == [sent, sent]
        opened().db.set("embed_model", model)  # as an earlier release left it
        assert (memory.recall("Sentry")[0].similarity is None) == is_redone
        ollama.requests.clear()
        catch_up.work(opened())
        catch_up.work(opened())
        assert sum(text.endswith(sent) for text in inputs(ollama)) == int(is_redone)
        assert memory.recall("Sentry")[0].similarity > 0.4


def test_old_vectors_are_dropped_in_steps_and_never_meet_new_ones(
    memory, context, ollama, monkeypatch
):
    db, embedder = context.db, context.embedder
    ids = add_messages(memory, 5)
    db.set("embed_model", NOMIC)
    ollama.vector = lambda text: [-number for number in fake_ollama.vector(text)]
    embedder.probe()  # as `doctor` does, beside a worker
    embedder.measure_usual_cosine()
    assert len(vectors.load(db, ids)[0]) == 5 and vectors.usual_cosine(db) is None
    monkeypatch.setattr(vectors, "_AT_ONCE", 3)
    with killed_at(monkeypatch, vectors, "_drop_some", after=1):
        embedder.catch_up()
    ids.append(memory.remember(PNPM).id)
    assert len(vectors.load(db, ids)[0]) == 2 and embedder.is_stale
    catch_up.work(context)
    owners, found = vectors.load(db, ids)
    assert sorted(owners) == ids and (found < 0).all()


def test_warming_loads_the_embedder_as_a_prompt_would_and_writes_nothing(memory, context, ollama):
    db, embedder = context.db, context.embedder
    changes = db.value("SELECT total_changes()")
    embedder.warm()
    assert db.value("SELECT total_changes()") == changes
    embedder.query("pnpm", 5)
    warming, real = ({**body, "input": None} for body in ollama.sent("embed"))
    assert warming == real
    ollama.fault = "nonsense"
    with pytest.raises(ModelError):
        embedder.warm()


def loadings(ollama, reviewer):
    """What the extractor, and then the reviewer, asks Ollama for."""
    ollama.models.add(reviewer)
    client = Ollama.for_settings(config.load(review_model=reviewer))
    client.first_word(LLAMA, [("user", PNPM)], 1)
    client.json_reply(reviewer, "Review.", PNPM, {"type": "object"})
    return [(body["options"]["num_ctx"], body.get("keep_alive")) for body in ollama.sent("chat")]


def test_the_extractor_stays_between_turns_and_the_reviewer_does_not(ollama):
    assert loadings(ollama, "large") == [(2048, "10m"), (16_384, "0s")]


def test_one_model_in_both_roles_is_loaded_one_way(ollama):
    assert loadings(ollama, LLAMA) == [(16_384, "10m")] * 2


def test_a_model_in_other_use_is_left_as_it_is_if_its_context_will_do(ollama):
    ollama.loaded = {LLAMA: 4096, "large:latest": 32_768}
    assert loadings(ollama, "large") == [(4096, None), (32_768, None)]
    ollama.loaded = {LLAMA: 512, "large:latest": 4096}
    assert loadings(ollama, "large")[2:] == [(2048, "10m"), (16_384, "0s")]


def test_so_is_one_that_is_loaded_under_another_name(ollama):
    ollama.models.add("llama3.2:latest")
    ollama.loaded = {"llama3.2:latest": 4096, "other:latest": 32_768}
    assert loadings(ollama, "large") == [(4096, None), (16_384, "0s")]


@pytest.fixture
def judge(memory, context):
    return Judge(context.db, context.ollama, LLAMA)


def test_a_bare_label_counts_for_little_and_has_a_bias_of_its_own(judge, ollama):
    sure = judge.opinion(PNPM, by_classifier=2)
    ollama.logprobs = False
    bare = [judge.opinion(PNPM, by_classifier=0) for _ in range(4)]
    assert 0 < bare[-1].log_odds < bare[0].log_odds < sure.log_odds / 4
    assert bare[0].categories["project"] == 2 * bare[0].categories["person"]
    ollama.logprobs = True
    assert judge.opinion(PNPM, by_classifier=2) == sure


@pytest.mark.parametrize(
    ("version", "remedy"),
    [("0.9.6", "Ollama 0.9.6. They need Ollama 0.12.11"), ("0.21.0", "MLX"), ("0.21.1", "Choose")],
)
def test_the_lack_of_probabilities_is_told_with_its_remedy(judge, ollama, version, remedy):
    ollama.version = version
    assert judge.check() is None
    ollama.logprobs = False
    assert remedy in judge.check()


def add_messages(memory, count, first=0):
    """Embedded, with the index left as it is."""
    db = opened().db
    texts = [f"note {number}" for number in range(first, first + count)]
    ids = [rows.add(db, key=t, kind="message", source="test", said_at=0, text=t) for t in texts]
    for record, text, pieces in zip(ids, texts, opened().embedder.texts(texts, 9), strict=True):
        vectors.put(db, record, text, pieces)
    return ids


def leaning(text):
    """Every sign is the same for every text."""
    return (10 + np.random.default_rng(zlib.crc32(text.encode())).standard_normal(64)).tolist()


def found_by_own_vector(db, ids, project=None):
    owners, pieces = vectors.load(db, ids)
    nearest = (vectors.nearest(db, "message", piece, project, 1) for piece in pieces)
    return sum(found == [owner] for owner, found in zip(owners, nearest, strict=True))


def test_the_index_is_centred_when_there_is_enough_and_then_seldom(memory, context, ollama):
    db, ollama.vector = context.db, leaning
    ids = add_messages(memory, 63)
    assert not vectors.needs_centring(db) and found_by_own_vector(db, ids) == 1
    ids += add_messages(memory, 1, first=63)
    assert vectors.needs_centring(db)
    ollama.requests.clear()
    assert context.embedder.catch_up() == 0 and not ollama.requests
    ids += add_messages(memory, 64, first=64)
    assert not vectors.needs_centring(db) and found_by_own_vector(db, ids) == 128


def test_facts_and_messages_have_a_centre_each(memory, context, ollama):
    db, ollama.vector = context.db, leaning
    ids = add_messages(memory, 64)
    for number in range(64):
        fact = rows.add(db, key=number, kind="fact", source="test", said_at=0, text=PNPM)
        vectors.put(db, fact, PNPM, np.full((1, 64), -1 / 8, np.float32))
    context.embedder.catch_up()
    assert found_by_own_vector(db, ids) == 64


def test_an_earlier_releases_index_serves_until_the_next_is_whole(
    memory, context, ollama, monkeypatch
):
    db, embedder = context.db, context.embedder
    ollama.vector = lambda text: [number - 10 for number in leaning(text)]
    embedder.probe()
    for table in ("fact_signs", "message_signs"):
        db.run(f"DROP TABLE {table}")
        db.run(f"CREATE VIRTUAL TABLE {table} USING vec0(signs bit[64], scope integer)")
    gone, moved, *ids = add_messages(memory, 70)
    monkeypatch.setattr(vectors, "_AT_ONCE", 40)
    with killed_at(monkeypatch, vectors, "centre_some", after=1):
        embedder.catch_up()
    rows.delete(db, [gone])
    rows.update(db, moved, project="shop")
    ids += [moved, *add_messages(memory, 1, first=70)]
    for is_whole in (False, True):
        assert vectors.needs_centring(db) != is_whole
        assert found_by_own_vector(db, ids, "shop") == 70
        assert found_by_own_vector(db, ids, "blog") == 69
        assert db.value("SELECT count(*) FROM message_signs") == 70
        embedder.catch_up()


def test_doctor_warns_of_an_extractor_that_gives_no_probabilities(ollama):
    assert "ok    extractor" in run("doctor", code=1).stdout
    ollama.logprobs = False
    assert "warn  extractor: llama3.2:3b answers without" in run("doctor", code=1).stdout
