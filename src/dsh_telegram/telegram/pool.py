"""Connections that are kept for the next call, and dropped together when one of them proves dead."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator

import aiohttp

from dsh_telegram.telegram.proxy import connect


class Pool:
    def __init__(self, url: str, proxy: str | None) -> None:
        self._url, self._proxy = url, proxy
        self._client, self.connect_errors = connect(url, proxy)
        self._calls: Counter[aiohttp.ClientSession] = Counter()

    @contextlib.asynccontextmanager
    async def client(self) -> AsyncIterator[aiohttp.ClientSession]:
        client = self._client
        self._calls[client] += 1
        try:
            yield client
        except TimeoutError:
            # After a change of network every kept connection is dead, and each would cost its own time-out.
            if client is self._client:
                self._client, _ = connect(self._url, self._proxy)
            raise
        finally:
            self._calls[client] -= 1
            # Calls under way are left to finish, since they may be healthy.
            if client is not self._client and not self._calls[client]:
                del self._calls[client]
                await client.close()

    async def close(self) -> None:
        await self._client.close()
