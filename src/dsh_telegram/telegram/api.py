"""One attempt at one call. Pacing and retries are the sender's."""

import contextlib
import json
import shutil
from asyncio import to_thread
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlsplit

import aiohttp

from dsh_telegram.config.secrets import mask
from dsh_telegram.config.settings import HOSTED_API_URL, Settings
from dsh_telegram.telegram.errors import NotSent, OutcomeUnknown, Refused, TelegramError, classify
from dsh_telegram.telegram.proxy import connect, find_proxy, without_login

# Telegram sits out up to 8 s of a flood delay before it answers.
CALL_SECONDS = 30
CONNECT_SECONDS = 10
MEGABYTE = 2**20
HOSTED_DOWNLOAD_BYTES = 20 * MEGABYTE
HOSTED_UPLOAD_BYTES = 50 * MEGABYTE
LOCAL_UPLOAD_BYTES = 2000 * MEGABYTE
_SLOWEST_BYTES_PER_SECOND = 20_000


class Api:
    def __init__(self, settings: Settings, token: str) -> None:
        mask.add_token(token)
        self._url = settings.telegram_api_url
        self._token = token
        self._is_hosted = self._url == HOSTED_API_URL
        self.max_upload_bytes = HOSTED_UPLOAD_BYTES if self._is_hosted else LOCAL_UPLOAD_BYTES
        self.proxy = find_proxy(self._url, settings.proxy)
        self._http, self._connect_errors = connect(self.proxy)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    def without_token(self, text: str) -> str:
        return text.replace(self._token, "[the bot's token]")

    async def call(self, method: str, params: dict[str, Any] | None = None, seconds: float = 0) -> Any:
        body = aiohttp.BytesPayload(mask(json.dumps(params or {})).encode(), content_type="application/json")
        return await self._post(method, body, seconds or CALL_SECONDS)

    async def upload(self, method: str, params: dict[str, Any], field: str, path: Path, name: str) -> Any:
        form = aiohttp.FormData()
        for key, value in params.items():
            form.add_field(key, mask(value if isinstance(value, str) else json.dumps(value)))
        try:
            file = path.open("rb")
        except OSError as error:
            raise Refused(f"the stored copy cannot be read: {error.strerror}") from None
        with file:
            form.add_field(field, file, filename=name, content_type="application/octet-stream")
            return await self._post(
                method, form, CALL_SECONDS + path.stat().st_size / _SLOWEST_BYTES_PER_SECOND
            )

    async def download(self, file_id: str, target: Path) -> None:
        source = (await self.call("getFile", {"file_id": file_id})).get("file_path", "")
        if Path(source).is_absolute() and not self._is_hosted:
            # A Bot API server in local mode names a file on this machine.
            await to_thread(shutil.copyfile, source, target)
            return
        url = f"{self._url}/file/bot{self._token}/{quote(source)}"
        timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=CALL_SECONDS)
        with target.open("wb") as file, self._network_errors():
            async with self._http.get(url, timeout=timeout) as response:
                if response.status != 200:
                    raise (OutcomeUnknown if response.status >= 500 else Refused)(f"HTTP {response.status}")
                async for chunk in response.content.iter_any():
                    file.write(chunk)

    async def _post(self, method: str, data: object, seconds: float) -> Any:
        url = f"{self._url}/bot{self._token}/{method}"
        timeout = aiohttp.ClientTimeout(total=seconds, connect=CONNECT_SECONDS)
        with self._network_errors():
            async with self._http.post(url, data=data, timeout=timeout, allow_redirects=False) as response:
                content = await response.read()
        try:
            body = json.loads(content)
        except ValueError:
            body = None
        if not isinstance(body, dict) or "ok" not in body:
            raise classify(response.status, None)
        if not body["ok"]:
            raise classify(body.get("error_code", response.status), body)
        return body.get("result")

    @contextlib.contextmanager
    def _network_errors(self) -> Iterator[None]:
        """The library's own errors stay out of tracebacks, since they can hold the URL and its token."""
        error: TelegramError
        try:
            yield
            return
        except self._connect_errors as cause:
            route = f" through the proxy {without_login(self.proxy)}" if self.proxy else ""
            reason = getattr(cause, "strerror", None) or str(cause)
            error = NotSent(mask(f"cannot connect to {urlsplit(self._url).hostname}{route}: {reason}"))
        except TimeoutError:
            error = OutcomeUnknown("no answer in time")
        except (aiohttp.ClientError, ConnectionError, EOFError) as cause:
            error = OutcomeUnknown(f"the connection broke ({type(cause).__name__})")
        raise error from None
