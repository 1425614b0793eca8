"""The HTTP proxy that is a session's only way out. It decides before it looks a name up, which itself tells."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import h11

from dsh_telegram.config.hosts import Target, target_of
from dsh_telegram.sandbox import refusals
from dsh_telegram.sandbox.dialling import BUFFER_BYTES, Connection, PrivateAddress, dial, users_proxy
from dsh_telegram.sandbox.hosts import Reach

BROKEN = (OSError, EOFError, asyncio.LimitOverrunError, h11.ProtocolError)

_HEAD_SECONDS = 30
_OWN_HEADERS = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"expect")


class Refused(Exception):
    """The message is for the agent."""


# Decides about a target, perhaps by asking the user, or raises Refused. It is given a check for whether the
# client is still there.
Admit = Callable[[Target, Callable[[], bool]], Awaitable[Reach]]


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(BUFFER_BYTES):
        writer.write(data)
        await writer.drain()
    if writer.can_write_eof():
        writer.write_eof()


async def join(near: Connection, far: Connection) -> None:
    """Pass bytes both ways, until both sides have finished or one breaks."""
    await _together(_pump(near.reader, far.writer), _pump(far.reader, near.writer))


async def _together(*jobs: Awaitable[None]) -> None:
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


@dataclass
class Proxy:
    admit: Admit
    on_refusal: Callable[[str], None]
    configured_proxy: str | None
    login: bytes | None = None  # where other programs on the machine could reach it too

    async def serve(self, near: Connection, on_target: Callable[[Target], None]) -> None:
        """One request on each connection, so that none can ride on another's permission."""
        client = h11.Connection(h11.SERVER)
        request = await asyncio.wait_for(_next_event(client, near.reader), _HEAD_SECONDS)
        if not isinstance(request, h11.Request):
            return None
        if self.login and dict(request.headers).get(b"proxy-authorization") != self.login:
            return _answer(near, 407, "Log in.", b'Proxy-Authenticate: Basic realm="sandbox"\r\n')
        url, is_tunnel = request.target.decode("ascii", "replace"), request.method == b"CONNECT"
        try:
            if not (is_tunnel or url.startswith("http://")):
                raise ValueError(url)
            target = target_of(f"//{url}" if is_tunnel else url)
        except ValueError:
            return _answer(
                near, 400, "This is the sandbox's proxy. It takes CONNECT, or a whole http:// URL."
            )
        if not (far := await self._connect(near, target, is_tunnel)):
            return None
        on_target(target)
        with contextlib.closing(far.writer):
            if not is_tunnel:
                return await _together(
                    _pass_request(client, request, target, near, far), _pump(far.reader, near.writer)
                )
            near.writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            far.writer.write(client.trailing_data[0])
            return await join(near, far)

    async def _connect(self, near: Connection, target: Target, is_tunnel: bool) -> Connection | None:
        try:
            reach = await self.admit(target, lambda: not (near.reader.at_eof() or near.writer.is_closing()))
            return await dial(
                target, reach is not Reach.ANYWHERE, users_proxy(target, self.configured_proxy), is_tunnel
            )
        except (Refused, PrivateAddress) as error:
            reason = str(error) if isinstance(error, Refused) else refusals.local(target)
            self.on_refusal(reason)
            _answer(near, 403, reason)
        except BROKEN as error:
            self.on_refusal(reason := refusals.unreachable(target, error))
            _answer(near, 502, reason)
        return None


def _answer(near: Connection, status: int, text: str, headers: bytes = b"") -> None:
    body = text.encode() + b"\n"
    head = b"HTTP/1.1 %d Sandbox\r\nConnection: close\r\nContent-Length: %d\r\n%s\r\n"
    near.writer.write(head % (status, len(body), headers) + body)


async def _next_event(client: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := client.next_event()) is h11.NEED_DATA:
        client.receive_data(await reader.read(BUFFER_BYTES))
    return event


async def _pass_request(
    client: h11.Connection, request: h11.Request, target: Target, near: Connection, far: Connection
) -> None:
    """Written anew, for the host that was checked, and no further than its own end."""
    parts = urlsplit(request.target.decode())
    host = str(target).encode() + (b":443" if target.port == 443 else b"")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    # With both a length and chunks, the user's proxy might take a part of the body for a second request.
    is_chunked = b"transfer-encoding" in dict(request.headers)
    dropped = (*_OWN_HEADERS, b"content-length") if is_chunked else _OWN_HEADERS
    headers = [(name, value) for name, value in request.headers.raw_items() if name.lower() not in dropped]
    headers = [(b"Host", host), *headers, (b"Connection", b"close"), *(far.proxy_headers or [])]
    line = path.encode() if far.proxy_headers is None else b"http://" + host + path.encode()
    server = h11.Connection(h11.CLIENT)
    far.writer.write(server.send(h11.Request(method=request.method, target=line, headers=headers)))
    if client.they_are_waiting_for_100_continue:
        near.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    while isinstance(event := await _next_event(client, near.reader), h11.Data):
        far.writer.write(server.send(event))
        await far.writer.drain()
    far.writer.write(server.send(h11.EndOfMessage()))
