"""Waiting, and a time limit that can be paused."""

import asyncio
import contextlib
from collections.abc import Callable


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    """Wait until the event is set or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class Deadline:
    def __init__(self, seconds: float, on_passed: Callable[[], None]) -> None:
        self._seconds = self._left = seconds
        self._on_passed = on_passed
        self._timer: asyncio.TimerHandle | None = None
        self.has_passed = False

    def reset(self) -> None:
        self.pause()
        self._left, self.has_passed = self._seconds, False

    def resume(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._left, self._pass)

    def pause(self) -> None:
        if self._timer:
            self._left = self._timer.when() - asyncio.get_running_loop().time()
            self._timer.cancel()
            self._timer = None

    def _pass(self) -> None:
        self.has_passed = True
        self._on_passed()
