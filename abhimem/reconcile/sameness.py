"""Whether two facts say the same. Each difference between them must be one known to be harmless.

A fact that is dropped as a repeat is lost without a sign, and any word may be the one that matters.
So the lists here name what may differ, and a word that is on none of them keeps two facts apart.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from abhimem.reconcile import forms, wording
from abhimem.reconcile.alternatives import role_of, usual_spelling
from abhimem.reconcile.claims import is_value, parse
from abhimem.reconcile.wording import BE, PAUSE, Word
from abhimem.text import dates

_MAX_WORDS = 120  # matching is quadratic, and a longer text is seldom said again in other words
_ARTICLES = frozenset("the a an".split())
_GRAMMAR = _ARTICLES | BE | {PAUSE}
_EMPTY = frozenset(
    "please pls btw fyi ok okay ever really simply basically actually "
    "what where which that who there".split()
)
_PREPOSITIONS = frozenset("of in on at for to into from by with via through over as".split())
_SLIGHT_PREPOSITIONS = frozenset("of in on at for as".split())
_LIKE_PREPOSITIONS = [{"with", "via", "through", "over"}, {"in", "with", "through"}, {"to", "into"}]
# One of two facts may have words of a kind that the other lacks. If both have, they are opposed.
_SPARE_IN_GRAMMAR = [frozenset("our my this".split())]
_SPARE_IN_REWORDING = [
    frozenset(kind.split())
    for kind in (
        "we our us i my me you your this",
        "all every each any always",
        "must should",  # only against an order
        "use have do go come run keep store hold live sit locate base write make put take set "
        "happen call name",
        "amount branch command date day directory file folder format framework language library "
        "number package place protocol server service system time tool value version",
    )
]
# Phrases that count as one word in a rewording.
_PHRASES = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), word)
    for pattern, word in (
        (r"(?:do|does) ?n[o']?t (?:have|need) to|need ?n[o']t", "needless"),
        (r"(?:not|(?:do|does)n'?t) (?:always|all|every)", "partly"),
        (r"every (?=\d|two|three|four|five|six|ten|other)", "recurring "),
        (r"(?:have|has|needs?) to|(?:is|are) required to", "must"),
        (r"(?:make|be) sure(?: to| that| you)?|remember to", ""),
        (r"instead of|rather than", "instead"),
        (r"(?:ahead of|prior to)", "before"),
        (r"(?:is|are) (?:responsible for|in charge of|the owner of)", "owns"),
        (r"(?<=go) out|(?<=goes) out|(?<=take) place|(?<=takes) place", ""),
        (r"pull requests?", "PRs"),
        (r"times? out", "timeout"),
        (r"(?:in|for) this (?:repo|repository|project|codebase)", ""),
        (rf"(?:on )?({dates.WEEKDAY})s|(?:every|each) ({dates.WEEKDAY})", r"recurring \1\2"),
        (r"(hour|week|month|night|year)ly", r"every \1"),
        (r"daily", "every day"),
        (r"(prefers? .{1,60}?) (?:over|to)(?= \w+(?: \w+)?\W*$)", r"\1 instead"),
    )
]


class _Term(NamedTuple):
    """A word that says something, with the grammar around it."""

    word: Word
    link: str  # the preposition before it, or "'s" if it is an owner
    after: tuple[str, ...]  # the grammar between it and the term before


class _Side(NamedTuple):
    terms: list[_Term]
    pasts: int  # how many of its verbs are in the past tense
    is_order: bool


def is_same_text(earlier: str, later: str) -> bool:
    """But for case, punctuation, articles, contractions and endings that leave the tense alone."""
    old, new = (
        [word for word in wording.read(text) if not _is_among(word, _ARTICLES | {PAUSE})]
        for text in (earlier, later)
    )
    if not old or len(old) != len(new):
        return earlier == later
    pairs = zip(old, new, strict=True)
    return all(_is_same_word(a, b) and a.is_owner == b.is_owner for a, b in pairs)


def is_same_statement(earlier: str, later: str) -> bool:
    """The same words in another grammar: the passive, "of" for "'s", a clause moved."""
    return _say_the_same(earlier, later, reworded=False)


def is_reworded(earlier: str, later: str) -> bool:
    """Besides the grammar, they differ only in synonyms and in words that add nothing."""
    return _say_the_same(_with_phrases(earlier), _with_phrases(later), reworded=True)


def _with_phrases(text: str) -> str:
    for pattern, word in _PHRASES:
        text = pattern.sub(word, text)
    return text


def _say_the_same(earlier: str, later: str, *, reworded: bool) -> bool:
    if max(len(wording.read(text)) for text in (earlier, later)) > _MAX_WORDS:
        return False
    old, new = _side(earlier, reworded), _side(later, reworded)
    matches = _match(old.terms, new.terms, reworded)
    lost = [term for n, term in enumerate(old.terms) if n not in matches]
    gained = [term for n, term in enumerate(new.terms) if n not in matches.values()]
    if not matches or old.pasts != new.pasts or not _are_spare(lost, gained, reworded):
        return False
    if (_obliges(lost) and not new.is_order) or (_obliges(gained) and not old.is_order):
        return False
    pairs = [(old.terms[a], new.terms[b]) for a, b in sorted(matches.items())]
    if not _is_order_harmless(old.terms, new.terms, matches):
        return False
    is_recast = bool(lost or gained) or _places(matches) != sorted(matches.values())
    return all(_are_linked_alike(a, b, reworded, is_recast) for a, b in pairs) and all(
        is_recast or _is_same_in_place(a, b) for a, b in pairs
    )


def _side(text: str, reworded: bool) -> _Side:
    said = wording.in_active_voice(wording.read(text))
    grammar = _GRAMMAR | _EMPTY if reworded else _GRAMMAR
    terms: list[_Term] = []
    link, between, pasts = "", list[str](), 0
    for index, word in enumerate(said):
        following = said[index + 1].text if index + 1 < len(said) else PAUSE
        is_passive = not BE.isdisjoint(one.text for one in said[max(0, index - 3) : index])
        pasts += word.text in ("was", "were") or (forms.is_past(word.text) and not is_passive)
        if _is_among(word, grammar) and not (word.text.startswith("get") and _is_verb(following)):
            between.append(word.text)
        elif _is_link(word, following) and not link:
            link = word.text
            between.append(link)
        else:
            terms.append(_Term(word, "'s" if word.is_owner else link, tuple(between)))
            # In "to our server" the preposition is the server's as well.
            link, between = link if _is_determiner(word) else "", []
    is_order = not parse(text).subject or not {"always", "never"}.isdisjoint(w.text for w in said)
    return _Side(terms, pasts, is_order)


def _is_verb(following: str) -> bool:
    """Whether "get" is a verb of its own, unlike in "gets cached"."""
    return not forms.is_past(following)


def _is_among(word: Word, texts: frozenset[str]) -> bool:
    return word.text in texts and not word.is_name


def _is_link(word: Word, following: str) -> bool:
    """Not the "on" of "turn it on", nor the "over" of "over 5 MB"."""
    is_bound = word.text == "over" and following[0].isdigit()
    return _is_among(word, _PREPOSITIONS) and following != PAUSE and not is_bound


def _is_determiner(word: Word) -> bool:
    return word.text in ("our", "my", "your", "this", "all", "every", "each", "any")


def _is_same_word(first: Word, second: Word) -> bool:
    if first.text == second.text:
        return True
    if role_of(first.text) and usual_spelling(first.text) == usual_spelling(second.text):
        return not forms.is_past(first.text) and not forms.is_past(second.text)
    is_name = first.is_name or second.is_name
    return not is_name and bool(forms.singulars(first.text) & forms.singulars(second.text))


def _is_other_form(first: Word, second: Word) -> bool:
    is_name = first.is_name or second.is_name
    return not is_name and bool(forms.roots(first.text) & forms.roots(second.text))


def _is_synonym(first: Word, second: Word) -> bool:
    is_name = first.is_name or second.is_name
    return not is_name and forms.are_synonyms(first.text, second.text)


def _match(old: list[_Term], new: list[_Term], reworded: bool) -> dict[int, int]:
    """For the place of each term in `old`, that of its like in `new`. The closest pair up first."""
    matches: dict[int, int] = {}
    for are_alike in (_is_same_word, _is_other_form, _is_synonym)[: 3 if reworded else 2]:
        free = [n for n in range(len(new)) if n not in matches.values()]
        for place in (n for n in range(len(old)) if n not in matches):
            found = next((n for n in free if are_alike(old[place].word, new[n].word)), None)
            if found is not None:
                matches[place] = found
                free.remove(found)
    return matches


def _places(matches: dict[int, int]) -> list[int]:
    return [place for _, place in sorted(matches.items())]


def _are_spare(lost: list[_Term], gained: list[_Term], reworded: bool) -> bool:
    kinds = _SPARE_IN_REWORDING if reworded else _SPARE_IN_GRAMMAR
    old, new = ({_kind_of(term, kinds) for term in terms} for terms in (lost, gained))
    return None not in old | new and old.isdisjoint(new)


def _kind_of(term: _Term, kinds: list[frozenset[str]]) -> int | None:
    # With a preposition of its own it adds a circumstance: "by me", "in the library".
    if term.word.is_name or (term.link not in ("", "of", "as") and not _is_determiner(term.word)):
        return None
    return next((n for n, kind in enumerate(kinds) if kind & forms.roots(term.word.text)), None)


def _obliges(spare: list[_Term]) -> bool:
    return any(term.word.text in ("must", "should") for term in spare)


def _are_linked_alike(old: _Term, new: _Term, reworded: bool, is_recast: bool) -> bool:
    links = {"of" if term.link == "'s" else term.link for term in (old, new)}
    if len(links) == 1 or links == {"", "of"}:
        return True
    if not reworded:
        return False
    if "" in links:
        return is_recast or links - {""} <= _SLIGHT_PREPOSITIONS
    return any(links <= alike for alike in _LIKE_PREPOSITIONS)


def _is_same_in_place(old: _Term, new: _Term) -> bool:
    """With nothing else changed, an ending makes another word: "accounts" and "accounting"."""
    if _is_same_word(old.word, new.word) or not _is_other_form(old.word, new.word):
        return True
    return old.after != new.after


def _is_order_harmless(old: list[_Term], new: list[_Term], matches: dict[int, int]) -> bool:
    """The terms come in one order, or one run of them has moved at a joint of the sentence."""
    spare = _SPARE_IN_REWORDING
    telling = {
        a: b for a, b in matches.items() if _kind_of(old[a]._replace(link=""), spare) is None
    }
    runs = _moved_runs(telling)
    if not runs:
        return True
    if len(runs) == 2:
        first, second = runs
        joints = (
            _between(old, first[-1], second[0]),
            _between(new, matches[second[-1]], matches[first[0]]),
        )
        owners = [[t.word.text for t in terms if t.link == "'s"] for terms in (old, new)]
        names = {t.word.text for t in (*old, *new) if t.word.is_name}
        if owners[0] != owners[1] and len(names) > 1:  # who is whose?
            return False
        return joints[0] != joints[1] or (bool(joints[0]) and set(joints[0]) <= _GRAMMAR)
    # The two ends have traded places, which is harmless around "and", or if one is a date.
    if len(runs) == 3 and matches[runs[0][0]] > matches[runs[1][0]] > matches[runs[2][0]]:
        dated = [any(is_value(old[n].word.text) for n in run) for run in (runs[0], runs[2])]
        return dated[0] != dated[1] or [old[n].word.text for n in runs[1]] in (["and"], ["or"])
    return False


def _moved_runs(matches: dict[int, int]) -> list[list[int]]:
    """The runs of places in the earlier that stay together in the later, less the unmoved ends."""
    ranks = {place: rank for rank, place in enumerate(sorted(matches.values()))}
    order = [(place, ranks[other]) for place, other in sorted(matches.items())]
    moved = [n for n, (_, rank) in enumerate(order) if rank != n]
    runs: list[list[int]] = []
    for n in range(moved[0], moved[-1] + 1) if moved else ():
        if not runs or order[n][1] != order[n - 1][1] + 1:
            runs.append([])
        runs[-1].append(order[n][0])
    return runs


def _between(terms: Sequence[_Term], first: int, last: int) -> list[str]:
    """The words between two terms, but for articles."""
    said = [text for term in terms[first + 1 : last + 1] for text in (*term.after, term.word.text)]
    return [text for text in said[:-1] if text not in _ARTICLES]
