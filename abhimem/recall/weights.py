"""What each signal adds to a message's score. `python -m training.recall` prints the table.

In work, a question is about a prompt together with its answer. In chat, it is about one remark.
"""

# An archive is all chat if its messages are this short on average, and all work if this long.
_CHAT_CHARS, _WORK_CHARS = 180, 280
# In work, the rest of an exchange waits until the other exchanges have had their turn.
_REPEAT_IN_WORK = 4

# Work with vectors, work without, chat with, chat without.
_TABLE = {
    "nearby_words": (0.31, 0.04, 0.38, 0.38),
    "coverage": (1.72, 3.57, 1.92, 3.42),
    "question_words": (0.27, 0.3, 0.15, 0.28),
    "prompt_words": (-0.43, 1.17, -0.15, -0.21),
    "pair_words": (0.01, 0.27, -0.12, -0.13),
    "pair_rarity": (1.97, 1.79, 1.51, 2.37),
    "on_both_sides": (-0.78, 1.31, -0.52, -0.32),
    "words_before": (1.77, 3.38, 1.39, 2.2),
    "session_words": (0.23, 0.39, 0.39, 0.56),
    "length": (0, 0, 0.37, 0.28),
    "opens_session": (0.87, 0.71, 0.56, 0.4),
    "ends_asking": (-0.78, -0.63, -0.79, -0.84),
    "prompt_length": (0.7, 0.29, -0.22, -0.39),
    "prompt_bulk": (-1.3, -0.75, 0, 0),
    "during": (2.4, 2.65, 2.4, 2.65),
    "soon_after": (2.52, 2.65, 2.52, 2.65),
    "tells_time": (2.1, 1.93, 2.27, 2.29),
    "meaning": (0.52, 0, 0.63, 0),
    "question_meaning": (0.06, 0, 0.25, 0),
    "prompt_meaning": (0.57, 0, 0.04, 0),
    "pair_meaning": (0.64, 0, 0.05, 0),
    "session_meaning": (0.25, 0, 0.22, 0),
}


def _share_of_work(usual_size: float) -> float:
    return min(1, max(0, (usual_size - _CHAT_CHARS) / (_WORK_CHARS - _CHAT_CHARS)))


def of_signals(usual_size: float, *, with_vectors: bool) -> dict[str, float]:
    work, column = _share_of_work(usual_size), 0 if with_vectors else 1
    return {name: work * row[column] + (1 - work) * row[column + 2] for name, row in _TABLE.items()}


def of_repeat(usual_size: float) -> float:
    """What a message loses when a better one is of the same exchange."""
    return _REPEAT_IN_WORK * _share_of_work(usual_size)
