"""One open memory, as every job takes it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from abhimem.core import config, paths
from abhimem.core.database import Database
from abhimem.core.embedder import Embedder
from abhimem.core.ollama import Ollama


class Context:
    """Keyword arguments override settings. Use one in each thread."""

    def __init__(self, home: "paths.AnyPath | None" = None, **settings: object) -> None:
        self.settings = config.load(home, **settings)
        self.profile = Path(self.settings.profile)
        self.db = Database(self.profile)
        self.ollama = Ollama.for_settings(self.settings)
        model = self.settings.embed_model
        self.embedder = Embedder(self.db, self.ollama, model) if model else None
        self.hooked_folder: str | None = None  # the caller's, if a hook has sent it
        self.is_scripted = False  # the caller is a script's session, which may only suggest
        self.situations: dict[tuple[str, str | None], Any] = {}  # `situate`'s, by folder and branch
        # In a large memory, writing the files that hold every fact is put off until the end.
        self.put_off: Callable[[Context], list[str]] | None = None
        self.leaves_to_sweep = False  # the server's next round writes them, not `close`

    @staticmethod
    def wait_for_no_lock_after(seconds: float) -> None:
        Database.deadline = time.monotonic() + seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> list[str]:
        """Returns warnings."""
        try:
            return self.put_off(self) if self.put_off and not self.leaves_to_sweep else []
        finally:
            self.put_off = None
            self.db.close()
