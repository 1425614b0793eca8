"""Typing, and the live view of a turn: one silent message that is edited, or a native draft."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dsh_telegram import wording
from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.outgoing import Keyboard, Kind, Outgoing
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.render.text import Text
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.telegram import errors
from dsh_telegram.timing import wait_for
from dsh_telegram.view.replies import QUICK_TO_RENDER, Button, Replies, parts_of, render_markdown
from dsh_telegram.view.turn import Turn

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


class LiveView:
    """A conversation's live message, if it has one. Each turn gets its own."""

    def __init__(self, make: Callable[[], "Live"]) -> None:
        self._make = make
        self._live: Live | None = None

    @property
    def draft_id(self) -> int | None:
        return self._live.draft_id if self._live else None

    def follow(self, turn: Turn | None, is_visible: bool, waits_for_user: bool) -> None:
        if not is_visible:
            self.clear()
            return
        self._live = self._live or self._make()
        self._live.wait_for_user(waits_for_user)
        if turn:
            self.show(turn)

    def show(self, turn: Turn) -> None:
        if self._live:
            self._live.show(turn)

    def clear(self) -> None:
        live, self._live = self._live, None
        if live:
            live.close()


class Live:
    def __init__(self, store: Store, sender: Sender, replies: Replies, tasks: Tasks, streaming: str) -> None:
        self._store, self._wire, self._replies, self._tasks = store, sender.wire, replies, tasks
        self._calm, self._streaming = sender.calm(replies.address.chat_id), streaming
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
        self._is_usable = streaming != "off"
        self.draft_id = secrets.randbelow(2**31 - 1) + 1
        self._loops = [tasks.start(self._keep_typing), tasks.start(self._keep_showing)]

    def show(self, turn: Turn) -> None:
        self._turn = turn
        if not self._has_shown_words and turn.latest_words.strip():
            self._has_shown_words = self._first_words_due = True
            self._due_at = time.monotonic() + _FIRST_WORDS_SECONDS
        self._changed.set()

    def wait_for_user(self, waiting: bool) -> None:
        if waiting != self._waiting_for_user:
            self._waiting_for_user = waiting
            self._changed.set()

    def close(self) -> None:
        """Call it after posting the answer, which then never waits for the removal."""
        self._is_closed = True
        for task in self._loops:
            task.cancel()
        # An edit may hang, and need not be waited for. A send must be, for its message's id.
        if self._card and (self._message_id or not self._writing):
            self._replies.delete_card(self._card)

    @property
    def _kind(self) -> Kind:
        takes_drafts = self._chat_id > 0 and self._chat_id not in self._wire.chats_without_drafts
        if self._streaming == "draft" and takes_drafts and not self._card:
            return "draft"
        return "edit" if self._message_id else "message"

    async def _keep_typing(self) -> None:
        await asyncio.sleep(_BEFORE_TYPING_SECONDS)
        while True:
            if not self._waiting_for_user and not (self._kind == "draft" and self._shown):
                self._replies.typing()
            await asyncio.sleep(_TYPING_SECONDS)

    async def _keep_showing(self) -> None:
        budget = self._wire.budget
        while self._is_usable:
            await self._calm.wait()
            self._changed.clear()
            write = Outgoing(self._kind)
            seconds = max(
                budget.spare_wait(self._chat_id, write.cost, paced=not self._first_words_due),
                budget.paused(self._chat_id, write.method),
                self._due_at - time.monotonic(),
            )
            if seconds > 0:
                await (asyncio.sleep(seconds) if self._has_shown_words else wait_for(self._changed, seconds))
                continue
            now = time.monotonic()
            age = now - self._started
            text = await self._view(age)
            # On some phones a draft blocks the keyboard, which the user needs in order to answer.
            if write.kind == "draft" and self._waiting_for_user:
                await self._changed.wait()
                continue
            if text != self._shown or write.kind == "draft":
                gap = _LONG_TURN_GAP_SECONDS if age > _LONG_TURN_SECONDS else _GAP_SECONDS[write.kind]
                self._due_at, self._first_words_due = now + gap * budget.slowdown(self._chat_id), False
                # Shielded: if the turn ends meanwhile, the message's id is still needed to remove it.
                self._writing = self._tasks.start(partial(self._write, text))
                await asyncio.shield(self._writing)
            tick = _TICK_SECONDS if age < _LONG_TURN_SECONDS else min(age / 10, _SLOWEST_TICK_SECONDS)
            await wait_for(self._changed, now + tick - time.monotonic())

    async def _view(self, age: float) -> Text:
        markdown = self._turn.latest_words
        is_quick = len(markdown) < QUICK_TO_RENDER
        words = render_markdown(markdown) if is_quick else await asyncio.to_thread(render_markdown, markdown)
        waiting = self._waiting_for_user
        text = self._turn.progress(
            words, wording.turns.waiting_for_user() if waiting else wording.turns.processing(round(age))
        )
        return parts_of(text.unformatted() if self._is_plain else text)[-1]

    async def _write(self, text: Text) -> None:
        write = Outgoing(self._kind, text, self._replies.address.thread_id, silent=self._kind == "message")
        try:
            # Others ran since this write was planned, and may have taken the budget.
            if (
                self._is_closed
                or not self._calm.is_set()
                or self._wire.budget.wait(self._chat_id, write.cost)
            ):
                self._changed.set()
            else:
                await self._attempt(write)
                self._shown = text
        except errors.TelegramError as error:
            self._after_failure(write, error)
        finally:
            self._writing = None
        if self._is_closed and self._card and write.kind != "edit":
            self._replies.delete_card(self._card)

    async def _attempt(self, write: Outgoing) -> None:
        if write.kind == "draft":
            await self._wire.attempt(self._chat_id, write, self.draft_id)
            return
        if not self._card:
            with self._store.transaction():
                self._card = self._store.cards.add(self._replies.conversation_id, LIVE_CARD)
                stop = Button(wording.turns.stop_button(), "interrupt")
                self._keyboard = self._replies.keyboard(self._card, [[stop]])
        sent = await self._wire.attempt(
            self._chat_id, replace(write, keyboard=self._keyboard), self._message_id
        )
        if not self._message_id:
            self._message_id = sent["message_id"]
            self._store.cards.add_message(self._card.id, sent["message_id"])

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
                self._wire.chats_without_drafts.add(self._chat_id)
                self._due_at = 0
                self._changed.set()
            case _:
                self._is_usable = False
