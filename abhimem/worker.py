"""The detached worker. It is started holding the lock, drains what waits, and exits."""

import os
import sys

from abhimem import logs
from abhimem.home.spool import Spool
from abhimem.memory import Memory


def main(lock: int | None, profile: str) -> None:
    os.umask(0o077)
    os.chdir("/")  # so that it keeps no project's folder busy
    os.nice(10)
    spool = Spool(profile)
    logs.start(profile, "worker")
    while lock is not None:
        try:
            with Memory() as memory:
                memory.work_quietly()
        except Exception as error:
            spool.report("capture", logs.describe(error))
            logs.log.error(logs.describe(error))
            return
        finally:
            os.close(lock)
        # A hook that came while the lock was held started no worker of its own.
        lock = spool.lock("worker") if spool.handed_over() else None


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
