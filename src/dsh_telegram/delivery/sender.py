"""Every write to Telegram goes through here, the only place that paces or retries."""

import asyncio
import contextlib
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.health import Health, backoff
from dsh_telegram.store import Store
from dsh_telegram.store.outbox import Item
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.api import Api
from dsh_telegram.telegram.budget import Budget, Cost

log = logging.getLogger(__name__)


class Sender:
    def __init__(
        self, api: Api, store: Store, spool: Spool, access: Access, health: Health, tasks: asyncio.TaskGroup
    ) -> None:
        self._api, self._store, self._spool, self._access = api, store, spool, access
        self._health, self._tasks = health, tasks
        self._outbox = store.outbox
        self._lanes: dict[int, asyncio.Task[None]] = {}
        self._turnstile = asyncio.Lock()
        self.budget = Budget()

    def start(self) -> None:
        for chat_id in self._outbox.pending_chats():
            self._wake(chat_id)

    def post(self, chat_id: int, writes: Iterable[Outgoing]) -> None:
        """Store writes that must arrive. They join the caller's transaction, if there is one."""
        with self._store.transaction():
            for write in writes:
                self._outbox.add(chat_id, write.dump())
        self._wake(chat_id)

    def heard_from(self, chat_id: int) -> None:
        """The chat is open to the bot again, if it ever was not."""
        if self._outbox.unpark(chat_id):
            self._wake(chat_id)

    def move_chat(self, old_id: int, new_id: int) -> None:
        self._store.conversations.move_chat(old_id, new_id)
        self._access.move(old_id, new_id)

    async def drained(self, chat_id: int | None = None) -> None:
        """Wait until a chat's outbox is empty, or every chat's."""
        while lanes := [lane for id, lane in self._lanes.items() if chat_id in (id, None)]:
            await asyncio.wait(lanes)

    def is_busy(self, chat_id: int) -> bool:
        return chat_id in self._lanes

    async def attempt(self, chat_id: int, write: Outgoing, target_id: int | None) -> Any:
        """One try, with no waiting: the caller has asked the budget."""
        params = write.params(self._access.current_id(chat_id), target_id)
        with self._spending(chat_id, write.cost):
            if write.file:
                path = self._spool.path(write.file)
                return await self._api.upload(write.method, params, write.kind, path, write.file_name)
            return await self._api.call(write.method, params)

    def signal(self, chat_id: int, method: str, **params: object) -> None:
        """Typing or a reaction: nobody waits for it, and it is dropped if the budget is short."""

        async def call() -> None:
            if not self.budget.spare_wait(chat_id, Cost.SIGNAL):
                with contextlib.suppress(errors.TelegramError), self._spending(chat_id, Cost.SIGNAL):
                    await self._api.call(method, {"chat_id": self._access.current_id(chat_id), **params})

        self._tasks.create_task(call())

    def acknowledge(self, query_id: str, text: str = "") -> None:
        """End the spinner on a pressed button."""

        async def call() -> None:
            with contextlib.suppress(errors.TelegramError):
                await self._api.call("answerCallbackQuery", {"callback_query_id": query_id, "text": text})

        self._tasks.create_task(call())

    @contextlib.contextmanager
    def _spending(self, chat_id: int, cost: Cost) -> Iterator[None]:
        try:
            with self.budget.spending(chat_id, cost):
                yield
        except errors.Flood as flood:
            self.budget.ban(chat_id, flood.seconds)
            self._health.report(f"Telegram asked for a pause: {flood}")
            raise

    def _wake(self, chat_id: int) -> None:
        if chat_id not in self._lanes:
            self._lanes[chat_id] = self._tasks.create_task(self._drain(chat_id))

    async def _drain(self, chat_id: int) -> None:
        delays = backoff()
        try:
            while item := self._outbox.next(chat_id):
                try:
                    await self._deliver(item)
                    delays = backoff()
                # The poller gets a refused token too, and stops the bridge.
                except (errors.NotSent, errors.OutcomeUnknown, errors.BadToken, errors.Conflict) as error:
                    self._health.report(f"Sending failed: {error}")
                    await asyncio.sleep(next(delays))
        finally:
            del self._lanes[chat_id]

    async def _deliver(self, item: Item) -> None:
        write = Outgoing.load(item.body)
        if not self._access.allows_chat(item.chat_id):
            return self._outbox.set_aside(item, "parked", "the chat is no longer allowed")
        target_id = None
        if write.kind in ("edit", "delete"):
            target_id = self._store.cards.last_message(write.card_id or 0)
            if target_id is None:
                return self._finish(item, write)
        await self._await_budget(item.chat_id, write.cost)
        try:
            sent = await self._attempt_on_record(item, write, target_id)
        except errors.Flood:
            return None
        except errors.ChatMoved as moved:
            if self._access.current_id(item.chat_id) == item.chat_id != moved.new_id:
                return self.move_chat(item.chat_id, moved.new_id)
            return self._refused(item, write, errors.Refused(str(moved)))
        except errors.ChatClosed as error:
            if not write.adds_message:
                return self._finish(item, write)
            self._health.report(
                f"A chat is closed to the bot ({error}). Its messages are kept until it writes."
            )
            return self._outbox.set_aside(item, "parked", str(error))
        except (errors.NotModified, errors.MessageGone):
            return self._finish(item, write)
        except errors.Refused as error:
            return self._refused(item, write, error)
        return self._finish(item, write, sent["message_id"] if write.adds_message else None)

    async def _attempt_on_record(self, item: Item, write: Outgoing, target_id: int | None) -> Any:
        """Note first that it may be sent, so that a crash at any moment leads to a label."""
        if not write.adds_message:
            return await self.attempt(item.chat_id, write, target_id)
        if item.maybe_sent:
            return await self.attempt(item.chat_id, write.labelled(), None)
        self._outbox.set_maybe_sent(item, True)
        try:
            return await self.attempt(item.chat_id, write, None)
        except errors.TelegramError as error:
            if not isinstance(error, errors.OutcomeUnknown):
                self._outbox.set_maybe_sent(item, False)
            raise

    async def _await_budget(self, chat_id: int, cost: Cost) -> None:
        while True:
            while seconds := self.budget.wait(chat_id, cost, shared=False):
                await asyncio.sleep(seconds)
            if cost is Cost.FREE:
                return
            # Chats take the shared budget in the order in which they asked for it.
            async with self._turnstile:
                while not self.budget.wait(chat_id, cost, shared=False):
                    if not (seconds := self.budget.wait(chat_id, cost)):
                        return
                    await asyncio.sleep(seconds)

    def _finish(self, item: Item, write: Outgoing, message_id: int | None = None) -> None:
        with self._store.transaction():
            self._outbox.remove(item)
            if write.card_id and message_id:
                self._store.cards.add_message(write.card_id, message_id)
            if write.card_id and write.kind == "delete":
                self._store.cards.remove(write.card_id)
        if write.file:
            self._spool.path(write.file).unlink(missing_ok=True)

    def _refused(self, item: Item, write: Outgoing, error: errors.Refused) -> None:
        others = write.instead(error)
        with self._store.transaction():
            if others is None:
                self._health.report(f"Telegram refused {write.method} for good: {error}")
                self._outbox.set_aside(item, "failed", str(error))
                self._outbox.put_first(item, (other.dump() for other in write.apology(error)), False)
            else:
                log.debug("Telegram refused %s (%s); trying another form.", write.method, error)
                self._outbox.remove(item)
                self._outbox.put_first(item, (other.dump() for other in others), item.maybe_sent)
