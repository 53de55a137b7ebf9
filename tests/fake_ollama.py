"""An Ollama at its HTTP boundary, which can also misbehave in each way that the real one does."""

import contextlib
import json
import math
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIZE = 256
_MEANS = {"release": "deploy", "ship": "deploy", "deploys": "deploy"}


def vector(text, size=SIZE):
    """A bag of words, so that texts with the same words are close, as with a real model."""
    numbers = [0.01] * size
    for word in re.findall(r"\w+", re.sub(r"^search_\w+: ", "", text).lower()):
        numbers[zlib.crc32(_MEANS.get(word, word).encode()) % size] += 1
    return numbers


class FakeOllama(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.models = {"llama3.2:3b", "nomic-embed-text:latest"}
        self.label = lambda sentence: "project"  # one label, or the chance of each of several
        self.review = lambda batch: "{}"
        self.vector = vector
        self.logprobs = True
        self.version = "0.24.0"
        self.loaded = {}  # the context size of each model that is in memory
        self.fault = None  # a status, "hang" or "nonsense"
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def host(self):
        return f"127.0.0.1:{self.server_port}"

    def described(self, model):
        """As in the real library, llama3.2 and llama3.2:3b have the same weights."""
        return {"model": model, "digest": model.replace("llama3.2:latest", "llama3.2:3b")}

    def sent(self, path):
        return [body for where, body in self.requests if where == f"/api/{path}"]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, path, body):
        self.requests.append((path, body))
        if self.fault == "hang":
            self.closing.wait(120)
        if self.fault:
            return (self.fault, {"error": "no"}) if isinstance(self.fault, int) else (200, "<html>")
        if path == "/api/tags":
            return 200, {"models": [self.described(name) for name in self.models]}
        if path == "/api/version":
            return 200, {"version": self.version}
        if path == "/api/ps":
            loaded = [
                self.described(name) | {"context_length": n} for name, n in self.loaded.items()
            ]
            return 200, {"models": loaded}
        if path == "/api/pull":
            self.models.add(body["model"])
            return 200, {"status": "success", "completed": 50, "total": 50}
        if not self.models & {body["model"], body["model"] + ":latest"}:
            return 404, {"error": "model not found"}
        if path == "/api/embed":
            vectors = [self.vector(text) for text in body["input"]]
            return (
                (400, {"error": "refused"}) if None in vectors else (200, {"embeddings": vectors})
            )
        if "format" in body:
            reply = self.review(body["messages"][-1]["content"])
            return 200, {"message": {"role": "assistant", "content": reply}, "done": True}
        said = self.label(body["messages"][-1]["content"])
        chances = said if isinstance(said, dict) else {said: 0.999}
        tokens = [{"token": label, "logprob": math.log(p)} for label, p in chances.items()]
        first = max(tokens, key=lambda token: token["logprob"])
        reply = {"message": {"role": "assistant", "content": first["token"]}, "done": True}
        if self.logprobs:
            reply["logprobs"] = [first | {"top_logprobs": tokens}]
        return 200, reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self.path, json.loads(raw or "{}"))
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass
