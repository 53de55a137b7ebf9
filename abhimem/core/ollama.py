"""The only calls to Ollama. Each has a deadline, states its context size, and checks the reply."""

from __future__ import annotations

import importlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from abhimem.core.errors import BadReply, ModelError, ModelStalled, ModelUnavailable

if TYPE_CHECKING:
    import ollama
    from numpy import float32
    from numpy.typing import NDArray

    from abhimem.core.settings import Settings

    Vectors = NDArray[float32]

T = TypeVar("T")
EMBED_TOKENS = 220  # a piece of text that every common embedder takes whole
WAITING_SECONDS = 3.0  # while a person waits
BATCH_SECONDS = 30.0
CHAT_SECONDS = 90.0  # the first call loads gigabytes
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
        import httpx

        def request(_: ollama.Client) -> str:  # the client has no call for it
            url, secure = f"{self.host}/api/version", self.host.startswith("https")
            reply = httpx.get(url, trust_env=False, verify=secure).raise_for_status()
            return str(dict(reply.json()).get("version"))

        return self._call("", WAITING_SECONDS, request)

    def installed(self, seconds: float = WAITING_SECONDS) -> set[str]:
        listing = self._call("", seconds, lambda client: client.list())
        names = {str(model.model) for model in listing.models}
        return names | {name.removesuffix(":latest") for name in names}

    def pull(self, model: str) -> Iterator[tuple[int, int]]:
        """Download a model, yielding the bytes done and the total of its current part."""
        with self._translating(model):
            for step in _client(self.host, CHAT_SECONDS).pull(model, stream=True):
                yield step.completed or 0, step.total or 0

    def embed(
        self, model: str, texts: Sequence[str], *, seconds: float, query: bool = False
    ) -> Vectors:
        """One unit vector for each text."""
        import numpy as np

        prefixes = next((pair for name, pair in _PREFIXES.items() if name in model), ("", ""))
        inputs = [prefixes[query] + text for text in texts]
        reply = self._call(
            model,
            seconds,
            lambda client: client.embed(
                model,
                inputs,
                options={"num_ctx": _EMBEDDER.context},
                keep_alive=_EMBEDDER.keep_alive,
            ),
        )
        sizes = {len(vector) for vector in reply.embeddings}
        if len(reply.embeddings) == len(texts) and len(sizes) == 1 and 2 <= min(sizes) <= 8192:
            with np.errstate(all="ignore"):
                vectors = np.array(reply.embeddings, dtype=np.float32)
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            if np.isfinite(vectors).all() and vectors.any(axis=1).all():
                return vectors
        raise BadReply(f"{model} sent unusable vectors. Check that it is an embedding model.")

    def first_word(self, model: str, chat: Sequence[tuple[str, str]], tokens: int) -> Start:
        reply = self._chat(
            model, chat, self._extractor, tokens, CHAT_SECONDS, logprobs=True, top_logprobs=20
        )
        odds: dict[str, float] = {}
        first = next((step for step in reply.logprobs or () if step.token.strip(_DECORATION)), None)
        for option in (first.top_logprobs if first else None) or ():
            if option.logprob <= 0:
                odds[option.token] = odds.get(option.token, 0) + math.exp(option.logprob)
        return Start(odds or {reply.message.content or "": 1.0}, is_bare=not odds)

    def json_reply(
        self, model: str, instructions: str, question: str, schema: dict[str, Any]
    ) -> str:
        chat = [("system", instructions), ("user", question)]
        reply = self._chat(
            model, chat, self._reviewer, _REVIEW_TOKENS, _REVIEW_SECONDS, format=schema
        )
        return reply.message.content or ""

    def _chat(
        self,
        model: str,
        chat: Sequence[tuple[str, str]],
        wanted: _Loading,
        tokens: int,
        seconds: float,
        **more: Any,
    ) -> ollama.ChatResponse:
        def request(client: ollama.Client) -> ollama.ChatResponse:
            loading = _as_loaded(client, model, wanted)
            reply: ollama.ChatResponse = client.chat(
                model,
                [{"role": role, "content": content} for role, content in chat],
                think=False,
                options={"num_ctx": loading.context, "num_predict": tokens, "temperature": 0},
                keep_alive=loading.keep_alive,
                **more,
            )
            return reply

        return self._call(model, seconds, request)

    def _call(self, model: str, seconds: float, request: Callable[[ollama.Client], T]) -> T:
        # In a thread, for two reasons: a reply that trickles in never trips a socket's timeout,
        # and a model that is still loading at the deadline goes on to be ready for the next call.
        client = _client(self.host, max(seconds, 10))
        result: Future[T] = Future()

        def run() -> None:
            try:
                result.set_result(request(client))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        with self._translating(model):
            return result.result(seconds)

    @contextmanager
    def _translating(self, model: str) -> Iterator[None]:
        """Ollama's own messages stay out of ours: they may quote the input."""
        import httpx
        import ollama

        try:
            yield
        except (ConnectionError, httpx.ConnectError):
            raise ModelUnavailable(
                f"Ollama is not answering at {self.host}. Start it with `ollama serve`,"
                " or get it from https://ollama.com."
            ) from None
        except (TimeoutError, httpx.TransportError):
            raise ModelStalled(
                f"Ollama at {self.host} did not answer in time. If that lasts, restart it."
            ) from None
        except ollama.ResponseError as error:
            if error.status_code == 404 and model:
                raise ModelUnavailable(
                    f"Ollama lacks the model {model}. Run `ollama pull {model}`."
                ) from None
            kind = BadReply if error.status_code in (400, 413, 422) else ModelError
            raise kind(
                f"Ollama at {self.host} failed a call for {model or 'its models'}"
                f" (status {error.status_code}). See its log, or restart it."
            ) from None
        except (ValueError, TypeError, RecursionError, httpx.HTTPError):
            raise BadReply(
                f"What answers at {self.host} does not speak like Ollama. Check `ollama_host`."
            ) from None


def load_client() -> None:
    """Import now what the first call would, for a caller that will then be in a hurry."""
    for module in ("ollama", "httpcore"):
        importlib.import_module(module)


def _as_loaded(client: ollama.Client, model: str, wanted: _Loading) -> _Loading:
    """A model that is loaded with enough context is used as it is: the person may be using it."""
    import ollama

    with suppress(ollama.ResponseError):  # a proxy may pass on the chat alone
        for loaded in client.ps().models:
            context = loaded.context_length or 0
            if context >= wanted.context and _is_loaded_as(client, model, loaded):
                return _Loading(context, None)
    return wanted


def _is_loaded_as(client: ollama.Client, model: str, loaded: ollama.ProcessResponse.Model) -> bool:
    """Two names, such as llama3.2 and llama3.2:3b, may share their weights."""
    if _is_same(str(loaded.model), model):
        return True
    twins = (one for one in client.list().models if one.digest == loaded.digest)
    return bool(loaded.digest) and any(_is_same(str(one.model), model) for one in twins)


def _is_same(model: str, other: str) -> bool:
    return model.lower().removesuffix(":latest") == other.lower().removesuffix(":latest")


@lru_cache(8)
def _client(host: str, seconds: float) -> ollama.Client:
    import ollama

    # No proxy and no redirect: the text goes to this host or nowhere.
    return ollama.Client(
        host,
        timeout=seconds,
        trust_env=False,
        follow_redirects=False,
        verify=host.startswith("https"),  # plain HTTP needn't spend 20 ms loading certificates
    )
