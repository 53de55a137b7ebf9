"""The way into the PreToolUse hook. Most calls are innocent, and end here before any import."""

import os
import sys

from abhimem.core import paths
from abhimem.guards import first_test


def main(event: str) -> None:
    try:
        payload = sys.stdin.buffer.read()
        is_for_us = b"mcp__abhimem__" in payload or first_test.starts_a_subagent(payload)
        if is_for_us or first_test.may_break_a_guard(paths.home(), payload):
            from abhimem import hook

            hook.main(event, payload)
    finally:
        os._exit(0)
