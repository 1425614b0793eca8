"""Which of a chat's waiting writes goes next. Pure: the dispatcher gathers the facts."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from dsh_telegram.delivery.outgoing import Outgoing

# Calls go one at a time, which keeps them in order. One that takes longer than this is not waited for.
PATIENCE_SECONDS = 1
# Text that comes after a file waits for it, but no longer than this for one try.
UPLOAD_PATIENCE_SECONDS = 10


class Rank(IntEnum):
    """These numbers are stored."""

    NOW = 0  # /stop and /status
    REPLY = 1  # other commands, and cards
    ANSWER = 2  # all that has its place in the conversation


def lane_of(write: Outgoing, rank: Rank) -> str:
    """What must not overtake each other shares a lane. What fails holds up only its own."""
    if not write.adds_message or (write.card_id and rank < Rank.ANSWER and not write.series):
        return f"card {write.card_id}"
    if write.file:
        # Behind a file from /get, which text does not wait for, a presented one would lose its place.
        return f"files {write.thread_id} {rank}"
    if rank is Rank.ANSWER:
        return f"text {write.thread_id}"
    return f"reply {write.thread_id} {rank} {write.series}"


@dataclass(frozen=True, slots=True)
class Head:
    """The first write of a lane, and how it stands."""

    lane: str
    position: int
    thread_id: int
    rank: int
    kind: str
    resting_until: float = 0
    started_at: float | None = None  # of a try that is under way
    is_troubled: bool = False  # a file of which nothing is expected soon

    @property
    def is_file(self) -> bool:
        return self.kind in ("photo", "video", "document")

    @property
    def keeps_place(self) -> bool:
        return self.rank == Rank.ANSWER and (self.is_file or self.kind == "message")

    @property
    def holds_back_until(self) -> float:
        """For how long what comes later in its topic waits for it."""
        if not self.is_file:
            return math.inf
        if self.is_troubled:
            return 0
        return math.inf if self.started_at is None else self.started_at + UPLOAD_PATIENCE_SECONDS


@dataclass(frozen=True, slots=True)
class Choice:
    head: Head | None
    changes_at: float  # when the choice may differ, even if nothing happens
    is_calm: bool  # nothing wants the chat's budget or is about to arrive, so a live update may go


def choose(heads: Iterable[Head], last_turns: Mapping[int, int], now: float) -> Choice:
    """The most urgent write that may go. Among equals, topics take turns, and then the oldest goes."""
    in_order = sorted(heads, key=lambda head: head.position)
    patience = [
        (head.rank, head.started_at + PATIENCE_SECONDS)
        for head in in_order
        if head.started_at is not None and head.kind != "delete"
    ]
    after_any = max((until for _, until in patience), default=0)
    after_equals = max((until for rank, until in patience if rank == Rank.NOW), default=0)
    held_until: dict[int, float] = {}
    ready, moments = [], [after_any]
    for head in in_order:
        ready_at = max(head.resting_until, after_equals if head.rank == Rank.NOW else after_any)
        if head.keeps_place:
            held = held_until.get(head.thread_id, 0)
            ready_at = max(ready_at, held)
            held_until[head.thread_id] = max(held, head.holds_back_until)
        if head.started_at is None:
            moments.append(ready_at)
            if ready_at <= now:
                ready.append(head)
    first = min(ready, key=lambda head: (head.rank, last_turns.get(head.thread_id, 0)), default=None)
    changes_at = min((moment for moment in moments if moment > now), default=math.inf)
    return Choice(first, changes_at, is_calm=not first and after_any <= now)
