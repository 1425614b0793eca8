"""One chat or topic, as commands and the scheduler see it: its facts, and what may be asked of it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from dsh_telegram import wording
from dsh_telegram.conversation import state
from dsh_telegram.conversation.asks import Asks
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.follower import Follower
from dsh_telegram.conversation.outcome import Outcomes
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.session import Session
from dsh_telegram.conversation.state import Activity, Facts, Phase
from dsh_telegram.conversation.work import Switch, Work
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.events import Background
from dsh_telegram.view.live import LiveView
from dsh_telegram.view.replies import Replies


@dataclass
class Surroundings:
    """The facts that all conversations share."""

    harness: Harness
    started_at: float = field(default_factory=time.time)
    is_sorting: bool = True  # until the first poll, which may bring a /stop


@dataclass(frozen=True)
class Stopped:
    had_turn: bool
    background: Background
    dropped: int


@dataclass(kw_only=True)
class Conversation:
    surroundings: Surroundings
    scope: Callable[[], Scope]
    replies: Replies
    live: LiveView
    queue: Queue
    asks: Asks
    confinement: Confinement
    outcomes: Outcomes
    follower: Follower
    session: Session
    bell: Bell
    # These are the runner's.
    told_outage_since: float | None = None
    fetching: tuple[int, asyncio.Task[None]] | None = None  # with the id of its batch's first work

    def facts(self) -> Facts:
        around, session, now = self.surroundings, self.session, time.monotonic()
        down_since, waiting = around.harness.down_since, self.queue.of("waiting")
        return Facts(
            phase=session.phase,
            now=time.time(),
            started_at=around.started_at,
            waiting=waiting,
            running=self.queue.of("running"),
            is_fetching=bool(self.fetching),
            has_turn=self.follower.turn is not None,
            is_asking=self.asks.any_open or self.confinement.gate.waiting > 0,
            is_defied=self.confinement.is_defied,
            background=self.follower.background.total,
            is_wanted=session.is_wanted,
            was_cut_off=session.phase is Phase.CLOSED and session.was_cut_off,
            has_project=not waiting or self.scope().project.is_dir(),
            is_sorting=around.is_sorting,
            quiet_seconds=now - self.bell.rung_at,
            runtime_is_up=around.harness.ready.is_set(),
            outage_seconds=None if down_since is None else now - down_since,
            outage_is_told=self.told_outage_since == down_since,
        )

    @property
    def activity(self) -> Activity:
        return state.activity(self.facts())

    def enqueue(self, entry_id: int, work: Work) -> None:
        """Call it in a transaction."""
        if not isinstance(work, Switch):
            self.queue.add(entry_id, work, is_busy=lambda: self.activity.has_turn)
            self.session.unblock()
            return
        if self.activity.has_turn:
            self._end_work()
        self.queue.add(entry_id, work, is_busy=lambda: False)

    def release(self, ids: list[int], run: bool) -> int:
        """Decide about work that was held for the user's word."""
        self.session.unblock()
        return self.queue.release(ids, run)

    def stop(self) -> Stopped | None:
        """End everything. None if there was nothing to end."""
        is_open = self.session.phase is Phase.OPEN
        background = self.follower.background if is_open else Background()
        stopped = Stopped(self.activity.has_turn, background, self.queue.drop_waiting())
        self._end_work()
        if is_open:
            self.session.want()
        return stopped if stopped.had_turn or background.total or stopped.dropped else None

    def _end_work(self) -> None:
        if self.queue.move(self.queue.of("running"), "done"):
            self.outcomes.record("aborted")
        self.follower.stopped_unseen = self.session.phase in (Phase.CLOSED, Phase.OPENING)
        self.asks.expire(wording.asks.ended_by_stop())
        # Even if nothing seems to run: a subagent that has just finished is about to wake a turn.
        self.session.dispose()
