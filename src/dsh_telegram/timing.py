"""Waiting, and a time limit that can be paused."""

import asyncio
import contextlib
import math
from collections.abc import Callable


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Wait until the event is set or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(None if seconds == math.inf else seconds):
            await event.wait()


class Deadline:
    def __init__(self, seconds: float, on_passed: Callable[[], None]) -> None:
        self._seconds = self._left = seconds
        self._on_passed = on_passed
        self._subject: object = None
        self._timer: asyncio.TimerHandle | None = None

    def follow(self, subject: object, is_counting: bool) -> None:
        """Each new subject gets the whole time."""
        is_new = subject != self._subject
        if self._timer and (is_new or not is_counting):
            self._left = self._timer.when() - asyncio.get_running_loop().time()
            self._timer.cancel()
            self._timer = None
        if is_new:
            self._subject, self._left = subject, self._seconds
        if is_counting and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(self._left, self._on_passed)
