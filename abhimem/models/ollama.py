"""The only calls to Ollama. Each has a deadline, states its context size, and checks the reply."""

from __future__ import annotations

import importlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from abhimem.errors import BadReply, ModelError, ModelStalled, ModelUnavailable

if TYPE_CHECKING:
    import ollama
    from numpy import float32
    from numpy.typing import NDArray

    Vectors = NDArray[float32]

T = TypeVar("T")
EMBED_TOKENS = 220  # a piece of text that every common embedder takes whole
WAITING_SECONDS = 3.0  # while a person waits
BATCH_SECONDS = 30.0
CHAT_SECONDS = 90.0  # the first call loads gigabytes
_DECORATION = " \n*\"'`."
_CONTEXT = 2048
_REVIEW_SECONDS, _REVIEW_CONTEXT = 300.0, 16_384
_SEARCH = "Represent this sentence for searching relevant passages: "
# The (document, query) prefixes that each family of embedders was trained with.
_PREFIXES = {
    "nomic-embed": ("search_document: ", "search_query: "),
    "mxbai-embed": ("", _SEARCH),
    "e5-": ("passage: ", "query: "),
}


class Ollama:
    def __init__(self, host: str) -> None:
        self.host = host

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
            # Small, and needed for every prompt: it stays loaded between them.
            lambda client: client.embed(
                model, inputs, options={"num_ctx": _CONTEXT}, keep_alive="30m"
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

    def first_word(
        self, model: str, chat: Sequence[tuple[str, str]], tokens: int
    ) -> dict[str, float]:
        """How likely each start of the reply is. Without probabilities, the reply itself."""
        reply = self._call(
            model,
            CHAT_SECONDS,
            lambda client: client.chat(
                model,
                [{"role": role, "content": content} for role, content in chat],
                think=False,
                logprobs=True,
                top_logprobs=20,
                options={"num_ctx": _CONTEXT, "num_predict": tokens, "temperature": 0},
                keep_alive="1m",
            ),
        )
        odds: dict[str, float] = {}
        first = next((step for step in reply.logprobs or () if step.token.strip(_DECORATION)), None)
        for option in (first.top_logprobs if first else None) or ():
            if option.logprob <= 0:
                odds[option.token] = odds.get(option.token, 0) + math.exp(option.logprob)
        return odds or {reply.message.content or "": 1.0}

    def json_reply(
        self, model: str, instructions: str, question: str, schema: dict[str, Any]
    ) -> str:
        reply = self._call(
            model,
            _REVIEW_SECONDS,
            lambda client: client.chat(
                model,
                [
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": question},
                ],
                think=False,
                format=schema,
                options={"num_ctx": _REVIEW_CONTEXT, "num_predict": 2000, "temperature": 0},
                keep_alive=0,  # it is large, and not needed again for hours
            ),
        )
        return reply.message.content or ""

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
