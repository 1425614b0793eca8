"""A session's network: its proxy, and the local ports that are passed through in either direction."""

import asyncio
import base64
import contextlib
import secrets
import socket
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from dsh_telegram.config.hosts import Target
from dsh_telegram.containment import contained
from dsh_telegram.sandbox.dialling import BUFFER_BYTES, Connection, dial
from dsh_telegram.sandbox.namespace import Namespace
from dsh_telegram.sandbox.proxy import BROKEN, Proxy, join

_USUAL_PROXY_PORT = 3128
# The bridge's own descriptors must not run out, whatever a command does.
_MAX_CONNECTIONS = 128

Serve = Callable[[Connection], Awaitable[None]]


class Listeners:
    """Servers, and their connections, which all end together."""

    def __init__(self) -> None:
        self._servers: list[asyncio.Server] = []
        self._room = asyncio.Semaphore(_MAX_CONNECTIONS)
        self.connections: dict[asyncio.Task[None], Target | None] = {}

    async def serve(self, bound: socket.socket, serve: Serve) -> None:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if len(self.connections) >= 2 * _MAX_CONNECTIONS:
                writer.close()
                return
            task = asyncio.create_task(self._run(serve, Connection(reader, writer)))
            self.connections[task] = None
            task.add_done_callback(self.connections.pop)
            task.add_done_callback(lambda _: writer.close())

        self._servers.append(await asyncio.start_server(accept, sock=bound, limit=BUFFER_BYTES, backlog=1024))

    async def _run(self, serve: Serve, near: Connection) -> None:
        with contained("A connection of the agent's"), contextlib.suppress(*BROKEN):
            async with self._room:
                await serve(near)

    def close(self) -> None:
        for server in self._servers:
            server.close()
        for task in self.connections:
            task.cancel()


def _bound(fresh: socket.socket, port: int) -> socket.socket:
    with contextlib.ExitStack() as on_failure:
        on_failure.enter_context(fresh)
        fresh.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        fresh.bind(("127.0.0.1", port))
        on_failure.pop_all()
    return fresh


async def _to_host_port(port: int, near: Connection) -> None:
    far = await dial(Target("localhost", port), must_be_public=False, proxy=None, is_tunnel=True)
    with contextlib.closing(far.writer):
        await join(near, far)


class Network:
    """With no `bwrap` there are no namespaces, as on a Mac, and the proxy is on the machine's own loopback."""

    def __init__(self, proxy: Proxy, bwrap: str | None, host_ports: set[int], publishes: bool) -> None:
        self._proxy, self._bwrap, self._host_ports, self._publishes = proxy, bwrap, host_ports, publishes
        self._listeners = Listeners()
        self.namespace: Namespace | None = None
        self.proxy_port, self.proxy_url = 0, ""

    async def start(self) -> None:
        if self._bwrap:
            own, passed = await asyncio.to_thread(self._make_namespace, self._bwrap)
            login = ""
        else:
            own, passed = _bound(socket.socket(), 0), {}
            login = f"sandbox:{secrets.token_hex(16)}"
            self._proxy.login = b"Basic " + base64.b64encode(login.encode())
        self.proxy_port = own.getsockname()[1]
        self.proxy_url = f"http://{login}{'@' if login else ''}127.0.0.1:{self.proxy_port}"
        await self._listeners.serve(own, partial(self._proxy.serve, on_target=self._note))
        for port, bound in passed.items():
            await self._listeners.serve(bound, partial(_to_host_port, port))

    def _make_namespace(self, bwrap: str) -> tuple[socket.socket, dict[int, socket.socket]]:
        self.namespace = namespace = Namespace(bwrap)
        passed = {port: _bound(namespace.new_socket(), port) for port in self._host_ports}
        own = _bound(namespace.new_socket(), 0 if _USUAL_PROXY_PORT in passed else _USUAL_PROXY_PORT)
        if not self._publishes:
            namespace.dismiss_holder()
        return own, passed

    def _note(self, target: Target) -> None:
        if task := asyncio.current_task():
            self._listeners.connections[task] = target

    def cut(self, is_cut: Callable[[Target], bool]) -> None:
        for task, target in self._listeners.connections.items():
            if target and is_cut(target):
                task.cancel()

    def close(self) -> None:
        self._listeners.close()
        if self.namespace:
            self.namespace.close()


async def publish(
    listeners: Listeners, ports: Iterable[int], namespaces: Callable[[], Iterable[Namespace]]
) -> list[str]:
    """Each port of this machine's loopback leads to the first session that has a server on it.

    Returns what went wrong.
    """

    async def lead_inside(port: int, near: Connection) -> None:
        for namespace in namespaces():
            if inside := await namespace.connect(port):
                far = Connection(*await asyncio.open_connection(sock=inside, limit=BUFFER_BYTES))
                with contextlib.closing(far.writer):
                    return await join(near, far)
        return None

    problems = []
    for port in ports:
        try:
            await listeners.serve(_bound(socket.socket(), port), partial(lead_inside, port))
        except OSError as error:
            problems.append(f"publishPorts: port {port} cannot be published: {error.strerror}.")
    return problems
