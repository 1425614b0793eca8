"""JSON-RPC in both directions, one JSON object a line."""

import asyncio
import itertools
import json
import re
from collections.abc import Awaitable, Callable, Container
from functools import partial
from typing import Any

from dsh_telegram.config.secrets import mask
from dsh_telegram.containment import contained
from dsh_telegram.harness.errors import Declined, LinkClosed, classify

# A line can hold the replay of a whole session.
MAX_LINE_BYTES = 2**30

_FRAME_START = re.compile(rb'\{"jsonrpc":"2\.0","id":("\w+"|\d+),"(method)?')

Handler = Callable[[dict[str, Any]], Awaitable[object]]


class Link:
    def __init__(self, reader: asyncio.StreamReader, write: Callable[[bytes], object]) -> None:
        self._reader, self._write = reader, write
        self._ids = itertools.count()
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[asyncio.Task[None], str] = {}
        self._closed = False
        self.requests: dict[str, Handler] = {}
        self.notifications: dict[str, Callable[[dict[str, Any]], None]] = {}

    async def call(self, method: str, **params: object) -> Any:
        if self._closed:
            raise LinkClosed
        id = next(self._ids)
        self._pending[id] = asyncio.get_running_loop().create_future()
        try:
            self._send(id=id, method=method, params=params)
            return await self._pending[id]
        finally:
            del self._pending[id]

    async def run(self) -> None:
        """Serve until the other end hangs up."""
        async with asyncio.TaskGroup() as tasks:
            try:
                while line := await self._reader.readline():
                    with contained("Reading a line from DSH", partial(self._fail, line)):
                        self._take(line, tasks)
            finally:
                self._closed = True
                for future in self._pending.values():
                    if not future.done():
                        future.set_exception(LinkClosed())
                self.abandon(self.requests)

    def _take(self, line: bytes, tasks: asyncio.TaskGroup) -> None:
        try:
            frame = json.loads(line)
        except (ValueError, RecursionError):
            # Another plugin's print, a line cut short by a crash, or arguments nested beyond reason.
            self._fail(line)
            return
        match frame:
            case {"id": id, "method": method, "params": params}:
                task = tasks.create_task(self._answer(id, method, params))
                self._answering[task] = method
                task.add_done_callback(self._answering.pop)
            case {"method": method, "params": params} if method in self.notifications:
                self.notifications[method](params)
            case {"id": int(id)}:
                self._settle(id, frame)

    def _fail(self, line: bytes) -> None:
        """Whichever side waits for a line that cannot be used must not wait for ever."""
        if start := _FRAME_START.match(line):
            id, error = json.loads(start[1]), "Unreadable: the bridge cannot read this"
            if start[2]:
                self._refuse(id, error)
            else:
                self._settle(id, {"error": {"message": error}})

    def abandon(self, methods: Container[str]) -> None:
        """Stop working on requests of these kinds, and leave them unanswered."""
        for task, method in self._answering.items():
            if method in methods:
                task.cancel()

    def _settle(self, id: int, response: dict[str, Any]) -> None:
        if (future := self._pending.get(id)) is None or future.done():
            return
        if "error" in response:
            future.set_exception(classify(response["error"]["message"]))
        else:
            future.set_result(response.get("result"))

    async def _answer(self, id: object, method: str, params: dict[str, Any]) -> None:
        with contained(f"Answering DSH's request {method}", partial(self._refuse, id, "The bridge failed.")):
            try:
                self._send(id=id, result=await self.requests[method](params))
            except Declined as reason:
                self._refuse(id, str(reason))

    def _refuse(self, id: object, message: str) -> None:
        self._send(id=id, error={"code": -32603, "message": mask(message)})

    def _send(self, **frame: object) -> None:
        if not self._closed:
            self._write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")
