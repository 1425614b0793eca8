"""One chat or topic, as commands and the scheduler see it: its facts, and what may be asked of it."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.conversation import state
from dsh_telegram.conversation.asks import Asks
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.brake import Brake
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.follower import Follower
from dsh_telegram.conversation.handouts import Handouts
from dsh_telegram.conversation.joining import earlier_parts, placed
from dsh_telegram.conversation.outcome import Outcomes
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.recorder import Recorder
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.session import Session
from dsh_telegram.conversation.shell import Shell
from dsh_telegram.conversation.state import Activity, Facts, Phase
from dsh_telegram.conversation.work import Prompt, ShellCommand, Switch, Work, goes_first
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import ProjectUnfit
from dsh_telegram.harness.events import Background, BackgroundCommand
from dsh_telegram.render.text import paragraphs
from dsh_telegram.store.exchanges import Exchange
from dsh_telegram.view.live import LiveView
from dsh_telegram.view.replies import Replies

_REPEATED_STOP_SECONDS = 5


@dataclass
class Surroundings:
    """The facts that all conversations share."""

    harness: Harness
    allows_chat: Callable[[int], bool]
    started_at: float = field(default_factory=time.time)
    is_sorting: bool = True  # until the first poll, which may bring a /stop


@dataclass(frozen=True)
class Stopped:
    had_turn: bool
    ended: Background
    dropped: int = 0
    # What goes on.
    left: Background = field(default_factory=Background)
    waiting: int = 0


@dataclass(kw_only=True)
class Conversation:
    surroundings: Surroundings
    scope: Callable[[], Scope]
    replies: Replies
    live: LiveView
    queue: Queue
    asks: Asks
    confinement: Confinement
    brake: Brake
    shell: Shell
    recorder: Recorder
    handouts: Handouts
    outcomes: Outcomes
    follower: Follower
    session: Session
    bell: Bell
    # These are the runner's.
    told_outage_since: float | None = None
    fetching: tuple[int, asyncio.Task[None]] | None = None  # with the id of its batch's first work
    ended_by_switch: Stopped | None = None
    stopped_at: float = -math.inf

    def facts(self) -> Facts:
        return self._facts(sorted(self.queue.of("waiting"), key=goes_first, reverse=True))

    def _facts(self, waiting: list[Work]) -> Facts:
        around, session, now = self.surroundings, self.session, time.monotonic()
        down_since = around.harness.down_since
        return Facts(
            phase=session.phase,
            now=time.time(),
            started_at=around.started_at,
            waiting=waiting,
            running=self.queue.of("running"),
            is_fetching=bool(self.fetching),
            has_turn=self.follower.turn is not None and not session.is_interrupting,
            last_sender=self.queue.last_sender,
            is_interrupting=session.is_interrupting,
            question_message=self.asks.question_message,
            is_asking=self.asks.any_open or self.confinement.gate.waiting > 0,
            is_defied=self.confinement.is_defied,
            background=self.follower.background.total,
            background_leads_to_turn=self.follower.background.leads_to_turn,
            is_attached=self.scope().is_attached,
            desk_spoke_last=self.follower.desk.spoke_last,
            is_denied=not around.allows_chat(self.replies.address.chat_id),
            is_job=self.replies.address.job_id != "",
            run_has_answered=self.outcomes.holds_turns,
            has_delegated=self.follower.has_delegated,
            has_shell_command=self.shell.command is not None,
            is_over_limit=self.brake.is_on,
            holds_calls=self.brake.holds_calls,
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

    @property
    def is_switching(self) -> bool:
        return any(isinstance(work, Switch) for work in self.queue.of("waiting"))

    def checked_project(self) -> Path:
        if not (project := self.scope().project).is_dir():
            raise ProjectUnfit(project)
        return project

    def last_exchange(self) -> Exchange | None:
        """That of the running turn, if there is one."""
        turn = self.follower.turn
        exchange = self.recorder.exchange_of(
            turn if turn and turn.began_work else None, self.queue.of("running")
        )
        if exchange:
            self.recorder.keep(exchange)
        return exchange

    def what_runs(self) -> Stopped:
        """What a switch would end."""
        return Stopped(self.activity.has_turn, self._background)

    def enqueue(self, entry_id: int, work: Work) -> None:
        """Call it in a transaction."""
        # Without the queue, which would be read again for each message of a backlog.
        facts, work = self._facts([]), replace(work, id=entry_id, received_at=time.time())
        is_busy = state.activity(facts).has_turn
        if work.album and (parts := earlier_parts(work, self.queue.of("waiting"))):
            work = replace(work, files=(*(file for part in parts for file in part.files), *work.own_files))
            self.queue.drop(parts)
        if isinstance(work, Prompt | Switch):
            self.brake.ask_again()
        if isinstance(work, Switch):
            if is_busy:
                self._make_way(0 if goes_first(work) else self.queue.count("waiting"))
            self.queue.add(work, is_busy=False)
            return
        is_live = not (facts.is_sorting or state.is_stalled(facts))
        work = placed(work, self.queue.waiting_from(work.sender_id), state.whose_turn(facts), is_live)
        self.queue.add(work, facts.has_shell_command if isinstance(work, ShellCommand) else is_busy)
        self.session.unblock()

    def _make_way(self, waiting: int) -> None:
        """If other work comes before the switch, what was ended is said now, and not after that work."""
        self.close()
        if waiting and (stopped := self.ended_by_switch):
            self.ended_by_switch = None
            self.tell(stopped, wording.sessions.switch_waits(waiting))

    def tell(self, stopped: Stopped, more: str | None = None) -> None:
        ended = wording.turns.stopped(stopped.had_turn, stopped.ended, stopped.dropped)
        text, turn = (
            paragraphs(ended, wording.turns.goes_on(stopped.left, stopped.waiting), more),
            self.follower.turn,
        )
        self.replies.say_stopped(text, awaits_answer=bool(turn and turn.passages()))
        self.stopped_at = time.monotonic()

    def release(self, ids: list[int], run: bool) -> int:
        """Decide about work that was held for the user's word."""
        self.session.unblock()
        return self.queue.release(ids, run)

    @property
    def _background(self) -> Background:
        """With the user's own command."""
        if self.session.phase is not Phase.OPEN:
            return Background()
        own = [BackgroundCommand("", self.shell.command, True)] if self.shell.command else []
        return replace(self.follower.background, commands=(*self.follower.background.commands, *own))

    def stop(self) -> Stopped | None:
        """End everything. None if there was nothing to end."""
        was_open = self.session.phase is Phase.OPEN
        had_turn, background = self.activity.has_turn, self._background
        dropped = self.queue.drop(self.queue.of("waiting") + self.queue.of("held"))
        dropped += self._end_turn(self.queue.of("running"))
        # Even if nothing seems to run: a subagent that has just finished is about to wake a turn.
        self.session.dispose()
        if was_open and self.scope().is_watched:
            self.session.want()
        return Stopped(had_turn, background, dropped) if had_turn or background.total or dropped else None

    def close(self) -> None:
        """For a switch, which says what that ended; or since it is idle."""
        had_turn, background = self.activity.has_turn, self._background
        if self.scope().is_attached:
            self._detach(has_work=had_turn or bool(background.total))
            return
        dropped = self._end_turn(self.queue.of("running"))
        if had_turn or background.total:
            self.ended_by_switch = Stopped(had_turn, background, dropped)
        self.session.dispose()

    def _detach(self, has_work: bool) -> None:
        self.asks.expire(wording.desk.left_open())
        dropped = self._end_turn(self.queue.of("running"))
        if has_work:
            self.replies.say(wording.desk.goes_on(dropped))
        self.session.detach()

    @property
    def can_interrupt(self) -> bool:
        """Whether a stop word means that. Just after a stop, it is only said twice."""
        is_repeat = time.monotonic() - self.stopped_at < _REPEATED_STOP_SECONDS
        return is_repeat or self.activity is not Activity.IDLE or self._background.passing.total > 0

    def interrupt(self) -> Stopped | None:
        """End the turn with its follow-ups and subagents; or, if none has begun, what was about to."""
        facts, background = self.facts(), self._background
        had_turn = state.activity(facts).has_turn
        has_begun = had_turn and facts.phase is Phase.OPEN
        dropped = self.queue.drop(
            [
                w
                for w in facts.waiting
                if w.kind in ("follow_up", "steer") or not (has_begun or w.kind == "sh")
            ]
        )
        # One that DSH has, but keeps for a turn of its own, comes back.
        turn = self.follower.turn
        is_unasked = turn and turn.began_work and not turn.prompt_ids
        kept = [
            w for w in facts.running if is_unasked and isinstance(w, Prompt) and w.kind in ("prompt", "queue")
        ]
        dropped += self._end_turn([work for work in facts.running if work not in kept])
        self.session.interrupt()
        if not (had_turn or background.passing.total or dropped):
            return None
        waiting = self.queue.count("waiting") + len(kept) if has_begun else 0
        return Stopped(had_turn, background.passing, dropped, background.lasting, waiting)

    def _end_turn(self, running: list[Work]) -> int:
        """Returns the number of messages that had joined the turn, and that the model had not yet read."""
        taken = self.follower.turn.prompt_ids if self.follower.turn else set()
        unread = [work for work in running if work.run_id not in taken and work.run_id != running[0].run_id]
        if self.queue.move(running, "done"):
            self.outcomes.stopped()
        self.follower.stopped_unseen = self.session.phase in (Phase.CLOSED, Phase.OPENING)
        self.asks.expire(wording.asks.ended_by_stop())
        self.brake.let_go(may_call=False)
        for work in unread:
            self.replies.react(work.message_id, None)
        return len(unread)
