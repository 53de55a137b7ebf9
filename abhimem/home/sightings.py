"""What hooks have seen of each folder.

A hook runs with the terminal's access. The service has none of that on a Mac, where reading in
Documents or on the Desktop fails or waits for a dialog, so it goes by what the hook saw.
"""

from __future__ import annotations

import os
import zlib

from abhimem.home import files, paths
from abhimem.home.projects import Place


def note(profile: paths.AnyPath, folder: str, place: Place) -> None:
    files.write_json(_file(profile, folder), {"as_given": folder, "place": vars(place)})


def last(profile: paths.AnyPath, folder: str) -> Place | None:
    found = files.read_json(_file(profile, folder))
    return Place(**found["place"]) if found.get("as_given") == folder else None


def _file(profile: paths.AnyPath, folder: str) -> str:
    return paths.spool(profile, "folders", f"{zlib.crc32(os.fsencode(folder)):08x}")
