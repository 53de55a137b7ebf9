"""Where a fact holds: what people say of themselves holds everywhere, the rest in its project."""

import re

from abhimem.extract import wording
from abhimem.reconcile import claims
from abhimem.records import Record
from abhimem.text import examples
from abhimem.text.examples import LASTING

_EVERYWHERE = re.compile(
    r"\b(?:(?:all|any|each)(?: of)? my (?:project|repo)\w*|across (?:all )?(?:projects|repos)"
    r"|(?:in|for) (?:all|every|any) (?:project|repo|codebase)\w*(?! (?:in|of|at|under|here)\b)"
    r"|whatever the project|todos (?:mis|los) proyectos|(?:allen|jedem) (?:meinen )?projekte?n?"
    r"|tous (?:mes|les) projets)\b|所有项目|全てのプロジェクト",
    re.IGNORECASE,
)
_HERE = re.compile(
    r"\b(?:this (?:\w+ )?(?:repo|repository|project|codebase|app|service|team|one|job)|here|hier"
    r"|aqu[íi]|ici|este (?:repo|proyecto|projeto)|diese[ms] (?:repo|projekt)|ce projet|clients?"
    r"|customers?)\b|这个项目|このプロジェクト",
    re.IGNORECASE,
)
_OTHERS = re.compile(
    r"\b(?:we|our|(?-i:us)|team|company|my (?:\w+ )?manager|boss|colleague|wir"
    r"|unser\w*|nous|notre|nuestr\w+)\b"
    r"|\b(?:ask|tell|ping|tag|cc|with|by|that) (?-i:[A-Z][a-z]+) (?:to|for|on|about|before|first"
    r"|reviews?|approves?)\b|\bi(?:'?m| am)? (?:own|maintain|lead|responsible|in charge)\b"
    r"|\bthe (?:\w+ )?(?:lead|owner|maintainer)\b",
    re.IGNORECASE,
)
_SELF = re.compile(
    r"\b(?:i|im|ive|id|my|me|your? (?:answer|repl|respons)\w+|ich|mir|mein\w*|je|j|mon|yo|soy|mi"
    r"|prefiero|eu|sou|prefiro|preferisco|sono|ik|я|мне|wolę|jestem)\b|我(?!们)|私|僕|저는|나는"
    r"|\b(?:answer|reply|respond|responde|antworte|réponds)\b",
    re.IGNORECASE,
)
_STANDING = re.compile(r"\b(?:always|never|whenever|from now on)\b", re.IGNORECASE)
_TRAIT = re.compile(r"(i(?:['’]?m| am) [^,]{3,60}?),? so ", re.IGNORECASE)
_THE_USER = re.compile(r"^(?:the )?user(?:('s)| (is)| (\w+?)s\b)?", re.IGNORECASE)


def holds_everywhere(text: str, category: str) -> bool:
    if _EVERYWHERE.search(text) and not _names_someone(text):
        return True
    text = _THE_USER.sub(_first_person, text)
    if trait := _TRAIT.match(text):  # what follows from it here doesn't make it less true elsewhere
        text = trait[1]
    if category == "task" or _HERE.search(text) or _OTHERS.search(text) or not _SELF.search(text):
        return False
    odds = wording.label_odds(text)
    personal = odds["self"] + odds["preference"]
    if odds["preference"] > odds["self"] and _names_someone(text):
        return False
    return personal > max(0.3, sum(odds[label] for label in LASTING) - personal)


def _names_someone(text: str) -> bool:
    """A name that is no known tool may be a colleague's or a client's."""
    names = {name.lower() for name in re.findall(r"(?<=\w )[A-Z][a-z]{2,}\b", text)}
    is_english = re.search(r"(?i)\b(the|i|to|always|never|my|for|in)\b", text)  # German capitalises
    return bool(is_english and [n for n in names - examples.things() if not claims.role_of(n)])


def may_spread(fact: Record) -> bool:
    """Whether saying it in a second project makes it hold everywhere.

    Only ways of working do. Two projects on one database say nothing of a third.
    """
    learned = fact.origin in ("model", "rules")
    is_rule = fact.category == "preference" or (
        fact.category == "project" and bool(_STANDING.search(fact.text))
    )
    is_local = _HERE.search(fact.text) or _names_someone(fact.text)
    return bool(fact.project) and learned and is_rule and not is_local


def _first_person(start: re.Match[str]) -> str:
    return "my" if start[1] else "i am" if start[2] else f"i {start[3] or ''}".strip()
