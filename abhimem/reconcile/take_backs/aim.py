"""Which of the known facts a take-back ends. In doubt, none."""

import re
from collections.abc import Callable, Sequence

from abhimem.extract import prose
from abhimem.reconcile.take_backs import topics
from abhimem.reconcile.take_backs.forms import Kind, phrases
from abhimem.reconcile.take_backs.read import FAULT, TakeBack, plain, take_backs
from abhimem.reconcile.take_backs.topics import Meeting
from abhimem.records import Record
from abhimem.text import dates, examples, words
from abhimem.text.cues import is_recurring, is_standing_rule

_CHARS_HEARD = 600  # "that" reaches no further back into the assistant's message
_LONGEST_FACT = 400  # a longer one says many things, and a few words don't end them all
_LEAST_NAMED, _LEAST_OF_A_SUGGESTION = 1 / 8, 1 / 4  # the share of its words that are said
_FORBIDDEN = phrases("""
    (?:never|not|no|dont|doesnt|avoid|stop|cant|mustnt|shouldnt|hate|dislike|instead of|rather than
        |ban|over|nunca|jamais|nie|keine?) (?P<after>.+?)(?= (?:but|always|use|prefer|only) |$)
    |^(?P<before>.+?) (?:is|are) (?:banned|forbidden|off limits|frozen|not allowed|a no)
""")
_WISH = phrases("""
    ^(?:keep|use|put|write|run|add|make|prefer|avoid|only|reply|answer)
    |i (?:want|like|prefer)|should
""")
_NEEDS_LEAVE = phrases("without|unless|until|before|ask|asking|permission|approval")
_PREPOSITION = phrases("in|on|to|for|from|with|at|about|into|inside|when|or|and|without|unless")
_TO_DO = phrases(rf"""
    (?<!no )(?<!nt )(?:needs?|have|has|got) to
    |(?:forget|remember|remind me|supposed|promised|going|plan(?:ning)?) to
    |gotta|todo|^to do|due|deadline|owe|pending|expires|scheduled|planned
    |tomorrow|(?:next|this) (?:week|month)
    |(?:by|before|on|next|this|is) (?:the )?(?:{dates.WEEKDAY}|end of|eo[dwm]|next
        |\d+(?:st|nd|rd|th))
    |(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w* \d+|\d{{4}} \d\d \d\d
    |hay que|tengo que|il faut|muss|bis|viernes|lunes|freitag|montag|vendredi|lundi
    |周[一二三四五]|之前|までに
""")
_EVERY_TIME = phrases(r"(?:before|after|when) (?:you|\w+ing|an?|any)|^(?:you|all)|daily|weekly")
_ROLE = phrases(r"""
    own(?:s|er|ed)?|leads?|maintain\w+|manage[rsd]|handle[sd]|runs|looks after|in charge|person
    |responsible|review(?:s|er)|approves|contact|ask|ping|talk to|go to|on call
""")
_OF_THE_PAST = phrases("wrote|built|made|created|designed|founded|was|used to|left")
_DROPS_THE_REQUEST = phrases("(?<!can )(?:forget|scrap|scratch) (?:about )?(?:it|that)$")
_LIMIT = phrases("for|in|on (?:the|a|my|our)|during|while")
# "We dropped Redis for sessions" names no successor.
_FOR_A_PART = phrases(r"for (?:the|\w+(?:[^ie]s|ing))")
_NOBODY = phrases(r"it|that|this|you|who|everything|nothing|what|which|the\w*")


def subject_matter(said: TakeBack, heard: str) -> str:
    """The words by which to look for the facts that it may be about."""
    if topics.telling(said.topic) - topics.telling(said.verb):
        return said.topic
    return f"{said.lead_up} {said.rest} {heard[-_CHARS_HEARD:]}"


def ended(said: TakeBack, heard: str, known: Sequence[Record]) -> list[Record]:
    """`heard` is the assistant's message before."""
    known = [fact for fact in known if len(fact.text) <= _LONGEST_FACT]
    if topics.telling(said.topic) - topics.telling(said.verb):
        return _named(said, said.topic, known)
    if found := _named(said, said.lead_up, known):  # "rotated the secret, that's done"
        return found
    if len(topics.telling(said.lead_up)) > 1:  # "that" is something else of the person's own
        return []
    if _DROPS_THE_REQUEST.search(plain(said.clause)):
        return []
    if found := _stated(said, heard, known):
        return found
    # "Changed my mind, tabs are fine."
    is_introduction = said.form.name == "a change of mind"
    return _named(said, said.rest, known) if is_introduction else []


def _named(said: TakeBack, topic: str, known: Sequence[Record]) -> list[Record]:
    meetings = [(fact, topics.meet(topic, fact.text)) for fact in known]
    fits = [
        (fact, met)
        for fact, met in meetings
        if _is_about(fact, met) and _ends(said, fact, met) and not _is_limited(said, topic, fact)
    ]
    if said.kind is Kind.LEFT:  # all that they do here is over
        return [fact for fact, _ in fits]
    return _unless_in_doubt([(fact, len(met.shared)) for fact, met in fits])


def _is_about(fact: Record, met: Meeting) -> bool:
    """Most suggestions are old requests, whose words come up again as the work goes on."""
    return met.coverage >= (_LEAST_OF_A_SUGGESTION if fact.status == "suggested" else _LEAST_NAMED)


def _is_limited(said: TakeBack, topic: str, fact: Record) -> bool:
    """Whether it is lifted only somewhere: "drop the emoji rule for the launch post"."""
    if said.kind not in (Kind.RETRACTED, Kind.ALLOWED, Kind.GIVEN_UP):
        return False
    what, *places = _LIMIT.split(topic)
    new_words = (topics.meet(place, fact.text).unknown for place in places)
    return bool(topics.meet(what, fact.text).shared) and any(new_words)


def _ends(said: TakeBack, fact: Record, met: Meeting) -> bool:
    """A fact that itself tells of the change, such as "we dropped yarn", is only said again."""
    its_own = [one for one in take_backs(fact.text) if one.kind is said.kind and not one.verb]
    told = " ".join(one.topic for one in its_own)
    return not met.shared <= topics.telling(told) and _ENDS[said.kind](said, fact, met)


def _stated(said: TakeBack, heard: str, known: Sequence[Record]) -> list[Record]:
    """Those that the assistant has just stated."""
    sentences = [one for line in heard[-_CHARS_HEARD:].splitlines() for one in prose.split(line)]
    # "Not anymore", of a fault, says that it is mended.
    is_weak = said.kind is not Kind.RETRACTED or said.topic.split() == ["of"]
    sentences = [one for one in sentences if not (is_weak and FAULT.search(plain(one)))]
    fits = []
    for fact in known:
        meetings = (topics.meet(sentence, fact.text) for sentence in sentences)
        met = max(meetings, key=lambda one: one.coverage, default=None)
        if not met or not _is_stated(met, len(sentences)):
            continue
        if _ends(said, fact, met._replace(unknown=frozenset(), is_another_thing=False)):
            fits.append((fact, len(topics.meet(said.rest, fact.text).shared)))
    return _unless_in_doubt(fits)


def _is_stated(met: Meeting, sentences: int) -> bool:
    if sentences <= 2:
        return met.coverage >= 0.5 or (met.coverage >= 1 / 3 and met.is_telling)
    return met.coverage >= 0.6 and met.is_telling


def _unless_in_doubt(scored: list[tuple[Record, int]]) -> list[Record]:
    """The best, with its other wordings. None if a fact about something else fits as well."""
    top = max((score for _, score in scored), default=0)
    best = [fact for fact, score in scored if score == top]
    # The person is likelier to mean what sessions are told than a suggestion.
    meant = [fact for fact in best if fact.status != "suggested"] or best
    if not all(_are_related(meant[0], other) for other in meant[1:]):
        return []
    return [fact for fact in best if _are_related(meant[0], fact)]


def _are_related(first: Record, second: Record) -> bool:
    ours, theirs = topics.telling(first.text), topics.telling(second.text)
    return 3 * len(ours & theirs) >= 2 * min(len(ours), len(theirs))


def _is_retracted(_said: TakeBack, _fact: Record, met: Meeting) -> bool:
    if met.is_another_thing and met.share <= 0.5:
        return False
    return met.share >= 0.5 or (met.share >= 1 / 3 and met.is_telling)


def _is_allowed(said: TakeBack, fact: Record, met: Meeting) -> bool:
    # Where leave must be asked, "you can push now" gives it, and the rule stays.
    is_for_good = re.search("from now on|going forward|whenever", plain(said.quote))
    if _NEEDS_LEAVE.search(fact.text) and not (_NEEDS_LEAVE.search(said.topic) or is_for_good):
        return False
    if met.share < 0.5 or (met.is_another_thing and met.share < 0.75):
        return False
    for ban in _bans(fact):
        head = topics.telling(_PREPOSITION.split(ban)[0])
        if len(met.shared & topics.telling(ban)) > 1 or 2 * len(met.shared & head) > len(head):
            return True
    return False


def _is_given_up(said: TakeBack, fact: Record, met: Meeting) -> bool:
    if met.shared <= topics.telling(" ".join(_bans(fact))):  # the fact says so itself
        return False
    if met.share < 2 / 3 or met.is_another_thing:
        return False
    if topics.meet(said.new or said.new_state, fact.text).share == 1:
        return False
    if said.new and _FOR_A_PART.search(said.clause):
        return False
    return met.is_telling or met.coverage > 0.5


def _has_ceased(said: TakeBack, fact: Record, met: Meeting) -> bool:
    # With a word of its own, as in "the blog doesn't build there anymore", it tells of a fault.
    if re.match(r"(?:it|this|that)s? +(?:is|of)\b", said.topic) and topics.telling(said.topic):
        return False
    is_rule = is_standing_rule(fact.text) or _WISH.search(fact.text)
    return not met.unknown and not is_rule and _is_given_up(said, fact, met)


def _is_done(said: TakeBack, fact: Record, met: Meeting) -> bool:
    if not _is_task(fact) or met.share < 0.5 or met.is_another_thing:
        return False
    # "Sent a question about the report" is not about the report first.
    head = next(filter(topics.telling, _PREPOSITION.split(said.topic)), "")
    if head and not topics.meet(head, fact.text).shared:
        return False
    if said.verb:  # "I looked at the report" does not send it
        verb = topics.telling(said.verb)
        return bool(verb) and verb < met.shared & topics.telling(fact.text)
    return met.is_telling or met.coverage >= 1 / 3


def _has_left(said: TakeBack, fact: Record, met: Meeting) -> bool:
    if _is_task(fact) or _OF_THE_PAST.search(fact.text) or met.share < 0.5:
        return False
    if len(topics.telling(said.topic.partition(" of ")[0])) > 2 or _NOBODY.match(said.topic):
        return False
    is_of_a_person = fact.category == "person" or _ROLE.search(fact.text)
    is_named = any(map(_may_be_a_name, met.shared))
    return is_named and bool(is_of_a_person or met.shared & set(topics.sequence(fact.text)[:1]))


def _is_handed_over(said: TakeBack, fact: Record, met: Meeting) -> bool:
    is_someone = said.new in ("i", "im") or _may_be_a_name(words.stem(said.new))
    if _NOBODY.match(said.new) or not is_someone:
        return False
    if words.stem(said.new.removesuffix("s")) in words.stems(fact.text):
        return False
    is_of_a_person = fact.category == "person" or _ROLE.search(fact.text)
    return bool(is_of_a_person) and met.share >= 2 / 3 and not met.is_another_thing


def _may_be_a_name(stem: str) -> bool:
    return not examples.is_everyday(stem)


def _bans(fact: Record) -> list[str]:
    clauses = map(plain, re.split(r"[,;.:] | - ", fact.text))
    found = (ban for clause in clauses for ban in _FORBIDDEN.finditer(clause))
    return [ban["after"] or ban["before"] for ban in found]


def _is_task(fact: Record) -> bool:
    """Something that happens once. A fact that was handed in has no category to go by."""
    said = plain(fact.text)
    if is_recurring(fact.text):
        return False
    return fact.category == "task" or bool(_TO_DO.search(said) and not _EVERY_TIME.search(said))


_ENDS: dict[Kind, Callable[[TakeBack, Record, Meeting], bool]] = {
    Kind.RETRACTED: _is_retracted,
    Kind.ALLOWED: _is_allowed,
    Kind.GIVEN_UP: _is_given_up,
    Kind.CEASED: _has_ceased,
    Kind.DONE: _is_done,
    Kind.LEFT: _has_left,
    Kind.HANDED_OVER: _is_handed_over,
}
