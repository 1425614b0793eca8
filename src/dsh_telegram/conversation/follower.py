"""Follows a session's events, live or replayed, and knows the turn and background work that they add up to."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.containment import contained
from dsh_telegram.conversation.asks import Asks
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.desk import Desk
from dsh_telegram.conversation.outcome import Outcomes
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.recorder import Recorder
from dsh_telegram.harness import events
from dsh_telegram.store.conversations import Sessions
from dsh_telegram.view.live import LiveView
from dsh_telegram.view.turn import Turn

_EVENTS_AT_ONCE = 50


class Follower:
    def __init__(
        self,
        sessions: Sessions,
        recorder: Recorder,
        queue: Queue,
        asks: Asks,
        live: LiveView,
        outcomes: Outcomes,
        confinement: Confinement,
        desk: Desk,
        bell: Bell,
        on_tools_used: Callable[[str], None],
        on_used: Callable[[str, events.Used], None],
    ) -> None:
        self._sessions, self._queue, self._asks, self._live = sessions, queue, asks, live
        self._outcomes, self._bell, self._on_tools_used = outcomes, bell, on_tools_used
        self._confinement, self._on_used, self._recorder = confinement, on_used, recorder
        self.desk = desk
        self._events: asyncio.Queue[tuple[str, events.Event]] = asyncio.Queue()
        self._cut_off: Turn | None = None
        self._missed_some = False
        self._stored = 0
        self.turn: Turn | None = None
        self.background = events.Background()
        self.has_delegated = False  # since the session was opened
        self.timed_out_with: events.Background | None = None
        self.stopped_unseen = False  # by a /stop that came before the session was open again

    def add(self, session_id: str, event: events.Event) -> None:
        self._events.put_nowait((session_id, event))

    async def caught_up(self) -> None:
        await self._events.join()

    async def conclude(self, session_id: str, has_lost_work: bool = False) -> None:
        """The session has been closed, or replayed, and so has no more turns to come."""
        await self.caught_up()
        cut_short = "timeout" if self.timed_out_with else "interrupted" if has_lost_work else None
        await self._outcomes.conclude(session_id, cut_short, self.timed_out_with or events.Background())

    def read_until(self, log_length: int) -> int:
        """A turn of the web host's may be under way, and must be read from its start again."""
        return self.turn.start if self.turn else log_length

    def replayed(self) -> None:
        self._cut_off, self.stopped_unseen = None, False

    def forget_work(self) -> None:
        self._stored, self.has_delegated = 0, False
        self._outcomes.forget()
        self._recorder.end_soon()
        self.turn, self.background, self.timed_out_with = None, events.Background(), None
        self._bell.ring()

    async def run(self) -> None:
        while True:
            for _ in range(_EVENTS_AT_ONCE):
                session_id, event = await self._events.get()
                with contained("Handling an event of DSH's", partial(self._set_aside, session_id, event)):
                    await self._handle(session_id, event)
                self._events.task_done()
            await asyncio.sleep(0)  # a queue that is never empty never yields

    async def _handle(self, session_id: str, event: events.Event) -> None:
        match event:
            case events.TurnStarted():
                self.turn = Turn(event.at, event.seq, is_desks=self.desk.spoke_last)
                self._recorder.turn_started(self.turn)
                self._confinement.turn_started()
                self._bell.ring()
            case events.TurnEnded():
                await self._end_turn(session_id, self.turn or Turn(), event)
            case events.PromptTaken() | events.ChatsNews() | events.DeskPrompt() if self.turn:
                self.turn.apply(event)
                self.desk.prompted(self.turn, event)
                self._bell.ring()
            case events.Entered() | events.Standing():
                self.desk.follow(event)
            case events.HistoryDropped() if not (self.turn and self.turn.has_dropped_history):
                if self.turn:
                    self.turn.has_dropped_history = True
                self._outcomes.replies.mention(wording.turns.history_dropped())
            case events.GoalSet():
                self._recorder.has_new_goal = not self.turn
            case events.Background():
                self.background = event
                self.has_delegated |= event.leads_to_turn
                self._bell.ring()
                self._store_background(session_id, event.total)
                if not (self.turn or event.subagents):
                    self._recorder.end_soon()
            case events.Used():
                self._on_used(session_id, event)
                if self.turn:
                    self.turn.apply(event)
            case events.Moved():
                self._confinement.directory = Path(event.directory)
            case events.PromptReturned():
                self._queue.put_back(work for work in self._queue.of("running") if work.run_id == event.id)
            # Within a turn it is the agent that gives up, and says so in its own words.
            case events.GoalBlocked() if not self.turn:
                self._outcomes.goal_blocked(session_id, event)
            case events.Unreadable():
                self._set_aside(session_id, event)
            case events.Lost():
                self._cut_off = self.turn or self._cut_off
                self.forget_work()
                self._asks.expire(wording.asks.ended_by_restart())
            case _ if self.turn:
                self.turn.apply(event)
                self._live.show(self.turn)

    async def _end_turn(self, session_id: str, turn: Turn, end: events.TurnEnded) -> None:
        self._asks.expire(wording.asks.ended_by_stop())
        if end.kind == "interrupted" and self._cut_off:
            turn.recall(self._cut_off)
        if end.kind == "aborted" and self.timed_out_with:
            end = replace(end, kind="timeout")
        if end.kind == "interrupted" and self.stopped_unseen:
            end = replace(end, kind="aborted")
        await self._confinement.settle()
        if turn.is_desks and self.desk.is_unseen:
            self.desk.keep_for_later(turn, end)
        else:
            await self._outcomes.deliver(
                session_id, turn, end, self.timed_out_with or self.background, self._live
            )
        if self._missed_some:
            # The missed event may have been the one that said which prompt this turn took.
            self._outcomes.give_up(session_id, end.cursor)
        self._leave_turn()
        if turn.used_tools:
            self._on_tools_used(session_id)

    def _store_background(self, session_id: str, total: int) -> None:
        if total != self._stored:
            self._sessions.set_background(session_id, total)
            self._stored = total

    def _leave_turn(self) -> None:
        self.turn, self._missed_some = None, False
        self._bell.ring()
        self._live.clear()

    def _set_aside(self, session_id: str, event: events.Event) -> None:
        """The chat is told when the turn ends, which also moves the cursor past the event."""
        cursor = event.cursor if isinstance(event, events.TurnEnded | events.Unreadable) else None
        if cursor is None:
            self._missed_some = True
        else:
            self._outcomes.give_up(session_id, cursor)
            self._leave_turn()
