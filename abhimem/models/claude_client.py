"""One question to the user's own Claude Code, for `review_model = "claude"`."""

import json
import os
import shutil
import subprocess
import tempfile

from abhimem.core import files, paths
from abhimem.core.errors import BadReply, ModelStalled, ModelUnavailable

_SECONDS = 180
# A service's PATH is bare, so these are where the client's installers put it.
_USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local", "/opt/homebrew/bin", "/usr/local/bin")
_FLAGS = [
    *("--print", "--output-format", "json", "--no-session-persistence"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--settings", json.dumps({"disableAllHooks": True, "autoMemoryEnabled": False})),
]
# A worker that a hook started inherits these, which tie a client to that session.
_OF_THE_SESSION = (
    *("CLAUDECODE", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_CODE_ENTRYPOINT"),
    *("CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"),
)


def find(home: str) -> str:
    """The client: on PATH, where install saw it, or in a usual place."""
    seen = os.path.dirname(files.read_json(paths.install_record(home)).get("client") or "")
    folders = [os.environ.get("PATH", ""), seen, *map(os.path.expanduser, _USUAL_FOLDERS)]
    if not (client := shutil.which("claude", path=os.pathsep.join(filter(None, folders)))):
        raise ModelUnavailable(
            '`review_model` is "claude", but that program was not found. Put it on PATH and run'
            " `abhimem install` again."
        )
    return client


def ask(home: str, model: str, instructions: str, question: str) -> str:
    environment = {name: v for name, v in os.environ.items() if name not in _OF_THE_SESSION}
    environment |= {"ABHIMEM_DISABLE": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}
    try:
        # In an empty folder, so that no project's files or settings are loaded.
        with tempfile.TemporaryDirectory(prefix="abhimem-review-") as folder:
            done = subprocess.run(
                [find(home), *_FLAGS, "--model", model, "--system-prompt", instructions],
                input=question.encode(errors="replace"),
                capture_output=True,
                cwd=folder,
                env=environment,
                timeout=_SECONDS,
                check=True,
            )
        result = json.loads(done.stdout)
        return str((result[-1] if isinstance(result, list) else result)["result"])
    except subprocess.TimeoutExpired:
        raise ModelStalled("`claude` did not finish its review. It is asked again later.") from None
    except (subprocess.CalledProcessError, OSError, ValueError, LookupError, TypeError):
        # Its own message stays out of ours: it may quote the input.
        raise BadReply(
            '`claude` failed to review. Check that `claude -p "hello"` works and is signed in.'
        ) from None
