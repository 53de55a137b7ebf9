"""Where a learned fact holds: in the project where it was said, with two exceptions.

Its words may say that it holds everywhere, or it may be a habit that was said in two projects.
Either way it must name nothing private, since another project may be another client's.
"""

import re

from abhimem.core.records import LEARNED, Fact
from abhimem.text import examples, words
from abhimem.text.cues import cue, is_standing_rule

_EVERYWHERE = cue(r"""
    \b(?:
        (?:all|any|each|every\ one)(?:\ of)?\ my\ (?:project|repo|codebase)\w*
        | across\ (?:all\ )?(?:my\ )?(?:projects|repos)
        | (?:in|for|on)\ (?:all|every|any)\ (?:project|repo|codebase)\w*+
            (?!\ (?:in|of|at|under|here|for|with|that|we)\b)  # not "in all projects of this team"
        | (?:whatever|whichever|no\ matter(?:\ which|\ what)?)(?:\ the)?\ (?:project|repo)\w*
        | todos\ (?:mis|los)\ proyectos | tous\ (?:mes|les)\ projets
        | (?:allen|jedem)\ (?:meinen\ )?projekte?n?
    )\b
    | 所有项目 | 全てのプロジェクト
""")
_ENDS_IN_NEGATION = cue(
    r"(?:\bnot|n['’]t) (?:\ (?:apply|true|go|hold))? (?:\ (?:in|for|on|to))? \W*$"
)
_THIS_PROJECT = cue(r"""
    \b(?:
        this\ (?:mono)?(?:repo|repository|project|codebase|package)
        | [ne]?est[ea]\ (?:repo\w*|proyecto|projeto) | diese[ms]\ (?:repo\w*|projekt)
        | ce\ (?:projet|dépôt|repo) | questo\ (?:repo\w*|progetto) | этом\ (?:проекте|репо\w*)
    )\b
    | 这个(?:项目|仓库) | この(?:プロジェクト|リポジトリ)
""")
_LOCAL_OR_PRIVATE = cue(r"""
    \b(?:
        this\ (?:\w+\ )?(?:repo|repository|project|codebase|app|service|team|one|job)
        | here | clients? | customers? | nda | confidential | acquisition | merger
        | hier | aqu[íi] | ici | este\ (?:repo|proyecto|projeto) | diese[ms]\ (?:repo|projekt)
        | ce\ projet
    )\b
    | 这个项目 | このプロジェクト
""")
# A host, an address, a path, an account or a long number.
_IDENTIFIER = cue(r"\w[.@/\\:_]\w | \w-\w+-\w | \d{4} | [a-z]\d+\b | [~@]\S")
_CAPITALISED = re.compile(r"(?<=\w )[A-Z][a-z]{2,}\b")
_ENGLISH = re.compile(r"\b(?:the|i|to|always|never|my|for|in)\b", re.IGNORECASE)


def holds_everywhere(text: str) -> bool:
    said = _EVERYWHERE.search(text)
    if not said or _ENDS_IN_NEGATION.search(text[: said.start()]):
        return False
    rest = text.replace(said[0], " ")
    # German capitalises every noun.
    names = _CAPITALISED.findall(rest) if _ENGLISH.search(text) else []
    names_someone = any(not examples.is_everyday(name.lower()) for name in names)
    return not names_someone and not _LOCAL_OR_PRIVATE.search(rest)


def says_this_project(text: str) -> bool:
    """
    >>> says_this_project("In this repo, use tabs"), says_this_project("Use tabs in every repo")
    (True, False)
    """
    return bool(_THIS_PROJECT.search(text)) and not _EVERYWHERE.search(text)


def may_spread(fact: Fact) -> bool:
    """Whether saying it in a second project makes it hold everywhere."""
    is_projects = fact.project and not fact.folder
    return bool(is_projects) and fact.origin in LEARNED and is_harmless_habit(fact)


def is_harmless_habit(fact: Fact) -> bool:
    """Only ways of working count: two projects on one database say nothing of a third.

    People type names in lower case too, so any word that is not an everyday one may be a name.
    """
    is_habit = fact.category == "preference" or (
        fact.category == "project" and is_standing_rule(fact.text)
    )
    if not is_habit or _LOCAL_OR_PRIVATE.search(fact.text) or _IDENTIFIER.search(fact.text):
        return False
    is_everyday = all(map(examples.is_everyday, words.words(fact.text)))
    return is_everyday and not _CAPITALISED.search(fact.text)
