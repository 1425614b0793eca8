"""One try at one write, charged to its chat's rate budget."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.health import Health
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.api import Api
from dsh_telegram.telegram.budget import Budget, Cost


class Wire:
    def __init__(self, api: Api, spool: Spool, access: Access, health: Health, tasks: Tasks) -> None:
        self._api, self._spool, self._access, self._health, self._tasks = api, spool, access, health, tasks
        self.budget = Budget()
        self.chats_without_drafts: set[int] = set()

    async def attempt(self, chat_id: int, write: Outgoing, target_id: int | None = None) -> Any:
        """With no waiting: the caller has asked the budget."""
        params = write.params(self._access.current_id(chat_id), target_id)
        with self._spending(chat_id, write.method, write.cost):
            if write.file:
                path = self._spool.path(write.file)
                return await self._api.upload(write.method, params, write.kind, path, write.file_name)
            return await self._api.call(write.method, params)

    async def attempt_soon(self, chat_id: int, write: Outgoing) -> Any:
        while seconds := self.budget.wait(chat_id, write.cost):
            await asyncio.sleep(seconds)
        return await self.attempt(chat_id, write)

    async def set_menu(self, chat_id: int, entries: dict[str, str]) -> None:
        commands = [{"command": name, "description": about} for name, about in entries.items()]
        scope = {"type": "chat", "chat_id": self._access.current_id(chat_id)}
        with self._spending(chat_id, "setMyCommands", Cost.FREE):
            await self._api.call("setMyCommands", {"commands": commands, "scope": scope})

    def signal_wait(self, chat_id: int, method: str) -> float:
        return max(self.budget.paused(chat_id, method), self.budget.spare_wait(chat_id, Cost.SIGNAL))

    async def signal_now(self, chat_id: int, method: str, **params: object) -> None:
        with self._spending(chat_id, method, Cost.SIGNAL):
            await self._api.call(method, {"chat_id": self._access.current_id(chat_id), **params})

    def typing(self, chat_id: int, thread_id: int) -> None:
        """Nobody waits for it, and it is dropped if the budget is short."""

        async def call() -> None:
            thread = {"message_thread_id": thread_id} if thread_id else {}
            if not self.signal_wait(chat_id, "sendChatAction"):
                with contextlib.suppress(errors.TelegramError):
                    await self.signal_now(chat_id, "sendChatAction", action="typing", **thread)

        self._tasks.start(call)

    def acknowledge(self, query_id: str, text: str = "") -> None:
        """End the spinner on a pressed button."""

        async def call() -> None:
            with contextlib.suppress(errors.TelegramError):
                await self._api.call("answerCallbackQuery", {"callback_query_id": query_id, "text": text})

        self._tasks.start(call)

    @contextlib.contextmanager
    def _spending(self, chat_id: int, method: str, cost: Cost) -> Iterator[None]:
        try:
            with self.budget.spending(chat_id, cost):
                yield
        except errors.Flood as flood:
            self.budget.flooded(chat_id, method, cost, flood.seconds)
            self._health.report(f"Telegram asked for a pause in {method}: {flood}")
            raise
