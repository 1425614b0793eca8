"""A loopback HTTP server on a thread of its own, so that tests can be plain sequential code."""

import asyncio
import socket
import threading
import time

from aiohttp import web


def wait_until(condition, what="the condition", seconds=30):
    """Return the condition's first true value. `what` may be a function, for a message made at the end."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.005)
    return value


class Server:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        # Bound but never listening: it keeps the port ours while the server is down.
        self._holder = socket.socket()
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._holder.bind(("127.0.0.1", 0))
        self.port = self._holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._runner = None
        self.up()

    async def handle(self, request):
        raise NotImplementedError

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def up(self):
        async def start():
            app = web.Application(client_max_size=2**31)
            app.router.add_route("*", "/{path:.*}", self.handle)
            self._runner = web.AppRunner(
                app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
            )
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", self.port, reuse_port=True, backlog=1024).start()

        self.run(start())

    def down(self):
        """Drop every connection, and refuse new ones."""
        if self._runner:
            self.run(self._runner.cleanup())
            self._runner = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down()
        self.run(self.loop.shutdown_default_executor())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        self._holder.close()
