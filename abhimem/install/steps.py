"""`abhimem install`: work out what would change, then change it and say what works."""

import contextlib
import hashlib
import shlex
import shutil
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from abhimem.briefing import publish
from abhimem.capture import sources
from abhimem.core import config, files, paths
from abhimem.core.context import Context
from abhimem.core.errors import BadInput, ModelError
from abhimem.core.ollama import Ollama
from abhimem.core.settings import overrides, read_file
from abhimem.facts.render import count
from abhimem.install import claude_code, codex, program, service
from abhimem.install.claude_code import File
from abhimem.integrations import obsidian
from abhimem.learn import catch_up, review_text
from abhimem.projects import excluded, projects

_SERVICES = {
    "launchd": "as a LaunchAgent",
    "systemd": "as a systemd user unit",
    "detached": "detached; each new session restarts it if it is down",
}
Bar = Callable[[], AbstractContextManager[Callable[[str, int, int], None]]]


class Installer:
    def __init__(
        self,
        flags: Mapping[str, object],
        say: Callable[[str], None],
        ask: Callable[[str, bool], bool] | None,
        bar: Bar,
        *,
        with_codex: bool = False,
    ) -> None:
        self.say, self.ask, self.bar = say, ask, bar
        self.settings = config.load(None, **flags)
        # Hooks, worker and service inherit other environments than ours, so these are saved.
        self.given = overrides(read_file(self.settings.home), **flags)
        self.record: dict[str, Any] = files.read_json(paths.install_record(self.settings.home))
        asked_for = [Path(paths.codex_folder())] if with_codex else []
        self.codex_folders = sorted({*codex.wired(self.record), *asked_for})

    def install(self, *, service: bool, pull: bool, backfill: bool, dry_run: bool) -> bool:
        """False if something is left that the user must put right."""
        config.check_exposure(self.settings)
        if self.given.get("vault") and not Path(self.given["vault"]).is_dir():
            raise BadInput(f"There is no Obsidian vault at {self.given['vault']}. Check the path.")
        if dry_run:
            self._preview(service, pull, backfill)
            return True
        self._planned()  # a file that doesn't parse stops us before anything has changed
        self._planned_for_codex()
        self._offer_vault()
        self._connect()
        with publish.opened(**self.given) as context:
            publish.changes(context)
            self.say(
                f"Your conversations will be archived in {context.settings.profile},"
                " with secrets redacted."
            )
            self._get_models(pull)
            serving = self._serve() if service else True
            self._backfill(context, backfill)
        if not service:
            self.say("The server was not started. `abhimem serve` runs it.")
        if not shutil.which("claude"):
            self.say("Claude Code was not found on PATH. The hooks will work once it is installed.")
        if self.settings.ask_in_session:
            self.say(
                "What it is unsure of, it asks the session's Claude, in a few lines with about one"
                " prompt in five. `ask_in_session = false` in config.toml stops that, and"
                " `review_model` (off by default) adds a reader in the background."
            )
        self.say(
            "Next: start a new Claude Code session, and tell it something that should last.\n"
            "There, `/abhimem` shows what the session was told, `/abhimem WORDS` searches, and"
            " `/abhimem undo` takes back the last thing learned.\n"
            "`abhimem ui` shows what it learned; `abhimem exclude DIR` keeps a folder out."
        )
        self._tell_of_codex()
        return serving

    def _planned(self) -> list[File]:
        hooks, state = File.read(claude_code.settings_path()), File.read(claude_code.state_path())
        claude_code.retire_original(hooks.data)
        claude_code.add_hooks(hooks.data, self.settings.home)
        claude_code.add_server(state.data, self.settings)
        try:
            original = File.read(Path(paths.claude_folder(), "mcp.json"))
        except BadInput:
            return [hooks, state]  # Claude Code ignores that file anyway
        original.data.get("mcpServers", {}).pop("abhimem", None)
        return [hooks, state, original]

    def _planned_for_codex(self) -> list[codex.Wiring]:
        wirings = [codex.Wiring(folder) for folder in self.codex_folders]
        for wiring in wirings:
            wiring.add(self.settings)
        return wirings

    def _tell_of_codex(self) -> None:
        if self.codex_folders and not shutil.which("codex"):
            self.say("Codex was not found on PATH. The hooks will work once it is installed.")
        for folder in self.codex_folders:
            if obstacle := codex.Wiring(folder).obstacle():
                self.say(f"One step is left. {obstacle}")

    def _preview(self, serve: bool, pull: bool, backfill: bool) -> None:
        purposes = (
            "add our hooks and allow rules to",
            "add the MCP server to",
            "retire the original's entry in",
        )
        lines = [
            f"{purpose} {file.path}"
            for purpose, file in zip(purposes, self._planned(), strict=False)
            if file.changed
        ]
        lines += [
            f"{purpose} {file.path}"
            for wiring in self._planned_for_codex()
            for purpose, file in zip(("add our hooks to", purposes[1]), wiring.files, strict=True)
            if file.changed
        ]
        if not claude_code.skill_is_current() and not claude_code.is_foreign_skill(
            claude_code.skill_path()
        ):
            lines.append(f"add the /abhimem skill as {claude_code.skill_path()}")
        if self._config_text() is not None:
            lines.append(f"save {', '.join(self.given)} in {self.settings.file}")
        lines += [f"retire {agent}" for agent in [service.original_agent()] if agent.exists()]
        if pull and (models := [m for m in self._models() if m not in (self._present() or ())]):
            lines.append(f"download {' and '.join(models)}, if Ollama is running")
        if serve and not self._is_current():
            kind = service.choose()
            lines.append(f"start the server {_SERVICES[kind]} {service.definition(kind) or ''}")
        if backfill and not self.record.get("backfill") and (found := self._transcripts()):
            lines.append(f"read {count(found.total(), 'earlier conversation')}")
        self.say("\n".join(f"Would {line.strip()}" for line in lines) or "Nothing would change.")

    def _config_text(self) -> str | None:
        text = config.rewritten(self.settings.home, self.given)
        return text if text != config.rewritten(self.settings.home, {}) else None

    def _offer_vault(self) -> None:
        if self.settings.vault or self.record.get("vault_offered"):
            return
        for vault in obsidian.find()[:5]:
            if not self.ask:
                offer = f"abhimem install --vault {shlex.quote(str(vault))}"
                self.say(f"Found an Obsidian vault. To keep a note of your facts in it: {offer}")
                continue
            self.record["vault_offered"] = True
            if self.ask(
                f"Keep a note of your facts in {vault}? It may be synced elsewhere.", False
            ):
                self.given["vault"] = str(vault)
                self.settings.vault = str(vault)
                return

    def _connect(self) -> None:
        service.retire_original()
        files.make_private_folder(self.settings.home)
        if text := self._config_text():
            files.write(self.settings.file, text, durable=True)
        self.settings.bearer()
        hooks, state, *others = self._planned()  # afresh: Claude Code may have written meanwhile
        for file in (hooks, state):
            self.record.setdefault("files", {}).setdefault(
                str(file.path), claude_code.inventory(file)
            )
        self.record.setdefault(
            "made_folder", None if hooks.path.parent.exists() else str(hooks.path.parent)
        )
        for wiring in (wirings := self._planned_for_codex()):
            self.record.setdefault("codex", {}).setdefault(str(wiring.folder), wiring.inventory())
        had_skills = claude_code.skill_path().parent.parent.exists()
        self.record.setdefault("skills", {}).setdefault(str(claude_code.skill_path()), had_skills)
        self.record["client"] = shutil.which("claude")  # for `review_model`: a service has no PATH
        self.record["origin"] = program.origin_of_the_clone() or self.record.get("origin")
        self.record["hooks"] = service.program_stamp()
        self._save_record()
        claude_code.copy_script(self.settings.home)
        for file in (hooks, state, *others):
            file.save()
        self.say(f"Hooks: in {hooks.path}\nMCP server: registered in {state.path}")
        for wiring in wirings:
            for one in wiring.files:
                one.save()
            self.say(f"Codex: hooks in {wiring.hooks.path}, MCP server in {wiring.config.path}")
        if claude_code.is_foreign_skill(claude_code.skill_path()):
            theirs = claude_code.skill_path()
            self.say(f"Skill: not added, since {theirs} is your own. Rename that to get ours.")
        else:
            claude_code.install_skill()
            self.say(f"Skill: in {claude_code.skill_path()}")

    def _save_record(self) -> None:
        files.write_json(paths.install_record(self.settings.home), self.record)

    def _models(self) -> list[str]:
        return [name for name in (self.settings.embed_model, self.settings.extract_model) if name]

    def _present(self) -> set[str] | None:
        try:
            return Ollama(self.settings.ollama_host).installed()
        except ModelError:
            return None

    def _get_models(self, pull: bool) -> None:
        wanted = self._models()
        present = self._present() if wanted else set()
        if present is None:
            commands = " and ".join(f"`ollama pull {model}`" for model in wanted)
            self.say(
                f"Ollama: not found at {self.settings.ollama_host}, so the built-in"
                " classifier picks the facts and recall"
                f" uses keywords.\n  For more, get it from https://ollama.com and run {commands}."
                " abhimem then catches up by itself."
            )
            return
        for model in wanted:
            ready = model in present or (pull and self._pull(model))
            missing = f"missing, so abhimem does without it until you run `ollama pull {model}`"
            self.say(f"Model {model}: {'ready' if ready else missing}")

    def _pull(self, model: str) -> bool:
        try:
            with self.bar() as update:
                for done, total in Ollama(self.settings.ollama_host).pull(model):
                    if total:
                        update(f"Downloading {model}", done, total)
        except ModelError:
            self.say(f"Ollama could not download {model}.")
            return False
        return True

    def _version(self) -> str:
        """Changes with the program or with what the server reads only at its start."""
        package = Path(paths.package())
        read_at_start = sorted((vars(self.settings) | service.client_folders()).items())
        found = hashlib.sha256(f"{package}{read_at_start}".encode())
        for file in sorted(package.rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                found.update(file.read_bytes())
        return found.hexdigest()

    def _is_current(self) -> bool:
        return self.record.get("version") == self._version() and service.is_ours(self.settings)

    def _port_is_anothers(self) -> bool:
        return service.is_taken(self.settings) and not service.is_ours(self.settings)

    def _serve(self) -> bool:
        settings = self.settings
        if not self._is_current():
            kind = self.record.get("service")
            if self._port_is_anothers() or not service.restart_in_place(kind, settings):
                service.stop(kind, settings.profile)
                _wait(lambda: not service.is_taken(settings), 3 if kind else 0.5)
                if self._port_is_anothers():
                    self.say(f"Server: not started. {config.port_taken(settings)}")
                    return False
                self.record["service"] = service.start(service.choose(), settings)
            self.record |= {"version": self._version(), "program": service.program_stamp()}
            self._save_record()
        patience = 20 if self.record["service"] == "detached" else 5
        state = "running" if _wait(lambda: service.is_ours(settings), patience) else "starting"
        self.say(f"Server: {state} at {settings.url}, {_SERVICES[self.record['service']]}")
        return True

    def _transcripts(self) -> Counter[str]:
        found = sources.survey(sources.claude_transcripts())
        folders = Counter(folder for _, folder in found if folder)
        return Counter({f: n for f, n in folders.items() if not self._is_excluded(f)})

    def _is_excluded(self, folder: str) -> bool:
        with contextlib.suppress(OSError):
            return bool(excluded.entry_for(self.settings, projects.identify(folder)))
        return False

    def _offer_tidy(self) -> None:
        tokens = sources.tokens_to_tidy(sources.claude_transcripts(), self._is_excluded)
        self.say(
            "Alone, abhimem briefs only the little that it is sure of. For a good first briefing,"
            " type `/abhimem tidy` in a project: Claude then reads your earlier prompts there."
            f" For all your projects together, that is {review_text.roughly(tokens)}."
        )

    def _backfill(self, context: Context, wanted: bool) -> None:
        if self.record.get("backfill"):
            return
        found = self._transcripts() if wanted else Counter()
        if found and self.ask:
            self.say("Claude Code has earlier conversations in:")
            self.say("\n".join(f"  {number:4} {folder}" for folder, number in found.most_common()))
            if not self.ask("Archive them, and learn from them?", True):
                found.clear()
                self.say(
                    "Left unread. `abhimem exclude DIR`, then `abhimem ingest`, reads only some."
                )
        if found:
            sources.queue_backfill(context)
            catch_up.wake_worker(context)
            self.say(f"Reading {count(found.total(), 'earlier conversation')} in the background.")
            self._offer_tidy()
        self.record["backfill"] = "started" if found else "none"
        self._save_record()


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return met
