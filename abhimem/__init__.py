"""A local memory for Claude Code. Only the names here are public."""

# Hooks import this package on every turn, so it loads nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from abhimem.core.errors import AbhimemError
    from abhimem.core.records import Record
    from abhimem.memory import Memory

__all__ = ["AbhimemError", "Memory", "Record"]
_MODULES = {"AbhimemError": "core.errors", "Memory": "memory", "Record": "core.records"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'abhimem' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"abhimem.{_MODULES[name]}"), name)
