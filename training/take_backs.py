"""Train the models that tell when talk ends a fact, and write their weights. See README.md."""

import argparse
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from abhimem.extract import candidates, features, weights
from abhimem.reconcile.take_backs import aim, model, passages, topics
from abhimem.reconcile.take_backs.model import Pair
from abhimem.records import Record
from training import examples, frames, linear
from training.deberta import FROZEN_LAYERS, Deberta
from training.frames import Case
from training.train import save

TUNING = Path(__file__).parents[1] / "benchmarks/data/take-backs-tuning.jsonl"
_EPOCHS, _RATE = 3, 1.2e-4
_PAIRS_FOR_WEIGHING = 150
_BUCKETS, _ENDING_WEIGHT, _HARD_WEIGHT = 1 << 17, 4.0, 0.3
_OTHER_FACT_SHARE, _REAL_IN_AN_EPOCH = 0.2, 300
_ONE_FACT_IN, _ONE_AUTHOR_IN = 10, 4  # are kept aside, to choose the threshold by
_PAIRS_FOR_ROUNDING, _LONGEST_FOR_ROUNDING = 500, 200
_LARGEST_GAP = 0.1  # in log-odds, between the model as trained and as saved
_TAG_WEIGHT = 0.5
_BATCH, _LENGTH_JITTER = 24, 100  # in pairs, and in characters


class Row(NamedTuple):
    pair: Pair
    ends: bool
    new_state: str | None = None


def written() -> list[Case]:
    files = sorted(examples.DATA.glob("take-backs-*.tsv"))
    rows = [line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()]
    return [Case(label == "1", *texts) for label, *texts in rows]


def tuning() -> list[Case]:
    cases = map(json.loads, TUNING.read_text("utf-8").splitlines())
    return [Case(one["ends"], one["fact"], one["before"], one["said"]) for one in cases]


def conversations(folder: Path, held_out: list[str]) -> dict[str, list[tuple[str, str]]]:
    """Each author's prompts in order, each after the assistant's message before it."""
    found: dict[str, list[tuple[str, str]]] = {}
    for file in sorted(file for file in folder.glob("*.json") if file.stem not in held_out):
        for session in json.loads(file.read_bytes())["sessions"]:
            before = ""
            for turn in session["turns"]:
                if turn["role"] == "user":
                    found.setdefault(file.stem, []).append((before, turn["text"]))
                before = "" if turn["role"] == "user" else turn["text"]
    return found


def regression(cases: list[Case], real: dict[str, list[tuple[str, str]]]) -> dict[str, np.ndarray]:
    """Of an ending's sentences only one need sound so. A first fit tells which."""
    others = {
        sentence: (author, 1.0)
        for author, prompts in real.items()
        for _, prompt in prompts
        for sentence in passages.sentences(prompt)
    }
    for case in (case for case in cases if not case.ends):
        others |= dict.fromkeys(passages.sentences(case.said), (case.fact, _HARD_WEIGHT))
    endings = [(passages.sentences(case.said), case.fact) for case in cases if case.ends]

    def fit(chosen: dict[str, str]) -> dict[str, np.ndarray]:
        known = others | {text: (fact, _ENDING_WEIGHT) for text, fact in chosen.items()}
        sources, shares = zip(*known.values(), strict=True)
        rows = linear.without_private(list(map(features.of_sentence, known)), list(sources))
        return linear.fit("over", rows, [float(t in chosen) for t in known], _BUCKETS, shares)

    first = fit({own[0]: fact for own, fact in endings if len(own) == 1})["over"]

    def sound(sentence: str) -> float:
        found = features.of_sentence(sentence)
        return first[[weights.hashed(name) % _BUCKETS for name in found]] @ list(found.values())

    return fit({max(own, key=sound): fact for own, fact in endings if own})


def row(case: Case) -> Row:
    said = next((passage.text for passage in passages.every(case.said)), case.said)
    return Row(Pair(case.fact, aim.stated(case.fact, case.before), said), case.ends, case.new_state)


def real_rows(prompts: list[tuple[str, str]]) -> Iterator[Row]:
    """What would be read in one author's conversations. Hardly any of it ends a fact."""
    known: dict[str, Record] = {}
    for before, prompt in dict.fromkeys(prompts):
        for passage in passages.find(prompt):
            for fact in aim.nearest(passage.text, before, list(known.values())):
                yield Row(Pair(fact.text, aim.stated(fact.text, before), passage.text), False)
        for one in candidates.find(prompt):
            known.setdefault(one.text, Record(len(known), "", "fact", one.text, None, "", None, 0))


def with_other_facts(cases: list[Case], rng: random.Random) -> Iterator[Row]:
    """An ending's words with a fact that shares a few of them, but is about something else."""
    facts = sorted({case.fact for case in cases})
    for case in cases:
        if case.ends and rng.random() < _OTHER_FACT_SHARE:
            said = topics.stems(f"{case.said} {case.before}")
            meant = said & topics.stems(case.fact)
            near = [fact for fact in facts if topics.stems(fact) & said]
            others = [fact for fact in near if 2 * len(topics.stems(fact) & meant) <= len(meant)]
            if others := [fact for fact in others if topics.nearness(case.fact, fact) < 0.4]:
                yield row(Case(False, rng.choice(others), case.before, case.said))


def fine_tune(network: Deberta, epochs: list[list[Row]], rate: float = _RATE) -> None:
    rng, batches = random.Random(0), []
    for rows in epochs:
        # Pairs of about one length go together, so that little time is spent on padding.
        rows = sorted(rows, key=lambda one: len("".join(one.pair)) + _LENGTH_JITTER * rng.random())
        own = [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]
        batches += rng.sample(own, len(own))
    network.fit((_loss(network, batch) for batch in batches), len(batches), rate)


def _loss(network: Deberta, batch: list[Row]) -> torch.Tensor:
    loss = torch.nn.functional.binary_cross_entropy_with_logits
    log_odds, tags = network([one.pair for one in batch])
    rows = [torch.tensor(_tags(one, model.pieces(one.pair, network.rows))) for one in batch]
    wanted = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    labelled = wanted != 0
    tag_loss = loss(tags[labelled], (wanted[labelled] > 0).float(), reduction="sum")
    own_loss = loss(log_odds, torch.tensor([float(one.ends) for one in batch]))
    return own_loss + _TAG_WEIGHT * tag_loss / labelled.sum().clamp(min=_BATCH)


def _tags(one: Row, pieces: list[model.Piece]) -> list[int]:
    """1 for a piece of the new state, -1 for another that was said, 0 where it is not known."""
    start = one.pair.said.find(one.new_state) if one.ends and one.new_state is not None else -1
    span = range(start, start + len(one.new_state or ""))
    return [0 if min(start, p.start) < 0 else 1 if p.start in span else -1 for p in pieces]


def epoch(cases: list[Case], real: list[Row], rng: random.Random) -> list[Row]:
    made = [*cases, *frames.cases(rng), *frames.cases(rng)]
    sample = rng.sample(real, min(len(real), _REAL_IN_AN_EPOCH))
    return [*map(row, made), *with_other_facts(cases, rng), *sample]


def round_the_rest(network: Deberta, rows: list[Row], rng: random.Random) -> None:
    network.weigh_rows(_typical(rows, _PAIRS_FOR_WEIGHING, rng))
    network.round_layers(len(network.layers), _typical(rows, _PAIRS_FOR_ROUNDING, rng))


def _typical(rows: list[Row], count: int, rng: random.Random) -> list[Pair]:
    short = [one.pair for one in rows if len("".join(one.pair)) <= _LONGEST_FOR_ROUNDING]
    return rng.sample(short, count)


def report(cases: list[Case], real: list[Row]) -> None:
    """By the saved models, for what was kept aside."""
    ends = np.array([case.ends for case in cases])
    is_read = np.array([bool(passages.find(case.said)) for case in cases])
    made = np.array([model.read(row(case).pair).log_odds for case in cases])
    others = np.array([model.read(one.pair).log_odds for one in real])
    for threshold in range(6):
        ended = is_read & (made >= threshold)
        print(
            f"From {threshold}: ends {ended[ends].mean():.0%}, {ended[~ends].mean():.1%} wrongly,"
            f" and {(others >= threshold).sum()} of {len(real)} real pairs"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", type=Path, help="the folder of labelled prompts")
    parser.add_argument("--out", type=Path, default=model.FILE)
    options = parser.parse_args()
    if not (real := conversations(options.prompts, examples.HELD_OUT)):
        sys.exit(f"{options.prompts} holds no prompts. training/README.md gives their format.")
    authors_aside = [real.pop(author) for author in sorted(real)[::_ONE_AUTHOR_IN]]
    every, rng = written() + tuning(), random.Random(0)
    cases = [case for case in every if weights.hashed(case.fact) % _ONE_FACT_IN]
    model.FILE = options.out
    arrays = regression([*cases, *frames.cases(rng)], real)
    save(arrays, options.out)  # it picks the passages that the other model learns from
    rows = [one for prompts in real.values() for one in real_rows(prompts)]
    epochs = [epoch(cases, rows, rng) for _ in range(_EPOCHS)]
    pairs = [one.pair for one in epochs[0]]
    network = Deberta([*map(" ".join, pairs), *(one.text for one in examples.made_up())])
    network.round_layers(FROZEN_LAYERS, _typical(epochs[0], _PAIRS_FOR_ROUNDING, rng))
    fine_tune(network, epochs)
    round_the_rest(network, epochs[0], rng)
    save(arrays | network.arrays(), options.out)
    weights.read.cache_clear()
    saved = [model.read(pair).log_odds for pair in pairs[:_BATCH]]
    if (gap := np.abs(network(pairs[:_BATCH])[0].detach().numpy() - saved).max()) > _LARGEST_GAP:
        sys.exit(f"The saved model differs from the trained one, by {gap:.2f} in log-odds.")
    cases_aside = [case for case in every if not weights.hashed(case.fact) % _ONE_FACT_IN]
    report(cases_aside, [one for prompts in authors_aside for one in real_rows(prompts)])


if __name__ == "__main__":
    main()
