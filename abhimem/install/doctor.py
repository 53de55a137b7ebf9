"""`abhimem doctor`: each link, tried for real. FAIL means that memory is not being kept."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from abhimem.briefing import publish
from abhimem.capture import sources
from abhimem.core import clients, config, files, logs, paths
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError, BadInput, ModelError
from abhimem.core.ollama import Ollama
from abhimem.core.settings import Settings
from abhimem.facts import browse, render
from abhimem.install import claude_code, codex, service, status, upgrade
from abhimem.learn import background_review
from abhimem.recall import search
from abhimem.repo import git

_AGAIN = "Run `abhimem install`."
_JOBS = {
    "capture": "FAIL",
    "transcripts": "FAIL",
    "disk": "FAIL",
    "inbox": "warn",
    "review": "warn",
    "sync": "warn",
}


class Check(NamedTuple):
    name: str
    state: str  # ok, warn or FAIL
    detail: str


def examine() -> Iterator[Check]:
    try:
        settings = config.load()
    except AbhimemError as error:
        yield Check("settings", "FAIL", str(error))
        return
    yield _try("database", "FAIL", _database)
    yield _try("git", "warn", _git)
    yield from _hook_and_worker(settings)
    yield from _ollama(settings)
    yield (server := _try("server", "warn", lambda: _server(settings)))
    if server.state == "ok":
        yield _try("token", "warn", lambda: _token(settings))
        yield _try("server's access", "warn", lambda: _access(settings))
    yield _try("MCP entry", "warn", lambda: _mcp_entry(settings))
    yield _try("skill", "warn", _skill)
    yield from _codex(settings, runs_helper=True)
    yield from _reviewer(settings)
    yield _try("vault", "warn", lambda: _vault(settings))
    for source in settings.sources:
        yield _try("source", "warn", partial(_source, Path(source)))
    yield from _troubles()


def at_a_glance(settings: Settings) -> list[Check]:
    """Those checks that start nothing and ask no model, for a server that is running."""
    return [
        _try("hook", "FAIL", partial(_stop_command, settings.home)),
        _try("MCP entry", "warn", lambda: _mcp_entry(settings, runs_helper=False)),
        _try("skill", "warn", _skill),
        *_codex(settings, runs_helper=False),
        *(_try("source", "warn", partial(_source, Path(one))) for one in settings.sources),
    ]


def _try(name: str, otherwise: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", check())
    except (AbhimemError, OSError) as error:
        return Check(name, otherwise, logs.describe(error))


def _database() -> str:
    with Context() as context:
        status.check_database(context)
        return str(Path(context.settings.profile, "memory.db"))


def _git() -> str:
    if not (version := git.ask("/", "--version")):
        raise AbhimemError(
            "git does not run, so a correction that is made on a branch stays on it, merged or not."
            " Install git: on a Mac, with `xcode-select --install`."
        )
    return version.strip()


def _stop_command(home: "paths.AnyPath") -> str:
    file = claude_code.File.read(claude_code.settings_path())
    if file.data.get("disableAllHooks"):
        raise BadInput(f"disableAllHooks is set in {file.path}. Take it out.")
    found = {
        event: claude_code.installed_commands(file.data, event) for event in claude_code.EVENTS
    }
    if missing := [event for event, commands in found.items() if not commands]:
        raise BadInput(f"{file.path} lacks our hooks for {', '.join(missing)}. {_AGAIN}")
    if gone := upgrade.missing_program():
        raise BadInput(gone)
    command = found["Stop"][0]
    if (call := claude_code.Call.parse(command)) and Path(call.home) != Path(home):
        raise BadInput(f"The hooks in {file.path} serve another home than {home}. {_AGAIN}")
    return command


def _hook_and_worker(settings: Settings) -> Iterator[Check]:
    """Sends a one-line conversation through the installed hook, into a profile of its own."""
    found = _try("hook", "FAIL", partial(_stop_command, settings.home))
    if found.state != "ok":
        yield found
        return
    user = f"doctor-{os.getpid()}"
    alone = dict.fromkeys(
        ("extract_model", "embed_model", "review_model", "vault", "sync_folder"), "none"
    )
    alone |= {"user_id": user, "archive_days": "forever"}
    environment = {f"ABHIMEM_{key.upper()}": value for key, value in alone.items()}
    profile = Path(paths.profile(settings.home, user, settings.agent_id))
    try:
        with tempfile.TemporaryDirectory() as folder:
            transcript = Path(folder, "probe.jsonl")
            transcript.write_text(json.dumps({"type": "user", "message": {"content": "ok"}}) + "\n")
            payload = {"session_id": user, "transcript_path": str(transcript), "cwd": "/"}
            service.run_hook(found.detail, environment, payload)
            announced, worked = service.wait_for_worker(profile, 30)
        if not announced:
            yield Check("hook", "FAIL", f"The installed Stop hook hands nothing over. {_AGAIN}")
            return
        yield Check("hook", "ok", "the Stop hook hands over")
        with Context(**alone) as context:
            worked = worked and bool(browse.records(context, kind="message"))
        remedy = "It archived nothing. Run ./install.sh again; `abhimem work` shows the cause."
        if worked:
            yield Check("worker", "ok", "it archived a test message")
        else:
            yield Check("worker", "FAIL", remedy)
    finally:
        service.end(profile, "worker")
        shutil.rmtree(profile, ignore_errors=True)
        if profile.parent.exists() and not any(profile.parent.iterdir()):
            profile.parent.rmdir()


def _ollama(settings: Settings) -> Iterator[Check]:
    ollama, host = Ollama(settings.ollama_host), settings.ollama_host
    extractor, embedder = settings.extract_model, settings.embed_model
    reviewer = None if settings.review_model == "claude" else settings.review_model
    if not extractor and not embedder and not reviewer:
        yield Check("Ollama", "ok", "not used: the classifier and keywords alone")
        return
    if not config.is_loopback(urlsplit(host).hostname or ""):
        yield Check(
            "privacy", "warn", f"`ollama_host` is {host}: your text is sent off this machine."
        )
    for model in filter(None, (extractor, embedder, reviewer)):
        if model.lower().endswith(("-cloud", ":cloud")):
            remedy = "Choose a local model."
            yield Check(
                "privacy",
                "warn",
                f"{model} is a cloud model: your text is sent off this machine. {remedy}",
            )
    found = _try("Ollama", "warn", lambda: host if ollama.installed() else f"{host}, empty")
    if found.state != "ok":
        yield found._replace(
            detail=f"{found.detail} Meanwhile the classifier and keywords stand in."
        )
        return
    yield found
    if extractor:
        yield _try("extractor", "warn", lambda: _model(status.check_extractor, extractor))
    if embedder:
        yield _try("embedder", "warn", lambda: _model(status.check_embedder, embedder))


def _model(check: Callable[[Context], None], name: str) -> str:
    with Context() as context:
        check(context)
    return f"{name} answers"


def _server(settings: Settings) -> str:
    if service.is_abhimem(settings):
        return settings.url
    if service.is_taken(settings):
        raise BadInput(config.port_taken(settings))
    raise BadInput(f"Not running, so the tools and recall on each prompt are off. {_AGAIN}")


def _token(settings: Settings) -> str:
    code, reply = service.ask_server(
        settings, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    )
    if code != 200 or "result" not in reply:
        raise BadInput(f"The server refuses this memory's token. {_AGAIN}")
    return f"accepted, for {len(reply['result']['tools'])} tools"


def _access(settings: Settings) -> str:
    """On a Mac, what this terminal may read says nothing of what the service may."""
    code, reply = service.ask_server(settings, "/hook/access", {})
    if code != 200:
        raise BadInput(f"The server didn't say what it can read: a dialog may be waiting. {_AGAIN}")
    if reply["problems"]:
        raise BadInput(" ".join(reply["problems"]))
    return "it can read the transcripts, and any vault and sources"


def _mcp_entry(settings: Settings, *, runs_helper: bool = True) -> str:
    file = claude_code.File.read(claude_code.state_path())
    entry = file.data.get("mcpServers", {}).get("abhimem")
    if not isinstance(entry, dict) or entry.get("url") != f"{settings.url}/mcp":
        raise BadInput(f"{file.path} has no entry for {settings.url}/mcp. {_AGAIN}")
    if not runs_helper:
        return str(file.path)
    sent = service.run_hook(str(entry.get("headersHelper")), {}, {}) + str(entry.get("headers"))
    if settings.bearer() not in sent:
        raise BadInput(f"The entry in {file.path} does not send the token. {_AGAIN}")
    return str(file.path)


def _codex(settings: Settings, *, runs_helper: bool) -> Iterator[Check]:
    for folder in codex.wired(files.read_json(paths.install_record(settings.home))):
        yield _try("Codex hooks", "warn", partial(_codex_hooks, settings, folder))
        yield _try("Codex MCP entry", "warn", partial(_codex_entry, settings, folder, runs_helper))


def _codex_hooks(settings: Settings, folder: Path) -> str:
    wiring = codex.Wiring(folder)
    file = wiring.hooks
    for event in codex.EVENTS:
        calls = map(claude_code.Call.parse, claude_code.installed_commands(file.data, event))
        # One that doesn't parse has been changed by the user.
        if not any(not c or (c.home, c.client) == (settings.home, clients.CODEX) for c in calls):
            raise BadInput(f"{file.path} lacks our hook for {event}. {_AGAIN}")
    if problem := upgrade.missing_program(file.path) or wiring.obstacle():
        raise BadInput(problem)
    return f"{file.path}, trusted"


def _codex_entry(settings: Settings, folder: Path, runs_helper: bool) -> str:
    wiring = codex.Wiring(folder)
    file, entry = wiring.config, wiring.server
    if wiring.has_a_limited_server():
        return f"your own, in {file.path}"
    if entry.get("url") != f"{settings.url}/mcp":
        raise BadInput(f"{file.path} has no entry for {settings.url}/mcp. {_AGAIN}")
    if entry.get("enabled") is False:
        raise BadInput(f"The entry in {file.path} has `enabled = false`. Take that out.")
    helper = str(entry.get("http_headers_helper"))
    if runs_helper and settings.bearer() not in service.run_hook(helper, {}, {}):
        raise BadInput(f"The entry in {file.path} does not send the token. {_AGAIN}")
    return str(file.path)


def _skill() -> str:
    if claude_code.is_foreign_skill(claude_code.skill_path()):
        raise BadInput(
            f"{claude_code.skill_path()} is your own, so there is no `/abhimem tidy`. Rename it."
        )
    if not claude_code.skill_is_current():
        raise BadInput(f"{claude_code.skill_path()} is missing or out of date. {_AGAIN}")
    return str(claude_code.skill_path())


def _reviewer(settings: Settings) -> Iterator[Check]:
    """It asks the reviewer nothing: that would cost the user."""
    model, host = settings.review_model, settings.ollama_host
    if model == "claude":
        yield _try("reviewer", "warn", lambda: background_review.find_claude(settings.home))
        yield Check(
            "privacy",
            "warn",
            '`review_model` is "claude": up to four times a day, one project\'s unread prompts and'
            " facts are sent to Claude's API through your own client. They are what you typed into"
            " Claude Code, redacted and without pastes.",
        )
    elif model:
        yield _try("reviewer", "warn", lambda: _installed(host, model))


def _installed(host: str, model: str) -> str:
    if model not in Ollama(host).installed():
        raise BadInput(f"Ollama lacks the model {model}. Run `ollama pull {model}`.")
    return f"{model}, which is sent the suggestions and the sentences around them, at {host}"


def _vault(settings: Settings) -> str:
    if not settings.vault:
        return "none is set"
    with Context() as context:
        return str(publish.vault_note(context)[0])


def _source(path: Path) -> str:
    kind = next((kind for kind, _ in sources.survey(path)), None)
    if not kind:
        cause = "holds no conversation in a known format" if path.exists() else "does not exist"
        raise BadInput(f"{path} {cause}. Mend `sources` in config.toml.")
    return f"{path} ({kind})"


def _troubles() -> Iterator[Check]:
    try:
        with Context() as context:
            problems = status.summary(context)["problems"]
    except (AbhimemError, OSError):
        return  # said above
    for job, state in _JOBS.items():
        if job in problems:
            yield Check(job, state, problems[job])


# --- `abhimem demo`: a small conversation through the real hook and worker, in a throwaway home.

CONVERSATION = [
    ("user", "Add a retry to the upload job. In this repo we use pnpm, never npm."),
    ("assistant", "Added three retries with exponential backoff, starting at 200 ms."),
    (
        "user",
        "Thanks. I prefer short answers. Our database is Postgres. Why is the login test red?",
    ),
    ("assistant", "It relied on the order of a set. Fixed."),
    ("user", "Change of plan: we moved from Postgres to MySQL. Deploys go out on Thursdays."),
    ("assistant", "Understood. I'll port the two pending migrations."),
]
FORBIDDEN = "cd web && npm install"
QUESTION = "what backoff did the upload job get?"


def run_demo(say: Callable[[str], None]) -> None:
    own = config.load()
    try:
        present = Ollama(own.ollama_host).installed()
    except ModelError:
        present = set()
    chosen = {"ollama_host": own.ollama_host}
    for key in ("extract_model", "embed_model"):
        chosen[key] = getattr(own, key) if getattr(own, key) in present else "none"
    say("A conversation in a project called shop:")
    say("\n".join(f"  {role}: {text}" for role, text in CONVERSATION))
    say(
        f"\nThe Stop hook hands it over (extractor: {chosen['extract_model']},"
        f" embedder: {chosen['embed_model']})…"
    )
    with tempfile.TemporaryDirectory(prefix="abhimem-demo-") as scratch:
        home, shop = Path(scratch, "memory"), Path(scratch, "shop")
        files.write(home / "config.toml", config.rewritten(home, chosen))
        shop.mkdir()
        _play(say, home, shop, chosen)
    say("\nThat was a throwaway home: your own memory is untouched.")


def _play(say: Callable[[str], None], home: Path, shop: Path, chosen: dict[str, str]) -> None:
    transcript = shop.with_name("demo-session.jsonl")
    rows = ({"type": role, "message": {"content": text}} for role, text in CONVERSATION)
    transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
    payload = {"session_id": transcript.stem, "transcript_path": str(transcript), "cwd": str(shop)}
    alone = {"HOME": str(home.parent)}
    try:
        service.run_hook(claude_code.command(home, "Stop"), alone, payload)
        if not all(service.wait_for_worker(home, 300)):
            raise AbhimemError("The worker did not finish. Run `abhimem doctor`.")
    finally:
        service.end(home, "worker")
    with Context(home, **chosen, user_id="default", agent_id="", vault="none") as context:
        say("\nThe facts that the worker kept:")
        say("\n".join(map(render.line, browse.records(context, history=True))))
        started = service.run_hook(
            claude_code.command(home, "SessionStart"), alone, {"cwd": str(shop)}
        )
        say("\nWhat the next session there starts with:")
        say(
            json.loads(started)["hookSpecificOutput"]["additionalContext"]
            if started
            else "Nothing."
        )
        say(f"\nClaude is about to run `{FORBIDDEN}`, and reads:")
        call = payload | {"tool_name": "Bash", "tool_input": {"command": FORBIDDEN}}
        answer = service.run_hook(claude_code.command(home, "PreToolUse"), alone, call)
        say(
            json.loads(answer)["hookSpecificOutput"]["permissionDecisionReason"]
            if answer
            else "Nothing."
        )
        say(f'\nrecall("{QUESTION}"):\n')
        say(
            search.as_text(
                context, search.recall(context, QUESTION, 3, project=shop), QUESTION, None
            )
        )
