"""The only calls to Ollama. Each has a deadline, states its context size, and checks the reply.

They use `http.client`, which follows no proxy and no redirect, so text goes to this host or
nowhere. Ollama's own client would add 5 MB to the server and 0.2 s to each command.
"""

from __future__ import annotations

import http.client
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from abhimem.core import outside
from abhimem.core.errors import BadReply, ModelError, ModelStalled, ModelUnavailable

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

    from abhimem.core.settings import Settings

    Vectors = NDArray[float32]

T = TypeVar("T")
EMBED_TOKENS = 220  # a piece of text that every common embedder takes whole
WAITING_SECONDS = 3.0  # while a person waits
BATCH_SECONDS = 30.0
CHAT_SECONDS = 90.0  # the first call loads gigabytes
_HEADERS = {"Content-Type": "application/json"}
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    RecursionError,
    http.client.HTTPException,
)
_DECORATION = " \n*\"'`."
_REVIEW_SECONDS, _REVIEW_TOKENS = 300.0, 3000
_SEARCH = "Represent this sentence for searching relevant passages: "
# The (document, query) prefixes that each family of embedders was trained with.
_PREFIXES = {
    "nomic-embed": ("search_document: ", "search_query: "),
    "mxbai-embed": ("", _SEARCH),
    "e5-": ("passage: ", "query: "),
}


class _Loading(NamedTuple):
    """Ollama loads a model anew for another context size, and keeps it as it was last asked to."""

    context: int
    keep_alive: str | None  # None: as it is


_EMBEDDER = _Loading(2048, "30m")  # small, and needed for every prompt
_EXTRACTOR = _Loading(2048, "10m")  # gigabytes, and needed for one prompt in five
_REVIEWER = _Loading(16_384, "0s")  # large, and not needed again for hours
_EXTRACTOR_AND_REVIEWER = _Loading(_REVIEWER.context, _EXTRACTOR.keep_alive)


class Start(NamedTuple):
    """How a reply starts."""

    chances: dict[str, float]
    is_bare: bool  # Ollama gave no probabilities, so `chances` has the reply itself


class Ollama:
    def __init__(self, host: str, *, one_chat_model: bool = False) -> None:
        self.host = host
        self._extractor = _EXTRACTOR_AND_REVIEWER if one_chat_model else _EXTRACTOR
        self._reviewer = _EXTRACTOR_AND_REVIEWER if one_chat_model else _REVIEWER

    @classmethod
    def for_settings(cls, settings: Settings) -> Ollama:
        extractor, reviewer = settings.extract_model or "", settings.review_model or ""
        return cls(settings.ollama_host, one_chat_model=_is_same(extractor, reviewer))

    def version(self) -> str:
        return self._call("", WAITING_SECONDS, lambda: str(self._ask("version").get("version")))

    def installed(self, seconds: float = WAITING_SECONDS) -> set[str]:
        names = self._call("", seconds, lambda: {str(one["model"]) for one in self._list("tags")})
        return names | {name.removesuffix(":latest") for name in names}

    def pull(self, model: str) -> Iterator[tuple[int, int]]:
        """Download a model, yielding the bytes done and the total of its current part."""
        with self._translating(model), self._reply("pull", {"model": model}) as lines:
            for step in map(json.loads, lines):
                if "error" in step:
                    raise _Refused(http.client.INTERNAL_SERVER_ERROR)
                yield step.get("completed", 0), step.get("total", 0)

    def embed(
        self, model: str, texts: Sequence[str], *, seconds: float, query: bool = False
    ) -> Vectors:
        """One unit vector for each text."""
        import numpy as np

        prefixes = next((pair for name, pair in _PREFIXES.items() if name in model), ("", ""))
        request = {
            "model": model,
            "input": [prefixes[query] + text for text in texts],
            "options": {"num_ctx": _EMBEDDER.context},
            "keep_alive": _EMBEDDER.keep_alive,
        }

        def embeddings() -> list[list[float]]:
            return [[*map(float, one)] for one in self._ask("embed", request)["embeddings"]]

        found = self._call(model, seconds, embeddings)
        sizes = set(map(len, found))
        if len(found) == len(texts) and len(sizes) == 1 and 2 <= min(sizes) <= 8192:
            with np.errstate(all="ignore"):
                vectors = np.array(found, dtype=np.float32)
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            if np.isfinite(vectors).all() and vectors.any(axis=1).all():
                return vectors
        raise BadReply(f"{model} sent unusable vectors. Check that it is an embedding model.")

    def first_word(self, model: str, chat: Sequence[tuple[str, str]], tokens: int) -> Start:
        def request() -> Start:
            reply = self._chat(model, chat, self._extractor, tokens, logprobs=True, top_logprobs=20)
            steps = (one for one in reply.get("logprobs") or () if one["token"].strip(_DECORATION))
            odds: dict[str, float] = {}
            first: Any = next(steps, {})
            for option in first.get("top_logprobs") or ():
                token, log_chance = str(option["token"]), option["logprob"]
                if log_chance <= 0:
                    odds[token] = odds.get(token, 0) + math.exp(log_chance)
            return Start(odds or {_content(reply): 1.0}, is_bare=not odds)

        return self._call(model, CHAT_SECONDS, request)

    def json_reply(
        self, model: str, instructions: str, question: str, schema: dict[str, Any]
    ) -> str:
        def request() -> str:
            chat = [("system", instructions), ("user", question)]
            return _content(self._chat(model, chat, self._reviewer, _REVIEW_TOKENS, format=schema))

        return self._call(model, _REVIEW_SECONDS, request)

    def _chat(
        self,
        model: str,
        chat: Sequence[tuple[str, str]],
        wanted: _Loading,
        tokens: int,
        **more: Any,
    ) -> Any:
        loading = self._as_loaded(model, wanted)
        request = {
            "model": model,
            "messages": [{"role": role, "content": content} for role, content in chat],
            "stream": False,
            "think": False,
            "options": {"num_ctx": loading.context, "num_predict": tokens, "temperature": 0},
        }
        more |= {"keep_alive": loading.keep_alive} if loading.keep_alive else {}
        return self._ask("chat", request | more)

    def _as_loaded(self, model: str, wanted: _Loading) -> _Loading:
        """A model that is loaded with enough context is used as it is: it may be in use."""
        with suppress(_Refused):  # a proxy may pass on the chat alone
            for loaded in self._list("ps"):
                context = loaded.get("context_length") or 0
                if context >= wanted.context and self._is_loaded_as(model, loaded):
                    return _Loading(context, None)
        return wanted

    def _is_loaded_as(self, model: str, loaded: Any) -> bool:
        """Two names, such as llama3.2 and llama3.2:3b, may share their weights."""
        if _is_same(loaded["model"], model):
            return True
        weights = loaded.get("digest")
        twins = (one["model"] for one in self._list("tags") if one.get("digest") == weights)
        return bool(weights) and any(_is_same(twin, model) for twin in twins)

    def _list(self, route: str) -> list[Any]:
        return list(self._ask(route)["models"] or ())

    def _ask(self, route: str, body: object = None) -> Any:
        with self._reply(route, body) as reply:
            return json.load(reply)

    @contextmanager
    def _reply(self, route: str, body: object) -> Iterator[http.client.HTTPResponse]:
        url = urlsplit(self.host)
        seconds = {"chat": _REVIEW_SECONDS, "pull": CHAT_SECONDS}.get(route, BATCH_SECONDS)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with closing(kind(url.netloc, timeout=seconds)) as connection:
            try:
                connection.connect()
            except OSError:
                raise ModelUnavailable(
                    f"Ollama is not answering at {self.host}. Start it with `ollama serve`,"
                    " or get it from https://ollama.com."
                ) from None
            method, data = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, f"{url.path}/api/{route}", data, _HEADERS)
            if (reply := connection.getresponse()).status != http.client.OK:
                raise _Refused(reply.status)
            yield reply

    def _call(self, model: str, seconds: float, request: Callable[[], T]) -> T:
        # In a thread, for two reasons: a reply that trickles in never trips a socket's timeout,
        # and a model that is still loading at the deadline goes on to be ready for the next call.
        with self._translating(model):
            return outside.in_thread(request)[1].result(seconds)

    @contextmanager
    def _translating(self, model: str) -> Iterator[None]:
        """Ollama's own messages stay out of ours: they may quote the input."""
        try:
            yield
        except (OSError, http.client.IncompleteRead):
            raise ModelStalled(
                f"Ollama at {self.host} did not answer in time. If that lasts, restart it."
            ) from None
        except _Refused as refusal:
            (status,) = refusal.args
            if status == 404 and model:
                raise ModelUnavailable(
                    f"Ollama lacks the model {model}. Run `ollama pull {model}`."
                ) from None
            kind = BadReply if status in (400, 413, 422) else ModelError
            raise kind(
                f"Ollama at {self.host} failed a call for {model or 'its models'}"
                f" (status {status}). See its log, or restart it."
            ) from None
        except _MALFORMED:
            raise BadReply(
                f"What answers at {self.host} does not speak like Ollama. Check `ollama_host`."
            ) from None


class _Refused(Exception):
    """With the reply's status."""


def _content(reply: Any) -> str:
    return str(reply["message"].get("content") or "")


def _is_same(model: str, other: str) -> bool:
    return model.lower().removesuffix(":latest") == other.lower().removesuffix(":latest")
