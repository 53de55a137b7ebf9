"""What `abhimem why` prints: where a fact came from, and what became of it."""

from abhimem.core.records import AUTOMATIC, PERSON, Change, Ending, Provenance, assistant, iso
from abhimem.show.render import guard, line
from abhimem.text import escape

_ORIGINS = {
    "model": "picked from your words by the model",
    "rules": "picked from your words by the classifier",
    "user": "given by you",
    "claude": "stored by {} through a tool: nothing shows that you said it",
}
_ACTIONS = {
    "learned": "Went live",
    "suggested": "Made a suggestion again",
    "promoted": "Went live on further evidence",
    "left": "Left undecided",
    "limited": "Limited to a folder",
    "pinned": "Its pin was changed",
    "guarded": "Its guard was changed",
    "shared": "Its shared line was changed",
}


def provenance(found: Provenance) -> str:
    fact = found.fact
    lines = [line(fact), f"Holds: {escape.one_line(fact.project or 'everywhere')}"]
    origin = _ORIGINS[fact.origin or "user"].format(assistant(fact.source))
    if fact.origin == "claude" and fact.quote:
        origin = f"picked from your words by {fact.worded_by or assistant(fact.source)}"
    lines += [f"Source: {escape.one_line(fact.source)}, {origin}"]
    if fact.edited:
        lines.append("Edited by you")
    lines.append(f"Repeats: {fact.repeats}")
    lines += [guard(found.guard)] if found.guard and fact.status == "live" else []
    for mention in found.mentions:
        session = f" in session {mention.session}" if mention.session else ""
        quote = f': "{mention.quote}"' if mention.quote else ""
        lines.append(escape.one_line(f"Said {iso(mention.said_at)}{session}{quote}"))
    lines += [_ending(ending) for ending in found.endings]
    lines += [_change(entry) for entry in found.history] + _how_to_undo(found)
    for old in found.replaced:
        lines.append(f"Replaced {line(old)}")
        if old.rule:
            lines.append(f"  by the rule: {escape.one_line(old.rule)}")
    if found.replaced_by:
        lines.append(f"Replaced by {line(found.replaced_by)}")
    if fact.status == "replaced" and fact.rule:
        lines.append(f"Replaced by the rule: {escape.one_line(fact.rule)}")
    lines += [f"May conflict with {line(other)}" for other in found.conflicts]
    lines += [
        escape.one_line(f'May conflict with {one.file}: "{one.text}"') for one in found.clashes
    ]
    return "\n".join(lines)


def _ending(ending: Ending) -> str:
    what = f"Ends when the branch {ending.branch} is merged. Changed" if ending.branch else "Ended"
    session = f" in session {ending.session}" if ending.session else ""
    words = f': "{ending.quote}"' if ending.quote else f" by #{ending.successor}"
    return escape.one_line(f"{what} {iso(ending.said_at)}{session}{words}")


def _change(entry: Change) -> str:
    what = _ACTIONS.get(entry.action, entry.action.capitalize())
    if (entry.action, entry.decider) == ("suggested", AUTOMATIC):
        what = "Judged again, and made a suggestion"
    who = {AUTOMATIC: "", PERSON: " by you"}.get(entry.decider, f" by {entry.decider}")
    was = f" (it was {entry.was})" if entry.was and entry.became not in (None, entry.was) else ""
    words = f', on the words "{entry.words}"' if entry.words and entry.action != "learned" else ""
    return escape.one_line(f"{what}{who}, {iso(entry.at)}{was}{words}")


def _how_to_undo(found: Provenance) -> list[str]:
    fact, actions = found.fact, [entry.action for entry in found.history]
    if fact.doubt:
        return [f"In doubt. `abhimem keep {fact.id}` or `abhimem dismiss {fact.id}` settles that."]
    if fact.status == "suggested":
        return [f"Told to no one. `abhimem keep {fact.id}` makes it live."]
    if fact.status == "dismissed" or (fact.status == "replaced" and found.endings):
        return [f"`abhimem restore {fact.id}` brings it back."]
    if fact.status == "live" and actions[-1:] == ["reworded"]:
        return ["`abhimem restore` with the id below brings the old wording back."]
    if fact.status == "live" and fact.quote and actions[-1:] in (["kept"], ["promoted"]):
        return [f"`abhimem keep --undo {fact.id}` makes it a suggestion again."]
    return []
