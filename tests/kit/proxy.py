"""A proxy that speaks HTTP and SOCKS5, and takes every connection to one loopback server."""

import asyncio
import contextlib


class Proxy:
    def __init__(self, target):
        self._target = target
        self.traffic = b""
        self._tasks = set()
        self._server = target.run(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target.port)
        with (
            contextlib.closing(writer),
            contextlib.closing(far_writer),
            contextlib.suppress(asyncio.CancelledError),
        ):
            first = await reader.read(65536)
            if first.startswith(b"\x05"):
                writer.write(b"\x05\x00")
                await reader.read(1024)
                writer.write(b"\x05\x00\x00\x01" + bytes(6))
            elif first.startswith(b"CONNECT "):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                self.traffic += first
                far_writer.write(first)
            await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))

    async def _pump(self, reader, writer):
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(65536):
                self.traffic += data
                writer.write(data)
        writer.close()

    def close(self):
        async def close():
            self._server.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

        self._target.run(close())
