"""Asking git."""

import itertools
import os
import re
import subprocess
from typing import NamedTuple

_SECONDS = 10


def ask(top: str, *arguments: str, given: str = "") -> str | None:
    """What git prints in the checkout at `top`. None if it says no, or is not there to ask."""
    # A variable such as GIT_DIR, left by whatever started us, would point it elsewhere.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", top, "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
            input=given,
            capture_output=True,
            # A partial clone would fetch what it lacks.
            env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"},
            timeout=_SECONDS,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


# --- Whether a branch's work has reached the main line.

MAIN_LINES = ("main", "master", "trunk", "develop", "dev")
_COMMITS_SEARCHED = 300  # for one that is a branch squashed
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--unified=0")
_MOST_OF_ITS_LINES = 0.8
_COMMIT = re.compile("[0-9a-f]{40,64}")


class Fate(NamedTuple):
    is_merged: bool
    tip: str | None = None  # None if it has no commit of its own, or has gone
    new_name: str | None = None


def is_unmerged(top: str, branch: str) -> bool:
    """Unless git shows that it is a main line, or that its work has reached one."""
    found = Fate(True) if branch in ("", *MAIN_LINES) else _standing(top, branch)
    return not (found.is_merged if found else _was_merged(top, branch, None, 0))


def fate(top: str, branch: str, last_tip: str | None, since: int) -> Fate | None:
    """Of a branch that was unmerged at `since`, in Unix seconds. None if git can't be asked."""
    if ask(top, "rev-parse", "--git-dir") is None:
        return None
    if found := _standing(top, branch):
        return found
    renaming = f"Branch: renamed refs/heads/{branch} to refs/heads/"
    for line in _reflog(top, "--branches", since):
        if renaming in line:
            return Fate(False, last_tip, line.partition(renaming)[2])
    return Fate(_was_merged(top, branch, last_tip, since))


def main_line(top: str, branch: str) -> list[str]:
    """The commits whose files count beside those of a checkout that is on `branch`.

    They are the main line's, if it is on an unmerged branch, or those that it has yet to pull.
    """
    if is_unmerged(top, branch):
        return _main_lines(top, branch)
    upstream = (ask(top, "rev-parse", "--verify", "--quiet", "@{upstream}") or "").strip()
    return [upstream] if upstream and not _is_ancestor(top, upstream, "HEAD") else []


def _standing(top: str, branch: str) -> Fate | None:
    tips = (ask(top, "rev-parse", "--verify", "--quiet", ref) for ref in _refs(branch))
    if not (tip := next(filter(None, tips), "").strip()):
        return None
    lines = _main_lines(top, branch)
    holding = [line for line in lines if _holds(top, line, tip)]
    if not holding:
        return Fate(not lines and _is_the_main_line(top, branch), tip)
    # A new branch is part of the main line too, until its first commit.
    log = ask(top, "reflog", "show", "--format=%gs", _refs(branch)[0], "--") or ""
    is_new = log and not re.search("^(commit|cherry-pick|revert|am)", log, re.MULTILINE)
    return Fate(not (is_new and any(_is_ancestor(top, tip, line) for line in holding)))


def _is_the_main_line(top: str, branch: str) -> bool:
    """A clone of one branch has no main line either, but it has a remote that does."""
    every = ask(top, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes") or ""
    return branch == _default(top) or every.split() == _refs(branch)[:1]


def _default(top: str) -> str:
    found = ask(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    return found.strip().removeprefix("refs/remotes/origin/")


def _was_merged(top: str, branch: str, last_tip: str | None, since: int) -> bool:
    """Its last commits may have come after we looked."""
    lines, moves = _main_lines(top, branch), _reflog(top, "HEAD", since)
    tips = [last_tip] if last_tip and _COMMIT.fullmatch(last_tip) else []
    for later, earlier in itertools.pairwise(moves):
        if f" checkout: moving from {branch} to " in later and re.match(r"\w+ commit", earlier):
            tips.append(earlier.split()[0])
    for tip, line in itertools.product(tips, lines):
        if _holds(top, line, tip) or _has_most_of(top, line, tip):
            return True
    recent, name = (f"--max-age={since}", *lines, "--"), f"['/ ]{re.escape(branch)}(?![\\w/-])"
    merges = ask(top, "log", "--merges", "--format=%s", *recent) if lines else None
    if any(re.search(name, one.split(" into ")[0]) for one in (merges or "").splitlines()):
        return True
    logs = (_reflog(top, f"refs/heads/{line}", since) for line in MAIN_LINES)
    return any(f" merge {branch}:" in entry for log in logs for entry in log)


def _has_most_of(top: str, line: str, tip: str) -> bool:
    """Whether the main line has made the branch's changes, as a squash with later ones does."""
    base = (ask(top, "merge-base", line, tip) or "").strip()
    changes = _changed_lines(top, base, tip) if base else set()
    files = sorted({file for file, _ in changes})[:_COMMITS_SEARCHED]
    made = changes & _changed_lines(top, base, line, *files) if changes else set()
    return bool(made) and len(made) >= _MOST_OF_ITS_LINES * len(changes)


def _changed_lines(top: str, base: str, commit: str, *files: str) -> set[tuple[str, str]]:
    found, file = set(), ""
    command = (
        "--literal-pathspecs",
        "diff",
        *_PLAIN_DIFF,
        "--no-prefix",
        base,
        commit,
        "--",
        *files,
    )
    for line in (ask(top, *command) or "").splitlines():
        if line.startswith(("+++ ", "--- ")):
            file = file if line.endswith("/dev/null") else line[4:].rstrip()
        elif line.startswith(("+", "-")):
            found.add((file, line))
    return found


def _reflog(top: str, ref: str, since: int) -> list[str]:
    """Newest first: the commit, and how the ref came to it."""
    command = ("log", "--walk-reflogs", "--date=unix", "--format=%gd %H %gs", ref, "--")
    entries = re.findall(r"^\S+@\{(\d+)\} (.*)", ask(top, *command) or "", re.MULTILINE)
    return [entry for at, entry in entries if int(at) >= since]


def _refs(branch: str) -> list[str]:
    if branch.endswith("/HEAD"):  # a worktree that is on none
        return [branch]
    return [f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"]


def _main_lines(top: str, branch: str) -> list[str]:
    """The commit of each, here and at `origin`. None, if `branch` is itself the default."""
    if branch == (default := _default(top)):
        return []
    names = [*MAIN_LINES, *filter(None, [default])]
    refs = [ref for name in names for ref in _refs(name)]
    listed = ask(top, "for-each-ref", "--format=%(objectname) %(refname)", *refs) or ""
    pairs = (line.split(" ", 1) for line in listed.splitlines())
    return sorted({commit for commit, ref in pairs if ref in refs})


def _holds(top: str, line: str, tip: str) -> bool:
    """By a merge, a rebase, or a commit that is all of the branch squashed."""
    if _is_ancestor(top, tip, line):
        return True
    base = (ask(top, "merge-base", line, tip) or "").strip()
    if base in ("", line):
        return False
    picked = ask(top, "cherry", line, tip)
    if picked and "+" not in picked:
        return True
    whole = _patch_ids(top, "diff", *_PLAIN_DIFF, base, tip)
    since = ("--patch", f"--max-count={_COMMITS_SEARCHED}", "--format=commit %H", f"{base}..{line}")
    return bool(whole and whole <= _patch_ids(top, "log", *_PLAIN_DIFF, *since))


def _is_ancestor(top: str, commit: str, line: str) -> bool:
    return ask(top, "merge-base", "--is-ancestor", commit, line) is not None


def _patch_ids(top: str, *command: str) -> set[str]:
    found = ask(top, "patch-id", "--stable", given=ask(top, *command) or "") or ""
    return {line.split()[0] for line in found.splitlines()}
