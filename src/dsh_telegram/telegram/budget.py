"""Telegram's flood limits, and how much of them live updates may take.

A call is charged when it ends and counts as spent while it is under way. Telegram sees it at some
moment in between, so network jitter cannot push us over a limit.
"""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

_RECHECK_SECONDS = 0.02
# A call that takes longer is an upload, or hangs. A few such must not use up a limit.
_UNDER_WAY_SECONDS = 3
_SHARED_PAUSE_SECONDS = 10
_WARY_SECONDS = 600
_MAX_SLOWDOWN = 8
_YOUNG_SECONDS = 7


class Cost(Enum):
    SEND = auto()
    EDIT = auto()
    SIGNAL = auto()  # typing and reactions
    DRAFT = auto()
    FREE = auto()


class Limit:
    def __init__(self) -> None:
        self.started: list[float] = []

    def under_way(self, now: float) -> int:
        return sum(now - start < _UNDER_WAY_SECONDS for start in self.started)

    def wait(self, now: float, calls: int) -> float:
        """Seconds until so many more calls fit."""
        raise NotImplementedError

    def charge(self, now: float) -> None:
        raise NotImplementedError


class Window(Limit):
    def __init__(self, calls: int, seconds: float) -> None:
        super().__init__()
        self._calls, self._seconds = calls, seconds
        self._ended: deque[float] = deque(maxlen=calls)

    def wait(self, now: float, calls: int) -> float:
        may_remain = self._calls - self.under_way(now) - calls
        if may_remain < 0:
            return _RECHECK_SECONDS
        return self._ended[-may_remain - 1] + self._seconds - now if len(self._ended) > may_remain else 0

    def charge(self, now: float) -> None:
        self._ended.append(now)

    def used(self, now: float) -> int:
        return sum(end > now - self._seconds for end in self._ended)

    def even_gap(self, now: float, reserve: int) -> float:
        """The shortest gap at which calls could go on for ever, from here, and never find the window full."""
        expiries = [end + self._seconds - now for end in self._ended if end > now - self._seconds]
        calls = self._calls - reserve
        numbered = enumerate(expiries, calls - len(expiries) + 1)
        return max(self._seconds / calls, *(wait / number for number, wait in numbered if number > 0), 0)


@dataclass(frozen=True)
class _Pace:
    """Of live updates: quick while the window is nearly empty, and then even, so that they never crawl."""

    window: Window
    shortest_gap: float
    quick_calls: int
    # Most answers end within seconds, and a pause follows. So a young one may go this much faster than even.
    head_start: float


class Bucket(Limit):
    def __init__(self, burst: int, seconds_each: float) -> None:
        super().__init__()
        self._burst, self._seconds_each = burst, seconds_each
        self._full_at = 0.0

    def wait(self, now: float, calls: int) -> float:
        may_lack = self._burst - self.under_way(now) - calls
        return _RECHECK_SECONDS if may_lack < 0 else self._full_at - may_lack * self._seconds_each - now

    def charge(self, now: float) -> None:
        self._full_at = max(self._full_at, now) + self._seconds_each


class _Chat:
    def __init__(self, is_group: bool, everywhere: Limit) -> None:
        messages: Limit = Window(20, 60) if is_group else Bucket(4, 1)
        edits = Window(30, 60)
        drafts = Window(40, 30)
        signals: list[Limit] = [Window(20, 5), drafts]
        self.limits: dict[Cost, list[Limit]] = {
            Cost.SEND: [messages, everywhere],
            Cost.EDIT: [messages, everywhere, edits],
            Cost.SIGNAL: signals,
            Cost.DRAFT: signals,
            Cost.FREE: [],
        }
        # What live updates leave untouched, so that an answer or a card never waits behind them.
        self.reserve = {messages: 8 if is_group else 1, everywhere: 15, edits: 1}
        # What a write leaves for each rank above its own. A group's next slot could otherwise be a minute away.
        self.kept_for_each_rank: dict[Limit, int] = {messages: 2 if is_group else 0, everywhere: 1}
        editing = _Pace(messages, 0.87, 3, 0) if isinstance(messages, Window) else _Pace(edits, 0.87, 6, 0.9)
        self.pace = {Cost.EDIT: editing, Cost.DRAFT: _Pace(drafts, 0.287, 22, 0.23)}
        self.banned_until = 0.0
        self.paused_until: dict[str, float] = {}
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

    def wait(self, chat_id: int, cost: Cost, *, shared: bool = True, ranks_above: int = 0) -> float:
        """Seconds until a call that must be made fits. Without `shared`, by this chat's limits alone."""
        chat, now = self._chat(chat_id), self._clock()
        kept = {limit: calls * ranks_above for limit, calls in chat.kept_for_each_rank.items()}
        limits = [limit for limit in chat.limits[cost] if shared or limit is not self._everywhere]
        return max(0, chat.banned_until - now, *(limit.wait(now, 1 + kept.get(limit, 0)) for limit in limits))

    def spare_wait(self, chat_id: int, cost: Cost) -> float:
        """Seconds until a call that can be dropped fits."""
        chat, now = self._chat(chat_id), self._clock()
        waits = [limit.wait(now, 1 + chat.reserve.get(limit, 0)) for limit in chat.limits[cost]]
        return max(0, chat.banned_until - now, *waits)

    def gap(self, chat_id: int, cost: Cost, age: float) -> float:
        """From the live update that has just been made to the next edit or draft. `age` is that of its passage."""
        chat, now = self._chat(chat_id), self._clock()
        pace = chat.pace[cost]
        gap = pace.window.even_gap(now, chat.reserve.get(pace.window, 0))
        if age < _YOUNG_SECONDS:
            gap = 0 if pace.window.used(now) < pace.quick_calls else gap - pace.head_start
        return max(pace.shortest_gap, gap) * self.slowdown(chat_id)

    @contextlib.contextmanager
    def spending(self, chat_id: int, cost: Cost) -> Iterator[None]:
        chat, start = self._chat(chat_id), self._clock()
        for limit in chat.limits[cost]:
            limit.started.append(start)
        try:
            yield
        finally:
            now = self._clock()
            for limit in chat.limits[cost]:
                limit.started.remove(start)
                limit.charge(now)

    def flooded(self, chat_id: int, method: str, cost: Cost, seconds: float) -> None:
        """Telegram answered 429. That kind of call waits as told; whether others do depends on the kind."""
        self._chat(chat_id).paused_until[method] = self._clock() + seconds
        if method == "sendMessage":
            self.ban(chat_id, seconds)
        elif cost in (Cost.SEND, Cost.EDIT, Cost.DRAFT):
            # These may share the limit on messages. If they do, the next message is told so itself.
            self.ban(chat_id, min(seconds, _SHARED_PAUSE_SECONDS))

    def paused(self, chat_id: int, method: str) -> float:
        """Seconds until this kind of call may be made again."""
        return max(0, self._chat(chat_id).paused_until.get(method, 0) - self._clock())

    def ban(self, chat_id: int, seconds: float) -> None:
        """Telegram's limits are tighter than ours, so live updates also slow down for a while."""
        chat = self._chat(chat_id)
        chat.slowdown = min(self.slowdown(chat_id) * 2, _MAX_SLOWDOWN)
        chat.banned_until = max(chat.banned_until, self._clock() + seconds)
        chat.wary_until = chat.banned_until + _WARY_SECONDS

    def slowdown(self, chat_id: int) -> int:
        chat = self._chat(chat_id)
        return chat.slowdown if self._clock() < chat.wary_until else 1
