"""Claude's tools, held to what the person has kept back in the session that calls them."""

from pathlib import Path
from typing import NamedTuple

from abhimem.capture import ingest, queue, sources
from abhimem.capture.reader import State
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.privacy import kept_back, pauses

NEEDS_A_QUOTE = (
    "The user has kept part of this session off the record, so nothing was stored. Call `remember`"
    " only for something that they said on the record, with their exact words as `quote`."
)


class Conversation(NamedTuple):
    state: State
    prompt: str | None  # the key of the last
    is_kept_back_now: bool
    has_kept_back: bool


def conversation(context: Context, session: str | None) -> Conversation:
    """As far as its transcript goes, which is read first: its turn has not ended yet."""
    if not session:
        return Conversation({}, None, False, False)
    sources.open_sessions(context)
    own = (one for one in queue.announced(context.profile) if one["session"] == session)
    state = next((ingest.state_of(context.db, Path(one["transcript"])) for one in own), {})
    last, times = kept_back.last_of(state), pauses.times(context.settings, session)
    is_now = bool(last.asked_by or last.is_in_a_pause or len(times) % 2)
    return Conversation(state, last.prompt, is_now, bool(times or state.get("kept_back")))


def cleared(found: Conversation, texts: list[str], *, is_quoted: bool = True) -> list[str]:
    """What Claude is about to store, without the session's secrets."""
    if found.is_kept_back_now:
        raise BadInput("The user has asked that this not be remembered, so nothing was stored.")
    if found.has_kept_back and not is_quoted:
        raise BadInput(NEEDS_A_QUOTE)
    return list(map(ingest.secrets_of(found.state).taken_out_of, texts))
