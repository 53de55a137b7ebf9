"""Whether two facts say the same. Each difference between them must be one known to be harmless.

A fact that is dropped as a repeat is lost without a sign, and any word may be the one that matters.
So the lists here name what may differ, and a word that is on none of them keeps two facts apart.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from abhimem.compare import wording
from abhimem.compare.claims import is_value, parse, role_of, usual_spelling
from abhimem.compare.wording import BE, PAUSE, Word
from abhimem.text import dates


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_PERIOD = "(?:second|minute|hour|day|night|week|month|year|other)"
_MAX_CHARS = 600  # matching is quadratic, and a longer text is seldom said again in other words
_ARTICLES = _set("the a an")
_GRAMMAR = _ARTICLES | BE | {PAUSE}
_EMPTY = _set(
    "please pls plz btw fyi ok okay ever really simply basically actually currently there very so "
    "again thanks thx just quite pretty honestly obviously definitely certainly totally absolutely "
    "essentially literally oh well yeah hey anyway right itself kindly here own entire whole actual"
)
_SLIGHT_PREPOSITIONS = _set("of in on at for as with via through over")
_PREPOSITIONS = _SLIGHT_PREPOSITIONS | _set("to into from by")
_LIKE_PREPOSITIONS = [
    *(_set("with via through over"), _set("in with through"), _set("to into")),
    *(_set("as for"), _set("in into")),
]
_OURS = _set("our my your this")
_SELF = _set("i me my")
_PRONOUNS = _OURS | _SELF | _set("we us you")
_ALL = _set("all every each any always")
_MODALS = _set("must should")
_LIGHTEST_VERBS = _set("use have do go get")
_EMPTY_VERBS = _set("come run live sit happen")
_LIGHT_VERBS = _EMPTY_VERBS | _set(
    "keep store hold locate base write put take set read send report listen handle manage serve "
    "define perform process provide host save"
)
_KIND_NOUNS = _set(
    "branch code command date day directory file folder format framework language library "
    "management number package place protocol server service standard style system time tool "
    "version"
)
_MEASURES = _set("amount value")
# One of two facts may have words of a kind that the other lacks. If both have, they are opposed.
_SPARE = [_LIGHTEST_VERBS, _LIGHT_VERBS, _KIND_NOUNS, _MEASURES, _PRONOUNS, _ALL, _MODALS]
# One way to put what a rewording may put in several.
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"^(.+?) (?:is|are) (?:what|where) (.+ (?:from|to|in|on|at|with))\W*$", r"\2 \1"),
        (r"^(.+?) is when (.+?)\W*$", r"\2 on \1"),
        (r"^(always |we |)use (\S+) to (.+?)\W*$", r"\1\3 with \2"),
        (r"^((?:before|after|when|if) [^,]+), ([^,]+?)\W*$", r"\2 \1"),
        (r"\b(?:(?:do|does) ?n[o']?t (?:have|need) to|need ?n[o']t)\b", "needless"),
        (r"\b(?:(?:have|has|needs?|ought|(?:is|are) required) to|gotta)\b", "must"),
        (r"\b(?:(?:make|be) sure(?: to| that| you)?|remember to)\b", ""),
        (r"\b(?:instead of|rather than)\b", "instead"),
        (r"\b(prefers? .{1,60}?) (?:over|to)(?= \w+(?: \w+)?\W*$)", r"\1 instead"),
        (r"\b(?:ahead of|prior to)\b", "before"),
        (r"\bby hand\b", "manually"),
        (
            r"^(?:remember|note|(?:keep|bear) in mind|as I said|just so you know),? (?:that )?",
            "",
        ),
        (
            r",? ?\b(?:by the way|in order(?= to)|to be(?= \w+ing)|first(?= before))\b",
            "",
        ),
        (
            r"\b(print|clean|set|fill|write|sort|figure|split|start|open) (?:out|up)(?= [a-z]+ \w)",
            r"\1",
        ),
        (r"(?<=is )just(?= an? )", "only"),
        (r"\b(?:turn|switch) on\b", "enable"),
        (r"\b(?:turn|switch) off\b", "disable"),
        (r"\bno one\b", "nobody"),
        (r"\b(assume|ensure|think|know) that\b", r"\1"),
        (r"\band not\b", "not"),
        (r"\bonce(?= (?:they|it|the|you|we)\b)", "after"),
        (r"\b(?:log|sign) ?in(?= (?:via|through|with|to)\b)", "login"),
        (r"\bdevelopment(?= (?:server|environment|database|branch|build|dependenc|mode))", "dev"),
        (r"\bnext to\b", "beside"),
        (rf"\b(?:about|around|roughly|approximately)(?= (?:\d|an? {_PERIOD}))", "roughly"),
        (r"\bwhere(?:ver)?(?= (?:possible|you can|needed))|\bif(?= possible)", "when"),
        (r"\bonce an?\b", "every"),
        (r"\b(?:when|while|upon) (?=\w+ing\b)", "on "),
        (r"\b(?:less|fewer|shorter|smaller) than\b|\bbelow(?= \d)", "under"),
        (r"\b(?:(?<=\bask)|(?<=\btell)|(?<=\bshow)) me\b|(?<=ing) first\b|(?<=\ba) new\b", ""),
        (r"\b(?:is|are) (?:responsible for|in charge of)\b", "owns"),
        (r"\b(is|are) (?:set to|(?:called|named)(?= \S+$))", r"\1"),
        (r"\b(go|goes) out\b|\b(takes?) place\b", r"\1\2"),
        (r"\bpull requests?\b", "PRs"),
        (r"\btimes? out after\b", "timeout is"),
        (r"\b(?:in|for) this (?:repo|repository|project|codebase)\b", ""),
        # "Every Friday" is a schedule, which "on Friday" is not.
        (rf"\b(?:on )?({dates.WEEKDAY})s\b", r"every \1"),
        (r"\b(hour|week|month|night|year)ly\b", r"every \1"),
        (r"\bdaily\b", "every day"),
        (rf"\b(?:once )?(?:every|each|per|(?<=s )an?) (?=\d|{dates.WEEKDAY}|{_PERIOD}\b)", "per "),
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
    was_passive: bool  # and has been turned round
    names: frozenset[str]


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
    return _say_the_same(earlier, later, reworded=True)


def _say_the_same(earlier: str, later: str, *, reworded: bool) -> bool:
    if max(len(earlier), len(later)) > _MAX_CHARS:
        return False
    old, new = _side(earlier, reworded), _side(later, reworded)
    matches = _match(old.terms, new.terms, reworded)
    if not matches or old.pasts != new.pasts or not _is_order_harmless(old, new, matches):
        return False
    pairs = [(old.terms[a], new.terms[b]) for a, b in matches.items()]
    has_moved = bool(_moved_runs(matches))
    lost = _spare_kinds(old, set(matches), new, reworded, has_moved)
    gained = _spare_kinds(new, set(matches.values()), old, reworded, has_moved)
    if None in lost | gained or (lost & gained) - {_LIGHT_VERBS}:
        return False
    verbs = (lost | gained) & {_LIGHTEST_VERBS, _LIGHT_VERBS}
    is_same_frame = not has_moved and all(a.link == b.link for a, b in pairs)
    said = {root for term in (*old.terms, *new.terms) for root in wording.roots(term.word.text)}
    # "Reads" for "writes" is another fact, however light the two are. "Comes from" says nothing.
    is_vague = said & (_EMPTY_VERBS | _LIGHTEST_VERBS) and not (old.is_order or new.is_order)
    if is_same_frame and lost & verbs and gained & verbs and not is_vague:
        return False
    is_recast = has_moved or bool(verbs) or old.was_passive != new.was_passive
    return all(_are_linked_alike(a, b, reworded, is_recast) for a, b in pairs) and (
        is_recast or all(_is_same_in_place(a, b, bool(lost or gained)) for a, b in pairs)
    )


@lru_cache(2048)
def _side(text: str, reworded: bool) -> _Side:
    for pattern, replacement in _PHRASES if reworded else ():
        text = pattern.sub(replacement, text)
    said = wording.in_active_voice(wording.read(text))
    grammar = _GRAMMAR | _EMPTY if reworded else _GRAMMAR
    terms: list[_Term] = []
    link, between, pasts = "", list[str](), 0
    for index, word in enumerate(said):
        following = said[index + 1].text if index + 1 < len(said) else PAUSE
        is_passive = not BE.isdisjoint(one.text for one in said[max(0, index - 3) : index])
        pasts += word.text in ("was", "were") or (wording.is_past(word.text) and not is_passive)
        # "Get" is a verb of its own, but for in "gets cached".
        if _is_among(word, grammar) and (word.text[:3] != "get" or wording.is_past(following)):
            between.append(word.text)
        elif _is_link(word, following) and not link:
            link = word.text
            between.append(link)
        else:
            terms.append(_Term(word, "'s" if word.is_owner else link, tuple(between)))
            # In "to our server" the preposition is the server's as well.
            link, between = link if word.text in _OURS | _ALL else "", []
    claim, opening = parse(text), {word.text for word in said[:1]}
    is_order = not claim.subject or bool(opening & (_LIGHT_VERBS | _LIGHTEST_VERBS))
    is_order = is_order or any(word.text in ("always", "never") for word in said)
    return _Side(terms, pasts, is_order, said != wording.read(text), claim.names)


def _is_among(word: Word, texts: frozenset[str]) -> bool:
    return word.text in texts and not word.is_name


def _is_link(word: Word, following: str) -> bool:
    """Not the "on" of "turn it on", nor the "over" of "over 5 MB"."""
    is_bound = word.text == "over" and following[0].isdigit()
    return _is_among(word, _PREPOSITIONS) and following != PAUSE and not is_bound


def _is_same_word(first: Word, second: Word) -> bool:
    if first.text == second.text:
        return True
    if role_of(first.text) and usual_spelling(first.text) == usual_spelling(second.text):
        return not wording.is_past(first.text) and not wording.is_past(second.text)
    is_name = first.is_name or second.is_name
    return not is_name and bool(wording.singulars(first.text) & wording.singulars(second.text))


def _is_other_form(first: Word, second: Word) -> bool:
    is_name = first.is_name or second.is_name
    is_a_slip = len(first.text) > 7 and _undoubled(first.text) == _undoubled(second.text)
    return not is_name and (
        is_a_slip or bool(wording.roots(first.text) & wording.roots(second.text))
    )


def _undoubled(word: str) -> str:
    return re.sub(r"([a-z])\1", r"\1", word)


def _is_synonym(first: Word, second: Word) -> bool:
    is_name = any(one.is_name and len(one.text) != 2 for one in (first, second))  # but for "DB"
    return not is_name and wording.are_synonyms(first.text, second.text)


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


def _spare_kinds(
    side: _Side, matched: set[int], other: _Side, reworded: bool, has_moved: bool
) -> set[frozenset[str] | None]:
    """The kinds of the words that only this side has, with None for a word that can't be spared."""
    kinds = _SPARE if reworded else [_OURS]
    said = {side.terms[place].word for place in matched}
    return {
        _kind_of(term.word, kinds) if _adds_nothing(side, place, other, has_moved) else None
        for place, term in enumerate(side.terms)
        if place not in matched
        and not (reworded and term.word in said and term.word.text.isascii())
    }


def _kind_of(word: Word, kinds: list[frozenset[str]]) -> frozenset[str] | None:
    return None if word.is_name else next((k for k in kinds if k & wording.roots(word.text)), None)


def _adds_nothing(side: _Side, place: int, other: _Side, has_moved: bool) -> bool:
    """Whether a word that is often optional adds no meaning in this position."""
    word, link, _ = side.terms[place]
    before = [term.word.text for term in side.terms[:place]]
    if word.text in _SELF:  # "I review the migrations" is no order to review them
        return any(term.word.text in _SELF for term in other.terms)
    if word.text in _ALL - {"any"}:  # "not all" is not "none"
        return not {"not", "never"} & set(before)
    if word.text in _MODALS:
        return other.is_order
    if link not in ("", "of", "as") and word.text not in _OURS | _ALL:
        return False  # a circumstance: "for us", "in the library"
    if _kind_of(word, [_KIND_NOUNS]):  # idle in "SVG files", but not in "the password file"
        return has_moved or bool(before and parse(before[-1]).content & side.names)
    return True


def _are_linked_alike(old: _Term, new: _Term, reworded: bool, is_recast: bool) -> bool:
    links = frozenset("of" if term.link == "'s" else term.link for term in (old, new))
    if len(links) == 1 or links == {"", "of"}:
        return True
    if not reworded:
        return False
    follow_be = all(BE.intersection(term.after) for term in (old, new))
    if "" in links:  # "is in lowercase" is "is lowercase", but "check in" is not "check"
        return links - {""} <= _SLIGHT_PREPOSITIONS and (is_recast or (follow_be and "in" in links))
    return not follow_be and any(links <= alike for alike in _LIKE_PREPOSITIONS)


def _is_same_in_place(old: _Term, new: _Term, others_differ: bool) -> bool:
    """With nothing moved, an ending may change the voice or make another word: "accounting"."""
    if _is_same_word(old.word, new.word) or not _is_other_form(old.word, new.word):
        return True
    is_same_voice = wording.is_past(old.word.text) == wording.is_past(new.word.text)
    return is_same_voice and (others_differ or old.after != new.after)


def _is_order_harmless(earlier: _Side, later: _Side, matches: dict[int, int]) -> bool:
    """The terms come in one order, or one run of them has moved at a joint of the sentence."""
    old, new = earlier.terms, later.terms
    runs = _moved_runs({a: b for a, b in matches.items() if _has_a_place(old[a].word, new[b].word)})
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


def _has_a_place(old: Word, new: Word) -> bool:
    """Whether the word's position matters. It doesn't for "always", or "sits in" for "holds"."""
    if _kind_of(old, [_LIGHT_VERBS]) or (old.text.endswith("ly") and old.text != "only"):
        return _is_other_form(old, new) and not old.text.endswith("ly")
    return _kind_of(old, [_LIGHTEST_VERBS, _OURS, _ALL, _MODALS]) is None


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
