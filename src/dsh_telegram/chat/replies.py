"""How a conversation speaks: messages, cards with buttons, and files, all through the outbox."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dsh_telegram import wording
from dsh_telegram.chat.services import Services
from dsh_telegram.config.secrets import mask
from dsh_telegram.delivery.outgoing import Keyboard, Outgoing
from dsh_telegram.errors import Fatal
from dsh_telegram.render.split import MAX_UNITS, split
from dsh_telegram.render.text import Text, as_text, italic, mend_surrogates, paragraphs
from dsh_telegram.store.cards import Card
from dsh_telegram.store.conversations import Address

log = logging.getLogger(__name__)

MAX_MESSAGES = 6
# Longer Markdown cannot fit, so only its start is rendered.
_SURELY_TOO_LONG = 2 * MAX_MESSAGES * MAX_UNITS
_QUICK_TO_RENDER = 3000


class Button(NamedTuple):
    label: str
    action: str
    value: object = None


Buttons = Sequence[Sequence[Button]]


def parts_of(text: Text | str) -> list[Text]:
    whole = as_text(text)
    # Masked before it is split, which could cut a secret in two.
    return list(split(Text(mask(whole.value), whole.spans)))


def render_markdown(markdown: str) -> Text:
    from dsh_telegram.render.markdown import render  # kept off the path to the first poll

    try:
        return render(markdown)
    except Exception:
        # The answer would come back from DSH's log at every start, and fail again.
        log.exception("Could not render some Markdown, so it goes as plain text.")
        return as_text(markdown)


class Replies:
    def __init__(self, services: Services, address: Address) -> None:
        self._services = services
        self._cards = services.store.cards
        self.address = address
        self.conversation_id = services.store.conversations.id_of(address)

    def messages(self, text: Text | str) -> list[Outgoing]:
        return Outgoing("message", thread_id=self.address.thread_id).in_parts(parts_of(text))

    def document(self, name: str, content: str) -> Outgoing:
        try:
            with self._services.spool.writing() as file:
                file.write(mask(mend_surrogates(content)).encode())
        except OSError as error:
            raise Fatal(
                f"Cannot write to dataDir ({error.strerror}). Free some disk space, then start again."
            ) from None
        return Outgoing(
            "document", thread_id=self.address.thread_id, file=Path(file.name).name, file_name=name
        )

    async def long_text(
        self, source: str, render: Callable[[], Text], file_name: str, heading: Text | None = None
    ) -> list[Outgoing]:
        """A few messages; or, for more, the start of the text and all of its source as a file."""

        def build() -> list[Outgoing]:
            if len(source) <= _SURELY_TOO_LONG:
                writes = self.messages(paragraphs(heading, render()))
                if len(writes) <= MAX_MESSAGES:
                    return writes
            start = islice(split(render_markdown(mask(source[: 2 * MAX_UNITS])), MAX_UNITS - 300), 1)
            file = replace(self.document(file_name, source), silent=True)
            return [*self.messages(paragraphs(heading, *start, wording.ANSWER_CONTINUES)), file]

        return build() if len(source) < _QUICK_TO_RENDER else await asyncio.to_thread(build)

    def post(
        self, writes: Sequence[Outgoing], reply_to: int | None = None, card_id: int | None = None
    ) -> None:
        first = [replace(write, reply_to=reply_to) for write in writes[:1]]
        self._services.sender.post(
            self.address.chat_id, (replace(w, card_id=card_id) for w in [*first, *writes[1:]])
        )

    def say(self, text: Text | str, reply_to: int | None = None) -> None:
        self.post(self.messages(text), reply_to)

    def card(
        self,
        text: Text | str,
        buttons: Buttons,
        kind: str = "menu",
        reply_to: int | None = None,
    ) -> Card:
        writes = self.messages(text)
        with self._services.store.transaction():
            card = self._cards.add(self.conversation_id, kind, {"shown": writes[-1].text.dump()})
            writes[-1] = replace(writes[-1], keyboard=self.keyboard(card, buttons))
            self.post(writes, reply_to, card.id)
        return card

    def keyboard(self, card: Card, buttons: Buttons) -> Keyboard:
        """Give a card these buttons. Any others stop working."""
        keys = iter(self._cards.set_buttons(card.id, [(b.action, b.value) for row in buttons for b in row]))
        return [
            [{"text": mend_surrogates(b.label), "callback_data": next(keys)} for b in row]
            for row in buttons
            if row
        ]

    def update_card(self, card: Card, text: Text | str | None, buttons: Buttons = ()) -> None:
        shown = parts_of(text)[-1] if text else Text.load(card.data["shown"])
        with self._services.store.transaction():
            self.post([Outgoing("edit", shown, keyboard=self.keyboard(card, buttons))], card_id=card.id)

    def close_card(self, card: Card, outcome: str) -> None:
        """Take the buttons away, and add a line on how it ended."""
        with self._services.store.transaction():
            self._cards.close(card.id)
            self.post(
                [Outgoing("edit", paragraphs(Text.load(card.data["shown"]), italic(outcome)))],
                card_id=card.id,
            )

    def delete_card(self, card: Card) -> None:
        with self._services.store.transaction():
            self._cards.close(card.id)
            self.post([Outgoing("delete")], card_id=card.id)

    def react(self, message_id: int | None, emoji: str | None) -> None:
        if message_id:
            reaction = [{"type": "emoji", "emoji": emoji}] if emoji else []
            self._services.sender.signal(
                self.address.chat_id, "setMessageReaction", message_id=message_id, reaction=reaction
            )

    def typing(self) -> None:
        thread = {"message_thread_id": self.address.thread_id} if self.address.thread_id else {}
        self._services.sender.signal(self.address.chat_id, "sendChatAction", action="typing", **thread)
