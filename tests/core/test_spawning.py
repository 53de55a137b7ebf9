"""Starting the worker, on Pythons that were built for an old glibc, as conda's are."""

import os

from abhimem.core import paths, processes


def test_a_worker_leaves_our_process_group_where_spawn_has_no_setsid(monkeypatch):
    def spawn(*arguments, real=os.posix_spawn, **options):
        if options.get("setsid"):
            raise NotImplementedError("posix_spawn: setsid unavailable on this platform")
        return real(*arguments, **options)

    monkeypatch.setattr(os, "posix_spawn", spawn)
    processes.start(paths.home(), "worker")
    worker = processes.holder(paths.home(), "worker")
    assert os.getpgid(worker) == worker
