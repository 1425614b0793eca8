"""Typing, and the live view of a turn: one silent message that is edited, or a native draft."""

import asyncio
import secrets
import time
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.chat.replies import Button, Replies, parts_of
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.timing import wait_for
from dsh_telegram.chat.turn import Turn
from dsh_telegram.delivery.outgoing import Keyboard, Kind, Outgoing
from dsh_telegram.render.text import Text
from dsh_telegram.store.cards import Card
from dsh_telegram.telegram import errors

LIVE_CARD = "live"

_MOMENT_SECONDS = 0.7
# An answer that is whole this soon after its first word needs no live message.
_FIRST_WORDS_SECONDS = 0.02
# Too short to see. Typing sent just ahead of an instant answer could arrive after it, and linger.
_BEFORE_TYPING_SECONDS = 0.04
_TYPING_SECONDS = 4.5
# Between updates, at the least. The budget's pace takes over after the first few.
_GAP_SECONDS = {"message": 0.75, "edit": 0.75, "draft": 0.27}
_LONG_TURN_SECONDS = 90
_LONG_TURN_GAP_SECONDS = 5
_TICK_SECONDS = 2.8
# A draft vanishes after 30 s.
_SLOWEST_TICK_SECONDS = 20


class Live:
    def __init__(self, services: Services, replies: Replies) -> None:
        self._services, self._replies = services, replies
        self._chat_id = replies.address.chat_id
        self._turn = Turn()
        self._waiting_for_user = False
        self._started = time.monotonic()
        self._changed = asyncio.Event()
        self._due_at = self._started + _MOMENT_SECONDS
        self._has_shown_words = self._first_words_due = False
        self._shown = Text()
        self._card: Card | None = None
        self._keyboard: Keyboard | None = None
        self._message_id: int | None = None
        self._writing: asyncio.Task[None] | None = None
        self._is_plain = self._is_closed = False
        self._is_usable = services.settings.streaming != "off"
        self.draft_id = secrets.randbelow(2**31 - 1) + 1
        self._tasks = [services.tasks.create_task(job) for job in (self._keep_typing(), self._keep_showing())]

    def show(self, turn: Turn) -> None:
        self._turn = turn
        if not self._has_shown_words and turn.has_words:
            self._has_shown_words = self._first_words_due = True
            self._due_at = time.monotonic() + _FIRST_WORDS_SECONDS
        self._changed.set()

    def wait_for_user(self, waiting: bool) -> None:
        self._waiting_for_user = waiting
        self._changed.set()

    def close(self) -> None:
        """Call it after posting the answer, which then never waits for the removal."""
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        if self._card and not self._writing:
            self._replies.delete_card(self._card)

    @property
    def _kind(self) -> Kind:
        takes_drafts = self._chat_id > 0 and self._chat_id not in self._services.chats_without_drafts
        if self._services.settings.streaming == "draft" and takes_drafts and not self._card:
            return "draft"
        return "edit" if self._message_id else "message"

    async def _keep_typing(self) -> None:
        await asyncio.sleep(_BEFORE_TYPING_SECONDS)
        while True:
            if not self._waiting_for_user and not (self._kind == "draft" and self._shown):
                self._replies.typing()
            await asyncio.sleep(_TYPING_SECONDS)

    async def _keep_showing(self) -> None:
        sender = self._services.sender
        while self._is_usable:
            await sender.drained(self._chat_id)
            self._changed.clear()
            write = Outgoing(self._kind)
            budget_wait = sender.budget.spare_wait(self._chat_id, write.cost, paced=not self._first_words_due)
            if (seconds := max(budget_wait, self._due_at - time.monotonic())) > 0:
                await (asyncio.sleep(seconds) if self._has_shown_words else wait_for(self._changed, seconds))
                continue
            now = time.monotonic()
            age = now - self._started
            text = self._view(age)
            # On some phones a draft blocks the keyboard, which the user needs in order to answer.
            if write.kind == "draft" and self._waiting_for_user:
                await self._changed.wait()
                continue
            if text != self._shown or write.kind == "draft":
                gap = _LONG_TURN_GAP_SECONDS if age > _LONG_TURN_SECONDS else _GAP_SECONDS[write.kind]
                self._due_at, self._first_words_due = now + gap * sender.budget.slowdown(self._chat_id), False
                # Shielded: if the turn ends meanwhile, the message's id is still needed to remove it.
                self._writing = self._services.tasks.create_task(self._write(text))
                await asyncio.shield(self._writing)
            tick = _TICK_SECONDS if age < _LONG_TURN_SECONDS else min(age / 10, _SLOWEST_TICK_SECONDS)
            await wait_for(self._changed, now + tick - time.monotonic())

    def _view(self, age: float) -> Text:
        text = self._turn.progress(
            wording.WAITING_FOR_USER if self._waiting_for_user else wording.processing(round(age))
        )
        return parts_of(text.unformatted() if self._is_plain else text)[-1]

    async def _write(self, text: Text) -> None:
        store, sender = self._services.store, self._services.sender
        write = Outgoing(self._kind, text)
        if write.kind != "edit":
            write = replace(write, thread_id=self._replies.address.thread_id, silent=write.kind == "message")
        try:
            # Others ran since this write was planned, and may have taken the budget.
            if (
                self._is_closed
                or sender.is_busy(self._chat_id)
                or sender.budget.wait(self._chat_id, write.cost)
            ):
                self._changed.set()
            elif write.kind == "draft":
                await sender.attempt(self._chat_id, write, self.draft_id)
                self._shown = text
            else:
                if not self._card:
                    with store.transaction():
                        self._card = store.cards.add(self._replies.conversation_id, LIVE_CARD)
                        self._keyboard = self._replies.keyboard(self._card, [[Button(wording.STOP, "stop")]])
                sent = await sender.attempt(
                    self._chat_id, replace(write, keyboard=self._keyboard), self._message_id
                )
                self._shown = text
                if not self._message_id:
                    self._message_id = sent["message_id"]
                    store.cards.add_message(self._card.id, sent["message_id"])
        except errors.TelegramError as error:
            self._after_failure(write, error)
        self._writing = None
        if self._is_closed and self._card:
            self._replies.delete_card(self._card)

    def _after_failure(self, write: Outgoing, error: errors.TelegramError) -> None:
        match error:
            case errors.NotModified() | errors.Flood() | errors.NotSent():
                pass
            case errors.OutcomeUnknown():
                # A second live message could be a repeat, and the first could never be removed.
                self._is_usable = not write.adds_message
            case errors.Refused() if write.text.spans and "entit" in str(error).lower():
                self._is_plain = True
            case errors.Refused() if write.kind == "draft":
                self._services.chats_without_drafts.add(self._chat_id)
                self._due_at = 0
                self._changed.set()
            case _:
                self._is_usable = False
