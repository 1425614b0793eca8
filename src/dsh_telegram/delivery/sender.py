"""Where writes that must arrive are handed in. Each chat's dispatcher takes them from there."""

import asyncio
from collections.abc import Iterable

from dsh_telegram.containment import Tasks
from dsh_telegram.delivery.courier import Courier
from dsh_telegram.delivery.dispatcher import Dispatcher
from dsh_telegram.delivery.order import Rank, lane_of
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.delivery.reactions import Reactions
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.delivery.wire import Wire
from dsh_telegram.store import Store
from dsh_telegram.store.outbox import Place

# Of waiting cards that say the same, such as those of /status.
_EQUAL_CARDS_KEPT = 2


class Sender:
    def __init__(self, store: Store, wire: Wire, courier: Courier, tasks: Tasks) -> None:
        self._store, self._outbox, self._courier, self._tasks = store, store.outbox, courier, tasks
        self._dispatchers: dict[int, Dispatcher] = {}
        self._turnstile = asyncio.Lock()
        self.wire, self.reactions = wire, Reactions(wire, tasks)
        self.move_chat = courier.move_chat

    def start(self) -> None:
        for chat_id in self._outbox.pending_chats():
            self._dispatcher(chat_id).wake()

    def post(
        self, chat_id: int, writes: Iterable[Outgoing], rank: Rank = Rank.ANSWER, gather_seconds: float = 0
    ) -> None:
        """They join the caller's transaction, if there is one. With `gather_seconds`, more of a series may follow."""
        with self._store.transaction():
            for write in writes:
                lane = lane_of(write, rank)
                self._outbox.add(chat_id, Place(write.thread_id, lane, rank), write.dump())
                if write.kind == "edit":
                    self._outbox.withdraw(chat_id, lane, "edit", keep=1)
                elif write.card_id and write.series and rank < Rank.ANSWER:
                    self._outbox.withdraw(chat_id, lane, "message", keep=_EQUAL_CARDS_KEPT)
                self._dispatcher(chat_id).posted(lane, write.series, gather_seconds)

    def put_last(self, chat_id: int, like: Outgoing, rank: Rank) -> None:
        """Let the writes that wait in the lane of this one follow the topic's answers instead."""
        place = Place(like.thread_id, lane_of(like, Rank.ANSWER), Rank.ANSWER)
        self._outbox.move_lane(chat_id, lane_of(like, rank), place)
        self.release(chat_id, like, rank)

    def release(self, chat_id: int, like: Outgoing, rank: Rank) -> None:
        """What was posted in the lane of this write with `gather_seconds` need wait no longer."""
        self._dispatcher(chat_id).release(lane_of(like, rank))

    def heard_from(self, chat_id: int) -> None:
        """The chat is open to the bot again, if it ever was not."""
        if self._outbox.unpark(chat_id):
            self._dispatcher(chat_id).wake()

    def resend(self, chat_id: int, thread_id: int) -> bool:
        """Give what was set aside in a topic another chance. Returns whether there was anything."""
        self._dispatcher(chat_id).wake()
        return bool(self._outbox.take_up_again(chat_id, thread_id))

    def calm(self, chat_id: int) -> asyncio.Event:
        """Set while a live update would get in nothing's way."""
        return self._dispatcher(chat_id).calm

    async def drained(self) -> None:
        while busy := [each.empty for each in self._dispatchers.values() if not each.empty.is_set()]:
            await busy[0].wait()

    def _dispatcher(self, chat_id: int) -> Dispatcher:
        if chat_id not in self._dispatchers:
            with speaking_to(self._store, chat_id):
                self._dispatchers[chat_id] = Dispatcher(
                    chat_id, self._outbox, self._courier, self.wire.budget, self._turnstile, self._tasks
                )
        return self._dispatchers[chat_id]
