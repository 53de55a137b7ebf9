"""Whether a branch's work has reached the main line."""

import re

from abhimem.repo import git

_MAIN_LINES = ("main", "master", "trunk", "develop", "dev")
_COMMITS_SEARCHED = 300  # for one that is a branch squashed
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--unified=0")
_COMMIT = re.compile("[0-9a-f]{40,64}")


def tip_of(top: str, branch: str) -> str | None:
    found = git.ask(top, "rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")
    return found.strip() if found else None


def is_unmerged(top: str, branch: str) -> bool:
    """It exists, is no main line, and has work that none has, or has yet to get its first."""
    tip = None if branch in _MAIN_LINES else tip_of(top, branch)
    lines = _main_lines(top, branch) if tip else []
    if not tip or not lines:
        return False
    holding = [line for line in lines if _holds(top, line, tip)]
    if not holding:
        return True
    # A new branch is part of the main line too, until its first commit.
    log = git.ask(top, "reflog", "show", "--format=%gs", f"refs/heads/{branch}", "--") or ""
    is_new = log and not re.search("^(commit|cherry-pick|revert|am)", log, re.MULTILINE)
    return bool(is_new and any(_is_ancestor(top, tip, line) for line in holding))


def was_merged(top: str, branch: str, last_tip: str) -> bool:
    """For a branch that has been deleted."""
    if not _COMMIT.fullmatch(last_tip):
        return False
    lines = _main_lines(top, branch)
    if last_tip not in lines and any(_holds(top, line, last_tip) for line in lines):
        return True
    # Its last commits may have come after we looked. The merge then names it, or git's log does.
    name = f"['/ ]{re.escape(branch)}(?![\\w/-])"
    for line in lines:
        merges = git.ask(top, "log", "--merges", "--format=%s", f"{last_tip}..{line}") or ""
        if re.search(name, merges):
            return True
    moves = git.ask(top, "reflog", "show", "--format=%gs", "-n", "200", "HEAD", "--") or ""
    return f"merge {branch}:" in moves


def _main_lines(top: str, branch: str) -> list[str]:
    """The commit of each, here and at `origin`. None, if `branch` is itself the default."""
    default = git.ask(top, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    default = default.strip().removeprefix("refs/remotes/origin/")
    if branch == default:
        return []
    names = [*_MAIN_LINES, *filter(None, [default])]
    refs = [f"refs/{where}/{name}" for name in names for where in ("heads", "remotes/origin")]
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
