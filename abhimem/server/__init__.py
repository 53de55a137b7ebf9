"""The MCP tools, the prompt hook's route and the review page, in one process."""

import os

# Read when FastMCP is imported: no update check, and no settings from a project's .env file.
os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
os.environ["FASTMCP_ENV_FILE"] = os.devnull
# The arrays here are small: a pool of threads for them would only cost memory and idle time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
