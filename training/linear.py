"""The logistic regressions: whether a sentence lasts, its category, and which clauses to keep."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from abhimem.learn import features, weights
from abhimem.learn.classifier import CATEGORIES
from abhimem.learn.features import Features
from abhimem.text import words
from training import examples
from training.examples import Example

# How much a row counts, where a real sentence counts 1.
_MADE_UP_WEIGHT = 0.25
_PLAIN_LASTING_WEIGHT, _PLAIN_OTHER_WEIGHT = 4.0, 2.0
_CATEGORY_WEIGHT, _REMINDER_WEIGHT = 3.0, 4.0
_RARE_WEIGHTS = {"change": (0.3, 4.0), "hearsay": (1.0, 8.0)}  # of a look-alike, and of one that is
_REAL_WEIGHT = 3.0  # against made-up requests to remember: a false one goes straight into use
# How many weights each regression has. A feature's hash picks one.
_LASTING_BUCKETS, _CLAUSE_BUCKETS, _OTHER_BUCKETS = 1 << 19, 1 << 17, 1 << 16
_REQUEST_BUCKETS = 1 << 18
_JOINED_SENTENCES = 3000
_INVERSE_PENALTY = 2  # scikit-learn's C
# Half of the made-up sentences last, and a tenth of the real ones. This feature takes that up.
_MADE_UP = {"made up": 1.0}


def train(real: list[Example], made: list[Example]) -> dict[str, np.ndarray]:
    everything = real + made
    sources = _sources(everything)
    rows = [
        features.of_sentence(one.text) | (one.context if one.author else _MADE_UP)
        for one in everything
    ]
    row_weights = [1.0 if one.author else _MADE_UP_WEIGHT for one in everything]
    targets = [one.target for one in everything]
    found = fit("lasting", without_private(rows, sources), targets, _LASTING_BUCKETS, row_weights)

    # Against the real sentences that don't last too, so that it seldom fires on those.
    plain = [
        (one, source)
        for one, source in zip(everything, sources, strict=True)
        if one.is_plain or (one.author and not one.target)
    ]
    rows = without_private(
        [features.of_sentence(one.text) for one, _ in plain], [s for _, s in plain]
    )
    row_weights = [_PLAIN_LASTING_WEIGHT if one.target else _PLAIN_OTHER_WEIGHT for one, _ in plain]
    found |= fit("plain", rows, [one.target for one, _ in plain], _OTHER_BUCKETS, row_weights)

    lasting = [
        (one, source) for one, source in zip(everything, sources, strict=True) if one.category
    ]
    rows = without_private(
        [features.of_words(one.text) for one, _ in lasting], [s for _, s in lasting]
    )
    for category in CATEGORIES:
        targets = [float(one.category == category) for one, _ in lasting]
        found |= fit(category, rows, targets, _OTHER_BUCKETS, [_CATEGORY_WEIGHT] * len(rows))

    found |= _requests(real, made) | _reminders(real) | _authors(real)
    found |= _rare("change", examples.marked("changes", "change"), real)
    found |= _rare("hearsay", examples.marked("hearsay", "others"), real + made)

    rows, targets, row_weights, sources = [], [], [], []
    for number, one in enumerate([*real, *examples.joined(made, _JOINED_SENTENCES)]):
        for texts, index, is_part in examples.clause_labels(one):
            rows.append(features.of_clause(texts, index))
            targets.append(float(is_part))
            row_weights.append(1.0 if one.author else _MADE_UP_WEIGHT)
            sources.append(one.author or f"made up {number}")
    return found | fit(
        "clause", without_private(rows, sources), targets, _CLAUSE_BUCKETS, row_weights
    )


def _requests(real: list[Example], made: list[Example]) -> dict[str, np.ndarray]:
    """Whether a sentence asks to be remembered, and if so whether it holds the fact too."""
    known = [one for one in [*examples.requests(made), *real, *made] if one.request]
    rows = without_private([features.of_request(one.text) for one in known], _sources(known))
    targets = [float(one.request != "none") for one in known]
    row_weights = [_REAL_WEIGHT if one.author else 1.0 for one in known]
    asking = [n for n, target in enumerate(targets) if target]
    bare = [float(known[n].request == "bare") for n in asking]
    found = fit("request", rows, targets, _REQUEST_BUCKETS, row_weights)
    found |= fit("bare", [rows[n] for n in asking], bare, _OTHER_BUCKETS, [1.0] * len(bare))
    stems = {stem for one in known if one.request == "bare" for stem in words.stems(one.text)}
    return found | {"request words": np.array(sorted(map(weights.hashed, stems)), np.uint32)}


def _reminders(real: list[Example]) -> dict[str, np.ndarray]:
    known = examples.reminders() + [one for one in real if not one.target]
    rows = without_private([features.of_sentence(one.text) for one in known], _sources(known))
    row_weights = [_MADE_UP_WEIGHT if one.author else _REMINDER_WEIGHT for one in known]
    return fit("reminder", rows, [one.target for one in known], _OTHER_BUCKETS, row_weights)


def _rare(name: str, made: list[Example], real: list[Example]) -> dict[str, np.ndarray]:
    """For a kind of sentence that so few real ones are that all of those can count against it."""
    known = made + [replace(one, target=0) for one in real]
    rows = without_private([features.of_sentence(one.text) for one in known], _sources(known))
    row_weights = [1 if one.author else _RARE_WEIGHTS[name][int(one.target)] for one in known]
    return fit(name, rows, [one.target for one in known], _CLAUSE_BUCKETS, row_weights)


def _authors(real: list[Example]) -> dict[str, np.ndarray]:
    """For each word, how many in a hundred authors use it in what doesn't last."""
    users = defaultdict(set)
    for one in real:
        for stem in () if one.target else words.stems(features.masked(one.text)):
            users[stem].add(one.author)
    shares, total = np.zeros(_OTHER_BUCKETS, np.int8), len({one.author for one in real})
    for stem, authors in sorted(users.items(), key=lambda pair: len(pair[1])):
        if len(authors) > 1:
            shares[weights.hashed(stem) % len(shares)] = 100 * len(authors) // total
    return {"authors": shares}


def _sources(known: list[Example]) -> list[str]:
    return [one.author or f"made up {number}" for number, one in enumerate(known)]


def without_private(rows: list[Features], sources: list[str]) -> list[Features]:
    """What only one author typed is about their project, and stays out of the weights."""
    users = defaultdict(set)
    for row, source in zip(rows, sources, strict=True):
        for name in row:
            users[name].add(source)
    return [{name: value for name, value in row.items() if len(users[name]) > 1} for row in rows]


def fit(
    name: str,
    rows: list[Features],
    targets: Sequence[float],
    size: int,
    row_weights: Sequence[float],
) -> dict[str, np.ndarray]:
    matrix = sparse.csr_matrix(
        (
            [value for row in rows for value in row.values()],
            [weights.hashed(feature) % size for row in rows for feature in row],
            np.cumsum([0, *map(len, rows)]),
        ),
        shape=(len(rows), size),
    )
    # A target between 0 and 1 is the same row twice, once as each, weighted.
    chances = np.array(targets)
    shares = np.concatenate([chances * row_weights, (1 - chances) * row_weights])
    classes = np.repeat([1, 0], len(rows))
    model = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", random_state=0)
    model.fit(sparse.vstack([matrix, matrix])[shares > 0], classes[shares > 0], shares[shares > 0])
    step = np.abs(model.coef_).max() / 127  # so that each weight fits in a byte
    return {
        name: np.round(model.coef_[0] / step).astype(np.int8),
        f"{name}.step": np.float32(step),
        f"{name}.bias": np.float32(model.intercept_[0]),
    }
