"""A rule that forbids a command or a path stops the call that breaks it, once."""

import json
import os
import subprocess
import sys

import pytest

from abhimem.core import paths
from abhimem.guards import first_test, guards, patterns, shell
from abhimem.guards.forbids import forbidden_by
from abhimem.install import claude_code
from tests.helpers import PNPM, ROOT, commit, files_holding, git, run, run_json, say, suggest


def call(folder, command=None, *, session="s1", tool="Bash", **more):
    """What the installed hook decides, and why."""
    given = {"command": command} if command else {"file_path": str(more.pop("file"))}
    payload = {"session_id": session, "cwd": str(folder), "tool_name": tool, "tool_input": given}
    done = subprocess.run(
        claude_code.command(paths.home(), "PreToolUse"),
        shell=True,
        input=json.dumps(payload | more).encode(),
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    output = json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}
    assert "updatedInput" not in output
    return output.get("permissionDecision"), output.get("permissionDecisionReason")


def stops(folder, command=None, **more):
    return call(folder, command, session=os.urandom(4).hex(), **more)[0] == "deny"


def breaks(rule, call):
    found = forbidden_by(rule)
    if "file" in call:
        path = os.path.normpath(f"/app/{call['file']}")
        is_broken = any(patterns.matches_path(one, path, "/app") for one in found.paths)
    else:
        is_broken = any(
            patterns.matches_command(one, ran)
            and not {ran.program, *ran.through} & {*found.instead}
            for ran in shell.runs(call["command"], "/app")
            for one in found.commands
        )
    said = set(first_test.words_in(next(iter(call.values())).encode()))
    needed = guards.needed_words(vars(found))
    assert not is_broken or any(said >= {*map(str.encode, words)} for words in needed), (rule, call)
    return is_broken


def test_said_once_it_stops_the_call_with_their_words_and_lets_the_repeat_through(offline, shop):
    offline.ingest(say(shop, "use pnpm here, never npm", days_ago=20))
    (fact,) = offline.list()
    assert call(shop, "pnpm install") == (None, None)
    decision, reason = call(shop, "cd web && npm install")
    assert decision == "deny" and f"[#{fact.id}, {fact.day}] use pnpm here, never npm" in reason
    assert call(shop, "cd web && npm install") == (None, None)
    assert call(shop, "npm ci", session="s2", agent_id="a1")[0] == "deny"
    assert run_json("guards", "--project", shop)[0]["fired"] == 2
    assert "Guard on `npm`. Fired 2 times." in run("why", fact.id).output


@pytest.mark.parametrize(
    ("rule", "broken", "innocent"),
    [
        (PNPM, "(cd a; FOO=1 sudo -u me /usr/bin/npm i) | tee log", "grep -r npm . && cat npm.log"),
        (PNPM, "bash -lc 'cd a && npm test'", "cat > a <<EOF\nnpm install\nEOF"),
        (PNPM, 'echo "$(timeout 9 npm bin)"', "git commit -m 'x; npm i' && command -v npm"),
        (PNPM, "find . -name a -exec npm i {} \\;", "npm 'unclosed"),
        ("Use uv, not pip.", "python3.12 -u -m pip install x", "uv pip install x"),
        ("Never run python directly, use uv run.", "python3 a.py", "uv run python a.py"),
        ("Use python3, never python.", "python a.py", "python3 a.py"),
        ("never force push", "git -C a -c x=y push -uf", "git stash push -f; git push"),
        ("never force push", "git push origin +main", "git push --dry-run --force"),
        ("Never force push, use --force-with-lease.", "git push -f", "git push --force-with-lease"),
        ("Don't push to main.", "git push origin HEAD:main", "git push origin main:topic"),
        ("Never use --no-verify.", "git commit -nm x", "git commit -m --no-verify; git log -n 1"),
        ("no rm -rf", "rm --force -R a", "rm -r a"),
        (PNPM, "cd /tmp; cd - && npm i", "npm --version"),
        (
            "Never run the migrations.",
            "make migrate",
            "make -n migrate; pnpm --filter migrate lint",
        ),
        ("Never stash.", "git stash -u", "git stash list"),
        (
            "don't run the migrations, I'll do that",
            "uv run alembic upgrade head",
            "alembic history",
        ),
        ("I'll start the server myself", "pnpm --filter web run dev &", "pnpm add --dev vite"),
        ("no need to apply migrations, I'll run those", "rails db:migrate", "rails routes"),
        ("I handle the server myself, so don't do that", "npm start", "npm test"),
        ("Never run `npm install`.", "npm --prefix web i", "npm run install-hooks"),
    ],
)
def test_it_matches_what_would_run(rule, broken, innocent):
    assert breaks(rule, {"command": broken}) and not breaks(rule, {"command": innocent})


@pytest.mark.parametrize(
    "text",
    [
        "Never push without asking.",
        "Don't deploy on Fridays.",
        "Don't edit api.yaml without raising the version in it.",
        "If the tests fail, don't commit.",
        "In CI, never use npm install.",
        "Use npm ci in CI, not npm install.",
        "Never commit or push secrets.",
        "Don't commit yet.",
        "The build doesn't use npm.",
        "The bug is in pip, not npm.",
        "Don't forget to run npm install.",
        "Never use `any`.",
        "Use TypeScript, not Python.",
        "Stop the server.",
        "No need to run the tests.",
        "Never run cleanup.",
        "Don't format Markdown with prettier.",
        "Never edit anything outside src/.",
        "src/app.ts is not modified.",
        "should we never use npm?",
    ],
)
def test_a_condition_an_order_or_a_mention_gives_no_guard(text):
    assert not forbidden_by(text)


def test_the_labelled_rules_stop_their_calls_and_no_look_alike():
    cases = [json.loads(line) for line in (ROOT / "benchmarks/data/guards-tuning.jsonl").open()]
    stopped = [breaks(case["rule"], one) for case in cases for one in case["stop"]]
    assert sum(stopped) >= 0.98 * len(stopped)
    assert not [case for case in cases for one in case["pass"] if breaks(case["rule"], one)]


def test_a_plain_ban_goes_live_but_not_a_step_that_is_called_off_for_now(offline, shop):
    said = ["leave generated/ alone", "never run the migrations, I'll do that", "ok dont commit"]
    offline.ingest(*(say(shop, text) for text in said))
    assert {fact.quote for fact in offline.list()} == set(said[:2])
    assert len(run_json("guards", "--project", shop)) == 2


def test_a_path_is_kept_from_the_tools_that_write_in_this_project(offline, home, blog):
    app = home / "generated" / "app"
    (app / ".git").mkdir(parents=True)
    offline.remember("Leave generated/ and `café/menu.json` alone.", project=app)
    assert stops(app, tool="Write", file=app / "web" / "generated" / "a.ts")
    assert stops(app, tool="Edit", file="café/menu.json")
    assert not stops(app, tool="Edit", file=app / "generated.ts")
    assert not stops(app, tool="Read", file=app / "generated" / "a.ts")
    assert not stops(app, tool="Edit", file=blog / "generated" / "a.ts")
    assert not stops(app, "cat generated/a.ts")


def test_it_holds_where_its_fact_does(offline, shop, blog, home):
    commit(shop, "web/package.json")
    git(shop, "worktree", "add", home / "tree")
    offline.remember(PNPM, project=shop)
    offline.remember("In this package, never run jest.", project=shop / "web")
    offline.remember("Never use sudo.")
    assert stops(shop, f"cd '{home}/tree' && npm i") and stops(blog, "sudo ls")
    assert not stops(blog, "npm i") and not stops(shop, "cd ../blog && npm i")
    assert stops(shop, "cd web && npx jest") and not stops(shop, "(cd web); npx jest")


def test_a_push_that_names_no_branch_is_of_the_current_one(offline, shop, blog):
    offline.remember("Never push to main.", project=shop)
    git(shop, "symbolic-ref", "HEAD", "refs/heads/main")
    assert stops(shop, "git push") and not stops(shop, "git switch -c a && git push -u origin HEAD")
    assert not stops(shop, "git -C ../blog push origin main")


def test_it_follows_its_fact(offline, shop, home):
    fact = offline.remember("Never use yarn.", project=shop)
    run("dismiss", fact.id)
    assert not stops(shop, "yarn") and not list((home / ".abhimem").glob("guard-words/*"))
    run("restore", fact.id)
    assert stops(shop, "yarn")
    offline.remember("We use yarn now.", project=shop)
    assert not stops(shop, "yarn")
    suggest(offline, shop, "Never use bun.")
    assert not stops(shop, "bun i")
    fact = offline.remember("Keep away from the zanzibar tool.", project=shop)
    run("guard", fact.id, "--command", "quokka sync", "--strict")
    run("export", home / "all.jsonl")
    offline.forget(fact.id)
    assert call(shop, "quokka sync") == (None, None) and not files_holding(
        home / ".abhimem", "quokka"
    )
    os.environ["ABHIMEM_HOME"] = str(home / "second")
    run("import", home / "all.jsonl")
    assert [call(shop, "quokka -v sync")[0] for _ in range(2)] == ["ask", "ask"]


def test_one_denial_tells_of_every_rule_that_the_call_breaks(offline, shop):
    for text in (PNPM, "Never use sudo."):
        offline.remember(text, project=shop)
    assert call(shop, "sudo npm i")[1].count("- [#") == 2 and not call(shop, "sudo npm i")[0]


def test_by_hand_it_is_set_switched_off_and_on(offline, shop):
    fact, plain = (offline.remember(text, project=shop) for text in (PNPM, "Logs rotate weekly."))
    run("guard", fact.id, "--off")
    assert not stops(shop, "npm i") and "switched off" in run("guards", "--project", shop).output
    run("guard", fact.id, "--on")
    assert stops(shop, "npm i")
    run("guard", fact.id, "--command", "npm publish", "--path", "*.lock")
    assert stops(shop, "npm publish") and not stops(shop, "npm i")
    assert stops(shop, tool="Edit", file="a/b.lock")
    assert "has no guard" in run("guard", plain.id, "--strict", code=1).output
    assert "one program" in run("guard", plain.id, "--command", "curl | sh", code=1).output
    run("guard", fact.id, "--off", "--strict", code=2)


def test_claude_supplies_one_and_the_page_switches_it_off_for_good(offline, shop, serve):
    server, asked = serve(), {"text": "Releases are Ana's job.", "forbid_command": "make release"}
    assert "Guard on `make release`" in server.call("remember", **asked, cwd=shop)
    assert "stored by Claude" in call(shop, "make -j2 release")[1]
    assert "Fired 1 time." in server.http.get("/", headers=server.auth).text
    change = {"ids": offline.list()[0].id, "action": "guard-off"}
    assert "Switched off" in server.http.post("/act", json=change, headers=server.auth).text
    server.call("remember", **asked, cwd=shop)
    assert not stops(shop, "make release")


@pytest.mark.parametrize(
    "name", ["ABHIMEM_DISABLE", "ABHIMEM_GUARDS", "ABHIMEM_EXCLUDE", "ABHIMEM_USER_ID"]
)
def test_it_can_be_turned_off(offline, shop, name):
    offline.remember(PNPM)
    assert stops(shop, "npm i")
    os.environ[name] = {"ABHIMEM_GUARDS": "false", "ABHIMEM_EXCLUDE": str(shop)}.get(name, "1")
    assert not stops(shop, "npm i")


@pytest.mark.parametrize("broken", [".shortlist.json", "config.toml", "spool/denied"])
def test_any_failure_lets_the_call_through(offline, shop, home, broken):
    offline.remember(PNPM)
    (home / ".abhimem" / broken).write_text("{{")
    assert call(shop, "npm i") == (None, None)


def test_an_innocent_call_loads_no_parser_and_with_no_guard_no_python(offline, shop, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -X importtime "$@" 2>"{tmp_path}/log"\n')
    python.chmod(0o755)
    command = claude_code.command(paths.home(), "PreToolUse").replace(sys.executable, str(python))

    def imported(text):
        payload = {"cwd": str(shop), "tool_name": "Bash", "tool_input": {"command": text}}
        subprocess.run(command, shell=True, input=json.dumps(payload).encode(), check=True)
        return (tmp_path / "log").read_text() if (tmp_path / "log").exists() else None

    offline.remember("Logs rotate weekly.")
    assert imported("npm i") is None
    offline.remember(PNPM)
    assert "abhimem.hook" not in imported("pnpm i") and "guards.shell" in imported("echo npm")
