"""The review page, in real Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from abhimem.server import page_base
from conftest import OUTSIDE
from tests.helpers import (
    PNPM,
    commit,
    files_holding,
    git,
    hook,
    memory_folder,
    run,
    say,
    suggest,
    texts,
)

ATTACK = "<script>alert(1)</script><img src=x onerror=alert(1)>"
POSTGRES, MYSQL = "We use Postgres.", "We moved to MySQL."
expect.set_options(timeout=15_000)


@pytest.fixture
def browse(need, serve, request):
    """Opens the page on a new server. Call it once the models are set."""
    chromium = need(shutil.which("chromium"), "it needs `chromium` on PATH")
    if not request.node.get_closest_marker("quick"):
        need(OUTSIDE.get("ABHIMEM_TEST_ALL"), "it is slow: set ABHIMEM_TEST_ALL=1")
    faults = []

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def start():
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.server = server = serve()
        tab.on("console", on_console)
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog.message))
        tab.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        tab.on("response", lambda got: got.status in (404, 500) and faults.append(got.url))
        tab.goto(run("ui", "--no-browser").stdout.strip())
        return tab

    with sync_playwright() as playwright:
        yield start
    assert not faults


@pytest.fixture
def page(offline, browse):
    return browse()


def card(page, fact):
    return page.locator(f'[data-id="{fact.id}"]')


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def said(page, text):
    """Waits for what the page says of an action, and for the cards to follow."""
    expect(page.get_by_role("status")).to_contain_text(text)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def shown(page):
    return page.locator("[data-id]").evaluate_all("all => all.map(one => Number(one.dataset.id))")


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def many(memory, count, project=None):
    return [memory.remember(f"alpha{n} beta{n}", project=project) for n in range(count)]


@pytest.mark.quick
def test_tending_by_mouse_and_memory_md_follows(page, offline):
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    briefing = memory_folder() / "MEMORY.md"
    old, new, odd = map(offline.remember, (POSTGRES, MYSQL, ATTACK))
    page.reload()
    expect(card(page, odd)).to_contain_text(ATTACK)
    expect(card(page, new).locator(".change")).to_contain_text(POSTGRES)
    card(page, new).get_by_role("button", name="Undo replacement").dblclick(delay=150)
    expect(card(page, new)).to_have_attribute("data-status", "replaced")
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
        expect(page.get_by_role("dialog")).to_contain_text(ATTACK)
        press(page.get_by_role("dialog"), answer)
    expect(card(page, odd)).to_have_count(0)
    assert "alert" not in briefing.read_text()
    page.keyboard.press("u")
    said(page, "can't be undone")
    assert offline.list()[0].pinned
    page.reload()
    expect(page.get_by_text("All caught up")).to_be_visible()


def test_100_of_500_go_in_three_actions_and_come_back_in_one(page, offline, shop, blog):
    junk = many(offline, 100, blog)
    others = [offline.remember(f"gamma{n} delta{n}", project=shop) for n in range(399)]
    others.append(offline.remember(PNPM))
    page.reload()
    with page.expect_navigation():
        page.get_by_label("Project").first.select_option("github.com/other/blog")
    page.get_by_label("Select all shown").check()
    press(page.get_by_role("toolbar"), "Dismiss")
    said(page, "Dismissed 100 facts.")
    expect(page.get_by_text("Nothing waits here")).to_be_visible()
    assert {fact.id for fact in offline.list(limit=0)} == {fact.id for fact in others}
    page.keyboard.press("u")
    expect(page.locator("[data-id]")).to_have_count(100)
    assert shown(page) == [fact.id for fact in junk[::-1]] and len(offline.list(limit=0)) == 500

    page.goto(page.server.url + "/browse?project=shop")
    press(page, "Select all 399")
    expect(page.get_by_role("toolbar")).to_contain_text("399 selected")
    page.keyboard.press("d")
    said(page, "Dismissed 399 facts.")
    assert len(offline.list(limit=0)) == 101
    press(page, "Undo")
    expect(page.get_by_role("heading", name="399 in all")).to_be_visible()


def test_suggestions_take_one_key_each_and_u_walks_back(page, offline, shop):
    waiting = suggest(offline, shop, *(f"Rule{n} holds for item{n}." for n in range(5)))
    page.reload()
    assert shown(page) == [one.id for one in waiting]
    page.keyboard.type("duyddy")
    said(page, 'Kept "Rule3')
    assert {fact.id for fact in offline.list()} == {waiting[0].id, waiting[3].id}
    expect(page.get_by_role("link", name="Suggestions")).to_have_text(re.compile(r"\s1$"))
    page.keyboard.type("uuuuu")
    said(page, "nothing to undo")
    expect(page.locator('[data-status="suggested"]')).to_have_count(5)
    assert not offline.list() and texts(offline.list(suggested=True)) == texts(waiting)


def test_no_key_falls_on_a_suggestion_that_was_kept(page, offline, shop):
    waiting = suggest(offline, shop, *(f"Rule{n} holds for item{n}." for n in range(5)))
    page.reload()
    page.keyboard.type("yy")
    said(page, 'Kept "Rule1')
    page.keyboard.type("ad")
    said(page, "Dismissed 3 facts.")
    page.keyboard.press("u")
    expect(page.locator('[data-status="suggested"]')).to_have_count(3)
    card(page, waiting[2]).focus()
    page.keyboard.type("ddddd")
    said(page, 'Dismissed "Rule4')
    assert texts(offline.list()) == texts(waiting[1::-1])


def test_u_undoes_the_last_action_whatever_it_was(page, offline, shop, blog):
    offline.remember("Posts are in MDX.", project=blog)
    _, correction, fact = (offline.remember(one, project=shop) for one in (POSTGRES, MYSQL, PNPM))

    def state():
        facts = offline.list(history=True, limit=0)
        return [vars(one) for one in facts], offline.briefing(shop), list(shop.glob(".claude/*/*"))

    def edit():
        page.keyboard.type("eUse tabs. ")
        page.keyboard.press("Enter")

    def move():
        page.keyboard.press("m")
        page.get_by_label("Move to", exact=False).last.select_option("github.com/other/blog")
        assert state() == before
        press(page.get_by_role("dialog"), "Move")

    before = state()
    page.reload()
    for verb, action in [
        ("Kept", lambda: page.keyboard.press("y")),
        ("Dismissed", lambda: page.keyboard.press("d")),
        ("Pinned", lambda: page.keyboard.press("p")),
        ("Saved", edit),
        ("to blog", move),
        ("Shared", lambda: press(card(page, fact), "Share")),
        ("Switched off", lambda: press(card(page, fact), "Switch off")),
        ("Restored", lambda: press(card(page, correction), "Undo replacement")),
        ("Also kept", lambda: press(card(page, correction), "Both are true")),
    ]:
        card(page, fact).focus()
        action()
        said(page, verb)
        assert state() != before
        page.keyboard.press("u")
        said(page, "Undone")
        expect(card(page, fact).locator(".text")).to_have_text(PNPM)
        expect(card(page, correction)).to_have_attribute("data-status", "live")
        assert state() == before, verb
    assert texts(offline.recall("pnpm", kind="fact")) == [PNPM] and not offline.recall("tabs")


def test_an_undo_overwrites_nothing_that_happened_since(page, offline):
    fact = offline.remember("The word is swordfish.")
    page.reload()
    page.keyboard.type("eNo. ")
    page.keyboard.press("Enter")
    said(page, "Saved")
    offline.forget(fact.id)
    page.keyboard.press("u")
    said(page, "can't be undone")
    assert not files_holding(memory_folder(), "swordfish")


def test_a_range_moves_straight_to_another_project_onto_its_twin(page, offline, shop, blog):
    facts, twin = many(offline, 4, shop), offline.remember("alpha1 beta1", project=blog)
    page.reload()
    card(page, facts[3]).get_by_role("checkbox").check()
    card(page, facts[1]).get_by_role("checkbox").click(modifiers=["Shift"])
    press(page.get_by_role("toolbar"), "Move")
    page.get_by_role("dialog").get_by_role("combobox").select_option("github.com/other/blog")
    press(page.get_by_role("dialog"), "Move")
    expect(card(page, twin)).to_have_attribute("data-status", "replaced")
    assert texts(offline.list(project=blog)) == texts(facts[:0:-1])
    assert texts(offline.list(project=shop)) == texts(facts[:1])


@pytest.mark.parametrize("erases_both", [False, True])
def test_forgetting_a_wrong_correction(page, offline, shop, erases_both):
    offline.ingest(say(shop, "We use Postgres for the orders database.", "Noted.", days_ago=1))
    offline.ingest(say(shop, "We moved the orders database from Postgres to MySQL.", "Noted."))
    wrong, true = offline.list(history=True)
    page.reload()
    page.keyboard.press("f")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".spared")).to_contain_text(true.text)
    expect(dialog.locator("section", has_text="cut from")).to_contain_text(wrong.quote)
    dialog.get_by_role("checkbox").set_checked(erases_both)
    press(dialog, "Forget")
    said(page, "Forgotten.")
    expect(card(page, wrong)).to_have_count(0)
    expect(card(page, true)).to_have_count(0 if erases_both else 1)
    assert texts(offline.list(history=True)) == texts(offline.list()) == [true.text][erases_both:]
    assert not files_holding(memory_folder(), "MySQL")


def test_counts_are_true_and_paging_skips_nothing(page, offline):
    ids = [fact.id for fact in many(offline, page_base.FACTS_ON_A_PAGE + 7)][::-1]
    page.reload()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("[data-id]")).to_have_count(7)
    page.keyboard.type("ay")
    said(page, "Kept 7 facts.")
    page.reload()
    assert shown(page) == ids[:-7]
    expect(page.get_by_role("link", name="New facts")).to_contain_text("100")
    page.get_by_role("link", name="Browse").click()
    page.wait_for_load_state()
    page.keyboard.type("xjxjxjxjxf")
    press(page.get_by_role("dialog"), "Forget")
    expect(page.get_by_role("heading", name="102 in all")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("link", name="Next").click()
    assert shown(page) == ids[-7:]


def test_each_card_says_whether_it_is_briefed(page, offline, shop, blog):
    facts = many(offline, 150, shop)
    stated, off = offline.remember(PNPM, project=shop), offline.remember("MDX.", project=blog)
    (shop / "CLAUDE.md").write_text(PNPM)
    run("exclude", blog)
    page.reload()
    expect(card(page, stated)).to_contain_text("not briefed: in the instruction files")
    expect(card(page, off)).to_contain_text("project excluded")
    page.goto(page.server.url + "/browse?offset=50")
    told = set(map(int, re.findall(r"\[#(\d+)", hook("SessionStart", shop))))
    marked = page.locator('[data-id]:has([data-standing="briefed"])')
    ids = set(marked.evaluate_all("all => all.map(one => Number(one.dataset.id))"))
    assert ids == told & set(shown(page)) and 0 < len(ids) < len(shown(page))
    press(card(page, facts[2]), "Pin")
    expect(card(page, facts[2]).locator("[data-standing]")).to_have_text("briefed")
    page.goto(page.server.url + "/briefing?project=blog")
    expect(page.get_by_text("This project is excluded")).to_be_visible()
    expect(page.locator("pre")).to_have_count(0)


def test_restoring_one_of_two_replaced_facts(page, offline, context):
    first, second = offline.remember("We use npm."), offline.remember("Install with npm ci.")
    new = offline.remember("We no longer use npm, we moved to pnpm.")
    db = context.db
    db.run("UPDATE records SET status = 'replaced', replaced_by = ?1 WHERE id != ?1", new.id)
    page.goto(page.server.url + "/browse?kind=history")
    for fact in (first, second):
        press(card(page, fact), "Restore")
        expect(card(page, fact)).to_have_attribute("data-status", "live")
        for now in offline.list(history=True):
            expect(card(page, now)).to_have_attribute("data-status", now.status)
    assert len(shown(page)) == 3


def test_a_contradiction_and_an_outdated_share_wait_in_review(page, offline, shop):
    fact, shared = (offline.remember(one, project=shop) for one in (PNPM, "Logs rotate weekly."))
    run("keep", fact.id, shared.id)
    run("share", shared.id)
    run("dismiss", shared.id)
    (shop / "CLAUDE.md").write_text("- Use yarn, never pnpm.")
    page.reload()
    expect(card(page, fact).locator(".conflict")).to_contain_text(re.compile("CLAUDE.md.*Use yarn"))
    press(card(page, fact), "Keep")
    press(card(page, shared), "Take it out")
    said(page, "Stopped sharing")
    page.reload()
    expect(page.get_by_text("All caught up")).to_be_visible()
    assert [path.name for path in shop.rglob("*.md")] == ["CLAUDE.md"]


def test_searching_browsing_and_the_other_views(page, offline, context, shop):
    long = "Here is the log.\n" + "line of output\n" * 3000 + f"\n{PNPM}"
    offline.ingest(say(shop, *(["go on", ATTACK] * 20), PNPM))
    (fact,) = offline.list()
    context.db.run("UPDATE records SET text = ? WHERE id = ?", long, fact.id - 1)
    offline.remember("We use npm for the docs.", project=shop)
    search(page, f"#{fact.id}")
    assert shown(page) == [fact.id]
    expect(page.locator(".conflict")).to_contain_text("docs")
    page.get_by_role("link", name="See it in the conversation").click()
    expect(page.locator(":target mark")).to_have_text(fact.quote)
    expect(page.locator("mark")).to_be_in_viewport()
    press(page.locator(":target"), "Forget")
    expect(page.get_by_role("dialog").locator(".spared")).to_contain_text(PNPM)
    press(page.get_by_role("dialog"), "Forget")
    said(page, f"still stand in fact #{fact.id}")
    expect(page.locator("mark")).to_have_count(0)
    page.get_by_role("link", name="Browse").click()
    page.get_by_label("To", exact=True).fill("2020-01-01")
    press(page, "Apply")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    page.get_by_role("link", name="What Claude sees").click()
    assert page.locator("pre").text_content() == offline.briefing(shop)
    page.get_by_role("link", name="Health").click()
    expect(page.locator("figure")).to_contain_text("2 in 30 days")
    (verdict,) = re.findall(r"(?m)^FAIL +hook\W+(.*)", run("doctor", code=1).stdout)
    expect(page.locator("main")).to_contain_text(verdict.replace("`", ""))
    expect(page.get_by_text("Nothing is failing")).to_have_count(0)


def test_nonsense_finds_nothing_and_ollamas_failures_cost_only_the_meaning(ollama, memory, browse):
    for number in range(30):
        memory.remember(
            f"Team{number} owns area{number}, job{number}, queue{number} and db{number}."
        )
    fact = memory.remember("Deploys go out on Fridays.")
    run("work")
    page = browse()
    search(page, "xqzv wrrgl")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    search(page, "ship")  # which only the embedder takes for the same
    assert shown(page) == [fact.id]
    for fault in (500, "nonsense", "hang", "down"):
        ollama.close() if fault == "down" else setattr(ollama, "fault", fault)
        search(page, "fridays")
        expect(page.locator(".notice")).to_contain_text("keywords alone")
        page.keyboard.type(f"eAlso {fault}. ")
        page.keyboard.press("Enter")
        expect(card(page, fact).locator(".text")).to_contain_text(f"Also {fault}.")
        page.get_by_role("link", name="Health").click()
        expect(page.locator(".notice", has_text="Embedding")).to_contain_text("Ollama")


def test_a_restart_keeps_you_signed_in(page, offline, serve):
    fact = offline.remember(PNPM)
    page.reload()
    page.server.stop()
    page.keyboard.press("d")
    said(page, "not answering")
    again = serve()
    page.keyboard.press("d")
    said(page, "Dismissed")
    expect(card(page, fact)).to_have_count(0)
    again.stop()
    os.environ["ABHIMEM_TOKEN"] = "another-token-" + "x" * 32
    serve()
    page.reload()
    expect(page.locator("code")).to_have_text("abhimem ui")
    expect(page.locator("body")).to_have_css("text-align", "center")


def test_it_fits_a_phone(page, offline, shop):
    offline.remember("See https://example.com/" + "a" * 300, project=shop)
    offline.remember(POSTGRES), offline.remember(MYSQL)
    page.set_viewport_size({"width": 320, "height": 640})
    for view in ("/briefing", "/status", "/browse", "/"):
        page.goto(page.server.url + view)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view
    page.get_by_label("Select all shown").check()
    for button in page.get_by_role("toolbar").get_by_role("button").all():
        expect(button).to_be_in_viewport(ratio=1)


def test_what_claude_sees_is_of_the_checkouts_branch(page, offline, shop):
    commit(shop, "a")
    git(shop, "checkout", "-b", "ports")
    offline.remember(PNPM, project=shop)
    page.get_by_role("link", name="What Claude sees").click()
    expect(page.locator(".lead")).to_contain_text("on ports")


def test_a_change_of_view_waits_for_the_action_and_can_undo_it(page, offline, shop):
    facts = suggest(offline, shop, "no mocks pls", "tabs pls")
    page.reload()
    held = []
    page.route("**/act", lambda route: held.append(route))
    page.keyboard.press("a")
    page.keyboard.press("d")
    page.get_by_role("link", name="Browse").click()
    expect(page.get_by_role("status")).to_contain_text("Working")
    with page.expect_navigation():
        held[0].continue_()
    page.wait_for_load_state()
    assert not offline.list(suggested=True)
    page.keyboard.press("u")
    said(page, "Undone")
    assert len(offline.list(suggested=True)) == len(facts)


def test_a_search_of_everything_finds_suggestions_and_facts(page, offline, shop):
    (guess,) = suggest(offline, shop, "no walrus mocks pls")
    fact = offline.remember("The walrus service runs on heron.", project=shop)
    search(page, "walrus")
    assert {guess.id, fact.id} <= set(shown(page))
    page.goto(f"{page.server.url}/browse?kind=suggested&q=walrus")
    assert shown(page) == [guess.id]
    expect(page.locator("[name=kind]")).to_have_value("suggested")


def test_a_line_left_in_another_project_can_only_be_taken_out(page, offline, shop, blog):
    fact = offline.remember(PNPM, project=shop)
    run("share", fact.id)
    run("move", fact.id, "--project", blog)
    page.reload()
    expect(card(page, fact).get_by_role("button", name="Update the line")).to_have_count(0)
    press(card(page, fact), "Take it out")
    said(page, "Stopped sharing")
    assert not files_holding(shop / ".claude", "pnpm") and not (blog / ".claude").exists()


def test_restoring_says_what_it_retires(page, offline, shop):
    oldest, *_ = (offline.remember(f"The API runs on port {n}.", project=shop) for n in (1, 2, 3))
    page.goto(f"{page.server.url}/browse?kind=history")
    press(card(page, oldest), "Restore")
    said(page, 'It replaces "The API runs on port 3."')


def test_with_the_server_down_it_names_the_remedy_and_keeps_the_focus(page, offline, shop):
    first, _ = suggest(offline, shop, "no mocks pls", "tabs pls")
    page.reload()
    page.server.stop()
    page.keyboard.press("y")
    said(page, "abhimem install")
    expect(card(page, first)).to_be_focused()


def test_ticks_go_along_to_the_next_page(page, offline, shop):
    suggest(offline, shop, *(f"guess {n}" for n in range(page_base.FACTS_ON_A_PAGE + 1)))
    page.goto(f"{page.server.url}/browse?kind=suggested")
    page.locator("[data-select]").first.check()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#selection")).to_contain_text("1 selected")


def test_keys_that_come_during_a_slow_action_all_count(page, offline, shop):
    waiting = suggest(offline, shop, *(f"Rule{n} holds for item{n}." for n in range(4)))
    page.reload()
    held = []
    page.route("**/act", lambda route: held.append(route), times=1)
    page.keyboard.type("ydy")
    expect(page.locator("body[data-busy]")).to_have_count(1)
    held[0].continue_()
    said(page, 'Kept "Rule2')
    assert {fact.id for fact in offline.list()} == {waiting[0].id, waiting[2].id}
    assert texts(offline.list(suggested=True)) == [waiting[3].text]


def test_an_ended_facts_card_has_the_words_that_ended_it(page, offline, shop):
    offline.ingest(say(shop, PNPM, "Noted.", "scratch that"))
    (ended,) = offline.list(history=True)
    page.goto(f"{page.server.url}/browse?kind=history")
    expect(card(page, ended)).to_contain_text("by “scratch that”")
