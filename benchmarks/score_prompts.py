"""Scoring the briefing that real conversations leave. docs/benchmarks.md defines the figures."""

import json
import re
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MAX_QUOTE = 500  # a quote longer than this would hit labels by its size alone


def overlaps(quote: str, label: str) -> bool:
    quote, label = " ".join(quote.split()), " ".join(label.split())
    shared = SequenceMatcher(None, quote, label, autojunk=False).find_longest_match().size
    return len(quote) <= MAX_QUOTE and (label in quote or shared >= max(12, len(label) / 2))


def write_transcripts(author: Json, home: Path, repo: Path) -> list[Path]:
    """The sessions keep their spacing, and the last was a day ago."""
    epoch = datetime(2026, 1, 1, tzinfo=UTC)
    times = [
        datetime.fromisoformat(s["time"]).replace(tzinfo=UTC) if s["time"] else epoch + timedelta(n)
        for n, s in enumerate(author["sessions"])
    ]
    shift = datetime.now(UTC) - timedelta(1) - max(times)
    folder = home / ".claude/projects/app"
    folder.mkdir(parents=True)
    written = []
    for start, session in zip(times, author["sessions"], strict=True):
        name, parent, rows = str(uuid.uuid4()), None, []
        for n, turn in enumerate(session["turns"]):
            role, text = turn["role"], turn["text"]
            content = text if role == "user" else [{"type": "text", "text": text}]
            row = {
                "type": role,
                "message": {"role": role, "content": content},
                "parentUuid": parent,
            }
            parent = str(uuid.uuid4())
            said_at = (start + shift + timedelta(seconds=20 * n)).isoformat()
            rows.append(
                row | {"uuid": parent, "sessionId": name, "cwd": str(repo), "timestamp": said_at}
            )
        written.append(folder / f"{name}.jsonl")
        written[-1].write_text("".join(json.dumps(row) + "\n" for row in rows))
    return written


def count(author: Json, facts: list[Json], briefing: str, *, show: bool = False) -> Counter[str]:
    turns = [t for s in author["sessions"] for t in s["turns"] if t["role"] == "user"]
    labels = [label for turn in turns for label in turn["facts"]]
    must = {label["fact"] for label in labels if label["level"] == "must"}
    total = Counter(prompts=len(turns), must=len(must), kept=len(facts))
    briefed: set[str] = set()
    reached: set[str] = set()
    for fact in facts:
        hits = [
            label for label in labels if overlaps(fact["quote"] or fact["text"], label["quote"])
        ]
        reached |= {label["fact"] for label in hits}
        general = any(label["scope"] == "everywhere" for label in hits)
        total["spread"] += fact["status"] == "live" and fact["project"] is None and not general
        if re.search(rf"\[#{fact['id']}\b", briefing):
            briefed |= {label["fact"] for label in hits}
            total.update(briefed=1, good=int(bool(hits)))
            if show:
                print("good" if hits else "JUNK", repr(fact["text"]))
    if show:
        print(*(f"MISS {fact}" for fact in sorted(must - briefed)), sep="\n")
    sessions = Counter(
        fact
        for session in author["sessions"]
        for fact in {label["fact"] for turn in session["turns"] for label in turn.get("facts", ())}
    )
    again = {fact for fact in must if sessions[fact] > 1}
    total.update(again=len(again), again_found=len(again & briefed))
    total.update(found=len(must & briefed), reached=len(must & reached))
    return total


def figures(total: Counter[str]) -> dict[str, float]:
    return {
        "precision": round(total["good"] / max(1, total["briefed"]), 2),
        "recall": round(total["found"] / max(1, total["must"]), 2),
        "in reach": round(total["reached"] / max(1, total["must"]), 2),
        "repeated": round(total["again_found"] / max(1, total["again"]), 2),
        "kept": round(100 * total["kept"] / max(1, total["prompts"]), 1),
        "spread": total["spread"],
    }
