"""Getting the program from where it came: `abhimem upgrade`, and an install by way of uvx."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from abhimem.core import files, paths
from abhimem.core.errors import BadInput
from abhimem.repo import git


def upgrade(say: Callable[[str], None]) -> None:
    """It imports nothing once the package has been replaced."""
    record = files.read_json(paths.install_record(paths.home()))
    changelog, source = Path(paths.bundled("CHANGELOG.md")), _source()
    if (clone := _clone()) and clone.is_dir():
        if git.ask(str(clone), "rev-parse", "@{upstream}"):
            _run("git", "-C", str(clone), "pull", "--ff-only", "--quiet")
    elif "://" not in source and not os.path.exists(source):
        if not (clone and record.get("origin")):
            raise BadInput(f"{source}, which this came from, has gone. Install it again instead.")
        source = record["origin"]
    before = changelog.read_text("utf-8")
    _run("/bin/sh", paths.bundled("install.sh"), "--from", source, "--into", sys.prefix)
    if record:
        flags = ["--no-pull"] if record.get("service") else ["--no-pull", "--no-service"]
        _run(sys.executable, "-I", "-m", "abhimem", "install", *flags)
    say("\n" + (added(before, changelog.read_text("utf-8")) or "The changelog has nothing new."))


def added(before: str, after: str) -> str:
    """The new lines of a changelog, under their headings.

    >>> print(added("## 1\\n**A**\\n- a\\n", "## 2\\n**A**\\n- b\\n## 1\\n**A**\\n- a\\n"))
    ## 2
    **A**
    - b
    """
    known, release, part = {"", *before.splitlines()}, "", ""
    lines: list[str] = []
    for line in after.splitlines():
        if line.startswith("#"):
            release, part = line, ""
        elif line.startswith("**"):
            part = line
        elif line not in known:
            lines += filter(None, [release, part, line])
            release = part = ""
    return "\n".join(lines)


def leave_a_cache(flags: list[str]) -> None:
    """uvx runs us from its cache, which the hooks can't rely on. There, this does not return."""
    folder = Path(sys.prefix).parent
    is_cached = any((one / "CACHEDIR.TAG").exists() for one in (folder, *folder.parents))
    if is_cached and not (folder / "made-by-install.sh").exists():
        os.execv("/bin/sh", ["sh", paths.bundled("install.sh"), "--from", _source(), *flags])


def origin_of_the_clone() -> str | None:
    """Where to upgrade from once the clone that this came from is deleted."""
    clone = _clone()
    url = git.ask(str(clone), "remote", "get-url", "origin") if clone and clone.is_dir() else None
    return url and (f"file://{url}" if url.startswith("/") else url).strip()


def _source() -> str:
    """As install.sh takes it."""
    if not (came_from := _direct_url()) or came_from.get("dir_info", {}).get("editable"):
        raise BadInput(
            "This copy was not installed from a git URL, a wheel or a clone."
            " Upgrade it as you got it, as with `git pull`."
        )
    url: str = came_from["url"]
    if "vcs_info" in came_from:
        revision = came_from["vcs_info"].get("requested_revision")
        return f"git+{url}@{revision}" if revision else f"git+{url}"
    if not url.startswith("file:"):
        return url
    path = Path(unquote(urlsplit(url).path))
    # A newer wheel has another name.
    wheels = path.parent.glob("abhimem-*.whl") if path.suffix == ".whl" else ()
    return str(max(wheels, key=os.path.getmtime, default=path))


def _clone() -> Path | None:
    came_from = _direct_url()
    return Path(unquote(urlsplit(came_from["url"]).path)) if "dir_info" in came_from else None


def _direct_url() -> dict[str, Any]:
    """What an installer notes of a package that came from no index."""
    noted = [one.read_text("direct_url.json") for one in metadata.distributions(name="abhimem")]
    return dict(json.loads(next(filter(None, noted), "{}")))


def _run(*command: str) -> None:
    if subprocess.run(command).returncode:
        raise BadInput("The upgrade stopped, for the reason above. Mend that, and run it again.")
