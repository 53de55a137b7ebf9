"""The training examples: sentences of real prompts, and made-up ones."""

import csv
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from abhimem.learn import candidates, classifier, prose
from abhimem.learn.features import Context, Features
from abhimem.text import examples

DATA = Path(__file__).with_name("data")
# Kept for the last measurement: one author in five, drawn by a hash of the name.
HELD_OUT = (
    "bridge ccbackend construction gryag hornsyld lockcode newslook qscreen reef safecast"
    " tribunal wfc"
).split()
# A sentence's target is the mean of two opinions: the data set's label, and a second grade.
_BY_LEVEL = {"must": 1.0, "may": 0.75}
_BY_GRADE = (0.0, 0.25, 0.75, 1.0)
_CATEGORIES = {"rule": "preference", "self": "person", "deadline": "task", "general": "project"}
_LONGEST = 500  # in characters
_FEWEST_WORDS = 3
_LONGEST_TO_JOIN = 109  # in characters
_FILLINGS = 3  # of each wording of a request
# The other sets don't tell whether a sentence asks to be remembered. Without these, none does.
_MAY_ASK = re.compile(
    r"(?i)reme|memor|mind|note|forget|future|forward|now on|record|rule|\.md|[^ -~]"
)
_PLAIN_SETS = ("plain", *(f"sentences-{one}" for one in "answers brief languages standing".split()))
_JOINTS = (", ", ", ", ", and ", ", also ", " - ", ", btw ", "; ", ", but ", ", oh and ")

Span = tuple[int, int]


@dataclass
class Example:
    text: str
    target: float  # how sure the labels are that it lasts
    author: str | None = None  # None: made up
    context: Features = field(default_factory=dict)
    category: str | None = None
    lasting_part: Span | None = None
    is_english: bool = True
    request: str | None = "none"  # to remember: "with" the fact, or "bare". None: not known
    is_plain: bool = False  # made up to be clear, where the other made-up ones are to be hard


def real(folder: Path, held_out: list[str]) -> list[Example]:
    grades = second_grades()
    found: dict[tuple[str, str], Example] = {}  # once for each author, however often it was typed
    for file in sorted(folder.glob("*.json")):
        if file.stem in held_out:
            continue
        for number, session in enumerate(json.loads(file.read_bytes())["sessions"]):
            turns = session["turns"]
            for place, turn in enumerate(turns):
                replies = [t["text"] for t in turns[place + 1 : place + 2] if t["role"] != "user"]
                if turn["role"] == "user":
                    graded = grades[file.stem, number, place]
                    for example in _of_prompt(turn, "".join(replies), graded, file.stem):
                        found.setdefault((file.stem, example.text), example)
    return list(found.values())


def made_up() -> list[Example]:
    sets = {file.stem: examples.read(file) for file in sorted(DATA.glob("sentences-*.tsv"))}
    found = []
    for name, labelled in {"plain": examples.labelled(), **sets}.items():
        for label, text in labelled:
            lasts = label in examples.LASTING
            category = _CATEGORIES.get(label, label) if lasts else None
            english = name != "sentences-languages"
            example = Example(text, float(lasts), category=category, is_english=english)
            example.is_plain = name in _PLAIN_SETS
            example.request = None if lasts and _MAY_ASK.search(text) else "none"
            found.append(example)
    return found


def requests(made: list[Example]) -> list[Example]:
    """Requests to remember, with made-up facts filled in, and sentences that only sound so."""
    rng = random.Random(0)
    facts = [one for one in made if one.target and one.request and "?" not in one.text]
    facts = [one for one in facts if len(one.text) <= _LONGEST_TO_JOIN]
    by_language = {key: [one for one in facts if one.is_english == key] for key in (True, False)}
    found = []
    for label, text in examples.read(DATA / "asks-to-remember.tsv"):
        if label != "frame":
            request = "bare" if label == "bare" else "none"
            found.append(
                Example(text, 0, is_english=classifier.minilm_can_read(text), request=request)
            )
            continue
        in_english = text.isascii() and classifier.minilm_can_read(text)
        for number, fact in enumerate(rng.sample(by_language[in_english], _FILLINGS)):
            wording = text if number else _with_a_typo(text, rng)
            filled = wording.replace("{}", fact.text.rstrip(".。"))
            found.append(
                Example(filled, 1, is_english=classifier.minilm_can_read(filled), request="with")
            )
    return found


def _with_a_typo(text: str, rng: random.Random) -> str:
    places = [found.start() for found in re.finditer(r"(?<=[a-z]{3})[a-z](?=[a-z]{3})", text)]
    at = rng.choice(places) if places else len(text)
    return text[:at] + text[at + 1 :]


def reminders() -> list[Example]:
    """Complaints that a rule was broken, against rules, requests and bugs that are back."""
    found = []
    for label, both in examples.read(DATA / "said-again.tsv"):
        earlier, later = both.split("\t")
        found += [Example(sentence, 0) for sentence in prose.sentences(earlier)]
        found += [Example(one, float(label == "complaint")) for one in prose.sentences(later)]
    return found


def marked(name: str, label: str) -> list[Example]:
    """A file's sentences with that label, against its look-alikes."""
    return [Example(text, float(one == label)) for one, text in examples.read(DATA / f"{name}.tsv")]


def joined(made: list[Example], count: int) -> Iterator[Example]:
    """A lasting sentence joined to one that does not last, to show where a clause ends."""
    rng = random.Random(0)
    short = [one for one in made if one.is_english and len(one.text) <= _LONGEST_TO_JOIN]
    lasting = [one.text.rstrip(".") for one in short if one.target and "?" not in one.text]
    passing = [one.text.rstrip(".?") for one in short if not one.target]
    for _ in range(count):
        fact, other, joint = map(rng.choice, (lasting, passing, _JOINTS))
        start = rng.choice((0, len(other + joint)))
        text = other + joint + fact if start else fact + joint + other
        yield Example(text, 1, lasting_part=(start, start + len(fact)))
        yield Example(fact, 1, lasting_part=(0, len(fact)))


def clause_labels(example: Example) -> Iterator[tuple[list[str], int, bool]]:
    """The sentence's clauses, and for each its index and whether it is part of the fact."""
    spans = candidates.clause_spans(example.text)
    if example.lasting_part and len(spans) > 1:
        texts = [example.text[start:end] for start, end in spans]
        for index, span in enumerate(spans):
            yield texts, index, 2 * _shared(span, example.lasting_part) > span[1] - span[0]


def _of_prompt(
    turn: dict, answer: str, grades: list[tuple[Span, int]], author: str
) -> Iterator[Example]:
    text, sentences = turn["text"], prose.sentences(turn["text"])
    context = Context(text, sentences, answer)
    labels = [(_place(text, fact["quote"]), fact) for fact in turn["facts"]]
    for index, sentence in enumerate(sentences):
        if len(sentence) > _LONGEST or (
            sentence.isascii() and len(sentence.split()) < _FEWEST_WORDS
        ):
            continue
        span = _place(text, sentence)
        grade = max((grade for other, grade in grades if _overlap(span, other)), default=0)
        example = Example(sentence, _BY_GRADE[grade] / 2, author, context.features(index))
        if hits := [(place, fact) for place, fact in labels if _overlap(span, place)]:
            example.target += max(_BY_LEVEL[fact["level"]] for _, fact in hits) / 2
            example.category = _CATEGORIES.get(hits[0][1]["category"], hits[0][1]["category"])
            starts, ends = zip(*(place for place, _ in hits), strict=True)
            example.lasting_part = min(starts) - span[0], max(ends) - span[0]
        if example.target and _MAY_ASK.search(sentence):
            example.request = None
        yield example


def second_grades() -> dict[tuple[str, int, int], list[tuple[Span, int]]]:
    found = defaultdict(list)
    with (DATA / "second-grades.tsv").open() as file:
        for author, *numbers in csv.reader(file, delimiter="\t"):
            session, turn, start, end, grade = map(int, numbers)
            found[author, session, turn].append(((start, end), grade))
    return found


def _place(text: str, part: str) -> Span:
    start = text.find(part)
    return (start, start + len(part)) if start >= 0 else (0, 0)


def _shared(first: Span, second: Span) -> int:
    return min(first[1], second[1]) - max(first[0], second[0])


def _overlap(first: Span, second: Span) -> bool:
    """By half of the shorter."""
    return 2 * _shared(first, second) > min(first[1] - first[0], second[1] - second[0])
