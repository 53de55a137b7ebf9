"""Text from files that people save themselves. Our own files, and Claude Code's, are UTF-8."""

import io

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def as_saved(data: bytes) -> str:
    r"""
    >>> as_saved(b"caf\xe9\r\n")
    'café\n'
    """
    import chardet

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "cp1252", "replace").read()
