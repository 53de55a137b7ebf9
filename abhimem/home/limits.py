"""Facts that hold in only a part of their project: in some folders, or on some branches."""

from __future__ import annotations

from abhimem.projects.projects import inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypedDict

    from abhimem.projects.checkout import Checkout

    class Limit(TypedDict):
        """A fact holds `only` in this folder and on these branches, or else anywhere but there."""

        id: int
        only: bool
        folder: str | None
        branches: list[str]


def left_out(limits: Iterable[Limit], at: Checkout) -> set[int]:
    """The facts that don't hold for a session there."""
    return {limit["id"] for limit in limits if _is_there(limit, at) != limit["only"]}


def _is_there(limit: Limit, at: Checkout) -> bool:
    folder, branches = limit["folder"], limit["branches"]
    if branches and at.branch not in branches:
        return False
    if not folder or inside(at.part, folder):
        return True
    # A session above the folder may work in it too.
    return limit["only"] and (not at.part or inside(folder, at.part))
