"""How the words of a take-back meet those of a fact."""

import re
from itertools import pairwise
from typing import NamedTuple

from abhimem.reconcile.take_backs.read import plain
from abhimem.text import dates, examples, words

_OTHER_FORMS = {
    "sent": "send", "paid": "pay", "wrote": "write", "written": "write", "made": "make",
    "built": "build", "bought": "buy", "gave": "give", "given": "give", "ran": "run",
    "told": "tell", "met": "meet",
    "db": "database", "dev": "developer", "docs": "documentation", "doc": "documentation",
    "deps": "dependency", "env": "environment", "app": "application", "apps": "application",
}  # fmt: skip
# Words that say nothing of which fact is meant: talk about a note, time, and mere grammar.
_FILLER = words.stems("""
    rule thing stuff note ban policy convention restriction requirement preference instruction
    guideline reminder memory fact advice habit todo task item list info bit part whole business
    cap first said say tell vs mentioned earlier previously old regarding re against around use
    using used need needed want like prefer keep get got go going longer anymore more again now
    already finally ago last today yesterday morning afternoon evening night week weekend month
    year sprint while back day days time couple few two three next forward onwards recently long
    ages good one always never not no dont doesnt isnt arent wont cant must only every any
    everything everywhere thats its im ive weve youre theyre hes shes theres u please pls btw fyi
    lol tho though anyway ok really actually totally entirely completely altogether basically
    officially freely whenever subscription account setup up out off over down repo project
    codebase stack team company handed passed away plate mine limit exist live stick care fussed
    bother follow ever least turn all
    el la los las lo de del que en un una y por para con sobre eso esto se es usamos usar siempre
    nunca le les du des ce ca cest jai dit sur je on nous et pour au est ne pas jamais toujours der
    die das den dem ein eine ich wir habe haben gesagt uber zu mit ist sind wurde und fur nie immer
    mehr nutzen benutzen verwenden o os da do eu disse falei isso foi il di ho detto su sui что я
    мы про о об на в это говорил сказал используем
""")
_PARTICLES = re.compile(
    r"我们|已经|之前|关于|那个|这个|规则|使用|[的了是我把在就都也那这用\u3040-\u309f]"
)
_WHEN = re.compile(rf"{dates.WEEKDAY}|january|february|march|april|june|july|august|\w+ber", re.I)
_SHORTEST_MISTYPED = 5
_MOST_USES_IF_RARE = 8  # among the bundled ordinary prompts


class Meeting(NamedTuple):
    shared: frozenset[str]  # the fact's stems that the topic has
    unknown: frozenset[str]  # the topic's other stems
    coverage: float  # of the fact's stems, how many the topic has
    is_another_thing: bool  # "the demo script" is not the demo, nor "the GitHub key" the Stripe key

    @property
    def share(self) -> float:
        """Of the topic's stems, how many the fact has."""
        return len(self.shared) / (len(self.shared | self.unknown) or 1)

    @property
    def is_telling(self) -> bool:
        return len(self.shared) > 1 or any(map(is_rare, self.shared))


def sequence(text: str) -> list[str]:
    """Its stems in order, with an empty one for each word that tells nothing."""
    spoken = words.words(_PARTICLES.sub(" ", plain(re.sub(r"['’]s\b", "", text))))
    stems = [(word, words.stem(_OTHER_FORMS.get(word, word))) for word in spoken]
    return ["" if word in words.STOP_WORDS or stem in _FILLER else stem for word, stem in stems]


def telling(text: str) -> set[str]:
    return set(sequence(text)) - {""}


def terms(text: str) -> list[str]:
    """What to look up in the keyword index, the rarest first."""
    spoken = dict.fromkeys(words.words(_PARTICLES.sub(" ", text)))
    uses, _ = examples.everyday_stems()
    return sorted(filter(telling, spoken), key=lambda word: uses[words.stem(word)])


def is_rare(stem: str) -> bool:
    return examples.everyday_stems()[0][stem] <= _MOST_USES_IF_RARE and not stem.isdigit()


def meet(topic: str, fact: str) -> Meeting:
    known = sequence(fact)
    said = [_as_in(known, stem) for stem in sequence(topic)]
    said = ["" if stem not in known and _WHEN.match(f"{stem}y") else stem for stem in said]
    ours, theirs = set(said) - {""}, set(known) - {""}
    shared = frozenset(ours & theirs)
    qualified = {second for first, second in pairwise(known) if first}
    is_another_thing = any(
        (first in shared and second not in shared)
        or (first not in shared and second in shared and second in qualified)
        for first, second in pairwise(said)
        if first.isascii() and first and second
    )
    coverage = len(shared) / (len(theirs) or 1)
    return Meeting(shared, frozenset(ours - theirs), coverage, is_another_thing)


def _as_in(known: list[str], stem: str) -> str:
    """The known stem of which this one is a typo, a short form or another form, else itself."""
    if not stem or stem in known:
        return stem
    return next((other for other in known if _are_one_word(stem, other)), stem)


def _are_one_word(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    if len(long) < _SHORTEST_MISTYPED or len(short) < 4 or not short.isalpha():
        return False
    if long.startswith(short):  # "cert", "prod"
        return True
    is_swapped = short[0] == long[0] and sorted(short) == sorted(long)
    return is_swapped or any(long[:at] + long[at + 1 :] == short for at in range(1, len(long)))
