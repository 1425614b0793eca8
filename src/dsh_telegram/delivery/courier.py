"""One try at one item of the outbox, and what follows from its outcome."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from typing import Any

from dsh_telegram import wording
from dsh_telegram.delivery.apologies import Apologies
from dsh_telegram.delivery.merging import merge
from dsh_telegram.delivery.outgoing import UNASKED, Outgoing
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.delivery.wire import Wire
from dsh_telegram.health import MAX_BACKOFF_SECONDS, Health
from dsh_telegram.render.split import split
from dsh_telegram.render.text import as_text, italic, paragraphs
from dsh_telegram.store import Store
from dsh_telegram.store.outbox import Item
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.access import Access

log = logging.getLogger(__name__)

FILE_TRIES = 3
TEXT_TRIES = 6
# An edit or a removal is only tidying. These tries span a quarter of an hour.
TIDYING_TRIES = 10
UNASKED_GAP_SECONDS = 5
_MERGED_AT_ONCE = 100
_MOST_BYTES_AS_MESSAGES = 150_000


@dataclass(frozen=True, slots=True)
class Result:
    rest_seconds: float = 0  # before the lane's next try
    gather_seconds: float = 0  # in which more of the same series may join what comes next
    is_outage: bool = False  # nothing else would get through either
    gave_up: bool = False
    has_merged: bool = False  # and sent nothing yet


class Courier:
    def __init__(self, store: Store, wire: Wire, spool: Spool, access: Access, health: Health) -> None:
        self._store, self._wire, self._spool, self._access, self._health = store, wire, spool, access, health
        self._outbox = store.outbox
        self.apologies = Apologies(store, wire)

    async def deliver(self, item: Item, is_last_try: bool) -> Result:
        """The caller has asked the budget, so nothing is awaited before the call."""
        if not (body := self._outbox.body(item)):
            return Result()
        write = Outgoing.load(body)
        if not self._access.allows_chat(item.chat_id):
            self._outbox.set_aside(item, "parked", "the chat is no longer allowed")
            return Result()
        if len(series := self._series_from(item, write)) > 1:
            await self._merge(series)
            return Result(has_merged=True)
        try:
            await self._send(item, write)
        except errors.TelegramError as error:
            return await self._after_failure(item, write, error, is_last_try)
        is_lull = write.series == UNASKED and not self._outbox.lane(item.chat_id, item.lane, 1)
        return Result(gather_seconds=UNASKED_GAP_SECONDS if is_lull else 0)

    def _series_from(self, item: Item, write: Outgoing) -> dict[Item, Outgoing]:
        """This write with those of its series that follow it, if there is more to them than its own parts."""
        # A card's buttons are its own; all that offer Retry mean the same.
        if not write.series or item.maybe_sent or (write.card_id and not write.is_apology):
            return {}
        series = {item: write}
        for other in self._outbox.lane(item.chat_id, item.lane, _MERGED_AT_ONCE)[1:]:
            body = self._outbox.body(other) or {}
            if other.maybe_sent or body.get("series") != write.series:
                break
            series[other] = Outgoing.load(body)
        return {} if all(other.is_later_part for other in list(series.values())[1:]) else series

    async def _merge(self, series: dict[Item, Outgoing]) -> None:
        merged = await asyncio.to_thread(merge, list(series.values()), self._spool.keep_text)
        with self._store.transaction(synced=False):
            for item in series:
                self._outbox.remove(item)
            self._outbox.put_first(next(iter(series)), (write.dump() for write in merged), False)
            for write in merged:
                if write.card_id and write.keyboard:
                    self._store.cards.set_data(write.card_id, {"shown": write.shown.dump()})

    async def _send(self, item: Item, write: Outgoing) -> None:
        if write.adds_message:
            if write.due_at:
                write = replace(
                    write, text=paragraphs(write.text, wording.jobs.late(time.time() - write.due_at))
                )
            if write.keyboard and not self._store.cards.if_open(write.card_id or 0):
                expired = paragraphs(write.text, italic(wording.delivery.card_expired()))
                write = replace(write, text=expired, keyboard=None)
            self._finish(item, write, (await self._attempt_on_record(item, write))["message_id"])
            return
        if target_id := self._store.cards.last_message(write.card_id or 0):
            await self._wire.attempt(item.chat_id, write, target_id)
            self._finish(item, write)
        else:
            self._do_without(item, write)

    def _do_without(self, item: Item, write: Outgoing) -> None:
        """An edit or a removal cannot be made."""
        message = replace(write, kind="message", silent=True, must_show=False)
        if not write.must_show:
            self._finish(item, write)
        elif write.keyboard:
            self._replace(item, [message])  # removing the old one would take the card with it
        else:
            removal = Outgoing("delete", thread_id=write.thread_id, card_id=write.card_id)
            self._replace(item, [replace(message, card_id=None), removal])

    async def _attempt_on_record(self, item: Item, write: Outgoing) -> Any:
        """Note first that it may be sent, so that a crash at any moment leads to a label."""
        if item.maybe_sent:
            return await self._wire.attempt(item.chat_id, write.labelled())
        self._outbox.set_maybe_sent(item, True)
        try:
            return await self._wire.attempt(item.chat_id, write)
        except errors.TelegramError as error:
            if not isinstance(error, errors.OutcomeUnknown):
                self._outbox.set_maybe_sent(item, False)
            raise

    def _finish(self, item: Item, write: Outgoing, message_id: int | None = None) -> None:
        with self._store.transaction():
            self._outbox.remove(item)
            if write.card_id and message_id:
                self._store.cards.add_message(write.card_id, message_id)
            if write.card_id and write.kind == "delete":
                self._store.cards.remove(write.card_id)
        if write.file:
            self._spool.path(write.file).unlink(missing_ok=True)

    async def _after_failure(
        self, item: Item, write: Outgoing, error: errors.TelegramError, is_last_try: bool
    ) -> Result:
        match error:
            # The poller gets a refused token too, and stops the bridge.
            case errors.Unreachable() | errors.BadToken() | errors.Conflict():
                self._health.report(f"Sending failed: {error}")
                return Result(is_outage=True)
            case errors.Flood() if write.kind == "message":
                pass  # the whole chat now waits
            case errors.NotModified():
                self._finish(item, write)
            case errors.MessageGone():
                self._do_without(item, write)
            case errors.Refused() | errors.ChatClosed() if write.must_show:
                self._do_without(item, write)
            case errors.ChatMoved() if self._access.current_id(item.chat_id) == item.chat_id != error.new_id:
                self.move_chat(item.chat_id, error.new_id)
            case errors.ChatClosed() if write.adds_message:
                self._health.report(
                    f"A chat is closed to the bot ({error}). Its messages are kept until it writes."
                )
                self._outbox.set_aside(item, "parked", str(error))
            case errors.ChatClosed():
                self._finish(item, write)
            case errors.KindForbidden() if write.is_text and (parts := self._as_messages(write)):
                self._replace(item, parts)
            case errors.Refused():
                self._refused(item, write, error)
            case errors.ChatMoved():
                self._refused(item, write, errors.Refused(str(error)))
            case _:
                self._health.report(f"Sending failed: {error}")
                return await self._try_later(item, write, error, is_last_try)
        return Result()

    def move_chat(self, old_id: int, new_id: int) -> None:
        self._store.conversations.move_chat(old_id, new_id)
        self._access.move(old_id, new_id)

    def _refused(self, item: Item, write: Outgoing, error: errors.Refused) -> None:
        if (others := write.instead(error)) is None:
            self._health.report(f"Telegram refused {write.method} for good: {error}")
            self.apologies.give_up(item, write, error)
            return
        log.debug("Telegram refused %s (%s); trying another form.", write.method, error)
        self._replace(item, others)

    def _replace(self, item: Item, others: list[Outgoing]) -> None:
        with self._store.transaction():
            self._outbox.remove(item)
            self._outbox.put_first(item, (other.dump() for other in others), item.maybe_sent)

    def _as_messages(self, write: Outgoing) -> list[Outgoing] | None:
        path = self._spool.path(write.file or "")
        if path.stat().st_size > _MOST_BYTES_AS_MESSAGES:
            return None
        message = Outgoing("message", thread_id=write.thread_id, silent=True)
        return message.in_parts(list(split(as_text(path.read_text("utf-8")))))

    async def _try_later(
        self, item: Item, write: Outgoing, error: errors.TelegramError, is_last_try: bool
    ) -> Result:
        self._outbox.count_failure(item)
        tries = item.tries + 1
        if not write.adds_message:
            if tries >= (TEXT_TRIES if write.must_show else TIDYING_TRIES):
                self._do_without(item, write)
            return Result(rest_seconds=2**item.tries)
        enough = FILE_TRIES if write.file else TEXT_TRIES
        if is_last_try and write.file:
            self.apologies.give_up(item, write, error)
            return Result(gave_up=True)
        if tries >= enough and await self.apologies.give_up_if_others_pass(
            item, write, error, tries > enough
        ):
            return Result(gave_up=True)
        first_seconds = 1 if write.file else 0.25
        return Result(rest_seconds=min(first_seconds * 2 ** min(item.tries, 10), MAX_BACKOFF_SECONDS))
