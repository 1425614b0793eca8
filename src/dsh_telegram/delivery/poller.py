"""Long polling. An update is on disk before the next poll tells Telegram that it arrived."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from dsh_telegram import wording
from dsh_telegram.containment import contained
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.errors import ConfigError
from dsh_telegram.health import Health, backoff
from dsh_telegram.render.text import as_text
from dsh_telegram.store import Store
from dsh_telegram.telegram import errors, polling
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.api import Api

# A prompt reaches DSH first. Only the next poll, which confirms it, has to wait for the disk.
_HEAD_START_SECONDS = 0.002

# Two pollers take turns, so the other shows as conflicts that keep coming back.
LASTING_CONFLICT_SECONDS = 60
_TOLD_AGAIN_SECONDS = 86_400

T = TypeVar("T")


async def persist(call: Callable[[], Awaitable[T]], on_failure: Callable[[errors.TelegramError], None]) -> T:
    """Repeat a call that changes nothing until it works."""
    delays = backoff()
    while True:
        try:
            return await call()
        except errors.BadToken as error:
            raise ConfigError(wording.problems.polling(error)) from None
        except errors.TelegramError as error:
            on_failure(error)
            await asyncio.sleep(error.seconds if isinstance(error, errors.Flood) else next(delays))


def why_not_polling(error: errors.TelegramError) -> str:
    """For a check that is made once, before any polling."""
    if isinstance(error, errors.BadToken | errors.Conflict):
        return wording.problems.polling(error)
    return f"Telegram did not answer: {error}. Check the network, and the proxy and telegramApiUrl settings."


async def checked_name(api: Api, may_remove_webhook: Callable[[], bool] = lambda: False) -> str:
    """The bot's name, if its token is fit for polling."""
    try:
        return await polling.identify(api, may_remove_webhook)
    except errors.TelegramError as error:
        raise ConfigError(why_not_polling(error)) from None


class Poller:
    def __init__(self, api: Api, store: Store, access: Access, sender: Sender, health: Health) -> None:
        self._api, self._store, self._access, self._sender, self._health = api, store, access, sender, health
        self.caught_up = asyncio.Event()  # set each time that the inbox has all that can be had for now
        self._conflict_since = self._conflict_at = self._told_at = -math.inf

    async def bot_name(self, on_failure: Callable[[], None]) -> str:
        def failed(error: errors.TelegramError) -> None:
            self._report(error)
            on_failure()

        return await persist(partial(polling.bot_name, self._api), failed)

    async def run(self, on_arrival: Callable[[], None], on_unheard: Callable[[dict[str, Any]], None]) -> None:
        # No offset is kept: with none, Telegram serves what is unconfirmed, and the inbox knows the repeats.
        last_id, is_behind = None, True
        while True:
            updates = await persist(
                partial(polling.poll, self._api, last_id, not is_behind), self._poll_failed
            )
            self._health.polled()
            with contained("Looking at who is allowed"):
                on_arrival()
            last_id = self._keep(updates, on_unheard) if updates else None
            # A backlog is routed as a whole, so that a /new late in it does not stop a prompt early in it.
            is_behind = len(updates) == polling.BATCH_SIZE
            if not is_behind:
                self.caught_up.set()
            if updates:
                await asyncio.sleep(_HEAD_START_SECONDS)
                self._store.sync()

    def _poll_failed(self, error: errors.TelegramError) -> None:
        self._report(error)
        self.caught_up.set()
        if isinstance(error, errors.Conflict):
            self._tell_if_lasting(error)

    def _tell_if_lasting(self, conflict: errors.Conflict) -> None:
        now, owner = time.monotonic(), self._access.users[0]
        if now - self._conflict_at > LASTING_CONFLICT_SECONDS:
            self._conflict_since = now
        self._conflict_at = now
        if (
            now - self._conflict_since >= LASTING_CONFLICT_SECONDS
            and now - self._told_at > _TOLD_AGAIN_SECONDS
        ):
            self._told_at = now
            with speaking_to(self._store, owner):
                self._sender.post(
                    owner, [Outgoing("message", as_text(wording.problems.not_hearing(conflict)))]
                )

    def _report(self, error: errors.TelegramError) -> None:
        self._health.poll_problem = error
        self._health.report(wording.problems.polling(error))

    def _keep(self, updates: list[Any], on_unheard: Callable[[dict[str, Any]], None]) -> int | None:
        """Returns the last update's id."""
        last_id = None
        with self._store.transaction(synced=False):
            for update in updates:
                # Each is one statement, so a failure leaves nothing half done.
                with contained("Storing an update"):
                    last_id = int(update["update_id"])
                    if move := self._access.announced_move(update):
                        self._sender.move_chat(*move)
                    elif self._access.hears(update):
                        self._store.inbox.add(last_id, update)
                    else:
                        on_unheard(update)
        return last_id
