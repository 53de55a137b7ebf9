"""A TOML file of the user's, changed in memory and written back with its comments and layout."""

import contextlib
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from abhimem.core import files
from abhimem.core.errors import BadInput
from abhimem.install.claude_code import File, Json

Place = tuple[str, ...]
_BEFORE_A_HEADER = re.compile(r"(?m)(?=^[ \t]*\[.+\][ \t]*(?:#.*)?\r?$)")
_LAST_COMMENTS = re.compile(r"(?m)(?:^[ \t]*(?:#.*)?\r?(?:\n|\Z))*\Z")


class TomlFile(File):
    @staticmethod
    def parse(text: str) -> Json:
        try:
            return tomlkit.parse(text).unwrap()
        except TOMLKitError as error:
            raise ValueError(error) from None

    def table(self, *place: str) -> Json:
        """An empty one, which is not in the file, if there is none."""
        found = self.data
        for depth, key in enumerate(place, 1):
            if not isinstance(found := found.get(key, {}), dict):
                raise self._refusal(f"{'.'.join(place[:depth])} is not a table")
        return found

    def save(self) -> None:
        if self.changed:
            mark = "\ufeff" if self.has_byte_order_mark() else ""
            files.write(self.path, mark + self.new_text(), durable=True)

    def save_or_remove(self, before: Json) -> None:
        if not self.new_text().strip() and not before.get("existed", True):
            self.data = {}
            super().save_or_remove(before)
        else:
            self.save()

    def new_text(self) -> str:
        text = self.text or ""
        # tomlkit takes the comments above a header for part of the table before, and would move
        # or delete them. So whole tables are appended and cut as text, wherever that is right.
        for place, value in _differences(self.original, self.data):
            with contextlib.suppress(ValueError, TOMLKitError):  # it is refused below
                _put(wanted := self.parse(text), place, value)
                edited = _without(text, place) if value is None else _with(text, place, value)
                text = edited if _holds(edited, wanted) else _in_place(text, place, value)
        if not _holds(text, self.data):
            raise self._refusal("its layout is one that abhimem can't edit safely")
        return text

    def _refusal(self, cause: str) -> BadInput:
        return BadInput(f"{self.path} is left untouched: {cause}. Mend it, and run this again.")


def _differences(old: Json, new: Json, above: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each place that has changed, and its value, which is None if it has gone."""
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, (*above, key))
        elif before != after:
            yield (*above, key), after


def _put(data: Any, place: Place, value: object) -> None:
    for key in place[:-1]:
        data = data.setdefault(key, {})
    if value is None:
        data.pop(place[-1], None)
    else:
        data[place[-1]] = value


def _in_place(text: str, place: Place, value: object) -> str:
    document = tomlkit.parse(text)
    _put(document, place, value)
    return document.as_string()


def _with(text: str, place: Place, value: Any) -> str:
    """After a blank line, and ending as the text did."""
    table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(place), value))
    added = f"\n{table}" if text.endswith("\n") else f"\n\n{table.rstrip()}"
    return text + added.replace("\n", "\r\n" if "\r\n" in text else "\n") if text else table


def _without(text: str, place: Place) -> str:
    kept, *sections = _BEFORE_A_HEADER.split(text)
    for section in sections:
        if _is_under(section.partition("\n")[0].strip(), place):
            kept = re.sub(r"(?m)^\r?\n\Z", "", kept) + "".join(_LAST_COMMENTS.findall(section))
        else:
            kept += section
    return kept if text.endswith("\n") else re.sub(r"\r?\n\Z", "", kept)


def _holds(text: str, wanted: Json) -> bool:
    try:
        return _filled(TomlFile.parse(text)) == _filled(wanted)
    except ValueError:
        return False


def _is_under(header: str, place: Place) -> bool:
    try:
        found = TomlFile.parse(header)
        for key in place:
            found = found[key]
    except (ValueError, LookupError, TypeError):  # another table, or a line in a string or a list
        return False
    return True


def _filled(data: Json) -> Json:
    """Without empty tables, which need no header."""
    inner = {key: _filled(one) if isinstance(one, dict) else one for key, one in data.items()}
    return {key: one for key, one in inner.items() if one != {}}
