"""Roles that have one holder at a time: "Ana is the release manager", "The broker is Kafka"."""

import re

from abhimem.reconcile.alternatives import role_of
from abhimem.reconcile.claims import parse

_MAX_CHARS = 200  # the patterns backtrack, and a longer text is no simple statement of a role
_FLAGS = re.IGNORECASE | re.VERBOSE
_ARTICLE = r"(?:the|our|my) \s+ (?: (?:user|project|team)'s \s+ | new \s+ )?"
_NAME = r"(?P<name> [\w.+\#/:-]+ (?:[ ][A-Z]\w+)? )"
_FORMS = [
    re.compile(form, _FLAGS)
    for form in (
        rf"{_NAME} [ ] (?:is|took[ ]over[ ]as) [ ] (?:now[ ])? {_ARTICLE} (?P<role>.+)",
        rf"{_ARTICLE} (?P<role>.+?) [ ]is[ ] (?:(?:now|called|an?)[ ])? {_NAME}",
        rf"{_NAME} [ ] (?:now[ ])? (?P<role> (?:owns|leads|heads|chairs|manages) [ ] .+ )",
        rf"(?P<role> .+ [ ]is[ ] (?:now[ ])? (?:owned|led) ) [ ]by[ ] {_NAME}",
    )
]
_COMPOUND_QUALITY = re.compile(
    r"\w+-(?:safe|only|free|aware|ready|proof|friendly|[a-z]+(?:ed|[ae]nt))"
)
_ENDING = re.compile(r"(?: (?:now|from now on|these days))?[.!]?$", re.IGNORECASE)
_ONE_HOLDER = re.compile(
    r"""\b(?:
        the | now | new | default | main | primary | only
        | owns | chairs | manages | leads? | heads?
        | manager | boss | owner | maintainer | director | chief | c[etf]o | pm | dba | admin\w*
        | provider | database | editor | shell
    )\b""",
    _FLAGS,
)
_ATTRIBUTE = re.compile(
    r"""[ ]is[ ]called[ ]
    | \b(?:
        level | mode | format | region | branch | name | colou?r | zone | language | theme | style
        | prefix | strategy | size | currency | locale | licen[cs]e | engine | channel
    )[ ]is[ ]""",
    _FLAGS,
)


def has_new_holder(earlier: str, later: str) -> bool:
    """Whether both texts give the same role, each to another holder."""
    before, after = _holders(earlier), _holders(later)
    return any(_are_two_holders(before[role], after[role]) for role in before.keys() & after.keys())


def _are_two_holders(first: str, second: str) -> bool:
    old, new = parse(first).content, parse(second).content
    # "The API is REST" and "The API is HTTPS-only" are two qualities, not two holders.
    same_kind = set(map(role_of, old)) == set(map(role_of, new))
    proper_names = all(re.match("[A-Z][a-z]", name) for name in (first, second))
    return old != new and (same_kind or proper_names)


def _holders(text: str) -> dict[frozenset[str], str]:
    """The words of each role that `text` gives, and who holds it."""
    text = _ENDING.sub("", text.strip()[:_MAX_CHARS])
    found = {}
    for form in filter(None, (pattern.fullmatch(text) for pattern in _FORMS)):
        name, role = parse(form["name"]), parse(form["role"])
        if form.start("name") == 0:  # someone may have many colleagues, but has one manager
            is_holder = bool(_ONE_HOLDER.search(text, form.end("name")))
        else:  # "The API is slow" gives a quality, of which there may be many
            is_holder = bool(not form["name"].islower() or name.names or _ATTRIBUTE.search(text))
            is_holder &= not _COMPOUND_QUALITY.fullmatch(form["name"])
        if is_holder and name.content and role.content and not role.denied:
            found[role.content] = form["name"]
    return found
