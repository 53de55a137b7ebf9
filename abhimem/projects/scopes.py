"""The projects whose facts a session is given: its own, and any that has it as a submodule."""

from collections.abc import Sequence

from abhimem.briefing import briefing
from abhimem.core import outside, paths
from abhimem.core.context import Context
from abhimem.core.errors import BadInput
from abhimem.core.records import Filter
from abhimem.facts import endings
from abhimem.projects import checkout, lookup
from abhimem.projects.checkout import Checkout
from abhimem.repo import situate

Scopes = list[tuple[str, Checkout]]  # each project, with the session's place in it


def of(context: Context, given: "paths.AnyPath | None") -> Scopes:
    """For a folder, or for a project's name, which stands for the top of its main line."""
    if not (project := lookup.project(context, given)):
        return []
    folder = situate.folder_named(given)
    at = situate.checkout_of(context, folder) if folder else Checkout("")
    found, hooked = [(project, at)], folder == context.hooked_folder
    while above := at.above:
        at = checkout.superproject(at, situate.checkout_of(context, above, hooked=hooked))
        if not lookup.is_off(context, above):
            found.append((str(lookup.project(context, above)), at))
    return found


def check_ids(context: Context, ids: Sequence[int], folder: str | None, command: str) -> None:
    here = dict(of(context, folder))
    for record in (lookup.record(context, number) for number in ids):
        if here and record.project and record.project not in here:
            remedy = f"In a terminal, run `abhimem {command} {record.id}`."
            raise BadInput(f"#{record.id} is of another project, so nothing was done. {remedy}")


def on_disk(context: Context, name: str, *, may_ask: bool = False) -> Checkout | None:
    """The top of a project's newest clone that is open to us, or failing that of a worktree."""
    usable = [
        one.place
        for one in lookup.places_of(context, name)
        if one.is_fresh
        and one.place.exists
        and not one.is_excluded
        and (may_ask or not outside.would_ask(one.place.folder))
    ]
    each = (situate.checkout_of(context, place.folder) for place in usable)
    at = min(each, key=lambda one: one.is_worktree, default=None)
    return at and Checkout(at.top, "", at.branch, at.is_worktree, at.above)


def selection(scopes: Scopes) -> Filter:
    own, *above = [project for project, _ in scopes] or [""]
    return Filter(own or None, superprojects=tuple(above))


def left_out(context: Context, scopes: Scopes) -> set[int]:
    """Their facts that hold only in other folders, or on other branches."""
    each = (briefing.left_out(endings.limits_of(context.db, project), at) for project, at in scopes)
    return set().union(*each)
