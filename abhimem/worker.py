"""The detached worker. It is started holding the lock, drains what waits, and exits."""

import contextlib
import os
import sys

from abhimem.capture import queue
from abhimem.core import failures, logs, paths, processes
from abhimem.core.context import Context
from abhimem.install import service, upgrade
from abhimem.learn import catch_up


def main(inherited_lock: int, profile: str) -> None:
    os.set_inheritable(inherited_lock, False)  # or a server that we start would keep it
    os.umask(0o077)
    os.chdir("/")  # so that it keeps no project's folder busy
    logs.start(profile, "worker")
    upgrade.mend_hooks(paths.home())  # first: the restart may end this worker
    with contextlib.suppress(OSError):
        service.restart_after_upgrade(paths.home(), profile)
    os.nice(10)
    lock: int | None = inherited_lock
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
