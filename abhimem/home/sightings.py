"""What hooks have seen of each folder.

A hook runs with the terminal's access. The service has none of that on a Mac, where reading in
Documents or on the Desktop fails or waits for a dialog, so it goes by what the hook saw.
"""

from __future__ import annotations

import os
import zlib

from abhimem.core import files, paths
from abhimem.home.projects import Place


def note(profile: paths.AnyPath, folder: str, place: Place) -> None:
    files.write_json(_file(profile, folder), {"as_given": folder, "place": vars(place)})
    if place.stamp:
        note_repository(profile, place)


def note_repository(profile: paths.AnyPath, place: Place) -> None:
    """Its newest name and path, so that an old sighting of one of its folders undoes nothing."""
    newest = {"stamp": place.stamp, "name": place.name, "root": place.root}
    files.write_json(_file(profile, place.stamp), newest)


def last(profile: paths.AnyPath, folder: str) -> Place | None:
    found = files.read_json(_file(profile, folder))
    if found.get("as_given") != folder:
        return None
    place = Place(**found["place"])
    repository = files.read_json(_file(profile, place.stamp))
    if place.stamp and repository.get("stamp") != place.stamp:
        return None
    place.name = repository.get("name", place.name)
    place.root = repository.get("root", place.root)
    return place


def _file(profile: paths.AnyPath, subject: str) -> str:
    return paths.spool(profile, "folders", f"{zlib.crc32(os.fsencode(subject)):08x}")
