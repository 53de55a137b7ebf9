"""Whether a prompt asks not to be remembered. In doubt, it does.

A small regression reads each clause. It runs before anything is stored, in the server too, so it
has weights of its own, which need no numpy. `training/off_the_record.py` makes them.
"""

import array
import re
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from abhimem.learn import features
from abhimem.text import words
from abhimem.text.cues import cue

WEIGHTS = Path(__file__).with_name("off_the_record.bin")
BUCKETS, STEPS_IN_ONE = 1 << 17, 256  # the weights are whole numbers, and the last is the bias
BAR, BAR_FOR_AN_IDIOM = -0.5, 3.0  # in log-odds
_AT_EACH_END, _WORDS_OF_A_BARE_REQUEST = 1500, 12
_WORDS_OF_A_CLAUSE, _WEIGHT_OF_A_PATTERN = 12, 0.5
_AROUND = ((1, 3), (2, 2), (4, 3))  # words before and after, where no punctuation marks a clause
_FENCED = re.compile(r"```.*?(?:```|\Z)|<pasted_content.*?</pasted_content[^>]*>", re.DOTALL)
_BETWEEN_CLAUSES = re.compile(r"[.,;:!?]+(?:\s|$)|[()\[\]\n—。，：；！？、।،]| - ")
_CONJUNCTION = re.compile(r" (?:but|and|so|then|pero|y|mais|et|und|mas|e|maar|но|и) ")
_WORD = re.compile(rf"[{words.UNSPACED}]{{1,2}}\s?|[^\s{words.UNSPACED}]+\s?")
# A request mostly has a word of each of these kinds, which a regression can't see by itself.
_KEEPING = cue(r"""
    \b(?:
        rem+e?m?b | m[eé]m[oó] | stor(?:e|ing) | sav(?:e|ing) | keep | kept | record | learn
        | log(?:ged|ging)?\b | note | archiv | retain | persist | jot | trace | on\ file
        | (?:it|this|that|one|written)\ down | (?:hold|hang)\ on | carry | know\ about
        | (?:future|later|other)\ (?:ses|chat|one)
        | recuerd | acuerd | guard(?!s?\b) | anot | lembr | salv | regist | grav | ricord
        | tracci | conserv | reti?en | enregistr | gard(?!en) | souvien | sauvegard
        | merk | \w*speicher | noti[ezt] | behalt | festhalt | gedächtnis
        | onthoud | sla\b | opslaan | opgeslagen | bewaar | geheugen | spara | minn | ihåg | anteckn
        | zapi[sš] | (?:za)?pami[eę] | not(?:uj|at) | pamat | uklád
        | ingat | simpan | catat | lưu | nhớ
        | (?:за)?пом[ни] | запам | сохран | запис | памят | пам.ят | збері | заметк
    )
    | 记 | 記 | 存(?!在) | 保留 | 覚え | 残 | 기억 | 저장 | 기록
    | याद | सेव | नोट | حفظ | تذكر | سجل | จำ
""")
_NOT = cue(r"""
    n['’]t\b | \b(?:
        not? | none | never | nothing | nowhere | out | off | skip | without | dont
        | wipe | erase | strike | nada | ning[uú]n\w* | n[ãa]o | ne | pas | aucune?
        | non | nicht | kein\w*
        | nirgend\w* | nichts | niet | geen | nergens | inte | nie | jangan | đừng | не | ни\w+
    )\b | \bn['’]
    | 不 | 别 | 別 | 勿 | ない | 지\ ?[마말않] | मत | नहीं | \bلا | อย่า
""")
_THESE_WORDS = cue(r"""
    \b(?:
        this | that | it | following | said | say | told | tell\w* | message | your? | ur
        | es[to]+ | lo | dij\w+ | is[st]o | falei | disse | [çc]a | ce | cel?a | ceci | le | en
        | das | dies\w* | quest[oa] | ne | d[ai]t | det | to | tego | bunu | ini | itu | này
        | эт\w+ | це | цього
    )\b
    | 这 | 這 | 刚才 | これ | この | 今の | 이건 | 이거 | 방금 | \b이\b | यह | ये | इसे | هذ
""")
# These are the first two in one.
_FORGETTING = cue(r"""
    \b(?:
        forget | never\ (?:saw|heard|read) | un(?:recorded|saved)
        | between\ (?:us|you) | olv[ií]d | entre\ (?:no|nó|tú)
        | esque[cç] | dimentica | tra\ noi | oubli | vergiss | unter\ uns | vergeet | tussen\ ons
        | glöm | zapomnij | między\ nami | забудь | между\ нами | unut | aramızda | lupakan
        | (?:kaydet|hatırla|sakla)m[ae]
    )
    | 忘 | 保密 | オフレコ | 内緒 | 잊어 | भूल
""")
# The usual ways. These count wherever they stand.
_PLAINLY = cue(r"""\b(?:
    (?:^|(?<=\ is\ )|(?<=['’]s\ )|(?<=this\ )|(?<=that\ )|(?<=it\ ))off\ the\ record
    | (?:^|(?<=this\ is\ ))off-the-record
    | (?:^|(?<!\bi\ )(?<!\bwe\ )(?<!they\ )(?<!you\ ))(?:do\ not|don['’]?t|never)\ (?:ever\ )?(?:
        (?:remember|memori[sz]e)\ (?:any\ of\ )?(?:this|that|it|the\ following|what)(?!\ \w+ing\b)
        | (?:save|store|keep|put|record|add|write|commit)\ (?:any\ of\ )?(?:this|that|it)
            \ (?:\w+\ )?(?:to|in|into)\ (?:your\ (?:\S+\ )?(?:memory|notes)|abhimem)
    )
)\b""")
_POINTS_BACK = cue(r"\b(?:that|last|previous|above|earlier)\b")
_NAMES_THE_LAST = cue(r"\b(?:i\ just\ (?:said|told|wrote)|(?:last|previous)\ (?:message|prompt))")
_OF_MEMORY = cue(r"\b(?:remem|memor|sav|stor|record|log|note|said|told|mention|between\ us)")
_FILLER = cue(r"(?:(?:oh|oops|ah|ok|okay|wait|actually|sorry|please|pls|thanks|and|btw|no)\ ?)+")
_POINTS_AHEAD = cue(r"\b(?:next|following|about\ to|going\ to\ (?:say|tell))\b")


def is_asked(prompt: str) -> bool:
    is_plain = any(map(_PLAINLY.search, clauses(prompt)))
    return is_plain or any(log_odds(one) > bar(one) for one in passages(prompt))


def is_about_the_last(prompt: str) -> bool:
    """For one that asks: nothing in it comes before the request, which points back."""
    first = next(iter(clauses(prompt)), "")
    names_it = _NAMES_THE_LAST.search(first) and is_asked(first)
    # "Forget that" and "don't keep that" are mostly about the work, and must erase nothing.
    is_bare = _is_bare(prompt) and _OF_MEMORY.search(prompt)
    return bool(names_it or (is_bare and _POINTS_BACK.search(prompt)))


def is_about_the_next(prompt: str) -> bool:
    return _is_bare(prompt) and bool(_POINTS_AHEAD.search(prompt))


def clauses(prompt: str) -> list[str]:
    """Those near its two ends."""
    ends = f"{prompt[:_AT_EACH_END]}\n{prompt[_AT_EACH_END:][-_AT_EACH_END:]}"
    return [one.strip() for one in _BETWEEN_CLAUSES.split(_FENCED.sub("\n", ends)) if one.strip()]


def passages(prompt: str) -> Iterator[str]:
    """The short clauses, and of a long one the words around those that speak of keeping."""
    for clause in (part for one in clauses(prompt) for part in _CONJUNCTION.split(one)):
        parts = _WORD.findall(clause)
        if len(parts) <= _WORDS_OF_A_CLAUSE:
            yield clause
            continue
        for found in (*_KEEPING.finditer(clause), *_FORGETTING.finditer(clause)):
            at = len(_WORD.findall(clause[: found.start() + 1])) - 1
            for before, after in _AROUND:
                yield "".join(parts[max(0, at - before) : at + after + 1]).strip()


def bar(passage: str) -> float:
    is_direct = _FORGETTING.search(passage) or (_KEEPING.search(passage) and _NOT.search(passage))
    return BAR if is_direct else BAR_FOR_AN_IDIOM


def features_of(passage: str) -> features.Features:
    kinds = _KEEPING, _NOT, _FORGETTING, _THESE_WORDS
    found = "".join(str(int(bool(kind.search(passage)))) for kind in kinds)
    seen = [f"kinds {found}"]
    # Who is not to keep what: "don't store this", against "the app doesn't store the theme".
    if verb := _KEEPING.search(passage) or _FORGETTING.search(passage):
        before = ["^", *_WORD.findall(passage[: verb.start()].lower())]
        after = [*_WORD.findall(passage[verb.start() :].lower())[1:], "$", "$"]
        before, after = ([word.strip() for word in side] for side in (before, after))
        seen += [f"before {before[-1]}", f"two before {before[-2:][0]}", f"after {after[0]}"]
        seen += [f"{found} two after {after[1]}", f"{found} words after {min(len(after), 7)}"]
    return features.of_sentence(passage) | dict.fromkeys(seen, _WEIGHT_OF_A_PATTERN)


def log_odds(clause: str) -> float:
    weights, found = _weights(), features_of(clause).items()
    total = sum(weights[bucket(name)] * value for name, value in found)
    return (total + weights[BUCKETS]) / STEPS_IN_ONE


def bucket(feature: str) -> int:
    return zlib.crc32(feature.encode(errors="replace")) % BUCKETS


def _is_bare(prompt: str) -> bool:
    is_short = len(words.words(prompt[:_AT_EACH_END])) <= _WORDS_OF_A_BARE_REQUEST
    return is_short and all(_FILLER.fullmatch(one) or is_asked(one) for one in clauses(prompt))


@cache
def _weights() -> "array.array[int]":
    return array.array("h", zlib.decompress(WEIGHTS.read_bytes()))
