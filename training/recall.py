"""Fit the weights of abhimem/recall/message_ranking.py, and print its table.

python -m training.recall FOLDER LOCOMO --embed-model MODEL [--vectors FILE]
"""

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abhimem import Memory
from abhimem.core import rows
from abhimem.core.records import Filter
from abhimem.recall import message_ranking
from abhimem.recall.query import Query
from benchmarks import common, conversations, kept_vectors
from benchmarks.conversations import Question

_FOLDS, _STEPS, _DAMPING = 5, 12, 2
# Work's weights are drawn to chat's, which is all that they know of dates.
_PULL_TO_ZERO, _PULL_TO_CHAT = 0.001, 0.004
# The data keeps only the end of each answer, so it says nothing true of an answer's length.
_ONLY_IN_CHAT = "length"


class Case(NamedTuple):
    group: int  # its author or conversation
    signals: np.ndarray  # a row for each eligible message
    wanted: np.ndarray
    exchanges: np.ndarray


def gather(
    memories: Iterable[AbstractContextManager[tuple[Memory, list[Question]]]],
) -> tuple[list[str], list[Case], list[Case]]:
    """The signals' names, and the cases with vectors and without."""
    names: list[str] = []
    both: tuple[list[Case], list[Case]] = [], []
    for group, opening in enumerate(memories):
        with opening as (memory, questions):
            db, embedder = memory._context.db, memory._context.embedder
            line = message_ranking.load_timeline(db, Filter())
            keys = np.array([one.key for one in rows.get(db, line.ids.tolist())])
            for text, evidence in questions:
                wanted = np.isin(keys, list(evidence))
                for cases, vector in zip(both, (embedder.query(text, 60), None), strict=True):
                    found, at, _ = message_ranking.evidence(
                        db, Query.parse(text, vector), Filter(), line, 10
                    )
                    names = names or list(found)
                    columns = [found.get(name, np.zeros(line.count))[at] for name in names]
                    table = np.array(columns, "f4").T
                    cases.append(Case(group, table, wanted[at], line.exchange[at]))
    return names, *both


def fit(cases: list[Case], prior: np.ndarray, pull: float, *, needs_all: bool) -> np.ndarray:
    """Newton's method on a softmax over each question's messages."""
    cases, weights = [case for case in cases if case.wanted.any()], prior.copy()
    for _ in range(_STEPS):
        slope, curve = pull * (weights - prior), pull * np.eye(len(prior))
        for _, signals, wanted, _ in cases:
            scores = signals @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            target = wanted if needs_all else wanted * (chances + 1e-12)
            mean = chances @ signals
            slope += (mean - target @ signals / target.sum()) / len(cases)
            curve += ((signals.T * chances) @ signals - np.outer(mean, mean)) / len(cases)
        step = np.linalg.solve(curve, slope)
        weights -= step / (1 + _DAMPING * slope @ step)  # from afar, a whole step overshoots
    return weights


def hit_on_other_authors(cases: list[Case], prior: np.ndarray) -> float:
    """How often one of the best five exchanges is wanted, with its author left out of the fit."""
    hits = 0
    for fold in range(_FOLDS):
        others = [case for case in cases if case.group % _FOLDS != fold]
        weights = fit(others, prior, _PULL_TO_CHAT, needs_all=False)
        for group, signals, wanted, exchanges in cases:
            if group % _FOLDS == fold:
                best = list(dict.fromkeys(exchanges[np.argsort(-signals @ weights)]))[:5]
                hits += np.isin(best, exchanges[wanted]).any()
    return hits / len(cases)


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("folder", type=Path, help="as training/README.md describes it")
    parser.add_argument("locomo", type=Path, help="see docs/benchmarks.md")
    parser.add_argument("--vectors", type=Path, help="a file that keeps them for the next run")
    options = parser.parse_args()
    if options.vectors:
        kept_vectors.keep_in(options.vectors)
    settings = common.models(options) | {"extract_model": "none"}
    authors = conversations.authors(options.folder, "tuning").values()
    talks = json.loads(options.locomo.read_bytes())
    names, *work = gather(conversations.coding(one, settings) for one in authors)
    _, *chat = gather(conversations.locomo(one, settings) for one in talks)
    for_chat = [fit(cases, np.zeros(len(names)), _PULL_TO_ZERO, needs_all=True) for cases in chat]
    for_work, is_kept = [], np.array(names) != _ONLY_IN_CHAT
    for found, chats in zip(work, for_chat, strict=True):
        cases = [case._replace(signals=case.signals * is_kept) for case in found]
        prior = chats * is_kept
        for_work.append(fit(cases, prior, _PULL_TO_CHAT, needs_all=False))
        print(f"# hit at 5, on other authors: {hit_on_other_authors(cases, prior):.3f}")
    for name, *row in zip(names, *for_work, *for_chat, strict=True):
        print(f'    "{name}": ({", ".join(f"{round(weight, 2) + 0:g}" for weight in row)}),')


if __name__ == "__main__":
    main()
