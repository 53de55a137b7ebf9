"""Sessions as they really run: side by side, moving between folders, and looking back."""

import json
import os
import re
from pathlib import Path

import pytest

from abhimem.core import paths
from abhimem.facts import remember
from abhimem.recall import pointer, search
from tests.briefing.test_work import ASKED, bash, edit, handoff, session, work
from tests.guards.test_guards import call, stops
from tests.helpers import PNPM, eventually, hook, row, run, run_json, say, texts

THURSDAYS, TUESDAYS = "Deploys go out on Thursdays.", "Deploys go out on Tuesdays."


def prompt(folder, transcript=None, **more):
    return hook("UserPromptSubmit", folder, transcript, prompt="Go on", **more)


def test_the_notice_goes_to_its_session_and_the_others_claude_hears_of_the_change(offline, shop):
    old = offline.remember(THURSDAYS, project=shop)
    own = say(shop)
    for transcript in (own, None):
        hook("SessionStart", shop, transcript)
    offline.ingest(say(shop, f"Remember that {TUESDAYS.lower()}", path=own))
    told = prompt(shop)
    assert f"#{old.id} is now" in told and "tuesdays" in told.lower() and not prompt(shop)
    assert not prompt(shop, notice=True) and "replaced" in prompt(shop, own, notice=True)
    run("forget", old.id, offline.list()[0].id)
    assert "no longer holds" in prompt(shop)


def test_clear_goes_on_with_its_own_terminals_work(offline, shop):
    own = work(shop, days_ago=1)
    offline.ingest(own, work(shop, "Rewrite the invoice mailer"))
    hook("SessionEnd", shop, own, reason="clear")
    eventually(lambda: os.path.exists(paths.spool(paths.home(), "cleared")))
    assert ASKED in handoff(shop, source="clear") and "mailer" in handoff(shop, source="startup")


def test_after_cd_the_tools_and_the_briefing_follow(offline, shop, blog):
    offline.remember("The blog is built with Hugo.", project=blog)
    os.environ["CLAUDE_PROJECT_DIR"] = str(shop)
    name = "one.jsonl"
    before, after = (
        Path(paths.claude_folder(), "projects", re.sub("[^A-Za-z0-9]", "-", str(one)), name)
        for one in (shop, blog)
    )
    hook("SessionStart", shop, before)
    given = {"tool_name": "mcp__abhimem__recall", "tool_input": {}}
    assert hook("PreToolUse", blog, before, **given)["cwd"] == str(shop)  # only the shell went
    assert hook("PreToolUse", blog, after, **given)["cwd"] == str(blog)
    assert "Hugo" in prompt(blog, after) and not prompt(blog, after)


def test_files_that_the_shell_changed_are_archived(offline, shop):
    path = say(shop, ASKED)
    diff = {"changedFiles": [f"{shop}/a.ts"], "createdFiles": [f"{shop}/b.ts"]}
    result = row([], cwd=str(shop), toolUseResult={"bashEditDiff": diff})
    path.write_text(path.read_text() + json.dumps(result) + "\n")
    offline.ingest(path)
    assert sorted(texts(offline.list(kind="action"))) == ["a.ts", "b.ts"]


@pytest.mark.parametrize(
    "command",
    [
        "rtk git push --force",
        "bash <<'EOF'\ngit push --force\nEOF",
        "git commit -F - <<EOF; git push --force\nA message\nEOF",
        "true && " * 1200 + "git push --force",
        "sed -i s/a/b/ generated/api.ts",
        "cat > generated/api.ts <<EOF\nx\nEOF",
    ],
    ids=range(6),
)
def test_a_guard_sees_through_the_shell(offline, shop, command):
    offline.remember("Never use git push --force.", project=shop)
    offline.remember("Never edit anything in generated/ by hand.", project=shop)
    assert stops(shop, command)
    innocent = "sed -n 1p generated/api.ts > out; cat <<EOF\ngit push --force\nEOF"
    assert not stops(shop, innocent) and not stops(shop, "git push --force " + "x" * 300_000)


def test_git_is_asked_for_the_branch_of_a_repository_in_the_reftable_format(offline, home, shop):
    offline.remember("Never push to main.", project=shop)
    (shop / ".git" / "HEAD").write_text("ref: refs/heads/.invalid\n")
    stand_in = home.parent / "bin" / "git"  # one before 2.45 can't make such a repository
    for branch in ("main", "feature"):
        stand_in.write_text(f"#!/bin/sh\necho {branch}\n")
        stand_in.chmod(0o755)
        assert stops(shop, "git push") == (branch == "main")


def test_each_context_is_stopped_once(offline, shop):
    offline.remember(PNPM, project=shop)
    each = [call(shop, "npm install", agent_id=agent)[0] for agent in ("a", "b", None, "a", None)]
    assert each == ["deny", "deny", "deny", None, None]
    hook("SessionStart", shop, source="compact")
    assert call(shop, "npm install")[0] == "deny"


def test_a_session_above_its_repositories_meets_their_guards(offline, home, shop, blog):
    offline.remember(PNPM, project=shop)
    assert stops(home, "cd shop && npm install") and not stops(home, "cd blog && npm install")
    assert not stops(blog, "cd ../shop && npm install")


def test_a_rule_that_claude_may_not_have_loaded_is_briefed(offline, home, shop):
    offline.remember(PNPM, project=shop)
    (home / "rules.md").write_text(PNPM)
    (shop / ".claude" / "rules").mkdir(parents=True)
    (shop / ".claude" / "rules" / "linked.md").symlink_to(home / "rules.md")
    (shop / "a.mdc").write_text(PNPM)
    (shop / "CLAUDE.md").write_text("@a.mdc")
    assert PNPM in hook("SessionStart", shop)
    (shop / "CLAUDE.md").write_text(PNPM)
    assert PNPM not in hook("SessionStart", shop)
    (shop / ".claude" / "settings.json").write_text('{"claudeMdExcludes": ["**/{CLAUDE,X}.md"]}')
    assert PNPM in hook("SessionStart", shop)


def test_the_digest_tells_each_days_work(offline, shop, blog):
    message = "git commit -m \"$(cat <<'EOF'\nRetry uploads\n\nThe long story.\nEOF\n)\""
    steps = ASKED, edit(shop / "upload.ts"), bash(message), "The retry is in."
    offline.ingest(session(shop, *steps, days_ago=2, branch="retry"), work(blog, days_ago=30))
    (day,) = run_json("sessions", "--since", "7d")
    assert (day["asked"], day["ended"], day["branch"]) == ([ASKED], steps[-1], "retry")
    assert (day["files"], day["commits"]) == (["upload.ts"], ["Retry uploads"])
    assert "Retry uploads" in hook("UserPromptSubmit", blog, prompt="/abhimem week", notice=True)
    assert "Retry" not in hook("UserPromptSubmit", blog, prompt="/abhimem week")
    asked = ["recall", "--project", shop, f"what did I do on {day['day']}?"]
    assert "Commits: Retry uploads" in run(*asked).output
    assert "7d" in run("sessions", "--since", "soon", code=1).stderr


def test_a_prompt_is_pointed_once_to_the_conversation_on_its_matter(offline, context, shop, blog):
    settled = say(
        shop,
        "the webhook handler double charges when stripe redelivers an event",
        "I could take a lock in Redis.",
        "no redis. store the event id in postgres with a unique index",
        days_ago=9,
    )
    offline.ingest(settled, *(work(shop, f"Rename helper number {n}") for n in range(8)))
    asked = "stripe redelivers a webhook event and the handler double charges"
    told, given = search.for_prompt(context, asked, str(shop), ())
    (line,) = [one for one in told.splitlines() if settled.stem[:8] in one]
    assert "unique index" in line and len(line) <= pointer.MOST_CHARS
    assert not search.for_prompt(context, asked, str(shop), given)[0]
    said = "store the event id in postgres with a unique index"
    fact, _ = remember.for_claude(context, said, "project", "claude", str(shop), None, quote=said)
    run("dismiss", fact.id)
    assert "unique index" not in search.for_prompt(context, asked, str(shop), ())[0]
    assert not search.for_prompt(context, asked, str(shop), (), settled.stem)[0]
    assert not search.for_prompt(context, asked, str(blog), ())[0]
    assert not search.for_prompt(context, "commit and push, then open a PR", str(shop), ())[0]


def test_of_two_conversations_on_a_matter_the_later_leads(memory, context, shop):
    problem = "the webhook handler double charges when stripe redelivers an event"
    first = say(shop, problem, "Deduplicating by event id.", "keep the ids for a day", days_ago=30)
    again = "stripe redelivers a webhook event after three days, so the handler double charges"
    later = say(shop, again, "Deduplicating by event id.", "keep the ids for a week", days_ago=3)
    others = (say(shop, f"rename helper{n} in module{n}", f"Renamed{n}.") for n in range(20))
    memory.ingest(first, later, *others, extract=False)
    told, _ = search.for_prompt(context, problem, str(shop), ())
    assert told.index(later.stem[:8]) < told.index(first.stem[:8])
    assert "for a week" in told and "for a day" not in told


def test_what_many_conversations_hold_is_routine_and_gets_no_pointer(offline, context, shop):
    routine = "regenerate the storybook snapshots and upload the bundle report"
    offline.ingest(*(say(shop, routine, "Done.", days_ago=n) for n in range(1, 3)))
    assert search.for_prompt(context, routine, str(shop), ())[0]
    offline.ingest(*(say(shop, routine, "Done.", days_ago=n) for n in range(3, 6)))
    assert not search.for_prompt(context, routine, str(shop), ())[0]


def test_an_unknown_address_gets_a_page(offline, serve):
    server = serve()
    reply = server.http.get("/nowhere", headers=server.auth)
    assert reply.status_code == 404 and "no such page" in reply.text
