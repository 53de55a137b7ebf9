"""The detached worker. It is started holding the lock, drains what waits, and exits."""

import os
import sys

from abhimem import logs
from abhimem.home import failures, processes, queue
from abhimem.jobs import catch_up
from abhimem.jobs.context import Context


def main(lock: int | None, profile: str) -> None:
    os.umask(0o077)
    os.chdir("/")  # so that it keeps no project's folder busy
    os.nice(10)
    logs.start(profile, "worker")
    while lock is not None:
        try:
            with Context() as context:
                catch_up.after_hand_over(context)
        except Exception as error:
            failures.report(profile, "capture", logs.describe(error), back_off=True)
            logs.log.error(logs.describe(error))
            return
        finally:
            os.close(lock)
        # A hook that came while the lock was held started no worker of its own.
        lock = processes.lock(profile, "worker") if queue.handed_over(profile) else None


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
