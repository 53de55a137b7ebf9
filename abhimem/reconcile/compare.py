"""How a later fact stands to an earlier one.

Cosine alone can't say: "tabs, not spaces" and its opposite score 0.98. So the words decide what
differs, and a fact is replaced only on a clear sign. In doubt, both stay.
"""

import itertools
import re
from enum import Enum

from abhimem.reconcile.alternatives import role_of
from abhimem.reconcile.claims import Claim, is_value, parse

# Verbs that a rewording swaps freely.
_LIGHT = parse(
    "need come keep kept store held make made built build written write based run handle manage "
    "prefer due live located done called named set put follow happen take place scheduled"
).content
_WHEREABOUTS = parse("live based located host").content  # here "in" gives the value, not a setting
_PLACES = {"in", "on", "at", "to", "from", "with", "via", "through", "by"}
_JOINS = set(parse("and or except unless only plus when if").sequence)
_SYMMETRIC = {"and", "or", "is", "are", "with"}
_ARTICLE = r"(?:the|our|my)\s+(?:(?:user|project|team)'s\s+|new\s+)?"
_NAME = r"[\w.+#/:-]+(?: [A-Z]\w+)?"
_HOLDERS = [
    re.compile(rf"(?P<name>{_NAME}) (?:is|took over as) (?:now )?{_ARTICLE}(?P<role>.+)", re.I),
    re.compile(rf"{_ARTICLE}(?P<role>.+?) is (?:now |called |an? )?(?P<name>{_NAME})", re.I),
    re.compile(
        rf"(?P<name>{_NAME}) (?:now )?(?P<role>(?:owns|leads|heads|chairs|manages) .+)", re.I
    ),
    re.compile(rf"(?P<role>.+ is (?:now )?(?:owned|led)) by (?P<name>{_NAME})", re.I),
]
_ONE_HOLDER = re.compile(
    r"\b(?:the|now|new|owns|chairs|manages|leads?|heads?|manager|boss|owner|maintainer|director|chief|c[etf]o|pm|dba"
    r"|admin\w*|provider|database|editor|shell|default|main|primary|only)\b",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(
    r" is called |\b(?:level|mode|format|region|branch|name|colou?r|zone"
    r"|language|theme|style|prefix"
    r"|strategy|size|currency|locale|licen[cs]e|engine|channel) is ",
    re.IGNORECASE,
)
# Nouns for a role, or for all of a project, as against one part of it.
_WHOLE = parse(
    "database everything stack package manager test runner ci hosting queue framework editor shell "
    "bundler app code whole entire new main default provider tooling over"
).content


class Relation(Enum):
    REPEAT = "repeat"
    UPDATE = "update"
    LIKELY = "likely"  # an update, unless other facts could as well be the one meant
    DOUBT = "doubt"  # they may conflict
    APART = "apart"


def relate(earlier: str, later: str, *, close: bool, loosely: bool = True) -> Relation:
    """`close`: the cosine is above the threshold. `loosely`: the same words repeat even below."""
    old, new = parse(earlier), parse(later)
    if (old.sequence == new.sequence and old.sequence) or earlier == later:
        return Relation.REPEAT
    if not old.content or not new.content:
        return Relation.APART
    if _is_swapped(old.sequence, new.sequence):
        return Relation.UPDATE
    lost, gained = old.content - new.content, new.content - old.content
    flipped = (old.affirmed & new.denied) - new.affirmed - old.denied
    flipped |= (old.denied & new.affirmed) - old.affirmed - new.denied
    if not lost and not gained and not flipped:
        if _is_reordered(old, new) or _negations(old) != _negations(new):
            return Relation.DOUBT
        return Relation.REPEAT if close or loosely else Relation.APART
    if _has_new_holder(earlier, later, new):
        return Relation.UPDATE
    verdict = _after_flip(old, new, flipped) if flipped else _after_exchange(old, new)
    if verdict is Relation.APART and close and not flipped and _is_rewording(old, new):
        return Relation.REPEAT
    return verdict


def _negations(claim: Claim) -> bool:
    return bool(claim.denied or {"no", "not"}.intersection(claim.sequence))


def _is_swapped(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """Whether `old` reads A-x-B where `new` reads B-x-A."""
    if sorted(old) != sorted(new) or len(old) > 60:
        return False
    differing = [index for index, word in enumerate(old) if new[index] != word]
    old, new = (words[differing[0] : differing[-1] + 1] for words in (old, new))
    sizes = ((a, b) for a in range(1, 4) for b in range(1, 4) if a + b < len(old))
    return any(
        new == old[-b:] + old[a:-b] + old[:a] and not set(old[a:-b]) <= _SYMMETRIC for a, b in sizes
    )


def _is_reordered(old: Claim, new: Claim) -> bool:
    """The same words, but perhaps not the same statement."""
    first, second = ([w for w in claim.sequence if w in claim.content] for claim in (old, new))
    turned = ("by" in old.sequence) != ("by" in new.sequence)
    ways = [{"to", "from"} & set(claim.sequence) for claim in (old, new)]
    turned |= all(ways) and ways[0] != ways[1]
    if first == second:
        return turned and len(first) > 2
    numbers = [[word for word in words if word[0].isdigit()] for words in (first, second)]
    return numbers[0] != numbers[1] or (not turned and _is_swapped(tuple(first), tuple(second)))


def _has_new_holder(earlier: str, later: str, new: Claim) -> bool:
    """Whether a role that has one holder, such as the lead or the broker, has another now."""
    before, after = _holders(earlier), _holders(later)
    for role in before.keys() & after.keys() if not new.open_ended else ():
        old_name, new_name = before[role], after[role]
        kinds = [{role_of(word) for word in parse(name).content} for name in (old_name, new_name)]
        # "The API is REST" and "The API is HTTPS-only" are two qualities, not two holders.
        alike = kinds[0] == kinds[1] or all(
            re.match("[A-Z][a-z]", name) for name in (old_name, new_name)
        )
        if alike and parse(old_name).content != parse(new_name).content:
            return True
    return False


def _holders(text: str) -> dict[frozenset[str], str]:
    text = re.sub(r"(?i)(?: (?:now|from now on|these days))?[.!]?$", "", text.strip()[:200])
    found = {}
    for form in filter(None, (pattern.fullmatch(text) for pattern in _HOLDERS)):
        name, role = parse(form["name"]), parse(form["role"])
        if form.start("name") == 0:  # someone may have many colleagues, but has one manager
            is_holder = bool(_ONE_HOLDER.search(text, form.end("name")))
        else:  # "The API is slow" gives a quality, of which there may be many
            is_holder = bool(not form["name"].islower() or name.names or _ATTRIBUTE.search(text))
        if is_holder and name.content and role.content and not role.denied:
            found[role.content] = form["name"]
    return found


def _topics_differ(old: Claim, new: Claim) -> Relation | None:
    """APART if they are about different things, DOUBT if the later may be only an exception."""
    old_only, new_only = (
        (a.subject | a.setting) - b.content - _alternatives(a, b)
        for a, b in ((old, new), (new, old))
    )
    subject = new.subject or (old.subject if new.changes else frozenset())
    if old_only and new_only and not (subject and subject <= old.content & new.content):
        return Relation.APART
    if new.subject - old.content - _alternatives(new, old) - (_WHOLE if not old_only else set()):
        return Relation.DOUBT
    return None


def _alternatives(claim: Claim, other: Claim) -> frozenset[str]:
    """The names in `claim` whose role another name fills in `other`."""
    roles = {role_of(word) for word in other.content - claim.content} - {None}
    return frozenset(word for word in claim.content - other.content if role_of(word) in roles)


def _after_flip(old: Claim, new: Claim, flipped: frozenset[str]) -> Relation:
    """One denies something that the other affirms."""
    lost, gained = old.content - new.content, new.content - old.content
    if not lost and not gained:
        return Relation.UPDATE
    if new.open_ended and new.changes:
        return Relation.DOUBT
    if different := _topics_differ(old, new):
        return different
    narrower = new.setting - old.content - _alternatives(new, old)
    shared = (old.content & new.content) - flipped
    # The whole of what one denies must be at stake, not a word that the two happen to share.
    whole = any(c.denied and c.denied - c.setting - {"prefer"} <= flipped for c in (old, new))
    if new.changes and flipped & new.denied:
        if whole and len(lost) <= 3 and (not narrower or shared or (not lost and not new.setting)):
            return Relation.UPDATE
        return Relation.UPDATE if shared and len(lost) <= 1 else Relation.DOUBT
    if narrower or (old.setting - new.content and not new.changes):
        return Relation.DOUBT if whole else Relation.APART
    contrasts = any(claim.affirmed - claim.subject and claim.denied for claim in (old, new))
    if whole and (not lost or (not gained and contrasts and len(lost) <= 2)):
        return Relation.UPDATE if contrasts or len(gained) <= 1 else Relation.DOUBT
    if whole and new.changes and (shared or _alternatives(new, old) or len(flipped) > 1):
        return Relation.UPDATE
    if len(flipped) > 1 and flipped & old.denied and flipped & new.denied:
        return Relation.UPDATE  # the two sides have traded places
    return Relation.DOUBT if whole else Relation.APART


def _after_exchange(old: Claim, new: Claim) -> Relation:
    """Some words are gone, and others have come."""
    lost, gained = old.content - new.content, new.content - old.content
    shared = old.content & new.content
    # Bans add up, and so do the things that someone knows or a product supports.
    if not lost or not gained or lost <= old.denied or gained <= new.denied or new.open_ended:
        return Relation.APART
    if new.changes and shared and shared <= _WHEREABOUTS and not old.subject | new.subject:
        return Relation.UPDATE if old.setting >= lost and new.setting >= gained else Relation.APART
    if different := _topics_differ(old, new):
        return different if _alternatives(new, old) else Relation.APART
    old_values, new_values = ({w for w in words if is_value(w)} for words in (lost, gained))
    if old_values and new_values and not (old_values & old.subject) and shared:
        others = (lost - old_values, gained - new_values)
        if not new.changes and min(_runs(old, old_values), _runs(new, new_values)) > 1:
            return Relation.APART  # with several values changed, one of them may name the thing
        if not any(others) or (new.changes and len(others[0]) <= 2 and not others[1] & new.setting):
            return Relation.UPDATE
        if all(others) or others[1] & new.setting or others[0] & (old.subject | old.setting):
            return Relation.APART
        if others[1] - _LIGHT:  # "the timeout", then "the upload timeout"
            return Relation.DOUBT
        return Relation.UPDATE if len(shared) > max(map(len, others)) else Relation.DOUBT
    leaving, coming = _alternatives(old, new) - old.denied, _alternatives(new, old) - new.denied
    if leaving and coming and not (leaving & old.subject and coming & new.subject):
        return _after_new_choice(old, new, leaving, coming)
    said_of_it = shared - old.subject - new.subject
    same_subject = old.subject <= new.content and new.subject <= old.content
    unlike = any(map(role_of, lost)) and any(map(role_of, gained))
    if same_subject and not unlike and _has_another_name(old, new):
        return Relation.UPDATE
    if not same_subject or unlike or len(lost) > 2 or not said_of_it or lost & old.denied:
        return Relation.APART
    # "Lives in", "hosted on": a place, of which there is one. "Now runs X" may be one more.
    has_moved = _follows(old, lost, _PLACES) and _follows(new, gained, _PLACES)
    if new.changes and (has_moved or (len(shared) > 1 and not new.only_now)):
        return Relation.UPDATE
    if has_moved and old.subject and all("/" in word for word in lost | gained):
        return Relation.UPDATE
    return Relation.DOUBT if new.changes and len(shared) > 1 else Relation.APART


def _has_another_name(old: Claim, new: Claim) -> bool:
    """A plain word of change puts one name for another: "sent through X", then "moved to Y"."""
    lost, gained = old.content - new.content, new.content - old.content
    named_one = lost & old.names - old.denied
    is_plain = new.changes and not new.only_now and bool(old.subject) and len(lost) <= 2
    return bool(is_plain and named_one and len(gained) <= 2 and gained & new.names)


def _follows(claim: Claim, chosen: frozenset[str], markers: set[str]) -> bool:
    pairs = itertools.pairwise(claim.sequence)
    return any(marker in markers and word in chosen for marker, word in pairs)


def _runs(claim: Claim, chosen: set[str]) -> int:
    """In how many separate places the chosen words stand."""
    places = itertools.groupby(claim.sequence, lambda word: is_value(word) or word in ("at", "to"))
    return sum(is_run and bool(chosen.intersection(run)) for is_run, run in places)


def _after_new_choice(
    old: Claim, new: Claim, leaving: frozenset[str], coming: frozenset[str]
) -> Relation:
    """Each names another of a set of alternatives."""
    lost = old.content - new.content - leaving - old.denied - _LIGHT
    gained = new.content - old.content - coming - new.denied - _LIGHT
    shared = old.content & new.content
    only_one = any((role_of(word) or (0, False))[1] for word in coming)
    if gained & new.setting:
        return Relation.APART if lost & (old.setting | old.subject) else Relation.DOUBT
    if new.changes:
        if lost & (old.setting | old.subject) and only_one:
            return Relation.LIKELY  # "We moved to MySQL", after "We use Postgres for orders"
        return Relation.UPDATE if only_one or shared or not lost else Relation.DOUBT
    if (
        not lost
        and not gained
        and (only_one or (shared and not coming & new.setting - _written(new)))
    ):
        return Relation.UPDATE
    if only_one and not (lost | gained) - {"prefer"}:
        return Relation.UPDATE
    return Relation.DOUBT if only_one else Relation.APART


def _written(claim: Claim) -> frozenset[str]:
    # "Written in Go" names the choice itself, whereas "four spaces in Go" names where a rule holds.
    return claim.setting if claim.subject or "answer" in claim.content else frozenset()


def _is_rewording(old: Claim, new: Claim) -> bool:
    """Above the threshold: whether what differs is only phrasing."""
    lost, gained = old.content - new.content - _LIGHT, new.content - old.content - _LIGHT
    if bool(old.denied) != bool(new.denied) and (gained or not lost <= old.denied):
        return False
    if gained & new.names or (gained and lost & old.names):
        return False
    if not lost and ((gained & new.setting and not old.setting) or gained & _JOINS):
        return False
    if _follows(new, gained, _JOINS):
        return False
    # One word put for another in the same frame is a new value, however alike the two embed.
    frames = [
        [word for word in claim.sequence if word in old.content & new.content]
        for claim in (old, new)
    ]
    return not (lost and gained and frames[0] == frames[1])
