"""What a guard's patterns match.

A command is a program, then subcommands in their order, and flags in any. A word may have
wildcards, and alternatives between bars. The program may be left out, or be RUN, which stands for
any runner of a project's scripts. A path is matched at any depth, with all that is below it.
"""

from __future__ import annotations

import os

from abhimem.guards.shell import Run, family

ANY_RUNNER = "RUN"
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
RUNNERS = (*_PACKAGE_MANAGERS, *"make just task rake rails mix turbo nx composer deno".split())
SHORT_FORMS = {"i": "install", "t": "test", "run-script": "run"}  # of the package managers
_TAKE_SEVERAL_TASKS = "make gradle gradlew mvn mvnw rake sbt".split()
# Their arguments are text to print or to look for.
_READERS = "echo printf grep egrep rg ag ack sed awk jq man test [".split()
_BEFORE_TEXT = (
    "-m -am -qm -nm -sm --message --grep -S -G -e --title --body".split()
)  # in git and its like
_BEFORE_A_NAME = ("--filter", "--workspace", "--prefix", "--dir", "--cwd", "-C")
_LONG_FORMS = {
    "make": {"n": "--dry-run"},
    "git": {"f": "--force"},
    "git add": {"A": "--all"},
    "git commit": {"n": "--no-verify", "a": "--all"},
    "rm": {"f": "--force", "r": "--recursive", "R": "--recursive"},
    "docker": {"v": "--volumes"},
    "docker-compose": {"v": "--volumes"},
    **{name: {"g": "--global", "f": "--force"} for name in _PACKAGE_MANAGERS},
}
_HARMLESS_FLAGS = {"--help", "--version", "--dry-run"}
_ONLY_LOOKING = {
    "list",
    "show",
    "status",
    "--list",
    "--abort",
    "--plan",
    "--check",
    "--collect-only",
}
_MOST_IN_A_CLUSTER = 4  # letters: "-rf" is two flags, and "-delete" is one


def matches_command(pattern: str, run: Run) -> bool:
    program, *wanted = pattern.split()
    if program.startswith("-"):
        if run.program in _READERS or (run.program == "git" and "grep" in run.arguments[:1]):
            return False
        wanted.insert(0, program)
    elif not _is_program(program, run.program):
        return False
    options, operands, may_lead = _sorted_out(run)
    if run.program in _TAKE_SEVERAL_TASKS:
        may_lead = len(operands)
    subcommands = [word for word in wanted if not word.startswith("-")]
    if run.program in RUNNERS:
        subcommands = [SHORT_FORMS.get(word, word) for word in subcommands]
        subcommands = (
            subcommands[1:] if subcommands[1:] and subcommands[0] == "run" else subcommands
        )
    short_forms = _LONG_FORMS.get(run.program, {})
    for operand in operands[:may_lead]:
        short_forms = short_forms | _LONG_FORMS.get(f"{run.program} {operand}", {})
    flags = {flag for option in options for flag in _flags(option, short_forms)}
    excuses = _HARMLESS_FLAGS | (_ONLY_LOOKING if subcommands else set())
    if excuses & {*flags, *operands[may_lead : may_lead + 1]} - set(wanted):
        return False
    needed = [word for word in wanted if word.startswith("-")]
    return _in_order(subcommands, operands, may_lead) and all(
        any(_has_flags(one, flags, short_forms) for one in word.split("|")) for word in needed
    )


def matches_path(pattern: str, path: str, top: str) -> bool:
    """Both `path` and the checkout's `top` are real paths."""
    if is_whole_path(pattern):
        whole = os.path.realpath(os.path.expanduser(pattern))
        if _fits(path, whole) or _fits(path, f"{whole}/*"):
            return True
    start = "" if pattern.startswith(("/", "./")) else "*"
    name = pattern.removeprefix("./").strip("/")
    ends = ("/*",) if pattern.endswith("/") else ("", "/*")
    inside = path.removeprefix(top.rstrip("/") + "/").lower()
    forms = {name.replace("**/", ""), name.replace("**/", "*/")}
    # Brackets are commoner in a route's name than in a pattern.
    return any(
        _fits(f"/{inside}", f"{start}/{form.lower().replace('[', '[[]')}{end}")
        for form in forms
        for end in ends
    )


def with_a_short_form_of(flag: str) -> list[str]:
    """The commands in which it can be given by one letter, as in `git commit -n`."""
    wanted = flag.split("|")
    return [
        name
        for name, forms in _LONG_FORMS.items()
        if any(_fits(long, one) for long in forms.values() for one in wanted)
    ]


def is_whole_path(pattern: str) -> bool:
    """One that starts with a slash may also mean the top of the checkout."""
    return pattern.startswith(("~", "/"))


def _is_program(wanted: str, program: str) -> bool:
    if wanted == ANY_RUNNER:
        return program in RUNNERS
    return _is_word(os.path.basename(wanted), program) or _is_word(wanted, family(program))


def _is_word(wanted: str, word: str) -> bool:
    return any(_fits(word.lower(), one.lower().removeprefix("./")) for one in wanted.split("|"))


def _sorted_out(run: Run) -> tuple[list[str], list[str], int]:
    """Its options, its other arguments, and how many of those could be the subcommand."""
    options: list[str] = []
    operands: list[str] = []
    may_lead, before, is_git = 0, "", run.program in ("git", "gh", "glab")
    for word in run.arguments:
        if "--" in options and run.program not in RUNNERS:
            operands.append(word)
        elif (is_git and before in _BEFORE_TEXT) or (
            run.program in RUNNERS and before in _BEFORE_A_NAME
        ):
            pass
        elif word.startswith("-") and " " not in word:
            options.append(word)
        elif not (run.program in RUNNERS and not may_lead and _is_runners_own(word, before)):
            if run.program == "git" and "push" in operands:  # the branch is the refspec's end
                options += ["--force"] if word.startswith("+") else []
                word = word.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
            if run.program in RUNNERS and not may_lead:
                word = SHORT_FORMS.get(word, word)
            operands.append(word.removeprefix("./") or ".")
            may_be_a_value = before.startswith("-") and "=" not in before and "--no-" not in before
            if not may_lead and not may_be_a_value and not word.startswith("+"):
                may_lead = len(operands)
        before = word
    return options, operands, may_lead or len(operands)


def _is_runners_own(word: str, before: str) -> bool:
    """As in `npm run dev`, `yarn workspace web dev` and `make PORT=1 dev`."""
    return (
        word in ("run", "run-script", "task", "workspace") or before == "workspace" or "=" in word
    )


def _in_order(wanted: list[str], operands: list[str], may_lead: int) -> bool:
    if not wanted:
        return True
    for at, word in enumerate(operands[:may_lead]):
        rest = iter(operands[at + 1 :])
        if _is_word(wanted[0], word) and all(
            any(_is_word(one, later) for later in rest) for one in wanted[1:]
        ):
            return True
    return False


def _flags(option: str, long_forms: dict[str, str]) -> list[str]:
    """Each way to name what an option turns on."""
    found = [option, option.partition("=")[0]]
    if _is_cluster(option):
        found += [long_forms.get(letter, f"-{letter}") for letter in option[1:]]
    return found


def _has_flags(wanted: str, flags: set[str], long_forms: dict[str, str]) -> bool:
    if _is_cluster(wanted):
        return all(long_forms.get(letter, f"-{letter}") in flags for letter in wanted[1:])
    return any(_fits(flag.lstrip("-"), wanted.lstrip("-")) for flag in flags)


def _is_cluster(option: str) -> bool:
    return option[1:].isalpha() and len(option) <= 1 + _MOST_IN_A_CLUSTER


def _fits(text: str, pattern: str) -> bool:
    if not set("*?[") & set(pattern):
        return text == pattern
    from fnmatch import fnmatchcase  # only now, since it imports `re`

    return fnmatchcase(text, pattern)
