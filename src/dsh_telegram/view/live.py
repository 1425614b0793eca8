"""Typing, and the live view of a turn: one silent message that is edited, or a native draft."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from dsh_telegram import wording
from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.outgoing import Keyboard, Kind, Outgoing
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.harness.events import Subagent
from dsh_telegram.render.text import Text
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.budget import Cost
from dsh_telegram.timing import wait_for
from dsh_telegram.view.progress import masked, progress
from dsh_telegram.view.replies import QUICK_TO_RENDER, Button, Buttons, Replies, parts_of, render_markdown
from dsh_telegram.view.turn import Turn

LIVE_CARD = "live"

_MOMENT_SECONDS = 0.7
# An answer that is whole this soon after its first word needs no live message.
_FIRST_WORDS_SECONDS = 0.02
# Too short to see. Typing sent just ahead of an instant answer could arrive after it, and linger.
_BEFORE_TYPING_SECONDS = 0.04
_TYPING_SECONDS = 4.5
_TICK_SECONDS = 5
# A draft vanishes after 30 s.
_SLOWEST_TICK_SECONDS = 20
_LONGEST_WRITE_SECONDS = 30


@dataclass(frozen=True)
class Scene:
    """What goes on beside the turn."""

    waits_for_user: bool = False
    is_between_turns: bool = False
    is_paused: bool = False  # at the daily limit
    subagents: tuple[Subagent, ...] = ()


class LiveView:
    """A conversation's live message, if it has one. Each turn gets its own."""

    def __init__(self, make: Callable[[], "Live"]) -> None:
        self._make = make
        self._live: Live | None = None

    @property
    def draft_id(self) -> int | None:
        return self._live.draft_id if self._live else None

    def follow(self, turn: Turn | None, scene: Scene | None) -> None:
        """With no scene there is no live message, unless the one there is about to become a receipt."""
        if not scene:
            if not (turn and turn.used_tools):
                self.clear()
            return
        self._live = self._live or self._make()
        self._live.set_scene(scene)
        if turn:
            self.show(turn)

    def show(self, turn: Turn) -> None:
        if self._live:
            self._live.show(turn)

    def keep_as(self, text: Text, buttons: Buttons) -> bool:
        """Returns whether there was a message to keep."""
        return bool(self._live and self._live.keep_as(text, buttons))

    def clear(self) -> None:
        live, self._live = self._live, None
        if live:
            live.close()


class Live:
    def __init__(
        self, store: Store, sender: Sender, replies: Replies, tasks: Tasks, streaming: str, stop_action: str
    ) -> None:
        self._store, self._wire, self._replies, self._tasks = store, sender.wire, replies, tasks
        self._calm, self._streaming = sender.calm(replies.address.chat_id), streaming
        self._chat_id, self._stop_action = replies.address.chat_id, stop_action
        self._turn = Turn()
        self._scene = Scene()
        self._started = self._young_since = time.monotonic()
        self._changed, self._due_sooner = asyncio.Event(), asyncio.Event()
        self._due_at = self._started + _MOMENT_SECONDS
        self._has_words = self._has_reasoning = False
        self._shown = Text()
        self._card: Card | None = None
        self._keyboard: Keyboard | None = None
        self._message_id: int | None = None
        self._writing: asyncio.Task[None] | None = None
        self._is_plain = self._is_closed = self._is_kept = False
        self._is_usable = streaming != "off"
        self.draft_id = secrets.randbelow(2**31 - 1) + 1
        self._loops = [tasks.start(self._keep_typing), tasks.start(self._keep_showing)]

    def show(self, turn: Turn) -> None:
        self._turn = turn
        if not self._has_words:
            # The first word of each kind does not wait for the pace.
            self._has_words = bool(turn.latest_words.strip())
            is_first_thought = not self._has_reasoning and bool(turn.reasoning.strip())
            self._has_reasoning |= is_first_thought
            if self._has_words or is_first_thought:
                self._young_since = time.monotonic()
                self._due_at = min(self._due_at, self._young_since + _FIRST_WORDS_SECONDS)
                self._due_sooner.set()
        self._changed.set()

    def set_scene(self, scene: Scene) -> None:
        if scene != self._scene:
            self._scene = scene
            self._changed.set()

    def keep_as(self, text: Text, buttons: Buttons) -> bool:
        if not self._card:
            return False
        self._is_kept = self._is_closed = True
        # An update that is under way must not land on top of it.
        self._replies.turn_into(self._card, text, buttons, _LONGEST_WRITE_SECONDS if self._writing else 0)
        return True

    def close(self) -> None:
        """Call it after posting the answer, which then never waits for the removal."""
        self._is_closed = True
        for task in self._loops:
            task.cancel()
        # An edit may hang, and need not be waited for. A send must be, for its message's id.
        if self._card and not self._is_kept and (self._message_id or not self._writing):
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
            # A draft says the same, from the same budget.
            has_draft = self._kind == "draft" and (self._shown or self._has_words or self._has_reasoning)
            if not (self._scene.waits_for_user or self._scene.is_between_turns or has_draft):
                self._replies.typing()
            await asyncio.sleep(_TYPING_SECONDS)

    async def _keep_showing(self) -> None:
        budget = self._wire.budget
        while self._is_usable:
            await self._calm.wait()
            self._changed.clear()
            self._due_sooner.clear()
            write = Outgoing(self._kind)
            seconds = max(
                budget.spare_wait(self._chat_id, write.cost),
                budget.paused(self._chat_id, write.method),
                self._due_at - time.monotonic(),
            )
            if seconds > 0:
                await wait_for(self._due_sooner, seconds)
                continue
            # On some phones a draft blocks the keyboard, which the user needs in order to answer.
            if write.kind == "draft" and self._scene.waits_for_user:
                await self._changed.wait()
                continue
            now = time.monotonic()
            age = now - self._started
            text = await self._view(age)
            if text != self._shown or write.kind == "draft":
                await self._update(text, now)
            await wait_for(
                self._changed,
                now + min(max(_TICK_SECONDS, age / 10), _SLOWEST_TICK_SECONDS) - time.monotonic(),
            )

    async def _update(self, text: Text, now: float) -> None:
        self._due_at = math.inf
        # Shielded: if the turn ends meanwhile, the message's id is still needed.
        self._writing = self._tasks.start(partial(self._write, text))
        await asyncio.shield(self._writing)
        cost = Cost.DRAFT if self._kind == "draft" else Cost.EDIT
        self._due_at = min(
            self._due_at, now + self._wire.budget.gap(self._chat_id, cost, now - self._young_since)
        )

    async def _view(self, age: float) -> Text:
        markdown, scene = masked(self._turn.latest_words), self._scene
        is_quick = len(markdown) < QUICK_TO_RENDER
        words = render_markdown(markdown) if is_quick else await asyncio.to_thread(render_markdown, markdown)
        clock = (
            wording.turns.waiting_for_user() if scene.waits_for_user else wording.turns.processing(round(age))
        )
        clock = wording.usage.paused() if scene.is_paused else clock
        text = progress(self._turn, words, scene.subagents, clock)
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
        if self._card and self._is_kept:
            self._replies.release_card(self._card)
        elif self._is_closed and self._card and write.kind != "edit":
            self._replies.delete_card(self._card)

    async def _attempt(self, write: Outgoing) -> None:
        if write.kind == "draft":
            await self._wire.attempt(self._chat_id, write, self.draft_id)
            return
        if not self._card:
            with self._store.transaction():
                self._card = self._store.cards.add(self._replies.conversation_id, LIVE_CARD)
                stop = Button(wording.turns.stop_button(), self._stop_action)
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
