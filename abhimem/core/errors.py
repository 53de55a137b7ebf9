"""Failures that we expect. Each message names the cause and the remedy."""


class AbhimemError(Exception):
    """Something that the user can put right."""


class BadInput(AbhimemError, ValueError):
    """An argument, a setting or a file that we don't accept."""


class StoreError(AbhimemError):
    """The database can't be read or written."""


class ModelError(AbhimemError):
    """Ollama failed a call."""


class ModelUnavailable(ModelError):
    """Ollama is not running, or lacks the model. Asking again costs nothing."""


class ModelStalled(ModelError):
    """Ollama did not answer in time."""


class BadReply(ModelError):
    """The model answered, but not with anything usable."""
