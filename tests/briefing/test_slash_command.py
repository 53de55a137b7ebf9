"""`/abhimem`, as far as its hook does the work."""

import os

import pytest

from abhimem.core import files, paths
from abhimem.install import claude_code, upgrade
from tests.helpers import PNPM, eventually, hook, run, say, texts


def typed(folder, prompt, notice=True):
    return hook("UserPromptSubmit", folder, prompt=prompt, notice=notice)


def test_it_shows_what_this_session_was_told_and_what_became_of_it(offline, serve, shop):
    assert "told this session nothing" in typed(shop, "/abhimem")
    first = offline.remember(PNPM, project=shop)
    hook("SessionStart", shop)
    later = offline.remember("Invoices are rounded with the bankers method.", project=shop)
    offline.remember("The staging host is heron.", project=shop)
    serve()
    eventually(lambda: typed(shop, "why are the invoices rounded wrongly", notice=False))
    assert not typed(shop, "/abhimem the staging host heron", notice=False)
    run("dismiss", first.id)
    assert typed(shop, "/abhimem").splitlines()[1:-1] == [
        "At its start:",
        f"  #{first.id} {PNPM} (since dismissed)",
        "With your prompts:",
        f"  #{later.id} {later.text}",
    ]


def test_undo_reaches_only_this_project_and_the_model_hears_of_it(offline, shop, blog):
    offline.ingest(say(shop, PNPM))
    (fact,) = offline.list()
    refused = typed(blog, f"/abhimem undo #{fact.id}")
    assert "another project" in refused and "pnpm" not in refused
    assert "Nothing was done" in typed(shop, "/abhimem undo everything")
    assert texts(offline.list()) == [PNPM]
    assert f"Dismissed #{fact.id}" in typed(shop, " /abhimem  Undo\n", notice=False)
    assert not offline.list() and not hook("SessionStart", shop)


def test_in_an_excluded_folder_it_says_so_and_changes_nothing(offline, shop):
    offline.ingest(say(shop, PNPM))
    run("exclude", shop)
    assert "is off" in typed(shop, "/abhimem undo") and len(offline.list()) == 1


@pytest.mark.parametrize(
    "words", ["search always use tabs in this repo", "forget what I said about pnpm"]
)
def test_its_arguments_teach_and_end_nothing(offline, shop, words):
    os.environ["ABHIMEM_LEARN_FROM_SCRIPTS"] = "true"
    offline.ingest(say(shop, PNPM, days_ago=1))
    row = f"<command-name>/abhimem</command-name>\n<command-args>{words}</command-args>"
    offline.ingest(say(shop, row), say(shop, f"/abhimem {words}"))
    assert texts(offline.list(history=True)) == texts(offline.list()) == [PNPM]
    assert not offline.list(suggested=True)


def test_an_upgrade_renews_the_skill(offline):
    run("install", "--no-service")
    claude_code.skill_path().write_text("<!-- Written by abhimem install -->\nAn older one.")
    record = paths.install_record(paths.home())
    files.write_json(record, files.read_json(record) | {"hooks": "older"})
    upgrade.mend_hooks(paths.home())
    assert claude_code.skill_is_current()
