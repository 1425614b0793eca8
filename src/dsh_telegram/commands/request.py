"""A command or button press, as its handler sees it."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from dsh_telegram.conversation.conversation import Conversation
from dsh_telegram.conversation.work import Work
from dsh_telegram.delivery.order import Rank
from dsh_telegram.render.text import Text
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.telegram.updates import Message
from dsh_telegram.view.replies import Buttons, Replies


@dataclass
class Request:
    """Handlers start in the order of arrival, so each does what depends on order before its first await.

    Whatever may have an effect later is queued. A handler waits only for what it is to show.
    """

    store: Store
    conversation: Conversation
    entry_id: int
    message: Message | None = None
    argument: str = ""
    card: Card | None = None
    value: Any = None

    @contextlib.contextmanager
    def settling(self) -> Iterator[Replies]:
        """What is done inside is stored in one step with the request's end, so a crash cannot repeat it."""
        with self.store.transaction():
            self._assign()
            self.store.inbox.move([self.entry_id], "done")
            yield self.conversation.replies

    def ignore(self) -> None:
        # Not synced: if it is met again, it is ignored again.
        with self.store.transaction(synced=False):
            self.store.inbox.move([self.entry_id], "done")

    def _assign(self) -> None:
        message_id, text = (self.message.id, self.message.text) if self.message else (None, "")
        self.store.inbox.assign(self.entry_id, self.conversation.replies.conversation_id, message_id, text)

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
        if message := self.message:
            work = replace(work, message_id=message.id, sender_id=message.sender_id, sent_at=message.sent_at)
        with self.store.transaction(synced=False):
            self._assign()
            if outcome:
                self.close_card(outcome)
            self.conversation.enqueue(self.entry_id, work)


Handler = Callable[[Request], Awaitable[None]]
