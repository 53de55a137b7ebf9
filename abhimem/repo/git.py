"""Asking git."""

import os
import subprocess

_SECONDS = 10


def ask(top: str, *arguments: str, given: str = "") -> str | None:
    """What git prints in the checkout at `top`. None if it says no, or is not there to ask."""
    # A variable such as GIT_DIR, left by whatever started us, would point it elsewhere.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", top, "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
            input=given,
            capture_output=True,
            # A partial clone would fetch what it lacks.
            env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"},
            timeout=_SECONDS,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout
