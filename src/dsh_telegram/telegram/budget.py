"""Telegram's flood limits, and how much of them live updates may take.

A call is charged when it ends and counts as spent while it is under way. Telegram sees it at some
moment in between, so network jitter can never push us over a limit.
"""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from enum import Enum, auto

_RECHECK_SECONDS = 0.02
_WARY_SECONDS = 600
_MAX_SLOWDOWN = 8


class Cost(Enum):
    SEND = auto()
    EDIT = auto()
    SIGNAL = auto()  # typing and reactions
    DRAFT = auto()
    FREE = auto()


class Limit:
    under_way = 0

    def wait(self, now: float, calls: int) -> float:
        """Seconds until so many more calls fit."""
        raise NotImplementedError

    def charge(self, now: float) -> None:
        raise NotImplementedError


class Window(Limit):
    def __init__(self, calls: int, seconds: float) -> None:
        self._calls, self._seconds = calls, seconds
        self._ended: deque[float] = deque(maxlen=calls)

    def wait(self, now: float, calls: int) -> float:
        may_remain = self._calls - self.under_way - calls
        if may_remain < 0:
            return _RECHECK_SECONDS
        return self._ended[-may_remain - 1] + self._seconds - now if len(self._ended) > may_remain else 0

    def charge(self, now: float) -> None:
        self._ended.append(now)


class Bucket(Limit):
    def __init__(self, burst: int, seconds_each: float) -> None:
        self._burst, self._seconds_each = burst, seconds_each
        self._full_at = 0.0

    def wait(self, now: float, calls: int) -> float:
        may_lack = self._burst - self.under_way - calls
        return _RECHECK_SECONDS if may_lack < 0 else self._full_at - may_lack * self._seconds_each - now

    def charge(self, now: float) -> None:
        self._full_at = max(self._full_at, now) + self._seconds_each


class _Chat:
    def __init__(self, is_group: bool, everywhere: Limit) -> None:
        messages = Window(20, 60) if is_group else Bucket(4, 1)
        edits = Window(30, 60)
        signals: list[Limit] = [Window(20, 5), Window(40, 30)]
        self.limits: dict[Cost, list[Limit]] = {
            Cost.SEND: [messages, everywhere],
            Cost.EDIT: [messages, everywhere, edits],
            Cost.SIGNAL: signals,
            Cost.DRAFT: signals,
            Cost.FREE: [],
        }
        # What live updates leave untouched, so that an answer or a card never waits behind them.
        self.reserve = {messages: 8 if is_group else 1, everywhere: 15, edits: 1}
        # A quick start, then a steady pace that never runs into the longer windows.
        self.pace = {Cost.EDIT: Bucket(2, 8) if is_group else Bucket(7, 2.8), Cost.DRAFT: Bucket(20, 1.6)}
        self.banned_until = 0.0
        self.wary_until = 0.0
        self.slowdown = 1


class Budget:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._everywhere = Window(30, 1)
        self._chats: dict[int, _Chat] = {}

    def _chat(self, chat_id: int) -> _Chat:
        if chat_id not in self._chats:
            self._chats[chat_id] = _Chat(chat_id < 0, self._everywhere)
        return self._chats[chat_id]

    def wait(self, chat_id: int, cost: Cost, *, shared: bool = True) -> float:
        """Seconds until a call that must be made fits. Without `shared`, by this chat's limits alone."""
        chat, now = self._chat(chat_id), self._clock()
        waits = [limit.wait(now, 1) for limit in chat.limits[cost] if shared or limit is not self._everywhere]
        return max(0, chat.banned_until - now, *waits)

    def spare_wait(self, chat_id: int, cost: Cost, *, paced: bool = True) -> float:
        """Seconds until a call that can be dropped fits."""
        chat, now = self._chat(chat_id), self._clock()
        waits = [limit.wait(now, 1 + chat.reserve.get(limit, 0)) for limit in chat.limits[cost]]
        if paced and cost in chat.pace:
            waits.append(chat.pace[cost].wait(now, 1))
        return max(0, chat.banned_until - now, *waits)

    @contextlib.contextmanager
    def spending(self, chat_id: int, cost: Cost) -> Iterator[None]:
        chat = self._chat(chat_id)
        for limit in chat.limits[cost]:
            limit.under_way += 1
        try:
            yield
        finally:
            now = self._clock()
            for limit in chat.limits[cost]:
                limit.under_way -= 1
                limit.charge(now)
            if cost in chat.pace:
                for _ in range(self.slowdown(chat_id)):
                    chat.pace[cost].charge(now)

    def ban(self, chat_id: int, seconds: float) -> None:
        """Telegram answered 429: its limits are tighter than ours, so live updates slow down for a while."""
        chat = self._chat(chat_id)
        chat.slowdown = min(self.slowdown(chat_id) * 2, _MAX_SLOWDOWN)
        chat.banned_until = max(chat.banned_until, self._clock() + seconds)
        chat.wary_until = chat.banned_until + _WARY_SECONDS

    def slowdown(self, chat_id: int) -> int:
        chat = self._chat(chat_id)
        return chat.slowdown if self._clock() < chat.wary_until else 1
