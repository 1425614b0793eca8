"""One chat's part of the outbox: it starts each write when its turn has come and the budget allows."""

import asyncio
import contextlib
import itertools
import time
from functools import partial

from dsh_telegram.containment import Tasks, contained
from dsh_telegram.delivery.courier import Courier, Result
from dsh_telegram.delivery.order import PATIENCE_SECONDS, UPLOAD_PATIENCE_SECONDS, Head, Rank, choose
from dsh_telegram.delivery.outgoing import CALLS, UNASKED
from dsh_telegram.health import backoff
from dsh_telegram.store.outbox import Item, Outbox
from dsh_telegram.telegram.budget import Budget
from dsh_telegram.timing import wait_for


class Dispatcher:
    def __init__(
        self,
        chat_id: int,
        outbox: Outbox,
        courier: Courier,
        budget: Budget,
        turnstile: asyncio.Lock,
        tasks: Tasks,
    ) -> None:
        self._chat_id, self._outbox, self._courier, self._budget = chat_id, outbox, courier, budget
        self._turnstile, self._tasks = turnstile, tasks
        self._changed = asyncio.Event()
        self._outage_delays, self._outage_until = backoff(), 0.0
        self._turns = itertools.count(1)
        self._last_turns: dict[int, int] = {}
        # These are by lane.
        self._started: dict[str, float] = {}
        self._resting: dict[str, float] = {}
        self._gathering: dict[str, tuple[str, float]] = {}
        self._given_up: set[str] = set()
        self.calm = asyncio.Event()
        self.empty = asyncio.Event()
        tasks.keep(self._run)

    def wake(self) -> None:
        self.calm.clear()
        self.empty.clear()
        self._changed.set()

    def posted(self, lane: str, series: str, gather_seconds: float) -> None:
        if gather_seconds:
            self._gathering[lane] = series, time.monotonic() + gather_seconds
        elif lane in self._gathering and self._gathering[lane][0] != series:
            del self._gathering[lane]
        self.wake()

    def release(self, lane: str) -> None:
        self._gathering.pop(lane, None)
        self.wake()

    async def _run(self) -> None:
        while True:
            self._changed.clear()
            now = time.monotonic()
            items = {item.lane: item for item in self._outbox.heads(self._chat_id)}
            self._forget_all_but(items, now)
            choice = choose((self._head(item, now) for item in items.values()), self._last_turns, now)
            (self.calm.set if choice.is_calm else self.calm.clear)()
            if not items:
                self.empty.set()
            if not choice.head:
                await wait_for(self._changed, choice.changes_at - now)
                continue
            item = items[choice.head.lane]
            if seconds := self._budget_wait(item, shared=False):
                await wait_for(self._changed, min(seconds, choice.changes_at - now))
            else:
                self._started[item.lane] = now
                self._tasks.start(partial(self._deliver, item))
                await wait_for(self._changed, min(PATIENCE_SECONDS, choice.changes_at - now))

    def _budget_wait(self, item: Item, shared: bool = True) -> float:
        return self._budget.wait(self._chat_id, CALLS[item.kind][1], shared=shared, ranks_above=item.rank)

    async def _await_shared_budget(self, item: Item) -> None:
        """Chats take it in the order in which they asked. A reply has a part of its own, and need not queue."""
        queues = item.rank == Rank.ANSWER and item.kind != "delete"
        async with self._turnstile if queues else contextlib.nullcontext():
            while not self._budget_wait(item, shared=False) and (seconds := self._budget_wait(item)):
                await asyncio.sleep(seconds)

    def _head(self, item: Item, now: float) -> Head:
        lane = item.lane
        paused = self._budget.paused(self._chat_id, CALLS[item.kind][0])
        _, gathering = self._gathering.get(lane, ("", 0))
        resting = max(self._outage_until, self._resting.get(lane, 0), gathering, now + paused)
        is_troubled = lane in self._given_up or paused > UPLOAD_PATIENCE_SECONDS
        return Head(
            lane,
            item.position,
            item.thread_id,
            item.rank,
            item.kind,
            resting,
            self._started.get(lane),
            is_troubled,
        )

    def _forget_all_but(self, items: dict[str, Item], now: float) -> None:
        self._resting = {lane: until for lane, until in self._resting.items() if lane in items}
        self._gathering = {lane: entry for lane, entry in self._gathering.items() if entry[1] > now}
        self._given_up &= items.keys()

    async def _deliver(self, item: Item) -> None:
        try:
            await self._await_shared_budget(item)
            # Others ran since this write was chosen, and may have taken the budget.
            if not self._budget_wait(item):
                with contained("Sending a message", partial(self._courier.apologies.after_bug, item)):
                    # Once a file has been given up, those behind it get one try each.
                    self._note(item, await self._courier.deliver(item, item.lane in self._given_up))
        finally:
            del self._started[item.lane]
            self.wake()

    def _note(self, item: Item, result: Result) -> None:
        now = time.monotonic()
        if result.is_outage:
            self._outage_until = now + next(self._outage_delays)
            return
        self._outage_delays = backoff()
        self._resting[item.lane] = now + result.rest_seconds
        if result.gather_seconds:
            self._gathering[item.lane] = UNASKED, now + result.gather_seconds
        if result.gave_up and item.kind != "message":
            self._given_up.add(item.lane)
        else:
            self._given_up.discard(item.lane)
        if item.kind != "delete" and not result.has_merged:
            self._last_turns[item.thread_id] = next(self._turns)
