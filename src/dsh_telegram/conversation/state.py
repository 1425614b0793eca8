"""A conversation's states, and its next step in each. Pure: the runner gathers the facts and does the step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile
from typing import Literal

from dsh_telegram.conversation.joining import batch_from, is_plain, seconds_to_hold
from dsh_telegram.conversation.work import DshCommand, ModelChoice, Prompt, ShellCommand, Skill, Switch, Work

IDLE_SECONDS = 900
OUTAGE_NOTICE_SECONDS = 8
STALE_AFTER_SECONDS = 3600
# A subagent is over a moment before its report wakes the agent.
LAST_REPORT_SECONDS = 1


class Phase(Enum):
    """Of the conversation's DSH session."""

    CLOSED = auto()
    OPENING = auto()
    OPEN = auto()
    CLOSING = auto()
    BLOCKED = auto()


class Cause(Enum):
    NEEDED = auto()  # work, recovery, or someone waits for it
    REPLAYED = auto()
    CLOSE = auto()  # /stop, a switch, a time limit, idleness
    DISPOSED = auto()
    LOST = auto()  # DSH went away
    FAILED = auto()  # DSH refused, the project is gone, or the bridge has a bug
    RETRY = auto()  # Try again, a new message, a switch


_TRANSITIONS = {
    (Phase.CLOSED, Cause.NEEDED): Phase.OPENING,
    (Phase.OPENING, Cause.REPLAYED): Phase.OPEN,
    (Phase.OPENING, Cause.LOST): Phase.CLOSED,
    (Phase.OPEN, Cause.CLOSE): Phase.CLOSING,
    (Phase.OPEN, Cause.LOST): Phase.CLOSED,
    (Phase.CLOSING, Cause.DISPOSED): Phase.CLOSED,
    (Phase.CLOSING, Cause.LOST): Phase.CLOSED,
    (Phase.BLOCKED, Cause.RETRY): Phase.CLOSED,
    **{(phase, Cause.FAILED): Phase.BLOCKED for phase in Phase},
}


def after(phase: Phase, cause: Cause) -> Phase:
    return _TRANSITIONS.get((phase, cause), phase)


@dataclass(frozen=True, kw_only=True)
class Facts:
    phase: Phase
    now: float
    started_at: float = 0  # of this process
    waiting: Sequence[Work] = ()
    running: Sequence[Work] = ()
    is_fetching: bool = False
    has_turn: bool = False
    last_sender: int = 0  # of a prompt. A turn that starts by itself goes on with that person's work
    is_interrupting: bool = False
    is_asking: bool = False
    question_message: int | None = None  # that of an open question, which the next message answers
    background: int = 0
    background_leads_to_turn: bool = False  # there are subagents or a goal, and not only commands
    is_attached: bool = False  # to a session of the desk's
    desk_spoke_last: bool = False
    is_denied: bool = False  # the chat is no longer allowed
    is_job: bool = False
    run_has_answered: bool = False  # a turn of a job's run has ended
    has_delegated: bool = False  # the session has had subagents or a goal
    has_shell_command: bool = False
    is_over_limit: bool = False
    holds_calls: bool = False  # a model call waits for the daily limit
    is_defied: bool = False  # the agent keeps making a file that the sandbox disables
    is_wanted: bool = False  # someone waits for the session, or soon will
    was_cut_off: bool = False  # its log may hold turns that the chat has not had
    has_project: bool = True
    is_sorting: bool = False  # updates are still being routed, and a /stop may be among them
    quiet_seconds: float = 0
    runtime_is_up: bool = True
    outage_seconds: float | None = None  # since DSH failed
    outage_is_told: bool = False


class Activity(Enum):
    ASKING = auto()
    RUNNING = auto()
    PREPARING = auto()
    BACKGROUND = auto()
    IDLE = auto()

    @property
    def has_turn(self) -> bool:
        return self in (Activity.ASKING, Activity.RUNNING)


def _for_the_agent(facts: Facts) -> list[Work]:
    return [work for work in facts.waiting if not isinstance(work, ShellCommand)]


def activity(facts: Facts) -> Activity:
    is_open = facts.phase is Phase.OPEN
    if facts.is_asking or facts.holds_calls:
        return Activity.ASKING
    if facts.running or (facts.has_turn and is_open):
        return Activity.RUNNING
    if any(not _has_expired(work, facts.now) for work in _for_the_agent(facts)):
        return Activity.PREPARING
    return Activity.BACKGROUND if facts.background_leads_to_turn and is_open else Activity.IDLE


def whose_turn(facts: Facts) -> int | None:
    """None if no turn runs that a message could join."""
    if facts.phase is not Phase.OPEN:
        return None
    senders = (work.sender_id for work in facts.running if isinstance(work, Prompt))
    return next(senders, facts.last_sender if facts.has_turn else None)


def is_stalled(facts: Facts) -> bool:
    return facts.phase in (Phase.BLOCKED, Phase.CLOSING) or facts.outage_seconds is not None


def shows_progress(facts: Facts) -> bool:
    """Whether the chat has a live message. One that says "Processing" while nothing can be would mislead."""
    if facts.desk_spoke_last and not (facts.is_attached or facts.running or facts.waiting):
        return False
    doing = activity(facts)
    return not (
        is_stalled(facts) or doing is Activity.IDLE or (doing is Activity.PREPARING and is_paused(facts))
    )


def is_paused(facts: Facts) -> bool:
    """Whether the daily limit holds up something that the user could let go on."""
    waits = not facts.running and any(
        isinstance(work, Prompt) and not work.expires_at for work in facts.waiting
    )
    return facts.is_over_limit and (facts.holds_calls or waits)


def counts_time(facts: Facts) -> bool:
    """Whether the turn's time limit is running down. The desk's work has none."""
    is_ours = not (facts.is_attached or facts.desk_spoke_last)
    return is_ours and facts.phase is Phase.OPEN and activity(facts) is Activity.RUNNING


@dataclass(frozen=True)
class Wait:
    seconds: float = math.inf  # or until the facts change


class Plain(Enum):
    OPEN = auto()
    CLOSE = auto()
    END_RUN = auto()
    TELL_OUTAGE = auto()
    BLOCK_ON_PROJECT = auto()
    END_BACKGROUND = auto()


@dataclass(frozen=True)
class Skip:
    batch: Sequence[Work]
    outcome: Literal["missed", "limited"] = "missed"


@dataclass(frozen=True)
class AskIfWanted:
    batch: Sequence[Work]


@dataclass(frozen=True)
class LookUp:
    batch: Sequence[Skill]


@dataclass(frozen=True)
class Fetch:
    batch: Sequence[Prompt]


@dataclass(frozen=True)
class CheckImages:
    batch: Sequence[Prompt]


@dataclass(frozen=True)
class Send:
    batch: Sequence[Prompt]
    joins_turn: bool


@dataclass(frozen=True)
class Answer:
    batch: Sequence[Prompt]


# This work is its own step.
Direct = Switch | DshCommand | ModelChoice | ShellCommand
Step = Wait | Plain | Skip | AskIfWanted | LookUp | Fetch | CheckImages | Send | Answer | Direct


def work_of(step: Step | None) -> Sequence[Work]:
    if step is None or isinstance(step, Wait | Plain):
        return []
    return [step] if isinstance(step, Direct) else step.batch


def next_step(facts: Facts) -> Step:
    if facts.phase in (Phase.OPENING, Phase.CLOSING) or facts.is_interrupting:
        return Wait()
    if expired := [work for work in facts.waiting if _has_expired(work, facts.now)]:
        return Skip(expired)
    if facts.is_over_limit and (runs := [w for w in facts.waiting if isinstance(w, Prompt) and w.expires_at]):
        return Skip(runs, "limited")
    if facts.is_sorting and facts.phase is not Phase.CLOSED:
        return Wait()
    if not facts.is_sorting and (stale := [work for work in facts.waiting if _is_stale(work, facts)]):
        return AskIfWanted(stale)
    if facts.phase is Phase.BLOCKED:
        # The user has already chosen a way out, so it need not wait its turn.
        step: Step = next((work for work in facts.waiting if isinstance(work, Switch)), Wait())
    else:
        step = _while_open(facts) if facts.phase is Phase.OPEN else _while_closed(facts)
    if isinstance(step, Wait):
        expiries = (w.expires_at - facts.now for w in facts.waiting if isinstance(w, Prompt) and w.expires_at)
        return Wait(min([step.seconds, *expiries]))
    return step


def _while_closed(facts: Facts) -> Step:
    needs_recovery = facts.was_cut_off or facts.running
    if facts.is_denied and not (needs_recovery or facts.is_job):
        return Wait()
    if facts.waiting and isinstance(facts.waiting[0], Switch) and not needs_recovery:
        return facts.waiting[0]
    if not (facts.waiting or needs_recovery or facts.is_wanted):
        return Wait()
    if facts.runtime_is_up:
        return Plain.OPEN
    # A repeating job's run tells of an outage by itself, once it has been given up.
    waits = any(not (isinstance(w, Prompt) and w.expires_at) for w in (*facts.waiting, *facts.running))
    if facts.outage_seconds is None or facts.outage_is_told or not waits:
        return Wait()
    left = OUTAGE_NOTICE_SECONDS - facts.outage_seconds
    return Wait(left) if left > 0 else Plain.TELL_OUTAGE


def _while_open(facts: Facts) -> Step:
    if facts.is_job and (facts.run_has_answered or not (facts.running or facts.waiting)):
        return _end_of_run(facts)
    # What was asked for is finished. A goal or a server would go on where nobody could see or stop it.
    if facts.is_denied and not facts.running:
        return Plain.CLOSE
    is_busy = bool(facts.running or facts.has_turn)
    if facts.is_defied and facts.background and not is_busy:
        return Plain.END_BACKGROUND
    # Out of turn, so that a typo is answered at once.
    if skills := [work for work in facts.waiting if isinstance(work, Skill)]:
        return LookUp(skills)
    shell_commands = [work for work in _before_any_switch(facts) if isinstance(work, ShellCommand)]
    if shell_commands and not facts.has_shell_command:
        return shell_commands[0] if facts.has_project else Plain.BLOCK_ON_PROJECT
    if not (waiting := _for_the_agent(facts)):
        if activity(facts) is not Activity.IDLE or facts.background or facts.has_shell_command:
            return Wait()
        if facts.is_attached:
            return Wait()  # the chat follows it until it chooses another
        left = IDLE_SECONDS - facts.quiet_seconds
        return Wait(left) if left > 0 else Plain.CLOSE
    head = waiting[0]
    if not (facts.has_project or is_busy or isinstance(head, Switch)):
        return Plain.BLOCK_ON_PROJECT
    if isinstance(head, Switch):
        return Wait() if facts.running else Plain.CLOSE
    assert not isinstance(head, Skill | ShellCommand)
    return _prompt_step(head, facts) if isinstance(head, Prompt) else head


def _end_of_run(facts: Facts) -> Step:
    """Commands that still run are not waited for: they may be servers."""
    if facts.has_turn or facts.background_leads_to_turn:
        return Wait()
    left = LAST_REPORT_SECONDS - facts.quiet_seconds if facts.has_delegated else 0
    return Wait(left) if left > 0 else Plain.END_RUN


def _before_any_switch(facts: Facts) -> list[Work]:
    """What comes after one is meant for another session."""
    return list(takewhile(lambda work: not isinstance(work, Switch), facts.waiting))


def _prompt_step(head: Prompt, facts: Facts) -> Step:
    prompts, turn_of = (
        [work for work in _before_any_switch(facts) if isinstance(work, Prompt)],
        whose_turn(facts),
    )
    if answer := next((work for work in prompts if _answers(work, facts.question_message, turn_of)), None):
        batch = batch_from(answer, facts.waiting)
        return _preparation(batch, facts, joins_turn=False) or Answer(batch)
    if turn_of is None:
        # A follow-up that its turn did not take belongs before the requests that have been waiting.
        head = next((work for work in prompts if work.kind == "follow_up"), head)
    elif joiners := [work for work in prompts if _joins(work, turn_of)]:
        return _joining_step(joiners, facts)
    if facts.is_over_limit or (facts.running and head.command != "goal"):
        return Wait()
    batch = batch_from(head, facts.waiting)
    return _preparation(batch, facts, joins_turn=False) or Send(batch, False)


def _joining_step(joiners: Sequence[Prompt], facts: Facts) -> Step:
    """The first that need not wait: "do not delete that" must not be held up by a download."""
    seconds = math.inf
    for work in joiners:
        batch = batch_from(work, facts.waiting)
        step = _preparation(batch, facts, joins_turn=True) or Send(batch, True)
        if not isinstance(step, Wait):
            return step
        seconds = min(seconds, step.seconds)
    return Wait(seconds)


def _answers(work: Prompt, question_message: int | None, turn_of: int | None) -> bool:
    """Not if it was sent before the question was. Someone who was not asked must reply to it."""
    is_meant = is_plain(work) and (work.replies_to_question or turn_of in (work.sender_id, 0, None))
    return bool(is_meant and question_message and question_message < (work.message_id or 0))


def _joins(work: Prompt, turn_of: int) -> bool:
    return work.kind == "steer" or (work.kind == "follow_up" and work.sender_id == turn_of)


def _preparation(batch: Sequence[Prompt], facts: Facts, joins_turn: bool) -> Step | None:
    if any(work.unfetched for work in batch):
        return Wait() if facts.is_fetching else Fetch(batch)
    last = batch[-1]
    is_latest = not any(work.id > last.id and work.sender_id == last.sender_id for work in facts.waiting)
    if is_latest and (seconds := seconds_to_hold(last, facts.now, joins_turn)):
        return Wait(seconds)
    if any(work.images and not work.images_checked for work in batch):
        return CheckImages(batch)
    return None


def _has_expired(work: Work, now: float) -> bool:
    return isinstance(work, Prompt) and work.expires_at is not None and work.expires_at <= now


def _is_stale(work: Work, facts: Facts) -> bool:
    """Time spent in plain view, behind a long turn, does not count."""
    may_be_another_bots = isinstance(work, Skill) and not work.is_for_us
    if not work.sent_at or work.confirmed or isinstance(work, Switch) or may_be_another_bots:
        return False
    return max(work.received_at, facts.started_at) - work.sent_at > STALE_AFTER_SECONDS
