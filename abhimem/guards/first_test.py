"""A cheap test on a call's words, which spares most calls the JSON and the shell parser.

Each profile has a file with a line for each way to break a guard: its scope, then the words that
such a call must hold. With no guard there is no file, and the hook's script starts no Python.
"""

import os

FOLDER = "guard-words"  # hooks/abhimem-hook.sh knows it too
_MOST_BYTES = 200_000
_ONLY_LETTERS = bytes(b | 32 if 97 <= b | 32 <= 122 else 32 for b in range(256))


def words_in(data: bytes) -> list[bytes]:
    return data.translate(_ONLY_LETTERS).split()


def starts_a_subagent(payload: bytes) -> bool:
    head = payload.partition(b'"tool_input"')[0].replace(b" ", b"")
    return b'"tool_name":"Agent"' in head or b'"tool_name":"Task"' in head


def may_break_a_guard(home: str, payload: bytes) -> bool:
    call = payload.partition(b'"tool_input"')[2]
    if len(call) > _MOST_BYTES:
        # A large file is written with its path first. A command of this size is not checked.
        if b'"command"' in call[:100]:
            return False
        call = call[:_MOST_BYTES]
    words = {*words_in(call), *words_in(call.replace(b"\\n", b" ").replace(b"\\t", b" "))}
    for file in os.scandir(os.path.join(home, FOLDER)):
        with open(file, "rb") as lines:
            if any(words.issuperset(line.split()[1:]) for line in lines):
                return True
    return False
