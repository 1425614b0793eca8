"""Marks on messages. One that says "waiting" may be dropped; the one that stays, or its removal, may not."""

import asyncio
import contextlib
from functools import partial

from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.wire import Wire
from dsh_telegram.telegram import errors

_METHOD = "setMessageReaction"
_TRIES = 5
_RETRY_SECONDS = 5


class Reactions:
    def __init__(self, wire: Wire, tasks: Tasks) -> None:
        self._wire, self._tasks = wire, tasks
        # By chat and message. None where it was dropped. One that is not here is from before a restart.
        self._setting: dict[tuple[int, int], asyncio.Task[None] | None] = {}

    def mark(self, chat_id: int, message_id: int, emoji: str) -> None:
        async def call() -> None:
            if self._wire.signal_wait(chat_id, _METHOD):
                self._setting[chat_id, message_id] = None
                return
            with contextlib.suppress(errors.TelegramError):
                await self._set(chat_id, message_id, emoji)

        self._setting[chat_id, message_id] = self._tasks.start(call)

    def settle(self, chat_id: int, message_id: int, emoji: str | None) -> None:
        self._tasks.start(partial(self._settle, chat_id, message_id, emoji))

    async def _set(self, chat_id: int, message_id: int, emoji: str | None) -> None:
        reaction = [{"type": "emoji", "emoji": emoji}] if emoji else []
        await self._wire.signal_now(chat_id, _METHOD, message_id=message_id, reaction=reaction)

    async def _settle(self, chat_id: int, message_id: int, emoji: str | None) -> None:
        if setting := self._setting.get((chat_id, message_id)):
            await asyncio.wait([setting])
        if self._setting.pop((chat_id, message_id), True) is None and not emoji:
            return None
        for _ in range(_TRIES):
            while seconds := self._wire.signal_wait(chat_id, _METHOD):
                await asyncio.sleep(seconds)
            try:
                return await self._set(chat_id, message_id, emoji)
            except (errors.Refused, errors.ChatClosed):
                break
            except errors.TelegramError:
                await asyncio.sleep(_RETRY_SECONDS)
        return None
