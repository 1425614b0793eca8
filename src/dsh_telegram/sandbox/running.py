"""Running a command in a box from here, and not through DSH."""

import asyncio
from collections.abc import Callable
from subprocess import DEVNULL, PIPE, STDOUT

from dsh_telegram import posix
from dsh_telegram.sandbox.box import IS_MAC, Launch

KEPT_BYTES = 4 * 2**20  # of its start, and as many of its end
_END_BYTES = 4000
_CHUNK_BYTES = 2**16
_KILLED = 128


class Output:
    def __init__(self) -> None:
        self._start, self._rest = bytearray(), bytearray()
        self.left_out = 0

    def add(self, chunk: bytes) -> None:
        room = KEPT_BYTES - len(self._start)
        self._start += chunk[:room]
        self._rest += chunk[room:]
        excess = max(0, len(self._rest) - KEPT_BYTES)
        del self._rest[:excess]
        self.left_out += excess

    @property
    def end(self) -> str:
        return (self._start[-_END_BYTES:] + self._rest[-_END_BYTES:])[-_END_BYTES:].decode(errors="replace")

    def text(self, gap: str) -> str:
        """`gap` stands for what was left out. So do the lines that it cut, which could hold half a secret."""
        if not self.left_out:
            return (self._start + self._rest).decode(errors="replace")
        start, rest = self._start.rpartition(b"\n")[0], self._rest.partition(b"\n")[2]
        return "\n".join(
            [
                (start or self._start).decode(errors="replace"),
                gap,
                (rest or self._rest).decode(errors="replace"),
            ]
        )


async def run(launch: Launch, folder: str, words: list[str], on_output: Callable[[bytes], None]) -> int:
    """Returns its exit status, as a shell gives it. If this is cancelled, it ends with all that it started."""
    start = [] if IS_MAC else ["--chdir", folder]
    process = await asyncio.create_subprocess_exec(
        *(*launch.argv, *start, "--", "/usr/bin/env", *words),
        env=launch.env,
        cwd=folder if IS_MAC else "/",
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
        **posix.OWN_PROCESS_GROUP,
    )
    assert process.stdout
    try:
        while chunk := await process.stdout.read(_CHUNK_BYTES):
            on_output(chunk)
            await asyncio.sleep(0)  # a pipe that is never empty never yields
        status = await process.wait()
        return status if status >= 0 else _KILLED - status
    finally:
        if process.returncode is None:
            posix.kill_process_group(process.pid)
            await process.communicate()
