"""JSON-RPC in both directions, one JSON object a line."""

import asyncio
import itertools
import json
import logging
from collections.abc import Awaitable, Callable, Container
from typing import Any

from dsh_telegram.config.secrets import mask
from dsh_telegram.errors import Fatal

log = logging.getLogger(__name__)

# A line can hold a whole session's transcript.
MAX_LINE_BYTES = 2**30

Handler = Callable[[dict[str, Any]], Awaitable[object]]


class HarnessError(Exception):
    """A request failed at the other end. The message says why."""


class LinkClosed(HarnessError):
    def __init__(self) -> None:
        super().__init__("DSH is not running")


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
                    match _parse(line):
                        case {"id": id, "method": method, "params": params}:
                            task = tasks.create_task(self._answer(id, method, params))
                            self._answering[task] = method
                            task.add_done_callback(self._answering.pop)
                        case {"method": method, "params": params} if method in self.notifications:
                            self.notifications[method](params)
                        case {"id": int(id)} as response:
                            self._settle(id, response)
            finally:
                self._closed = True
                for future in self._pending.values():
                    if not future.done():
                        future.set_exception(LinkClosed())
                self.abandon(self.requests)

    def abandon(self, methods: Container[str]) -> None:
        """Stop working on requests of these kinds, and leave them unanswered."""
        for task, method in self._answering.items():
            if method in methods:
                task.cancel()

    def _settle(self, id: int, response: dict[str, Any]) -> None:
        if (future := self._pending.get(id)) is None or future.done():
            return
        if "error" in response:
            future.set_exception(HarnessError(response["error"]["message"]))
        else:
            future.set_result(response.get("result"))

    async def _answer(self, id: object, method: str, params: dict[str, Any]) -> None:
        try:
            self._send(id=id, result=await self.requests[method](params))
        except Fatal:
            raise
        except Exception as error:
            if not isinstance(error, HarnessError):
                log.exception("Could not answer DSH's request %s", method)
            self._send(id=id, error={"code": -32603, "message": mask(str(error))})

    def _send(self, **frame: object) -> None:
        if not self._closed:
            self._write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None  # another plugin's print, or a line cut short by a crash
