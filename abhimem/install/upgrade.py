"""Keeping the installed hooks in step with a program that was upgraded, moved or removed."""

import os
import sys
from pathlib import Path

from abhimem.core import files, logs, paths
from abhimem.core.errors import BadInput
from abhimem.install import claude_code, codex, service


def mend_hooks(home: str) -> None:
    """Rewrite the commands that install wrote, in place. What the user changed or removed stays."""
    record = files.read_json(paths.install_record(home))
    try:
        if record.get("hooks") == service.program_stamp():
            return
        read = [claude_code.File.read(Path(path)) for path in record.get("files", {})]
        read += [file for folder in codex.wired(record) for file in codex.Wiring(folder).files]
        renewed = [file for file in read if _renew(file.data, home)]
        if not renewed:
            return
        claude_code.copy_script(home)
        for file in renewed:
            file.save()
        for path in record.get("skills", {}):
            claude_code.refresh_skill(Path(path))
        # Afresh: the worker and the server may both be starting, or an uninstall under way.
        if record := files.read_json(paths.install_record(home)):
            record["hooks"] = service.program_stamp()
            files.write_json(paths.install_record(home), record)
    except (BadInput, OSError) as error:
        logs.log.error(logs.describe(error))


def missing_program(file: Path | None = None) -> str | None:
    """What the installed hooks would run and can't find, with the remedy. It starts nothing."""
    try:
        settings = claude_code.File.read(file or claude_code.settings_path()).data
    except (BadInput, OSError):
        return None
    for entry, key in claude_code.our_entries(settings):
        if (call := claude_code.Call.parse(str(entry[key]))) and (gone := _gone(call)):
            return f"The hooks do nothing, since {gone} has gone. Run `abhimem install`."
    return None


def _renew(data: claude_code.Json, home: str) -> bool:
    """True if it has commands for this home and this environment, and not another copy's."""
    found = False
    for entry, key in claude_code.our_entries(data):
        call = claude_code.Call.parse(str(entry[key]))
        if call and call.home == home and Path(call.python).parent == Path(sys.executable).parent:
            found = True
            # Codex would skip a changed command until it is trusted again, so one that works stays.
            if not call.client or _gone(call):
                entry[key] = claude_code.lasting_command(home, call.event, call.client)
    return found


def _gone(call: claude_code.Call) -> str | None:
    for file in (call.script, call.python):
        if not os.path.isfile(file):
            return file
    package = Path(call.package_parent, "abhimem")
    moved = Path(call.python).parent.parent.glob("lib*/python*/site-packages/abhimem/hook.py")
    return None if (package / "hook.py").exists() or any(moved) else str(package)
