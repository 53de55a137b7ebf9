"""The packages of a monorepo: the folders below its top that have a manifest of their own."""

from pathlib import Path

from abhimem.text.cues import cue

_MANIFESTS = (
    "package.json deno.json pyproject.toml setup.py requirements.txt Cargo.toml go.mod pom.xml"
    " build.gradle build.gradle.kts Gemfile composer.json mix.exs pubspec.yaml Package.swift"
    " project.json *.csproj"
).split()
_NOT_OURS = {"node_modules", ".claude", ".worktrees"}
_KIND = r"\s+(?:package|app|service|crate)\b"
_NAME = r"""(?:the\s+)? [`'"]? (?:\./|@)? (?P<name> \w[\w.-]*\w (?:/\w(?:[\w.-]*\w)?)* )"""
_IN = r"\b(?:in|inside|under|for) \s+"
# How a sentence opens that is about one: "In packages/web…", "for the api service…".
_OPENING = cue(rf"""
    \W* {_IN} {_NAME} (?= [/`'",] | {_KIND} | \s+(?:we|always|never|use|don.?t)\b )
""")
_MENTION = cue(rf"(?: ^\W* | {_IN} ) {_NAME} (?P<kind> [/`] | {_KIND} )?")
# Not "the types live in packages/shared", which is for every package to know.
_TELLS_OF_A_CHOICE = cue(r"\b(?:us(?:e[sd]?|ing)|switch|migrat|prefer)")
_LOOKED_AT, _DEPTHS = 400, ("", "*/", "*/*/")


def around(top: str, part: str) -> str | None:
    """The package that holds a folder. Both are paths from `top`."""
    above = [folder for folder in (Path(part), *Path(part).parents) if folder.name]
    return next((str(folder) for folder in above if _is_package(Path(top, folder))), None)


def name_in(text: str) -> str | None:
    """
    >>> name_in("In packages/web we use vitest"), name_in("We use vitest")
    ('packages/web', None)
    """
    return found["name"] if (found := _OPENING.match(text[:_LOOKED_AT])) else None


def mentioned_in(text: str) -> list[str]:
    """Other names of what a sentence may be about.

    >>> mentioned_in("We switched to jest in apps/api."), mentioned_in("The api package uses jest")
    (['apps/api'], ['api'])
    """
    found = (
        _MENTION.finditer(text[:_LOOKED_AT]) if _TELLS_OF_A_CHOICE.search(text[:_LOOKED_AT]) else ()
    )
    return [one["name"] for one in found if one["kind"] or "/" in one["name"]]


def named(top: str, name: str) -> str | None:
    """The folder with that path, or the one package with that name."""
    if "/" in name and Path(top, name).is_dir():
        return name
    last = name.rpartition("/")[2]  # as in @acme/api
    found = [one for depth in _DEPTHS for one in Path(top).glob(depth + last) if _is_package(one)]
    found = [one for one in found if not _NOT_OURS & set(one.relative_to(top).parts)]
    return str(found[0].relative_to(top)) if len(found) == 1 else None


def _is_package(folder: Path) -> bool:
    return any(any(folder.glob(n)) for n in _MANIFESTS)
