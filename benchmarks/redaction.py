"""How many secrets are removed, and how many innocent texts are changed.

python -m benchmarks.redaction [--show] [FILE]

Each line of the file is {"text": ..., "secret": ...}: the part that must go, or null for a text
that must stay as it is. A "¦" in either is dropped, so that a key can be stored in pieces.
"""

import argparse
import json
from pathlib import Path

from abhimem.privacy.redact import redact

HOLDOUT = Path(__file__).with_name("data") / "secrets-holdout.jsonl"
SPLIT = "¦"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=HOLDOUT)
    parser.add_argument("--show", action="store_true", help="list the failures")
    options = parser.parse_args()
    lines = options.file.read_text(encoding="utf-8").split("\n")
    cases = [json.loads(line) for line in lines if line.strip()]
    pastes, innocent = [], []
    for case in cases:
        text = case["text"].replace(SPLIT, "")
        if case["secret"] is None:
            innocent.append(text)
        elif (secret := case["secret"].replace(SPLIT, "")) in text:
            pastes.append((text, secret))
        else:  # it would count as removed
            parser.error(f"{secret!r} is not in its text, {text!r}")
    missed = [text for text, secret in pastes if secret in redact(text)]
    changed = [text for text in innocent if redact(text) != text]
    print("secrets removed:", _share(len(pastes) - len(missed), len(pastes)))
    print("innocent texts changed:", _share(len(changed), len(innocent)))
    if options.show:
        for label, texts in (("missed", missed), ("changed", changed)):
            for text in texts:
                print(f"{label}: {text!r} -> {redact(text)!r}")


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.1%})"


if __name__ == "__main__":
    main()
