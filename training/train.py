"""Train the classifier that picks facts, and write its weights. See training/README.md."""

import argparse
import io
import sys
from pathlib import Path

import numpy as np
import zstandard

from abhimem.learn import classifier, weights
from training import examples, linear

_CHECKED_SENTENCES = 20
_LARGEST_GAP = 0.05  # in log-odds, between MiniLM as trained and as saved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", type=Path, help="the folder of labelled prompts")
    parser.add_argument("--hold-out", nargs="*", default=[], metavar="AUTHOR", help="these too")
    parser.add_argument("--out", type=Path, default=weights.FILE)
    parser.add_argument("--linear-only", action="store_true", help="keep the MiniLM that --out has")
    options = parser.parse_args()
    real = examples.real(options.prompts, examples.HELD_OUT + options.hold_out)
    if not real:
        sys.exit(f"{options.prompts} holds no prompts. training/README.md gives their format.")
    made = examples.made_up()
    print(f"{len(real):,} real sentences and {len(made):,} made-up ones", flush=True)
    weights.FILE = options.out
    arrays = linear.train(real, made)
    if options.linear_only:
        save({**weights.load(), **arrays}, options.out)
        return
    from training.minilm import Trainer

    trainer = Trainer(real + made + examples.requests(made))
    trainer.train()
    save(trainer.arrays() | arrays, options.out)
    texts = [one.text for one in real[:: len(real) // _CHECKED_SENTENCES]]
    gap = np.abs(
        trainer.log_odds(texts).detach().numpy() - list(map(classifier.read_with_minilm, texts))
    ).max()
    if gap > _LARGEST_GAP:
        sys.exit(f"The saved MiniLM differs from the trained one, by {gap:.2f} in log-odds.")


def save(arrays: dict[str, np.ndarray], path: Path) -> None:
    plain = io.BytesIO()
    for name in [name for name, a in arrays.items() if a.dtype == np.int8 and a.ndim == 2]:
        arrays |= weights.packed(name, arrays.pop(name))
    halved = {name: a.astype(np.float16) for name, a in arrays.items() if a.dtype == np.float32}
    np.savez(plain, allow_pickle=False, **(arrays | halved))
    path.write_bytes(zstandard.compress(plain.getvalue(), 19))
    print(f"{path}: {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
