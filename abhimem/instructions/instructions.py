"""The instruction files that a session loads by itself: CLAUDE.md, AGENTS.md and rules.

In doubt a file is left out, since its facts are then only said twice.
"""

from __future__ import annotations

import os
import zlib

from abhimem.core import files, paths
from abhimem.core.light import re, suppress
from abhimem.instructions import stated
from abhimem.projects import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from abhimem.projects.checkout import Checkout

    Loaded = dict[str, str]  # each file's text, by its path

_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT = r"(?m)(?:^|\s)@((?:\\ |\S)+)"
_MOST_FILES, _MOST_CHARS, _MOST_HOPS = 200, 300_000, 4
_CODEX_BYTES = 32_768  # of a project's files together


def of_claude(at: Checkout) -> Loaded:
    if os.environ.get("CLAUDE_CODE_DISABLE_CLAUDE_MDS"):
        return {}
    folder, user = os.path.join(at.top, at.part).rstrip(os.sep), paths.claude_folder()
    # Above a worktree may lie its main checkout, whose files are not loaded too.
    above = [
        one for one in projects.upward(folder) if not at.is_worktree or projects.inside(one, at.top)
    ]
    own = [os.path.join(one, name) for one in above for name in _CLAUDE_FILES]
    own = [file for file in own if os.path.isfile(file) and os.path.dirname(file) != user]
    own = own or [os.path.join(one, "AGENTS.md") for one in above if projects.inside(one, at.top)]
    rules = ((one, file) for one in above for file in _rules(os.path.join(one, ".claude")))
    own += [file for one, file in rules if projects.inside(os.path.realpath(file), one)]
    found: Loaded = {}
    excluded = [one for one in settings_of(at, "claudeMdExcludes") if isinstance(one, list)]
    globs = [str(glob) for listed in excluded for glob in listed]
    for file in [os.path.join(user, "CLAUDE.md"), *_rules(user)]:
        _load(file, os.sep, globs, found, _MOST_HOPS if os.path.islink(file) else 0)
    for file in own:
        _load(file, folder, globs, found)  # an import from outside it needs the person's approval
    return found


def of_codex(at: Checkout) -> Loaded:
    """The user's file, and one for each folder from the checkout's top down. None imports."""
    user = paths.codex_folder()
    config = read(os.path.join(user, "config.toml"))  # searched, since tomllib is slow to import
    limits = re.findall(r"(?m)^\s*project_doc_max_bytes\s*=\s*(\d[\d_]*)", config)
    may_be_untrusted = re.search(r"trust_level\s*=\s*.untrusted", config)  # then none is loaded
    room = 0 if may_be_untrusted else min([_CODEX_BYTES, *map(int, limits)])
    folder = os.path.join(at.top, at.part).rstrip(os.sep)
    top = folder if re.search(r"(?m)^\s*project_root_markers", config) else at.top
    texts = {(file := _agents_file(user)): read(file)}
    for one in reversed([one for one in projects.upward(folder) if projects.inside(one, top)]):
        data = read(file := _agents_file(one), room).encode()
        # A line that is cut short may say something else.
        whole = data if len(data) < room else data[:room].rpartition(b"\n")[0]
        texts[file], room = whole.decode(), max(0, room - len(data))
    return {file: text for file, text in texts.items() if text}


def _agents_file(folder: str) -> str:
    override = os.path.join(folder, "AGENTS.override.md")
    return override if os.path.isfile(override) else os.path.join(folder, "AGENTS.md")


def facts_stated(shortlists: Iterable[dict[str, Any]], load: Callable[[], Loaded]) -> list[int]:
    """Those of their facts that the files state."""
    facts = [fact for shortlist in shortlists for fact in shortlist.get("facts", ())]
    loaded = load() if facts else {}
    keys = {key for file, text in loaded.items() for key in _summary(file, text)["keys"]}
    return [fact["id"] for fact in facts if not keys.isdisjoint(fact.get("keys", ()))]


def settings_of(at: Checkout, name: str) -> list[object]:
    """One of Claude Code's settings, from each file that has it. The strongest comes first."""
    project = os.path.join(at.top, at.part, ".claude")
    places = [(project, "settings.local.json"), (project, "settings.json")]
    places.append((paths.claude_folder(), "settings.json"))
    each = (files.read_json(os.path.join(*place)) for place in places)
    return [found[name] for found in each if name in found]


def read(file: str, most: int = _MOST_CHARS) -> str:
    """As the client reads it. A file that is missing, or closed to us, is empty."""
    try:
        if os.path.isfile(file):
            with open(file, encoding="utf-8", errors="replace") as opened:
                return opened.read(most).removeprefix("\ufeff")
    except OSError:
        pass
    return ""


def _load(file: str, within: str, excluded: list[str], found: Loaded, hops: int = 0) -> None:
    room = _MOST_CHARS - sum(map(len, found.values()))
    # Our own MEMORY.md, if it is imported, would have every fact state itself.
    is_ours = projects.inside(file, paths.home()) and os.path.basename(file) == "MEMORY.md"
    if file in found or is_ours or len(found) >= _MOST_FILES or _is_among(file, excluded):
        return
    text = read(file, max(0, room))
    if not text or not (summary := _summary(file, text))["always_applies"]:
        return
    found[file] = text
    names = summary["imports"] if hops < _MOST_HOPS else []
    for name in names[:_MOST_FILES]:
        named = os.path.expanduser(name.replace("\\ ", " ").replace("\0", ""))
        imported = os.path.normpath(os.path.join(os.path.dirname(file), named))
        if projects.inside(os.path.realpath(imported), within) and not imported.endswith(".mdc"):
            _load(imported, within, excluded, found, hops + 1)


def _summary(file: str, text: str) -> dict[str, Any]:
    """It is kept in the spool, since working it out would double the time of a session's start."""
    kept = paths.spool(paths.home(), "instructions", f"{zlib.crc32(os.fsencode(file)):08x}")
    version = [
        zlib.crc32(text.encode(errors="replace")),
        files.modified(stated.__file__),
    ]
    if (summary := files.read_json(kept)).get("version") != version:
        front, body = stated.front_matter(text)
        prose = stated.prose_of(body)
        summary = {
            "version": version,
            "always_applies": not re.search(r"(?m)^(?:paths|globs)\s*:", front),
            "imports": re.findall(_IMPORT, re.sub(r"`[^`\n]*`", "", prose)),
            "keys": list(map(stated.key, stated.of(prose))),
        }
        with suppress(OSError):
            files.write_json(kept, summary)
    return summary


def _is_among(file: str, globs: list[str]) -> bool:
    if not globs:
        return False
    from fnmatch import fnmatch

    globs = [re.sub(r"\{.*\}", "*", glob) for glob in globs]  # which may exclude more than it does
    return any(fnmatch(file, glob) or fnmatch(file, glob.replace("**/", "*")) for glob in globs)


def _rules(claude_folder: str) -> Iterator[str]:
    walk = os.walk(os.path.join(claude_folder, "rules"), followlinks=True)
    for _, (folder, _, names) in zip(range(_MOST_FILES), walk, strict=False):
        yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(".md"))
