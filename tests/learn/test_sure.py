"""With no reader, a fact goes live if it was asked for, is very sure, or is said again."""

from datetime import datetime, timedelta

import pytest

from tests.helpers import ERRANDS, run, say, texts

PORT = "the gateway listens on port 80"


@pytest.mark.parametrize(
    "prompt",
    [
        f"Remember that {PORT}.",
        f"{PORT}. Keep that in mind for next time.",
        f"Can you remember that {PORT}?",
        f"fix the proxy test, and make a note for later sessions that {PORT}",
        f"Save this to your memory:\n{PORT}",
        f"{PORT}, please don't forget that",
        f"Merk dir bitte: {PORT}",
    ],
)
def test_what_is_asked_for_goes_live_whatever_the_model_thinks(memory, ollama, shop, prompt):
    ollama.label = lambda _: "chat"
    memory.ingest(say(shop, prompt))
    (fact,) = memory.list()
    assert PORT in fact.text and "proxy test" not in fact.text


@pytest.mark.parametrize(
    "prompt",
    [
        "I don't remember which port the gateway is on",
        "the form should remember the last tab",
        "do you remember what we named the gateway?",
        "Remember that.",
    ],
)
def test_talk_of_remembering_asks_for_nothing(offline, shop, prompt):
    offline.ingest(say(shop, prompt))
    assert not offline.list()


@pytest.mark.parametrize(
    "said", ["we move to the new office in a month", "Priya leaves the team next week"]
)
def test_what_lies_ahead_is_dated_and_lapses(offline, shop, said):
    then = datetime.now().astimezone() - timedelta(120)
    offline.ingest(say(shop, f"Remember that {said}.", at=then))
    assert offline.list()[0].text.startswith(f"{said} (20")
    assert said not in offline.briefing(shop)


def test_claudes_proposal_is_not_learned_however_often_it_is_accepted(memory, ollama, shop):
    ollama.label = lambda _: "rule"
    for days in (2, 0):
        turns = "hm", "I suggest we always keep all prices in euros.", "yes, make that the rule"
        memory.ingest(say(shop, *turns, days_ago=days))
    assert not memory.list()
    assert "euros" not in str(texts(memory.list(suggested=True)))


RULE = "keep the glossary updated as we go"


@pytest.mark.parametrize("days", [(3, 1), (1, 3)])
@pytest.mark.parametrize(
    "again",
    ["and update the glossary too, keep it updated", "you forgot to update the glossary again"],
)
def test_a_rule_said_again_or_complained_of_goes_live_in_its_clearest_wording(
    offline, shop, days, again
):
    offline.ingest(say(shop, ERRANDS + RULE, days_ago=days[0]))
    assert not offline.list()
    offline.ingest(say(shop, ERRANDS + again, days_ago=days[1]))
    (fact,) = offline.list()
    assert "glossary" in fact.text and "forgot" not in fact.text
    story = run("why", fact.id).stdout
    assert RULE in story and "update the glossary" in story


@pytest.mark.parametrize(
    "said",
    [
        ["commit and push"] * 4,
        ["commit and create PR, push wiki changes", "commit and push the wiki changes"],
        [
            "looks good, commit and push it",
            "ok, let's commit and push a PR",
            "commit and push this",
        ],
        ["the glossary page is empty", "I told you, the glossary page is still empty"],
    ],
)
def test_a_request_or_a_bug_that_recurs_is_no_rule(offline, shop, said):
    for days, text in enumerate(said):
        offline.ingest(say(shop, text, days_ago=days))
    assert not offline.list()
