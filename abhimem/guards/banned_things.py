"""The commands or paths that the object of a ban names: "npm or yarn", "edit the dist folder"."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from abhimem.core.records import Forbidden
from abhimem.text import examples, words
from abhimem.text.cues import cue

_VERB = cue(r"""(?:
    (?P<run> run(?:s|ning)? | execut(?:e|ing) | invok(?:e|ing) )
    | (?P<use> us(?:e|es|ing) | pass(?:ing)? | call(?:ing)? | do | reach\ for | suggest )
    | (?P<edit> (?:(?:hand|manually|directly)[\ -])?(?:edit|touch|modif|chang|alter|overwrit|updat)
        (?:y|e|es|s|ing|ying)? | writ(?:e|ing)\ (?:to|in|into) | mess(?:ing)?\ with
        | (?:mak(?:e|ing)\ (?:any\ )?)?(?:manual\ |hand\ )?(?:changes|edits)\ (?:to|in|under) )
)(?:\ |$)""")
_BETWEEN_ITEMS = cue(r",?\ (?:or|nor|and)\ (?=[^`]*(?:`[^`]*`[^`]*)*$)")
_AROUND_A_COMMAND = cue(r"""
    ^(?:(?:the|a|any|plain|bare|raw|system|global|old)\ )+ | \ (?:commands?|flag|option|cli|script)$
    | (?:\ on)?\ (?:anything|things|stuff)$
""")
_PATH = r"""[`'"]?(?P<path>@?[\w.*~/+\[\]-]+)[`'"]?"""
_IN_FOLDER = r"(?:in|under|inside|within|below)"
_PATH_PHRASE = cue(rf"""
    (?: (?:anything|everything|(?:the\ |any\ )?(?:\w+\ )?(?:files?|code|stuff))
        \ (?P<within>{_IN_FOLDER})[ ] )?
    (?:(?:the|any|my|our|generated|vendored|root)\ )* {_PATH}
    (?: \ (?: (?P<folder>folder|directory|dir) | (?P<files>files?) ) )?
""")
_LIKE_A_PATH = re.compile(r"/|\*|^\.\w|\w\.[a-zA-Z]\w*$|^[A-Z][a-z]+file$|^[A-Z]{6,}$")
_LOCKFILES = ("*.lock", "package-lock.json", "pnpm-lock.yaml", "bun.lockb", "go.sum")
_PRONOUN = cue(r"(?:(?:anything\ )?in\ )?(?:it|them|that|those|these|this|there)(?:\ files?)?")
_SUBJECT = cue(r"(.+?)(?:\ (?:is|are|gets|was|has|comes|wipes|breaks|takes|=|[-–])\ |:\ |\ ?—)")
_WAS_RUN = cue(r"\byou\ (?:just\ )?(?:ran|used)\ ([^,.;]+?)(?:\ again)?[,.;]")
_OTHERS_FOLDERS = ("node_modules", "third_party", "vendor", "dist")
_SCRIPT = re.compile(r"\.(?:sh|py|rb|ps1)$|^(?:\./|bin/|scripts/)")
# A ban on a language is about the code, unless it says "run".
_LANGUAGES = frozenset("python python2 python3 node go ruby php java perl swift bash fly".split())
_RUNNERS = frozenset("uv poetry pipenv pdm hatch bundle npx pnpm yarn bun".split())
_SUBCOMMANDS = frozenset(
    """add amend apply build checkout ci clean commit compose create delete deploy destroy down
    drop edit exec fix get init install merge migrate new pop prune publish pull push rebase release
    reset restore rm run start stash sync test uninstall up update upgrade audit system volume db
    dev pr branch link freeze fmt format cherry-pick revert tag switch worktree patch
    scale""".split()
)
_WITH = cue(r"(?P<deed>.+?)\ (?:with|using|via|through)\ (?P<tool>.+)")
_ANY_DEED = cue(r"\w+(?:\ (?:things|stuff|anything|packages|dependencies|deps|files|code))?")
_ADVERB = cue(r"\w+ly|twice|when(?:ever)?|without|first|alone|often|too|now|late|instead")
_MOST_WORDS = 6


def named_by(phrase: str, fact: str) -> Forbidden:
    """Nothing, unless each item is understood: in "commit or push secrets", both have an object."""
    commands: list[str] = []
    paths: list[str] = []
    verb, items = "", _BETWEEN_ITEMS.split(phrase)
    for item in items:
        rest = item
        if found := _VERB.match(item):
            verb, rest = str(found.lastgroup), item[found.end() :]
        if not rest and item != items[-1]:  # as in "edit or touch the lockfile"
            continue
        if not rest or _PRONOUN.fullmatch(rest) or _PRONOUN.fullmatch(item.partition(" ")[2]):
            item = f"{item.split()[0]} {(rest := _antecedent(fact, verb))}"
        if verb == "edit" and (named := _paths(rest)):
            paths += named
        elif named := _commands(item, rest, verb, fact):
            commands += named
        else:
            return Forbidden()
    return Forbidden(tuple(commands), tuple(paths))


def recommended(clauses: Sequence[str], banned: Sequence[str]) -> tuple[str, ...]:
    """The programs that these clauses name, and through which the banned ones may be run."""
    said = " ".join(clauses).lower()
    named = set(re.findall(r"[\w-]+", said)) & (_RUNNERS | {"python3", "pip3"})
    named |= {"python -m"} if re.search(r"python3? -m", said) else set()
    return tuple(
        sorted(named - {one for command in banned for one in command.split()[0].split("|")})
    )


def paths_in(text: str) -> list[str]:
    spoken = (word.rstrip(".,;:") for word in text.split())
    return [word for word in spoken if _LIKE_A_PATH.search(word.strip("`'\""))]


def is_program(word: str) -> bool:
    return word.strip("` ").lower() in _programs()


def opens(phrase: str) -> bool:
    """Whether it starts with a command."""
    return phrase.startswith(("`", "--")) or is_program(phrase.partition(" ")[0])


def _commands(item: str, rest: str, verb: str, fact: str) -> list[str]:
    if found := commands_for(item) or commands_for(item.replace("`", "")):
        return found
    if verb == "edit":
        return []
    if found := commands_for(f"{'run' if item.startswith('do ') else verb} {rest}"):
        return found
    if (joined := _WITH.fullmatch(rest)) and opens(tool := joined["tool"]):
        deed = joined["deed"].replace("`", "")
        if deed.startswith("-") or (tool == "sudo" and opens(deed)):  # "--force with npm"
            rest = f"{tool.strip('`')} {deed}"
        elif not verb and not tool.startswith("-") and (" " in tool or _ANY_DEED.fullmatch(deed)):
            rest = tool  # "install things with brew"
    rest = _AROUND_A_COMMAND.sub("", re.sub(r"(?i) with (?:the )?(?=`?-)", " ", rest))
    is_quoted = rest[:1] in "`'\"" and rest[-1:] == rest[:1]
    parts = re.sub("[`'\"]", "", rest).split()
    if len(parts) == 1 and all(map(is_program, names := parts[0].split("/"))):
        return [{"maven": "mvn"}.get(name.lower(), name.lower()) for name in names]
    if parts[1:] and parts[0].lower() in ("commit", "push", "reset", "rebase", "checkout", "clean"):
        parts = ["git", *parts] if parts[1].startswith("-") else parts
    if not 0 < len(parts) <= _MOST_WORDS or not all(
        re.fullmatch(r"[\w./:=@+-]+", p, re.A) for p in parts
    ):
        return []
    if not _is_a_command(parts[0], verb, fact, is_sure=is_quoted or len(parts) > 1):
        return []
    operands = [part for part in parts[1:] if not part.startswith("-")]
    if not is_quoted and not _are_arguments(operands, parts, verb):
        return []
    program = parts[0] if _SCRIPT.search(parts[0]) or parts[0][0] == "-" else parts[0].lower()
    if parts[:2] == ["git", "add"] and parts[2:] in (["."], ["./"], ["-A"], ["--all"]):
        return commands_for("git add all")
    if program in ("python", "python3") and parts[1:] and _SCRIPT.search(parts[1]):
        return [" ".join(parts[1:])]
    return [" ".join([program, *parts[1:]])]


def _is_a_command(first: str, verb: str, fact: str, *, is_sure: bool) -> bool:
    if is_program(first) or re.fullmatch(r"--?[a-zA-Z][\w=.-]{3,}", first) or _SCRIPT.search(first):
        return True
    if first.lower() in _LANGUAGES:
        return verb == "run" or is_sure or bool(re.search(r"python3|uv run", fact))
    is_a_name = first.islower() and first not in _english()
    return verb == "run" and (
        f"`{first}" in fact or (is_a_name and not first.endswith(("s", "ing")))
    )


@cache
def _english() -> frozenset[str]:
    return frozenset(words.words(" ".join(text for _, text in examples.labelled())))


def _are_arguments(operands: list[str], parts: list[str], verb: str) -> bool:
    """Unquoted, they might be the rest of the sentence: "use git submodules", "run jest twice"."""

    def is_argument(word: str) -> bool:
        is_script_name = "run" in parts[1:2] and word == parts[2] if parts[2:] else False
        is_prose = word.lower() in words.STOP_WORDS or _ADVERB.fullmatch(word)
        is_named = verb == "run" and not is_prose
        return word in _SUBCOMMANDS or not word.isalpha() or is_script_name or is_named

    return all(map(is_argument, operands))


def _paths(phrase: str) -> list[str]:
    if re.fullmatch(r"(?i)(?:the |any )?lock ?files?", phrase):
        return list(_LOCKFILES)
    if not (found := _PATH_PHRASE.fullmatch(phrase)):
        return []
    path = found["path"].removeprefix("@")
    if found["files"] and re.fullmatch(
        r"(?:\.[a-z]\w*)+", path
    ):  # "the .env files", "any .lock file"
        return [f"*{path}", f"{path}.*"] if found["files"] == "files" or "any" in phrase else [path]
    if _LIKE_A_PATH.search(path) and path.strip("./*~"):
        return [path]
    is_folder = found["folder"] or found["within"] or path in _OTHERS_FOLDERS
    return (
        [f"{path}/"]
        if is_folder and path.lower() not in (*words.STOP_WORDS, "root", "production")
        else []
    )


def _antecedent(fact: str, verb: str) -> str:
    """What "it" is: what the fact opens with, or else the one thing of the kind that it names."""
    if (opening := _SUBJECT.match(fact)) and (
        _paths(opening[1]) if verb == "edit" else opens(opening[1])
    ):
        return opening[1]
    if verb == "edit":
        named = paths_in(fact)
    else:
        named = re.findall(r"`[^`]+`", fact) or _WAS_RUN.findall(fact)
        named = named or re.findall(r"\b(?:server|migrations)\b", fact)
    return named[0] if len(set(named)) == 1 else ""


@cache
def _programs() -> frozenset[str]:
    lines = Path(__file__).with_name("programs.txt").read_text().splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())


# --- What people forbid in words rather than by a command's name, and the commands that do it.

_THE = r"(?:(?:the|a|an|any|my|our|new|local|all(?:\ the)?)\ )*"
_RUN = r"(?:run(?:ning|s)?|execut\w+|kick(?:ing)?\ off|trigger\w*)"
_START = rf"(?:{_RUN}|(?:re)?start\w*|launch\w*|(?:spin|fir|bring|boot)\w*\ up)"
_MAKE = r"(?:mak\w+|creat\w+|do|doing|open\w*)"
_CHANGES = rf"(?:\ {_THE}(?:changes|code|anything|things|stuff|work|commits))?"
_PUSH = r"(?:git\ )?push(?:es|ing)?"
_FORCE_PUSH = (
    rf"(?:(?:do|use|using)\ {_THE})?(?:git\ )?force[\ -]?push(?:es|ing)?|push\ with\ force"
)
_BRANCH = r"""(?:\ (?:directly|straight))?\ (?:(?:in|on)?to|on)\ (?:the\ )?`?(?:origin[/\ ])?
    (?P<branch>main|master|develop|trunk|production|prod|release|staging)`?(?:\ branch)?"""
_FORCE = "--force*"

_TABLE = {
    rf"{_FORCE_PUSH}": [f"git push {_FORCE}"],
    rf"(?:{_FORCE_PUSH}){_BRANCH}": [f"git push {{branch}} {_FORCE}"],
    rf"(?:direct\ )?{_PUSH}{_CHANGES}{_BRANCH}": ["git push {branch}"],
    rf"{_PUSH}{_CHANGES}(?:\ to\ {_THE}(?:remote|origin|github|gitlab|git))?": ["git push"],
    rf"(?:auto[\ -]?)?commit(?:s|ting)?{_CHANGES}(?:\ to\ git)?": ["git commit"],
    rf"{_MAKE}\ {_THE}(?:git\ )?commits?": ["git commit"],
    rf"amend(?:ing)?(?:\ {_THE}commits?)?": ["git commit --amend"],
    r"rebas(?:e|es|ing)": ["git rebase", "git pull --rebase"],
    rf"stash(?:ing)?{_CHANGES}": ["git stash"],
    r"cherry[\ -]?pick(?:s|ing)?": ["git cherry-pick"],
    rf"(?:do\ {_THE})?(?:git\ )?(?:hard[\ -]resets?|reset\ (?:--)?hard)": ["git reset --hard"],
    r"(?:stag(?:e|ing)|git\ add)\ (?:everything|all(?:\ files)?)": ["git add .", "git add --all"],
    rf"(?:skip|bypass)\w*\ {_THE}(?:(?:git|(?:pre-?)?commit|pre-push)\ )*(?:hooks?|pre-?commit)": [
        "git --no-verify"
    ],
    rf"{_MAKE}\ {_THE}branch(?:es)?": ["git checkout -b", "git switch -c"],
    rf"{_MAKE}\ {_THE}(?:prs?|pull\ requests?)": ["gh pr create"],
    rf"merg(?:e|ing)\ {_THE}(?:prs?|pull\ requests?)": ["gh pr merge"],
    rf"""{_START}\ {_THE}(?:[\w.]+\ (?=dev))?
        (?:(?:dev|development|web|backend|frontend)[\ -])?
        (?:servers?|app|application)""": [
        "RUN dev|dev:*|start|start:*|serve|server|s|phx.server",
        "vite|next|nuxt|astro|ng|expo|fastapi|hugo|jekyll|artisan dev|start|serve|server",
        "manage.py runserver",
        "flask|streamlit run",
        "uvicorn|gunicorn|nodemon|http.server",
    ],
    rf"""(?:{_RUN}|apply\w*)\ {_THE}
        (?:(?:db|database|schema|django|prisma|alembic|rails)\ )?migrations?
        |migrate(?:\ the\ (?:db|database))?""": [
        "RUN migrate|migrate:*|*:migrate|*-migrate|ecto.migrate|migration:run",
        "manage.py|django-admin|artisan|knex|sequelize|sequelize-cli|flyway|drizzle-kit|prisma"
        " migrate|migrate:*|db:migrate",
        "alembic upgrade|downgrade",
        "flask db upgrade",
        "diesel|sqlx migration|migrate run",
        "dotnet ef database update",
    ],
    rf"{_RUN}\ {_THE}(?:tests|test\ suite)": [
        "RUN test|test:*",
        "pytest|jest|vitest|rspec|phpunit",
        "go|cargo|dotnet|mvn|gradle|gradlew|flutter test",
    ],
    rf"{_RUN}\ {_THE}(?:e2e|end-to-end)(?:\ (?:tests|suite))?": [
        "RUN *e2e*",
        "playwright test",
        "cypress run",
    ],
    rf"{_RUN}\ {_THE}builds?|build\ the\ (?:app|project)": [
        "RUN build",
        "next|vite|go|cargo|dotnet|gradle|gradlew|flutter build",
    ],
    rf"deploy(?:s|ing)?{_CHANGES}|{_RUN}\ {_THE}deploy(?:s|ments?)?": [
        "RUN deploy|deploy:*",
        "fly|flyctl|vercel|netlify|wrangler|firebase|serverless|cdk|sam deploy",
        "deploy.sh",
    ],
    rf"publish(?:ing)?(?:\ {_THE}(?:packages?|crates?|anything))?": [
        "npm|pnpm|yarn|bun|cargo|poetry|uv publish",
        "twine upload",
    ],
    rf"install(?:ing)?\ (?:{_THE}\w+\ globally|global\ packages)": [
        "npm|pnpm|bun install|add --global",
        "yarn global add",
    ],
    rf"(?:{_RUN}|do|install)\ (?:anything|commands|things|stuff)\ (?:with\ sudo|as\ root)": [
        "sudo"
    ],
}
_PATTERNS = [(re.compile(words, re.I | re.X), commands) for words, commands in _TABLE.items()]


def commands_for(phrase: str) -> list[str]:
    """
    >>> commands_for("push directly to main"), commands_for("push secrets")
    (['git push main'], [])
    """
    for pattern, commands in _PATTERNS:
        if found := pattern.fullmatch(phrase):
            return [command.format(**found.groupdict()) for command in commands]
    return []
