"""Long polling. An update is on disk before the next poll tells Telegram that it arrived."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from dsh_telegram.delivery.sender import Sender
from dsh_telegram.errors import ConfigError
from dsh_telegram.health import Health, backoff
from dsh_telegram.store import Store
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.access import UPDATE_KINDS, Access
from dsh_telegram.telegram.api import Api

log = logging.getLogger(__name__)

POLL_SECONDS = 25
POLL_GRACE_SECONDS = 10
BATCH_SIZE = 100
# A prompt reaches DSH first. Only the next poll, which confirms it, has to wait for the disk.
_HEAD_START_SECONDS = 0.002


def explain(error: errors.TelegramError) -> str:
    """The cause and the cure of a failed poll."""
    match error:
        case errors.BadToken():
            return (
                f"Telegram does not accept the bot token ({error}). Get it again from @BotFather and run "
                "`dsh-telegram setup`. If telegramApiUrl is set, check that too."
            )
        case errors.WebhookSet():
            return (
                "This bot has a webhook, which keeps its messages from the bridge. Stop the program that set "
                "it and call the Bot API's deleteWebhook; `dsh-telegram setup` offers to."
            )
        case errors.Conflict():
            return "Another program is polling with this bot token. Stop it, or give the bridge a bot of its own."
    return f"Polling failed: {error}"


async def identify(api: Api, may_remove_webhook: Callable[[], bool] = lambda: False) -> str:
    """Check that a token is fit for polling, and return its bot's name."""
    try:
        name = str((await api.call("getMe"))["username"])
        if (await api.call("getWebhookInfo")).get("url"):
            if not may_remove_webhook():
                raise errors.WebhookSet
            await api.call("deleteWebhook")
    except (errors.BadToken, errors.WebhookSet) as error:
        raise ConfigError(explain(error)) from None
    except errors.TelegramError as error:
        raise ConfigError(
            f"Telegram did not answer: {error}. Check the network or the proxy setting."
        ) from None
    return name


class Poller:
    def __init__(self, api: Api, store: Store, access: Access, sender: Sender, health: Health) -> None:
        self._api, self._store, self._access, self._sender, self._health = api, store, access, sender, health

    async def run(self, on_stored: Callable[[], None]) -> None:
        # No offset is kept: with none, Telegram serves what is unconfirmed, and the inbox knows the repeats.
        offset: dict[str, int] = {}
        timeout = 0
        while True:
            params = {"timeout": timeout, "limit": BATCH_SIZE, "allowed_updates": UPDATE_KINDS} | offset
            updates = await self.persist("getUpdates", params, on_failure=on_stored)
            self._health.polled()
            self._keep(updates)
            ids = [update["update_id"] for update in updates if "update_id" in update]
            offset = {"offset": ids[-1] + 1} if ids else {}
            # A backlog is routed as a whole, so that a /new late in it does not stop a prompt early in it.
            timeout = 0 if len(updates) == BATCH_SIZE else POLL_SECONDS
            if timeout:
                on_stored()
            if updates:
                await asyncio.sleep(_HEAD_START_SECONDS)
                self._store.sync()

    async def persist(
        self, method: str, params: dict[str, Any], on_failure: Callable[[], None] | None = None
    ) -> Any:
        """Repeat a call that changes nothing until it works."""
        delays = backoff()
        while True:
            try:
                return await self._api.call(method, params, params.get("timeout", 0) + POLL_GRACE_SECONDS)
            except errors.BadToken as error:
                raise ConfigError(explain(error)) from None
            except errors.TelegramError as error:
                self._health.poll_problem = explain(error)
                self._health.report(self._health.poll_problem)
                if on_failure:
                    on_failure()
                await asyncio.sleep(error.seconds if isinstance(error, errors.Flood) else next(delays))

    def _keep(self, updates: list[dict[str, Any]]) -> None:
        if not updates:
            return
        with self._store.transaction(synced=False):
            for update in updates:
                if move := self._access.announced_move(update):
                    self._sender.move_chat(*move)
                elif "update_id" in update and self._access.hears(update):
                    self._store.inbox.add(update["update_id"], update)
                else:
                    log.debug("Ignored an update from someone who is not allowed, or a malformed one.")
