"""A clone through an ssh alias is the same project as any other clone."""

import pytest

from abhimem.projects import projects
from tests.helpers import PNPM, hook, repository, run, say

CONFIG = """\
Include conf.d/*
# Host commented
Host work personal
    User git
    HostName=GitHub.com
Host github.com
    Hostname ssh.github.com
Host work.github.com
    HostName "github.com"
Host box
    HostName 192.168.1.5
Host tunnel
    HostName localhost
Host git.acme.example
    HostName bastion.acme.example
Match host commented
    HostName elsewhere.example
"""


@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("git@example.com-work:acme/shop", "example.com"),
        ("git@personal:acme/shop.git", "github.com"),
        ("ssh://git@work:22/acme/shop", "github.com"),
        ("git@work.github.com:acme/shop", "github.com"),
        ("git@github.com:acme/shop", "github.com"),
        ("lab:acme/shop", "gitlab.com"),
        ("git@box:acme/shop", "box"),
        ("git@tunnel:acme/shop", "tunnel"),
        ("git@commented:acme/shop", "commented"),
        ("git@git.acme.example:acme/shop", "git.acme.example"),
        ("git@my-forge.example:acme/shop", "my-forge.example"),
        ("https://work/acme/shop", "work"),
    ],
)
def test_the_host_behind_an_alias(home, saved, url, host):
    (home / ".ssh" / "conf.d").mkdir(parents=True)
    (home / ".ssh" / "config").write_bytes(saved(CONFIG))
    (home / ".ssh" / "conf.d" / "lab").write_text("Host lab\nHostName gitlab.com\nInclude config")
    assert projects.remote_name(url) == f"{host}/acme/shop"


def test_what_was_stored_under_the_alias_joins_the_project(offline, home, shop, monkeypatch):
    aliased = repository(home / "work", "git@github.com-work:acme/shop.git")
    with monkeypatch.context() as patch:
        patch.setattr(projects, "_behind_alias", lambda alias: alias)
        run("remember", PNPM, "--project", aliased)
    assert "pnpm" in hook("SessionStart", aliased, say(aliased, "hello"))
    run("work")
    assert "pnpm" in hook("SessionStart", aliased) and "pnpm" in hook("SessionStart", shop)
