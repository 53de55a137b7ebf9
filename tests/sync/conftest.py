import os

import pytest

from tests.helpers import repository, run, run_json, say


class Computer:
    """Whatever is asked of it happens in its own home."""

    def __init__(self, name, go_to, folder):
        self._name, self._go_to, self.folder = name, go_to, folder
        self.home = go_to(name)
        self.shop = repository(self.home / f"{name}-shop", "git@github.com:acme/shop.git")
        self.memory = self.home / ".abhimem"

    def use(self):
        self._go_to(self._name)
        return self

    def __call__(self, *arguments):
        self.use()
        return run_json(*arguments)

    def sync(self, *flags):
        done = self("sync", self.folder, *flags)
        self.name = done["machine"]
        return done

    def remember(self, text, project=None):
        return self("remember", text, "--project", project or self.shop)["id"]

    def facts(self, *flags):
        return {one["text"]: one for one in self("list", "--limit", 0, *flags)}

    def id(self, text):
        return self.facts("--history")[text]["id"]

    def work(self, request):
        """A session that is long enough to be handed off."""
        self.use()
        more = ["Now log each attempt.", "It is logged.", "Then add a test of that.", "It passes."]
        run("ingest", path := say(self.shop, request, "That is in.", *more))
        return path

    def exclude(self, *flags):
        self.use()
        run("exclude", self.shop, *flags)

    def configure(self, text):
        self.memory.mkdir(exist_ok=True)
        (self.memory / "config.toml").write_text(text)


@pytest.fixture
def folder(home):
    os.environ.update(ABHIMEM_EXTRACT_MODEL="none", ABHIMEM_EMBED_MODEL="none")
    (home / "carried").mkdir()
    return home / "carried"


@pytest.fixture
def laptop(machines, folder):
    return Computer("laptop", machines, folder)


@pytest.fixture
def desktop(machines, folder):
    return Computer("desktop", machines, folder)


def sync(*computers):
    """Until each has heard all that the others have to say."""
    for computer in computers * 2:
        assert computer.sync()["warnings"] == []
