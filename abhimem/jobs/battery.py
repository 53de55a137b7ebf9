"""Whether the machine runs on its battery, when the backlog can wait."""

import shutil
import subprocess
from pathlib import Path


def is_in_use(supplies: Path = Path("/sys/class/power_supply")) -> bool:
    try:
        if pmset := shutil.which("pmset"):
            asked = subprocess.run([pmset, "-g", "batt"], capture_output=True, timeout=5)
            return b"Battery Power" in asked.stdout
        # A mouse has a battery too, but not under this name.
        return any("Discharging" in path.read_text() for path in supplies.glob("BAT*/status"))
    except (OSError, subprocess.TimeoutExpired):
        return False
