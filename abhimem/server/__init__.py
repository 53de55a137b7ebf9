"""The MCP tools, the prompt hook's route and the review page, in one process."""

import os
import sys

from abhimem.core import processes

# Read when FastMCP is imported: no update check, and no settings from a project's .env file.
os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
os.environ["FASTMCP_ENV_FILE"] = os.devnull
os.environ.update(processes.ONE_CORE)
# An optional part of uvicorn, which it does without if the import fails.
sys.modules["watchfiles"] = None  # type: ignore[assignment]
