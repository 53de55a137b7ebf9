"""What all parts of the facade share: the open database, checks on input, and publishing."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Self

from abhimem import config, logs
from abhimem.errors import BadInput
from abhimem.home import excluded, failures, paths, projects
from abhimem.jobs import publish
from abhimem.models.embedder import Embedder
from abhimem.models.ollama import Ollama
from abhimem.obsidian import note as obsidian_note
from abhimem.records import Record
from abhimem.store import archive, facts, rows
from abhimem.store.database import Database
from abhimem.text.redact import redact

_DEFAULT_VAULT = "~/Documents/Obsidian Vault"


class Base:
    def __init__(self, home: paths.AnyPath | None = None, **settings: object) -> None:
        self.settings = config.load(home, **settings)
        self.warning = ""  # how the last call fell short, if it did
        self._db = Database(Path(self.settings.profile))
        self._ollama = Ollama(self.settings.ollama_host)
        model = self.settings.embed_model
        self._embedder = Embedder(self._db, self._ollama, model) if model else None
        if self._db.migrated:
            self._publish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def is_off(self, folder: str | None, session: str | None = None) -> bool:
        """Whether a folder is excluded, or a session disabled."""
        if folder and excluded.has_folder(self.settings, folder):
            return True
        return bool(session and excluded.has_session(self.settings, session))

    def _project(self, given: paths.AnyPath | None, *, register: bool = False) -> str | None:
        """A project's name, from a folder in it or from its name, whole or short."""
        if given is None:
            return None
        name = os.fspath(given).encode(errors="replace").decode().replace("\0", "")
        known = archive.folders(self._db)
        if not os.path.isdir(os.path.expanduser(name)):
            names = {project for project, _ in known.values()}
            names |= set(filter(None, facts.per_project(self._db)))
            short = [project for project in names if projects.short_name(project) == name]
            if name in names or len(short) == 1:
                return name if name in names else str(short[0])
            if re.match(r"[\w-]+(\.[\w-]+)+/.", name):
                return name.lower()
            if not name.startswith(("/", "~")):
                raise BadInput(
                    f"{name!r:.80} is neither a folder nor the name of one known project."
                    " Give the project's folder, or its remote, such as github.com/acme/shop."
                )
        if register:
            return archive.register(self._db, name)
        return str(projects.locate(name, known).project)

    def _record(self, number: int, kind: str | None = None) -> Record:
        found = rows.get(self._db, [number]) if 0 < number < 1 << 62 else []
        if not found:
            raise BadInput(f"There is no memory #{number}. Use an id that recall or list shows.")
        if kind and found[0].kind != kind:
            raise BadInput(f"#{number} is a {found[0].kind}. Give the id of a {kind}.")
        return found[0]

    def _publish(self, *, copy: bool = False) -> None:
        publish.publish(self._db, self.settings)
        publish.keep_copy(self._db, self.settings, now=copy)
        if not self.settings.vault:
            failures.resolve(self.settings.profile, "vault")
            return
        try:
            note = self._vault("Claude Memory").with_suffix(".md")
            if self._db.get("note_behind") or note not in obsidian_note.written(self._db):
                obsidian_note.sync(self._db, note)
            failures.resolve(self.settings.profile, "vault")
        except (BadInput, OSError) as error:  # the vault may be on a disk that is unplugged
            self.warning = logs.describe(error)
            failures.report(self.settings.profile, "vault", self.warning)

    def _vault(self, name: str) -> Path:
        """One of our two places in the vault. Each profile has its own."""
        vault = Path(self.settings.vault or _DEFAULT_VAULT).expanduser()
        if not vault.is_dir():
            raise BadInput(
                f"There is no Obsidian vault at {vault}. Set `vault` in {self.settings.file}."
            )
        own = self.settings.profile != self.settings.home
        return vault / (f"{name} ({Path(self.settings.profile).name})" if own else name)


def clean(text: str, what: str, limit: int) -> str:
    """Text from outside, checked and without its secrets."""
    if not isinstance(text, str) or not text.strip(" \t\r\n\0"):
        raise BadInput(f"The {what} is empty. Give at least one word.")
    if len(text) > limit:
        raise BadInput(f"The {what} has {len(text):,} characters. The most is {limit:,}: split it.")
    return redact(text).strip()


def at_least(least: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if not least <= number < 1 << 31:
            raise BadInput(f"{name} must be a whole number from {least} to {(1 << 31) - 1}.")
