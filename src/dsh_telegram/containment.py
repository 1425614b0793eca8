"""Keeping a failure small. Only a `Fatal` one gets past these, and ends the process."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator

from dsh_telegram.errors import Fatal, first_cause

log = logging.getLogger(__name__)

_RESTART_SECONDS = 5


@contextlib.contextmanager
def contained(what: str, set_aside: Callable[[], object] | None = None) -> Iterator[None]:
    """A boundary around one item. `set_aside` sees to it that its chat is told, and that it is not met again.

    Use it outside any transaction, so that what the item had half done is rolled back.
    """
    try:
        yield
    except Exception as error:
        if isinstance(first_cause(error), Fatal):
            raise
        log.exception("%s failed. This is a bug; the bridge goes on.", what)
        if set_aside:
            with contained("Clearing up after that"):
                set_aside()


class Tasks:
    """Every task of the bridge starts here, so none can end the others by accident."""

    def __init__(self, group: asyncio.TaskGroup) -> None:
        self._group = group

    def start(self, job: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        async def once() -> None:
            with contained("A task"):
                await job()

        return self._group.create_task(once())

    def keep(self, loop: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Like `start`, but after a failure it is started again."""

        async def until_it_returns() -> None:
            while True:
                with contained("A lasting task"):
                    await loop()
                    return
                await asyncio.sleep(_RESTART_SECONDS)

        return self._group.create_task(until_it_returns())
