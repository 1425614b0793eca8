"""A command or button press, as its handler sees it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from dsh_telegram import wording
from dsh_telegram.chat.conversation import Conversation
from dsh_telegram.chat.replies import Buttons, Replies
from dsh_telegram.chat.timing import wait_for
from dsh_telegram.chat.work import Work
from dsh_telegram.harness.link import HarnessError, LinkClosed
from dsh_telegram.render.text import Text
from dsh_telegram.store.cards import Card
from dsh_telegram.telegram.updates import Message

_PATIENCE_SECONDS = 20


@dataclass
class Request:
    """Handlers start in the order of arrival, so each does what depends on order before its first await."""

    conversation: Conversation
    entry_id: int
    message: Message | None = None
    argument: str = ""
    card: Card | None = None
    value: Any = None

    @contextlib.contextmanager
    def settling(self) -> Iterator[Replies]:
        """What is done inside is stored in one step with the request's end, so a crash cannot repeat it."""
        store = self.conversation.services.store
        with store.transaction():
            self._assign()
            store.inbox.move([self.entry_id], "done")
            yield self.conversation.replies

    def _assign(self) -> None:
        message_id, text = (self.message.id, self.message.text) if self.message else (None, "")
        self.conversation.services.store.inbox.assign(self.entry_id, self.conversation.id, message_id, text)

    async def runtime_ready(self) -> None:
        """Wait for DSH if it is only starting."""
        harness = self.conversation.services.harness
        if not harness.failure:
            await wait_for(harness.ready, _PATIENCE_SECONDS)
        if not harness.ready.is_set():
            raise HarnessError(harness.failure) if harness.failure else LinkClosed()

    async def session_open(self) -> None:
        await self.runtime_ready()
        try:
            await asyncio.wait_for(self.conversation.opened(), _PATIENCE_SECONDS)
        except TimeoutError:
            raise HarnessError(wording.SESSION_NOT_OPEN) from None

    def reply(self, text: Text | str) -> None:
        with self.settling() as replies:
            replies.say(text)

    def show(self, text: Text | str, buttons: Buttons = ()) -> None:
        """Redraw the card that was pressed, or send a new one."""
        with self.settling() as replies:
            if self.card:
                replies.update_card(self.card, text, buttons)
            elif buttons:
                replies.card(text, buttons)
            else:
                replies.say(text)

    def close_card(self, outcome: str) -> None:
        if self.card:
            self.conversation.replies.close_card(self.card, outcome)

    def enqueue(self, work: Work, outcome: str | None = None) -> None:
        """Queue work in this request's place. With an outcome, the pressed card is closed too."""
        if message := self.message:
            work = replace(work, message_id=message.id, sender_id=message.sender_id, sent_at=message.sent_at)
        with self.conversation.services.store.transaction(synced=False):
            self._assign()
            if outcome:
                self.close_card(outcome)
            self.conversation.enqueue(self.entry_id, work)


Handler = Callable[[Request], Awaitable[None]]
