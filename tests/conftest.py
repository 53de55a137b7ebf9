import os

import pytest

from abhimem import Memory
from tests import helpers
from tests.fake_ollama import FakeOllama


@pytest.fixture
def ollama():
    fake = FakeOllama()
    os.environ["OLLAMA_HOST"] = fake.host
    yield fake
    fake.close()


@pytest.fixture
def memory(ollama):
    with Memory() as opened:
        yield opened


@pytest.fixture
def offline():
    """A memory with no models at all."""
    os.environ.update(ABHIMEM_EXTRACT_MODEL="none", ABHIMEM_EMBED_MODEL="none")
    with Memory() as opened:
        yield opened


@pytest.fixture
def context():
    """Name it after the fixture that chooses the models."""
    return helpers.opened()


@pytest.fixture(autouse=True)
def _closing(home):
    yield
    while helpers.OPENED:
        helpers.OPENED.popitem()[1].close()


@pytest.fixture
def shop(home):
    return helpers.repository(home / "shop", "git@github.com:acme/shop.git")


@pytest.fixture
def blog(home):
    return helpers.repository(home / "blog", "https://github.com/other/blog")


@pytest.fixture
def vault(home):
    (home / "vault" / "Memory Inbox").mkdir(parents=True)
    os.environ["ABHIMEM_VAULT"] = str(home / "vault")
    return home / "vault"


@pytest.fixture
def serve():
    started = []

    def start(*flags):
        started.append(helpers.Server(*flags))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def scale(request):
    return 10 if request.config.getoption("--full") else 1


@pytest.fixture
def machines(home, monkeypatch):
    """Goes to the home of the given name, with its own memory."""

    def go_to(name):
        (home / name).mkdir(exist_ok=True)
        monkeypatch.setenv("HOME", str(home / name))
        monkeypatch.setenv("ABHIMEM_HOME", str(home / name / ".abhimem"))
        return home / name

    return go_to
