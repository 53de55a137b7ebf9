"""Train the regression that tells a request not to remember. See training/README.md."""

import argparse
import json
import zlib
from pathlib import Path

import numpy as np

from abhimem.privacy import off_the_record
from abhimem.privacy.off_the_record import BAR, bar
from training import examples, linear

_REQUEST_WEIGHT, _LOOK_ALIKE_WEIGHT = 6.0, 6.0  # where a real clause counts 1


def _ordinary(prompt: str, source: str) -> dict[str, tuple[str, float, float]]:
    """Its passages. Those that have the words of a request count as look-alikes."""
    return {
        text: (source, 0, _LOOK_ALIKE_WEIGHT if bar(text) == BAR else 1)
        for text in off_the_record.passages(prompt)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", type=Path, help="the folder of real prompts")
    parser.add_argument("--hold-out", nargs="*", default=[], metavar="AUTHOR", help="these too")
    options = parser.parse_args()
    known = {}  # each clause's source, target and weight
    for file in sorted(options.prompts.glob("*.json")):
        if file.stem not in examples.HELD_OUT + options.hold_out:
            turns = (t for one in json.loads(file.read_bytes())["sessions"] for t in one["turns"])
            for turn in (turn for turn in turns if turn["role"] == "user"):
                known |= _ordinary(turn["text"], file.stem)
    for number, one in enumerate(examples.marked("keep-back", "ask")):
        weight = _REQUEST_WEIGHT if one.target else _LOOK_ALIKE_WEIGHT
        # Every part of a look-alike is one too, which can't be said of a request.
        texts = [one.text.rstrip(".")] if one.target else off_the_record.passages(one.text)
        known |= dict.fromkeys(texts, (f"made up {number}", one.target, weight))
    # To lose a request to remember would be the worst mistake.
    made = examples.made_up()
    asking = [one for one in examples.requests(made) if one.request != "none"]
    for number, one in enumerate([*asking, *(one for one in made if one.target)]):
        known |= _ordinary(one.text, f"lasting {number}")
    sources, targets, row_weights = zip(*known.values(), strict=True)
    rows = linear.without_private(list(map(off_the_record.features_of, known)), list(sources))
    found = linear.fit("it", rows, targets, off_the_record.BUCKETS, row_weights)
    weights = np.append(found["it"] * found["it.step"], found["it.bias"])
    whole = np.round(weights * off_the_record.STEPS_IN_ONE).astype("<i2")
    off_the_record.WEIGHTS.write_bytes(zlib.compress(whole.tobytes(), 9))


if __name__ == "__main__":
    main()
