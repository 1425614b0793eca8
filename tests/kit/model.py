"""A scripted model. It speaks DeepSeek's Messages format, and OpenAI's as a local server would."""

import asyncio
import itertools
import json
import re
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.kit.server import Server, wait_until

KEY = "sk-test-0123456789abcdef0123456789"
_TOO_DEEP = re.compile(r"\[{100,}\]{100,}")
_DSH_CONTEXT = (
    "Time sampled",
    "Current runtime context",
    "<system-reminder>",
    "[model changed",
    "<skill_content",
    "Your parent agent id",
    "Image sha256",
    "[image omitted",
)


@dataclass
class Reply:
    text: str | list = ""  # a list is streamed piece by piece
    tools: list = field(default_factory=list)  # names, with arguments as values or as raw JSON
    pace: float = 0
    wait: float = 0
    gate: threading.Event | None = None  # after the text, wait for it
    status: int = 200
    stop: str | None = None
    broken: bool = False  # the stream ends after the text
    reasoning: list = field(default_factory=list)  # streamed before the text, in DeepSeek's format only
    tokens: tuple = (10, 0, 5)  # fresh input, cached input and output


def tool(name, text="", /, **arguments):
    return Reply(text, [(name, arguments)])


def bash(command, **arguments):
    return tool("bash", command=command, description="Run a test command", **arguments)


def held(text=""):
    """A reply that does not end until its gate is set."""
    return Reply(text, gate=threading.Event())


def _blocks(message):
    content = message.get("content") or []
    if message["role"] == "tool":
        return [{"type": "tool_result", "content": content}]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


@dataclass
class Request:
    body: dict
    headers: dict
    at: float
    word_times: list = field(default_factory=list)
    thought_times: list = field(default_factory=list)
    finished_at: float | None = None
    dropped: bool = False

    def blocks(self, kind, roles=("user", "tool")):
        return [
            b for m in self.body["messages"] if m["role"] in roles for b in _blocks(m) if b["type"] == kind
        ]

    @property
    def prompts(self):
        return [block["text"] for block in self.blocks("text") if not block["text"].startswith(_DSH_CONTEXT)]

    @property
    def prompt(self):
        return self.prompts[-1]

    @property
    def answers(self):
        return [block["text"] for block in self.blocks("text", ["assistant"])]

    @property
    def results(self):
        return [_text(block.get("content", "")) for block in self.blocks("tool_result")]

    @property
    def tools(self):
        return [entry.get("function", entry)["name"] for entry in self.body.get("tools", [])]

    @property
    def session(self):
        return self.headers.get("x-deepseek-harness-session-id")

    @property
    def everything(self):
        return json.dumps(self.body, ensure_ascii=False)


class Model(Server):
    """Answers "echo: PROMPT", unless a script matches the latest prompt."""

    def __init__(self):
        self.requests, self.other_requests = [], []
        self.fallback = lambda request: Reply(f"echo: {request.prompt}")
        self.transcript = "words from the endpoint"
        self.passes_trial = True  # that of `doctor`
        self.pages = {}  # JSON for other paths
        self._scripts = []
        self._ids = itertools.count()
        super().__init__()

    def on(self, words, *replies):
        """Give these replies in turn while the latest prompt contains the words."""
        self._scripts.append(
            (words, [Reply(reply) if isinstance(reply, str) else reply for reply in replies])
        )

    def seen(self, words):
        return [request for request in self.requests if words in request.prompt and request.tools]

    def expect(self, words, count=1):
        wait_until(
            lambda: len(self.seen(words)) >= count,
            lambda: f"{words!r} in {[r.prompt[:200] for r in self.requests]}",
        )
        return self.seen(words)[count - 1]

    def _reply_to(self, request):
        if "This is a test of your tools" in request.prompt and self.passes_trial:
            return tool("glob", pattern="*.md")
        if not request.tools:  # not an agent's step, but a title, say
            return self.fallback(request)
        script = next(
            (replies for words, replies in self._scripts if replies and words in request.prompt), None
        )
        return script.pop(0) if script else self.fallback(request)

    async def handle(self, http):
        if not http.path.endswith(("/messages", "/chat/completions")):
            self.other_requests.append((http.path, dict(http.headers), await http.read()))
            if http.path == "/user/balance" and http.headers.get("Authorization") == f"Bearer {KEY}":
                return web.json_response({"balance_infos": [{"currency": "CNY", "total_balance": "110.00"}]})
            if http.path == "/user/balance" or http.path in self.pages:
                return web.json_response(
                    self.pages.get(http.path), status=200 if http.path in self.pages else 401
                )
            is_speech = http.path.endswith("/audio/transcriptions") and self.transcript
            return web.json_response({"text": self.transcript}) if is_speech else web.Response(status=404)
        request = Request(
            json.loads(_TOO_DEEP.sub("0", await http.text())),
            {k.lower(): v for k, v in http.headers.items()},
            time.monotonic(),
        )
        self.requests.append(request)
        is_openai = http.path.endswith("/chat/completions")
        reply = self._reply_to(request) if is_openai or KEY in str(request.headers) else Reply(status=401)
        try:
            if reply.wait:
                await asyncio.sleep(reply.wait)
            if reply.status != 200:
                return web.json_response(
                    {"error": {"message": reply.text or "scripted failure"}}, status=reply.status
                )
            response = web.StreamResponse(headers={"content-type": "text/event-stream"})
            await response.prepare(http)
            await self._stream(request, reply, response, _OpenAi() if is_openai else _Messages(reply))
            if reply.broken:
                await asyncio.sleep(0.1)
                http.transport.abort()
            return response
        except (asyncio.CancelledError, ConnectionError):
            request.dropped = request.finished_at is None
            raise asyncio.CancelledError from None

    async def _stream(self, request, reply, response, wire):
        pieces = [reply.text] * bool(reply.text) if isinstance(reply.text, str) else reply.text
        await response.write(wire.start())
        for thought in reply.reasoning:
            request.thought_times.append(time.monotonic())
            await response.write(wire.thought(thought))
            await asyncio.sleep(reply.pace)
        started = time.monotonic()
        for number, piece in enumerate(pieces):
            if reply.pace:
                await asyncio.sleep(started + number * reply.pace - time.monotonic())
            request.word_times.append(time.monotonic())
            await response.write(wire.words(piece))
        while reply.gate and not reply.gate.is_set():
            await asyncio.sleep(0.01)
        if not reply.broken:
            calls = [
                (f"call_{next(self._ids)}", name, given if isinstance(given, str) else json.dumps(given))
                for name, given in reply.tools
            ]
            request.finished_at = time.monotonic()
            await response.write(wire.end(calls, reply.stop))
            await response.write_eof()


class _Messages:
    def __init__(self, reply):
        self._tokens, self._index, self._open = reply.tokens, -1, None

    def _event(self, type, **data):
        return f"event: {type}\ndata: {json.dumps({'type': type, **data})}\n\n".encode()

    def _close(self):
        was_open, self._open = self._open, None
        return self._event("content_block_stop", index=self._index) if was_open else b""

    def _delta(self, block, **delta):
        """Starts the block, unless it is the open one."""
        opening = b""
        if block != self._open:
            opening = self._close()
            self._index, self._open = self._index + 1, block
            opening += self._event("content_block_start", index=self._index, content_block=block)
        return opening + self._event("content_block_delta", index=self._index, delta=delta)

    def start(self):
        usage = {
            "input_tokens": self._tokens[0],
            "cache_read_input_tokens": self._tokens[1],
            "output_tokens": 0,
        }
        return self._event(
            "message_start", message={"id": "msg", "role": "assistant", "content": [], "usage": usage}
        )

    def thought(self, text):
        return self._delta({"type": "thinking", "thinking": ""}, type="thinking_delta", thinking=text)

    def words(self, text):
        return self._delta({"type": "text", "text": ""}, type="text_delta", text=text)

    def end(self, calls, stop):
        events = [
            self._delta(
                {"type": "tool_use", "id": id, "name": name, "input": {}},
                type="input_json_delta",
                partial_json=given,
            )
            for id, name, given in calls
        ]
        delta = {"stop_reason": stop or ("tool_use" if calls else "end_turn")}
        finish = self._event("message_delta", delta=delta, usage={"output_tokens": self._tokens[2]})
        return b"".join([*events, self._close(), finish, self._event("message_stop")])


class _OpenAi:
    def _chunk(self, delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({'id': 'c', 'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n".encode()

    def start(self):
        return self._chunk({"role": "assistant", "content": ""})

    def words(self, text):
        return self._chunk({"content": text})

    def end(self, calls, stop):
        tool_calls = [
            {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for index, (id, name, arguments) in enumerate(calls)
        ]
        finish = self._chunk({}, "tool_calls" if calls else "stop")
        return self._chunk({"tool_calls": tool_calls}) * bool(calls) + finish + b"data: [DONE]\n\n"
