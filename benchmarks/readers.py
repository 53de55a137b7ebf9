"""The briefing after a reader: a large model of your choice, which must not see the labels.

python -m benchmarks.readers FOLDER --port PORT --results FOLDER

It answers on loopback. POST the reader's tool calls, as `[{"tool": "review", "keep": [3]}]`, to
`/tidy/AUTHOR` or `/ask/AUTHOR`, and get their results. For `/ask`, the conversation up to the next
ask follows. Each author's counts go to the results folder, which is not for the reader's eyes.
"""

import asyncio
import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from fastmcp import Client

from abhimem.core.context import Context
from abhimem.server import tools
from benchmarks import asks, common, prompts, score_prompts

_CHARS_SHOWN, _ANSWER_CHARS = 1500, 200


class Reading:
    def __init__(self, file: Path, way: str) -> None:
        self.file, self.author = file, json.loads(file.read_bytes())
        self.scratch, self.session = common.SCRATCH / way / file.stem, "tidy"
        self.memory = common.new_memory(**common.NO_MODELS, recall_on_prompt=False)
        home = self.memory._context.settings.home
        self.server = tools.build(lambda: Context(home), read_only=False)
        self.stretches = self._stretches() if way == "ask" else None
        if not self.stretches:
            score_prompts.write_transcripts(self.author, self.scratch, self.scratch / "app")
            common.ingest(self.memory, self.scratch / ".claude")

    async def call(self, tool: str, **arguments: object) -> str:
        place = {"cwd": str(self.scratch / "app"), "caller": self.session}
        async with Client(self.server) as client:
            result = await client.call_tool(tool, arguments | place, raise_on_error=False)
        return result.content[0].text

    def _stretches(self) -> Iterator[str]:
        lines = []
        for step in asks.replay(self.author, self.memory, self.scratch):
            if step.session != self.session:
                # What a session said after its last ask is never before Claude again.
                lines, self.session = [f"NEW SESSION\n{step.briefing}"], step.session
            lines += [f"CLAUDE: …{step.before[-_ANSWER_CHARS:]}"] if step.before else []
            lines.append(f"USER: {step.turn['text'][:_CHARS_SHOWN]}")
            if step.ask:
                yield "\n".join([*lines, step.ask])
                lines = []


def main() -> None:
    parser = prompts.arguments(__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--results", type=Path, required=True)
    options = parser.parse_args()
    files, readings = {file.stem: file for file in prompts.files(options)}, {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            _, way, name = self.path.split("/")
            if self.path not in readings:
                readings[self.path] = Reading(files[name], way)
            reading = readings[self.path]
            calls = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "[]")
            replies = [asyncio.run(reading.call(**call)) for call in calls]
            replies += [next(reading.stretches, "THE END")] if reading.stretches else []
            counts = prompts.score(reading.file, reading.memory, reading.scratch / "app")
            briefing = reading.memory.briefing(reading.scratch / "app")
            (options.results / f"{way}-{name}.json").write_text(json.dumps(counts))
            (options.results / f"{way}-{name}.md").write_text(briefing)
            self.send_response(200)
            self.end_headers()
            self.wfile.write("\n".join([*replies, ""]).encode())

    options.results.mkdir(exist_ok=True)
    HTTPServer(("127.0.0.1", options.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
