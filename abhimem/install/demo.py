"""`abhimem demo`: a small conversation through the real hook and worker, in a throwaway home."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from abhimem.core import config, files
from abhimem.core.context import Context
from abhimem.core.errors import AbhimemError, ModelError
from abhimem.core.ollama import Ollama
from abhimem.facts import browse, render
from abhimem.install import claude_code, service
from abhimem.recall import search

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


def run(say: Callable[[str], None]) -> None:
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
