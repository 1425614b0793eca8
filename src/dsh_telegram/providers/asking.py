"""One question to a provider, over HTTP."""

from typing import Any

import aiohttp

from dsh_telegram.telegram.proxy import connect, find_proxy

_SECONDS = 5


class NoAnswer(Exception):
    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status, self.refuses_key = status, status in (401, 403)


async def ask(url: str, key: str = "", body: object = None) -> Any:
    http, connect_errors = connect(url, find_proxy(url, None))
    failures: tuple[type[Exception], ...] = (*connect_errors, aiohttp.ClientError, TimeoutError, ValueError)
    headers, timeout = {"Authorization": f"Bearer {key}"} if key else {}, aiohttp.ClientTimeout(_SECONDS)
    try:
        async with (
            http,
            http.request(
                "POST" if body else "GET", url, json=body, headers=headers, timeout=timeout
            ) as response,
        ):
            if not response.ok:
                raise NoAnswer(f"HTTP {response.status}", response.status)
            return await response.json(content_type=None)
    except failures as error:
        raise NoAnswer(getattr(error, "strerror", None) or type(error).__name__) from None
