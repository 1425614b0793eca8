"""A command or button press, as its handler sees it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dsh_telegram import wording
from dsh_telegram.conversation.conversation import Conversation
from dsh_telegram.conversation.work import Prompt, Work
from dsh_telegram.delivery.order import Rank
from dsh_telegram.render.text import Text
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.telegram.updates import Message
from dsh_telegram.view.replies import Buttons, Replies

_SWITCH_SECONDS = 3


@dataclass
class Request:
    """Handlers start in the order of arrival, so each does what depends on order before its first await.

    Whatever may have an effect later is queued. A handler waits only for what it is to show.
    """

    store: Store
    conversation: Conversation
    entry_id: int
    message: Message | None = None
    # All that its message holds, but for a command's name. A button's has only the sender.
    prompt: Prompt = field(default_factory=Prompt)
    leaves_out: bool = False  # the message has words or files that its command has no use for
    replaces: Work | None = None  # what the message made before it was edited
    card: Card | None = None
    value: Any = None

    @contextlib.contextmanager
    def settling(self) -> Iterator[Replies]:
        """What is done inside is stored in one step with the request's end, so a crash cannot repeat it."""
        with self.store.transaction():
            self._assign(self.entry_id)
            self.store.inbox.move([self.entry_id], "done")
            if self.replaces:
                self.conversation.queue.drop([self.replaces])
            yield self.conversation.replies

    async def after_switches(self) -> None:
        """Give one that was asked for just before this a moment, so that this is about the session it leads to."""
        give_up_at = time.monotonic() + _SWITCH_SECONDS
        while self.conversation.is_switching and time.monotonic() < give_up_at:
            await asyncio.sleep(0.02)

    def ignore(self) -> None:
        # Not synced: if it is met again, it is ignored again.
        with self.store.transaction(synced=False):
            self.store.inbox.move([self.entry_id], "done")

    def _assign(self, entry_id: int) -> None:
        replies, message = self.conversation.replies, self.message
        message_id, essence = (message.id, message.essence) if message else (None, "")
        self.store.inbox.assign(entry_id, replies.conversation_id, message_id, essence)
        if self.leaves_out:
            replies.say(wording.commands.left_out(), message_id, rank=Rank.REPLY)

    def reply(self, text: Text | str, series: str = "") -> None:
        with self.settling() as replies:
            replies.say(text, rank=Rank.REPLY, series=series)

    def show(
        self, text: Text | str, buttons: Buttons = (), series: str = "", rank: Rank = Rank.REPLY
    ) -> None:
        """Redraw the card that was pressed, or send a new one."""
        with self.settling() as replies:
            if self.card and replies.can_edit:
                replies.update_card(self.card, text, buttons, rank)
            elif buttons:
                replies.card(text, buttons, rank=rank, series=series)
            else:
                replies.say(text, rank=rank)

    def close_card(self, outcome: str) -> None:
        if self.card:
            self.conversation.replies.close_card(self.card, outcome)

    def enqueue(self, work: Work, outcome: str | None = None) -> None:
        """Queue work in this request's place. With an outcome, the pressed card is closed too."""
        with self.store.transaction(synced=False):
            self._assign(self.replaces.id if self.replaces else self.entry_id)
            if outcome:
                self.close_card(outcome)
            if self.replaces:
                self.ignore()
                self.conversation.queue.swap(self.replaces, work)
            else:
                self.conversation.enqueue(self.entry_id, work)


Handler = Callable[[Request], Awaitable[None]]
