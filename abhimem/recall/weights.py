"""What each signal adds to a message's score. `python -m training.recall` prints the table.

In work, a question is about a prompt together with its answer. In chat, it is about one remark.
"""

# An archive is all chat if its messages are this short on average, and all work if this long.
_CHAT_CHARS, _WORK_CHARS = 180, 280
# In work, the rest of an exchange waits until the other exchanges have had their turn.
_REPEAT_IN_WORK = 8

# Work with vectors, work without, chat with, chat without.
_TABLE = {
    "nearby_words": (0.23, -0.03, 0.37, 0.38),
    "coverage": (1.62, 3.52, 2, 3.42),
    "question_words": (0.31, 0.31, 0.15, 0.28),
    "prompt_words": (-0.36, 1.35, -0.2, -0.21),
    "pair_words": (0.15, 0.4, -0.11, -0.13),
    "pair_rarity": (1.67, 1.64, 1.48, 2.38),
    "on_both_sides": (-0.64, 1.22, -0.52, -0.34),
    "words_before": (1.96, 3.48, 1.39, 2.21),
    "session_words": (0.3, 0.41, 0.39, 0.55),
    "length": (0, 0, 0.37, 0.27),
    "opens_session": (0.91, 0.78, 0.54, 0.4),
    "ends_asking": (-0.69, -0.45, -0.79, -0.84),
    "prompt_length": (0.67, 0.26, -0.22, -0.39),
    "prompt_bulk": (-1.24, -0.57, 0, 0),
    "during": (2.42, 2.66, 2.42, 2.66),
    "soon_after": (2.5, 2.65, 2.5, 2.65),
    "tells_time": (2.11, 1.99, 2.27, 2.3),
    "meaning": (0.5, 0, 0.62, 0),
    "question_meaning": (0.03, 0, 0.25, 0),
    "prompt_meaning": (0.49, 0, 0.06, 0),
    "pair_meaning": (0.68, 0, 0.03, 0),
    "session_meaning": (0.21, 0, 0.24, 0),
}


def _share_of_work(usual_size: float) -> float:
    return min(1, max(0, (usual_size - _CHAT_CHARS) / (_WORK_CHARS - _CHAT_CHARS)))


def of_signals(usual_size: float, *, with_vectors: bool) -> dict[str, float]:
    work, column = _share_of_work(usual_size), 0 if with_vectors else 1
    return {name: work * row[column] + (1 - work) * row[column + 2] for name, row in _TABLE.items()}


def of_repeat(usual_size: float) -> float:
    """What a message loses when a better one is of the same exchange."""
    return _REPEAT_IN_WORK * _share_of_work(usual_size)
