"""How a conversation's parts say that its facts have changed."""

import asyncio
import time


class Bell:
    def __init__(self) -> None:
        self._listeners: list[asyncio.Event] = []
        self.rung_at = time.monotonic()

    def listener(self) -> asyncio.Event:
        self._listeners.append(asyncio.Event())
        return self._listeners[-1]

    def ring(self) -> None:
        self.rung_at = time.monotonic()
        for listener in self._listeners:
            listener.set()
