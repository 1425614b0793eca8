"""How a conversation speaks: messages, cards with buttons, and files, all through the outbox."""

import asyncio
import contextlib
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from dsh_telegram import wording
from dsh_telegram.config.secrets import mask
from dsh_telegram.containment import contained
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.outgoing import Keyboard, Outgoing
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.render.split import MAX_UNITS, split
from dsh_telegram.render.text import Text, as_text, italic, mend_surrogates, paragraphs
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.store.conversations import Address

MAX_MESSAGES = 6
# Longer Markdown cannot fit, so only its start is rendered.
_SURELY_TOO_LONG = 2 * MAX_MESSAGES * MAX_UNITS
# Even the densest Markdown of this length takes only some milliseconds.
QUICK_TO_RENDER = 1000
_PLAIN_CARD = "menu"
_GATHER_SECONDS = 1
_PARTIAL_ANSWER_SECONDS = 2
_AFTER_PARTIAL_ANSWER = "stopped after words"
_EDIT_PATIENCE_SECONDS = 5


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

    with contained("Rendering Markdown"):
        return render(markdown)
    return as_text(markdown)


class Replies:
    def __init__(self, store: Store, sender: Sender, spool: Spool, address: Address) -> None:
        self._store, self._cards, self._sender, self._spool = store, store.cards, sender, spool
        self.address = address
        self.conversation_id = store.conversations.id_of(address)

    def speaking(self) -> contextlib.AbstractContextManager[None]:
        """For what is not set off by this chat's own messages or tasks."""
        return speaking_to(self._store, self.address.chat_id)

    def messages(self, text: Text | str) -> list[Outgoing]:
        return Outgoing("message", thread_id=self.address.thread_id).in_parts(parts_of(text))

    def document(self, name: str, content: str) -> Outgoing:
        file = self._spool.keep_text(content)
        return Outgoing("document", thread_id=self.address.thread_id, file=file, file_name=name, is_text=True)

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
            return [
                *self.messages(paragraphs(heading, *start, italic(wording.turns.answer_continues()))),
                file,
            ]

        return build() if len(source) < QUICK_TO_RENDER else await asyncio.to_thread(build)

    def post(
        self,
        writes: Sequence[Outgoing],
        reply_to: int | None = None,
        *,
        card_id: int | None = None,
        rank: Rank = Rank.ANSWER,
        series: str = "",
        gather_seconds: float = 0,
    ) -> None:
        first = [replace(write, reply_to=reply_to) for write in writes[:1]]
        marked = (replace(w, card_id=card_id, series="" if w.file else series) for w in [*first, *writes[1:]])
        self._sender.post(self.address.chat_id, marked, rank, gather_seconds)

    def say(
        self, text: Text | str, reply_to: int | None = None, *, rank: Rank = Rank.ANSWER, series: str = ""
    ) -> None:
        """A notice. While they wait, those of one series become one, and so do those that say the same."""
        writes = self.messages(text)
        series = series or str(zlib.crc32(as_text(text).value.encode()))
        self.post(writes, reply_to, rank=rank, series=series)

    def mention(self, text: Text | str) -> None:
        """A notice that does not ring the phone."""
        self.post([replace(write, silent=True) for write in self.messages(text)])

    def refuse_in_bulk(self, text: str, reply_to: int | None) -> None:
        """One of what may be thousands. It waits a moment for the rest, so that one message has the count."""
        self.post(
            self.messages(text), reply_to, rank=Rank.REPLY, series="bulk", gather_seconds=_GATHER_SECONDS
        )

    def say_stopped(self, text: Text | str, awaits_answer: bool) -> None:
        """It is stored at once, but waits a moment for the partial answer, unless that would be late itself."""
        if awaits_answer and not self.unsent():
            writes = self.messages(text)
            self.post(
                writes, rank=Rank.NOW, series=_AFTER_PARTIAL_ANSWER, gather_seconds=_PARTIAL_ANSWER_SECONDS
            )
        else:
            self.say(text, rank=Rank.NOW)

    def release_stopped(self) -> None:
        """The partial answer has been posted, if there was one."""
        like = Outgoing("message", thread_id=self.address.thread_id, series=_AFTER_PARTIAL_ANSWER)
        self._sender.put_last(self.address.chat_id, like, Rank.NOW)

    def card(
        self,
        text: Text | str,
        buttons: Buttons,
        *,
        kind: str = _PLAIN_CARD,
        silent: bool = False,
        reply_to: int | None = None,
        rank: Rank = Rank.REPLY,
        series: str = "",
        before: Sequence[Outgoing] = (),
        due_at: float = 0,
    ) -> Card:
        """Of a series of cards that wait, only the latest are sent."""
        *earlier, last = [*before, *self.messages(text)]
        with self._store.transaction():
            card = self._cards.add(self.conversation_id, kind, {"shown": last.text.dump()})
            writes = [
                *(replace(write, silent=write.silent or silent) for write in earlier),
                replace(
                    last, keyboard=self.keyboard(card, buttons), silent=last.silent or silent, due_at=due_at
                ),
            ]
            self.post(writes, reply_to, card_id=card.id, rank=rank, series="" if earlier else series)
        return card

    def keyboard(self, card: Card, buttons: Buttons) -> Keyboard:
        """Give a card these buttons. Any others stop working."""
        keys = iter(self._cards.set_buttons(card.id, [(b.action, b.value) for row in buttons for b in row]))
        return [
            [{"text": mend_surrogates(b.label), "callback_data": next(keys)} for b in row]
            for row in buttons
            if row
        ]

    def update_card(
        self, card: Card, text: Text | str | None, buttons: Buttons, rank: Rank = Rank.REPLY
    ) -> None:
        """A card that has been closed meanwhile stays as it is."""
        with self._store.transaction():
            if current := self._cards.if_open(card.id):
                shown = parts_of(text)[-1] if text else Text.load(current.data["shown"])
                self._cards.set_data(card.id, {"shown": shown.dump()})
                self._edit(card, shown, self.keyboard(card, buttons), rank)

    def close_card(self, card: Card, outcome: str) -> None:
        """Take the buttons away, and add a line on how it ended."""
        with self._store.transaction():
            if current := self._cards.if_open(card.id):
                self._cards.close(card.id)
                self._edit(
                    card, paragraphs(Text.load(current.data["shown"]), italic(outcome)), None, Rank.REPLY
                )

    def _edit(self, card: Card, text: Text, keyboard: Keyboard | None, rank: Rank) -> None:
        self.post([Outgoing("edit", text, self.address.thread_id, keyboard)], card_id=card.id, rank=rank)

    def turn_into(self, card: Card, text: Text, buttons: Buttons, after_seconds: float) -> None:
        """For good: no restart removes it. `release_card` ends the wait."""
        with self._store.transaction():
            keyboard = self.keyboard(card, buttons)
            if keyboard:
                self._cards.set_kind(card.id, _PLAIN_CARD)
                self._cards.set_data(card.id, {"shown": parts_of(text)[0].dump()})
            else:
                self._cards.close(card.id)
            edit = Outgoing("edit", parts_of(text)[0], self.address.thread_id, keyboard, must_show=True)
            self.post([edit], card_id=card.id, gather_seconds=after_seconds)

    def release_card(self, card: Card) -> None:
        self._sender.release(self.address.chat_id, Outgoing("edit", card_id=card.id), Rank.ANSWER)

    def delete_card(self, card: Card) -> None:
        with self._store.transaction():
            self._cards.close(card.id)
            self.post([Outgoing("delete", thread_id=self.address.thread_id)], card_id=card.id)

    def is_open(self, card: Card) -> bool:
        return self._cards.if_open(card.id) is not None

    def withdraw_card(self, card: Card) -> None:
        """It no longer holds. One that the user has answered stays."""
        with self._store.transaction():
            if self._cards.if_open(card.id):
                self._store.outbox.withdraw(self.address.chat_id, f"card {card.id}", "message", keep=0)
                self.delete_card(card)

    def resend(self) -> bool:
        return self._sender.resend(self.address.chat_id, self.address.thread_id)

    @property
    def can_edit(self) -> bool:
        return (
            self._sender.wire.budget.paused(self.address.chat_id, "editMessageText") < _EDIT_PATIENCE_SECONDS
        )

    def unsent(self) -> int:
        return self._store.outbox.waiting(self.address.chat_id, self.address.thread_id)

    def hold_back_files(self) -> int:
        """Those that have not begun wait for Retry."""
        return self._store.outbox.set_files_aside(self.address.chat_id, self.address.thread_id)

    def mark(self, message_id: int | None, emoji: str) -> None:
        """For the time being."""
        if message_id:
            self._sender.reactions.mark(self.address.chat_id, message_id, emoji)

    def react(self, message_id: int | None, emoji: str | None) -> None:
        if message_id:
            self._sender.reactions.settle(self.address.chat_id, message_id, emoji)

    def typing(self) -> None:
        self._sender.wire.typing(self.address.chat_id, self.address.thread_id)
