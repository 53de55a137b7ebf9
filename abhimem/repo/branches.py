"""Whether a branch's work has reached the main line."""

import re
from typing import NamedTuple

from abhimem.repo import git

_MAIN_LINES = ("main", "master", "trunk", "develop", "dev")
_COMMITS_SEARCHED = 300  # for one that is a branch squashed
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--unified=0")
_COMMIT = re.compile("[0-9a-f]{40,64}")


class Fate(NamedTuple):
    is_merged: bool
    is_there: bool
    tip: str | None = None  # None until it has a commit of its own


def is_unmerged(top: str, branch: str) -> bool:
    """It exists, is no main line, and has work that none has, or has yet to get its first."""
    found = None if branch in _MAIN_LINES else _standing(top, branch)
    return bool(found and not found.is_merged)


def fate(top: str, branch: str, last_tip: str | None, since: int) -> Fate:
    """Of a branch that was unmerged at `since`, in Unix seconds. It may have been deleted."""
    return _standing(top, branch) or Fate(_was_merged(top, branch, last_tip, since), False)


def _standing(top: str, branch: str) -> Fate | None:
    tips = (git.ask(top, "rev-parse", "--verify", "--quiet", ref) for ref in _refs(branch))
    if not (tip := next(filter(None, tips), "").strip()):
        return None
    lines = _main_lines(top, branch)
    holding = [line for line in lines if _holds(top, line, tip)]
    if not holding:
        return Fate(not lines, True, tip)
    # A new branch is part of the main line too, until its first commit.
    log = git.ask(top, "reflog", "show", "--format=%gs", f"refs/heads/{branch}", "--") or ""
    is_new = log and not re.search("^(commit|cherry-pick|revert|am)", log, re.MULTILINE)
    return Fate(not (is_new and any(_is_ancestor(top, tip, line) for line in holding)), True)


def _was_merged(top: str, branch: str, last_tip: str | None, since: int) -> bool:
    lines = _main_lines(top, branch)
    if (
        last_tip
        and _COMMIT.fullmatch(last_tip)
        and any(_holds(top, one, last_tip) for one in lines)
    ):
        return True
    # Its last commits may have come after we looked. The merge then names it, or git's log does.
    recent, name = (f"--max-age={since}", *lines, "--"), f"['/ ]{re.escape(branch)}(?![\\w/-])"
    merges = git.ask(top, "log", "--merges", "--format=%s", *recent) if lines else None
    named = [one for one in (merges or "").splitlines() if re.search(name, one.split(" into ")[0])]
    logs = (
        git.ask(top, "reflog", "show", "--format=%gs", f"--max-age={since}", ref, "--") or ""
        for ref in (f"refs/heads/{line}" for line in _MAIN_LINES)
    )
    return bool(named) or any(f"merge {branch}:" in log for log in logs)


def _refs(branch: str) -> list[str]:
    return [f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"]


def _main_lines(top: str, branch: str) -> list[str]:
    """The commit of each, here and at `origin`. None, if `branch` is itself the default."""
    default = git.ask(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    default = default.strip().removeprefix("refs/remotes/origin/")
    if branch == default:
        return []
    names = [*_MAIN_LINES, *filter(None, [default])]
    refs = [ref for name in names for ref in _refs(name)]
    listed = git.ask(top, "for-each-ref", "--format=%(objectname) %(refname)", *refs) or ""
    pairs = (line.split(" ", 1) for line in listed.splitlines())
    return sorted({commit for commit, ref in pairs if ref in refs})


def _holds(top: str, line: str, tip: str) -> bool:
    """By a merge, a rebase, or a commit that is all of the branch squashed."""
    if _is_ancestor(top, tip, line):
        return True
    base = (git.ask(top, "merge-base", line, tip) or "").strip()
    if base in ("", line):
        return False
    picked = git.ask(top, "cherry", line, tip)
    if picked and "+" not in picked:
        return True
    whole = _patch_ids(top, "diff", *_PLAIN_DIFF, base, tip)
    since = ("--patch", f"--max-count={_COMMITS_SEARCHED}", "--format=commit %H", f"{base}..{line}")
    return bool(whole and whole <= _patch_ids(top, "log", *_PLAIN_DIFF, *since))


def _is_ancestor(top: str, commit: str, line: str) -> bool:
    return git.ask(top, "merge-base", "--is-ancestor", commit, line) is not None


def _patch_ids(top: str, *command: str) -> set[str]:
    found = git.ask(top, "patch-id", "--stable", given=git.ask(top, *command) or "") or ""
    return {line.split()[0] for line in found.splitlines()}
