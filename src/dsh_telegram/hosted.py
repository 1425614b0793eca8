"""The bridge as a child of the user's DSH. It waits for credentials, and takes new ones from the install tool."""

import asyncio
import contextlib
import logging
import os
from typing import Any

from dsh_telegram import app
from dsh_telegram.config import credentials as creds
from dsh_telegram.config.credentials import Credentials
from dsh_telegram.config.parsing import validate
from dsh_telegram.config.secrets import mask
from dsh_telegram.config.settings import TOKEN_VARIABLE, Settings
from dsh_telegram.delivery.poller import checked_name
from dsh_telegram.errors import ConfigError, Fatal
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import Declined, LinkClosed
from dsh_telegram.harness.link import Link
from dsh_telegram.telegram.api import Api

log = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 2
_LISTENING_SECONDS = 15
_TOKEN_WAS_SEEN = (
    " The token has passed through the model, and is in this session's log. To avoid that, revoke it with "
    "@BotFather, store the new one by running `dsh-telegram setup` in a terminal, and from then on leave bot_token out."
)


class Hosted:
    def __init__(self, settings: Settings, link: Link) -> None:
        self._settings, self._link = settings, link
        self._turn = asyncio.Lock()
        self._running: asyncio.Task[None] | None = None
        self._control = app.Control()
        self._credentials: Credentials | None = None
        self._failure: Fatal | None = None
        link.requests |= {"checkInstall": self._check_install, "install": self._install}

    async def run(self) -> None:
        await self._link.call("serving")
        said = None
        try:
            while True:
                async with self._turn:
                    self._start_if_worthwhile()
                if self._failure and str(self._failure) != said:
                    log.error(said := str(self._failure))
                if self._running and not self._running.done():
                    await asyncio.wait([self._running])
                else:
                    await asyncio.sleep(LOOK_EVERY_SECONDS)
        finally:
            await self._stop()

    def _start_if_worthwhile(self) -> None:
        if self._running:
            if self._running.done():
                self._running.result()  # a bug ends the process, which the plugin starts again
                self._running = None
            return
        try:
            credentials = creds.load_credentials(self._settings)
        except ConfigError as error:
            self._failure = None if isinstance(error, creds.MissingCredentials) else error
            self._credentials = None
            return
        # The same mistake would only fail again, but a lock or a full disk may have cleared.
        if credentials != self._credentials or not isinstance(self._failure, ConfigError):
            self._start(credentials)

    def _start(self, credentials: Credentials) -> None:
        self._credentials, self._failure, self._control = credentials, None, app.Control()
        self._running = asyncio.create_task(self._run_bridge(credentials))

    async def _run_bridge(self, credentials: Credentials) -> None:
        try:
            await app.run(self._settings, credentials, self._runtime, self._control)
        except Fatal as error:
            self._failure = error
        with contextlib.suppress(LinkClosed):
            await self._link.call("release")

    async def _runtime(self, harness: Harness) -> None:
        with harness.using(self._link), contextlib.suppress(LinkClosed):
            await harness.greet()
            await asyncio.Event().wait()

    async def _stop(self) -> None:
        self._control.stop.set()
        if self._running:
            await asyncio.wait([self._running])

    def _proposed(self, given: dict[str, Any]) -> Credentials:
        if any(map(os.environ.get, (TOKEN_VARIABLE, creds.USERS_VARIABLE))):
            raise ConfigError(f"{TOKEN_VARIABLE} or {creds.USERS_VARIABLE} is set, and overrides this tool.")
        token = given.get("bot_token") or creds.read_stored(self._settings).get("botToken")
        if not token:
            raise ConfigError("No bot token is stored yet, so bot_token is needed.")
        credentials = validate(
            Credentials, {"botToken": token, "allowedChatIds": given["allowed_chat_ids"]}, "Not installed"
        )
        creds.check_job_chats(self._settings, credentials)
        return credentials

    async def _checked(self, given: dict[str, Any]) -> tuple[Credentials, str]:
        try:
            credentials = self._proposed(given)
            async with Api(self._settings, credentials.bot_token) as api:
                return credentials, f"@{await checked_name(api)}"
        except Fatal as error:
            raise Declined(mask(str(error))) from None

    async def _check_install(self, given: dict[str, Any]) -> dict[str, str]:
        credentials, bot = await self._checked(given)
        ids = ", ".join(map(str, credentials.allowed_chat_ids))
        what = f"run an agent on this machine, in {self._settings.cwd}"
        return {"reason": f"Let the Telegram chats {ids} {what}, through the bot {bot}."}

    async def _install(self, given: dict[str, Any]) -> dict[str, str]:
        credentials, bot = await self._checked(given)
        async with self._turn:
            is_running = self._running and not self._running.done()
            if is_running and self._credentials and credentials.bot_token == self._credentials.bot_token:
                self._save(credentials)  # the bridge follows the file, so no turn is cut off
            else:
                await self._switch_to(credentials)
        note = "The bridge is polling. Send the bot a message."
        if given.get("bot_token"):
            note += _TOKEN_WAS_SEEN
        return {
            "plugin_id": "telegram-bridge",
            "package_id": "dsh-telegram-bridge",
            "bot_name": bot,
            "note": note,
        }

    def _save(self, credentials: Credentials) -> None:
        try:
            creds.save_credentials(self._settings, credentials)
        except OSError as error:
            raise Declined(f"Nothing has changed. {error}") from None
        self._credentials = credentials

    async def _switch_to(self, credentials: Credentials) -> None:
        """The file changes only once the new bridge works. If it does not, `run` brings the old one back."""
        await self._stop()
        self._start(credentials)
        assert self._running
        listening = asyncio.create_task(self._control.listening.wait())
        either: list[asyncio.Task[Any]] = [listening, self._running]
        await asyncio.wait(either, timeout=_LISTENING_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        listening.cancel()
        try:
            if self._failure or not self._control.listening.is_set():
                raise self._failure or Fatal("The bridge did not get going in time.")
            creds.save_credentials(self._settings, credentials)
        except (Fatal, OSError) as error:
            await self._stop()
            self._credentials = None
            raise Declined(f"Nothing has changed. {error}") from None
