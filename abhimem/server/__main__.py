"""The server as a service runs it. Started detached, it is handed its lock as a descriptor."""

import os
import sys

from abhimem.core import failures, logs, outside, paths
from abhimem.install import upgrade
from abhimem.server import app


def main() -> None:
    os.chdir("/")
    if sys.argv[1:]:
        os.set_inheritable(int(sys.argv[1]), False)  # or its workers would keep the lock
    elif sys.platform == "darwin":
        os.environ[outside.UNDER_LAUNCHD] = "1"
    try:
        upgrade.mend_hooks(paths.home())
        app.serve({}, announce=logs.log.info)
    except Exception as error:
        logs.log.error(logs.describe(error))
        failures.note_error(sys.argv[2] if sys.argv[2:] else paths.home(), logs.describe(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
