"""The packages of a monorepo: the folders below its top that have a manifest of their own."""

from pathlib import Path

from abhimem.text.cues import cue

_MANIFESTS = (
    "package.json deno.json pyproject.toml setup.py requirements.txt Cargo.toml go.mod pom.xml"
    " build.gradle build.gradle.kts Gemfile composer.json mix.exs pubspec.yaml Package.swift"
    " project.json *.csproj"
).split()
# How a sentence opens that is about one: "In packages/web…", "for the api service…".
_OPENING = cue(r"""
    \W* (?:in|inside|under|for) \s+ (?:the\s+)? [`'"]? (?:\./)?
    (?P<name> \w[\w.-]* (?:/\w[\w.-]*)* ) (?= [/`'",] | \s+(?:package|app|service|crate|we)\b )
""")


def around(top: str, part: str) -> str | None:
    """The package that holds a folder. Both are paths from `top`."""
    above = [folder for folder in (Path(part), *Path(part).parents) if folder.name]
    return next((str(folder) for folder in above if _is_package(Path(top, folder))), None)


def name_in(text: str) -> str | None:
    """
    >>> name_in("In packages/web we use vitest"), name_in("We use vitest")
    ('packages/web', None)
    """
    return found["name"] if (found := _OPENING.match(text[:200])) else None


def named(top: str, name: str) -> str | None:
    """The one package with that path or name."""
    found = [one for one in (Path(top, name), *Path(top).glob(f"*/{name}")) if _is_package(one)]
    return str(found[0].relative_to(top)) if len(found) == 1 else None


def _is_package(folder: Path) -> bool:
    return "node_modules" not in folder.parts and any(any(folder.glob(n)) for n in _MANIFESTS)
