"""One attempt at one call. Pacing and retries are the caller's."""

import asyncio
import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Any, BinaryIO, Self
from urllib.parse import quote, urlsplit

import aiohttp
from aiohttp.abc import AbstractStreamWriter

from dsh_telegram.config.secrets import mask
from dsh_telegram.config.settings import HOSTED_API_URL, Settings
from dsh_telegram.telegram.content import safe_name
from dsh_telegram.telegram.errors import (
    OutcomeUnknown,
    OutOfReach,
    Refused,
    TelegramError,
    TooBig,
    TooBigForServer,
    Unreachable,
    classify,
)
from dsh_telegram.telegram.pool import Pool
from dsh_telegram.telegram.proxy import find_proxy, without_login

# Telegram sits out up to 8 s of a flood delay before it answers.
CALL_SECONDS = 20
CONNECT_SECONDS = 10
MEGABYTE = 2**20
HOSTED_DOWNLOAD_BYTES = 20 * MEGABYTE
HOSTED_UPLOAD_BYTES = 50 * MEGABYTE
LOCAL_UPLOAD_BYTES = 2000 * MEGABYTE
_CHUNK_BYTES = 128 * 1024
# A smaller change is rounding and the network's delay. It would pull apart messages that were sent together.
_CLOCK_STEP_SECONDS = 60


def _passing_on_seconds(size: int) -> float:
    """A server that has a whole file passes it on before it answers. A local one uses the user's own line."""
    return size / (MEGABYTE if size <= HOSTED_UPLOAD_BYTES else MEGABYTE / 5)


class _Upload(aiohttp.Payload):
    """A file that says, after each piece, how much longer the call may now take."""

    def __init__(self, file: BinaryIO, allow: Callable[[float], None]) -> None:
        super().__init__(file, content_type="application/octet-stream")
        self._file, self._allow = file, allow
        self._size: int = os.fstat(file.fileno()).st_size

    async def write(self, writer: AbstractStreamWriter) -> None:
        while chunk := self._file.read(_CHUNK_BYTES):
            await writer.write(chunk)
            self._allow(CALL_SECONDS)
            await asyncio.sleep(0)  # a fast line never makes the write wait
        self._allow(CALL_SECONDS + _passing_on_seconds(self._size))

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        raise TypeError("an upload is not text")


class Api:
    def __init__(self, settings: Settings, token: str) -> None:
        mask.add_token(token)
        self._url = settings.telegram_api_url
        self._token = token
        self._is_hosted = self._url == HOSTED_API_URL
        self.max_upload_bytes = HOSTED_UPLOAD_BYTES if self._is_hosted else LOCAL_UPLOAD_BYTES
        self.proxy = find_proxy(self._url, settings.proxy)
        self.clock_lead = 0.0  # how far this machine's clock is ahead of Telegram's
        self._pool = Pool(self._url, self.proxy)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()

    async def call(self, method: str, params: dict[str, Any] | None = None, seconds: float = 0) -> Any:
        body = aiohttp.BytesPayload(mask(json.dumps(params or {})).encode(), content_type="application/json")
        return await self._post(method, body, asyncio.timeout(seconds or CALL_SECONDS))

    async def upload(self, method: str, params: dict[str, Any], field: str, path: Path, name: str) -> Any:
        """It may take any time, as long as it makes progress."""
        form = aiohttp.FormData()
        for key, value in params.items():
            form.add_field(key, mask(value if isinstance(value, str) else json.dumps(value)))
        try:
            file = path.open("rb")
        except OSError as error:
            raise Refused(str(error.strerror)) from None
        limit = asyncio.timeout(CALL_SECONDS)

        def allow(seconds: float) -> None:
            # The server may have answered, with a refusal, before it had the whole file.
            with contextlib.suppress(RuntimeError):
                limit.reschedule(asyncio.get_running_loop().time() + seconds)

        with file:
            form.add_field(field, _Upload(file, allow), filename=mask(safe_name(name)))
            with self._own_servers_limit():
                return await self._post(method, form, limit)

    @contextlib.contextmanager
    def _own_servers_limit(self) -> Iterator[None]:
        try:
            yield
        except TooBig as error:
            raise error if self._is_hosted else TooBigForServer(str(error)) from None

    async def download(self, file_id: str, target: Path) -> None:
        with self._own_servers_limit():
            source = (await self.call("getFile", {"file_id": file_id})).get("file_path", "")
        if Path(source).is_absolute() and not self._is_hosted:
            # A Bot API server in local mode names a file on this machine.
            if not os.access(source, os.R_OK):
                raise OutOfReach(source.partition(f"/{self._token}")[0])  # the token names a folder there
            await asyncio.to_thread(shutil.copyfile, source, target)
            return
        url = f"{self._url}/file/bot{self._token}/{quote(source)}"
        timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=CALL_SECONDS)
        with target.open("wb") as file, self._network_errors():
            async with self._pool.client() as client, client.get(url, timeout=timeout) as response:
                if response.status == 429:
                    raise classify(429, {})
                if response.status != 200:
                    raise (OutcomeUnknown if response.status >= 500 else Refused)(f"HTTP {response.status}")
                async for chunk in response.content.iter_any():
                    file.write(chunk)

    async def _post(self, method: str, data: object, limit: asyncio.Timeout) -> Any:
        url = f"{self._url}/bot{self._token}/{method}"
        timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS)
        with self._network_errors():
            async with (
                self._pool.client() as client,
                limit,
                client.post(url, data=data, timeout=timeout, allow_redirects=False) as response,
            ):
                content = await response.read()
        try:
            body = json.loads(content)
        except ValueError:
            body = None
        if not isinstance(body, dict) or "ok" not in body:
            raise classify(response.status, None)
        if not body["ok"]:
            raise classify(body.get("error_code", response.status), body)
        result = body.get("result")
        if date := parsedate_tz(response.headers.get("Date")):
            self._note_time(mktime_tz(date))
        elif method == "sendMessage" and result and result.get("date"):
            self._note_time(result["date"])  # a local server sends no Date header
        return result

    def _note_time(self, at_telegram: float) -> None:
        lead = time.time() - at_telegram
        if abs(lead - self.clock_lead) > _CLOCK_STEP_SECONDS:
            self.clock_lead = lead

    @contextlib.contextmanager
    def _network_errors(self) -> Iterator[None]:
        """The library's own errors stay out of tracebacks, since they can hold the URL and its token."""
        error: TelegramError
        try:
            yield
            return
        except self._pool.connect_errors as cause:
            route = f" through the proxy {without_login(self.proxy)}" if self.proxy else ""
            reason = getattr(cause, "strerror", None) or str(cause)
            error = Unreachable(mask(f"cannot connect to {urlsplit(self._url).hostname}{route}: {reason}"))
        except TimeoutError:
            error = OutcomeUnknown("no answer in time")
        except (aiohttp.ClientError, ConnectionError, EOFError) as cause:
            error = OutcomeUnknown(f"the connection broke ({type(cause).__name__})")
        raise error from None
