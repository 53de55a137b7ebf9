"""The review page, in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import PNPM, memory_folder, run, say

ATTACK = "<script>alert(1)</script><img src=x onerror=alert(1)>"


@pytest.fixture
def page(need, offline, serve):
    chromium = need(shutil.which("chromium"), "it needs `chromium` on PATH")
    server, faults = serve(), []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog.message))
        tab.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        tab.goto(run("ui", "--no-browser").stdout.strip())
        yield tab
    assert not faults


def card(page, fact):
    return page.locator(f'[data-id="{fact.id}"]')


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_tending_by_mouse_and_memory_md_follows(page, offline):
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    briefing = memory_folder() / "MEMORY.md"
    old, new, odd = map(offline.remember, ("We use Postgres.", "We moved to MySQL.", ATTACK))
    page.reload()
    expect(card(page, odd)).to_contain_text(ATTACK)
    expect(card(page, new).locator(".change")).to_contain_text("We use Postgres.")
    press(card(page, new), "Undo replacement")
    press(card(page, old), "Edit")
    card(page, old).get_by_role("textbox").fill("We use Postgres 16.")
    press(card(page, old), "Save")
    expect(card(page, old).locator(".text")).to_have_text("We use Postgres 16.")
    press(card(page, old), "Pin")
    expect(card(page, old)).to_contain_text("pinned")
    assert "Postgres 16" in briefing.read_text() and "MySQL" not in briefing.read_text()
    for answer in ("Cancel", "Forget"):
        assert "alert" in briefing.read_text()
        press(card(page, odd), "Forget")
        press(page.get_by_role("dialog"), answer)
    expect(card(page, odd)).to_have_count(0)
    assert "alert" not in briefing.read_text()
    page.reload()
    expect(page.get_by_text("All caught up")).to_be_visible()


def test_tending_by_keyboard(page, offline, shop):
    moved, kept = offline.remember(PNPM, project=shop), offline.remember("Logs rotate weekly.")
    page.reload()
    page.keyboard.type("jy")
    expect(card(page, kept)).to_contain_text("reviewed")
    page.keyboard.type("m")
    expect(card(page, moved).locator(".meta")).to_contain_text("everywhere")
    page.keyboard.type("f")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(card(page, moved)).to_have_count(0)
    assert [fact.id for fact in offline.list()] == [kept.id]


def test_searching_browsing_and_the_other_views(page, offline, shop):
    offline.ingest(say(shop, *(["go on", ATTACK] * 20), PNPM))
    offline.remember("We use npm for the docs.", project=shop)
    for number in range(30):
        offline.remember(f"alpha{number} beta{number}", "person")
    page.get_by_role("searchbox").fill("pnpm")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="See it in the conversation").first.click()
    expect(page.locator(":target")).to_contain_text(PNPM)
    page.get_by_role("link", name="Browse").click()
    expect(page.locator("[data-id]")).to_have_count(25)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("[data-id]")).to_have_count(7)
    expect(page.locator(".conflict").first).to_contain_text("pnpm")
    page.get_by_label("Project").first.select_option("everywhere")
    page.get_by_label("To", exact=True).fill("2020-01-01")
    press(page, "Apply")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    page.get_by_role("link", name="What Claude sees").click()
    assert page.locator("pre").text_content() == offline.briefing(shop)
    page.get_by_role("link", name="Health").click()
    expect(page.locator("figure")).to_contain_text("32 in 30 days")
