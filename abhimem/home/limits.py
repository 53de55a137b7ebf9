"""Facts that hold in only a part of their project: in some folders, or on some branches."""

from __future__ import annotations

from abhimem.home.projects import inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypedDict

    from abhimem.home.checkout import Checkout

    class Limit(TypedDict):
        """One bound on one fact."""

        id: int
        kind: str  # "only in" or "not in" a folder; "only on" or "not on" a branch
        name: str
        is_general: bool  # the fact is of everywhere, and the project makes an exception


def broken(limits: Iterable[Limit], at: Checkout) -> list[Limit]:
    """Those by which a fact doesn't hold for a session there."""
    return [limit for limit in limits if not _allows(limit["kind"], limit["name"], at)]


def _allows(kind: str, name: str, at: Checkout) -> bool:
    if kind == "only in":  # a session above the folder may work in it too
        return not at.part or inside(at.part, name) or inside(name, at.part)
    if kind == "not in":
        return not inside(at.part, name)
    return (at.branch == name) == (kind == "only on")
