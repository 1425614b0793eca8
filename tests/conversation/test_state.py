import math
from dataclasses import replace

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from dsh_telegram.conversation import state
from dsh_telegram.conversation.state import (
    Activity,
    Answer,
    AskIfWanted,
    Cause,
    CheckImages,
    Facts,
    Fetch,
    LookUp,
    Phase,
    Plain,
    Send,
    Skip,
    Wait,
    activity,
    after,
    next_step,
)
from dsh_telegram.conversation.work import DshCommand, File, ModelChoice, Prompt, ShellCommand, Skill, Switch
from dsh_telegram.telegram.content import Attachment

NOW = 1_000_000.0
FILES = (File(Attachment("document", "id", "a.txt", "text/plain")),)
IMAGES = (replace(FILES[0], note="saved", images=(("x", "image/png"),)),)
A, B = (
    Prompt(id=id, message_id=id, sender_id=1, sent_at=NOW - 20 + 10 * id, received_at=NOW) for id in (1, 2)
)
FOLLOW_UP, SECOND = (replace(B, id=id, message_id=id, kind="follow_up") for id in (6, 7))
STEER, NEW, PLAN = replace(B, kind="steer"), Switch(id=3, kind="new"), DshCommand(id=4, text="/plan")
SKILL, OLD = Skill(id=5, name="deploy"), replace(A, sent_at=NOW - 7200)
SH = ShellCommand(id=8, text="ls")
CLOSED, BLOCKED = {"phase": Phase.CLOSED}, {"phase": Phase.BLOCKED}
DOWN = CLOSED | {"runtime_is_up": False}


def facts(**changes):
    return Facts(**{"phase": Phase.OPEN, "now": NOW} | changes)


@pytest.mark.parametrize(
    ("given", "step"),
    [
        (CLOSED, Wait()),
        (CLOSED | {"is_wanted": True}, Plain.OPEN),
        (CLOSED | {"was_cut_off": True, "waiting": [NEW]}, Plain.OPEN),
        (CLOSED | {"waiting": [NEW, A]}, NEW),
        (CLOSED | {"waiting": [A, NEW]}, Plain.OPEN),
        (DOWN | {"waiting": [A]}, Wait()),
        (DOWN | {"waiting": [A], "outage_seconds": 3}, Wait(5)),
        (DOWN | {"waiting": [A], "outage_seconds": 9}, Plain.TELL_OUTAGE),
        (DOWN | {"waiting": [A], "outage_seconds": 9, "outage_is_told": True}, Wait()),
        (DOWN | {"is_wanted": True, "outage_seconds": 9}, Wait()),
        (BLOCKED | {"waiting": [A]}, Wait()),
        (BLOCKED | {"waiting": [A, NEW]}, NEW),
        (BLOCKED | {"waiting": [replace(A, expires_at=NOW + 30)]}, Wait(30)),
        (BLOCKED | {"waiting": [late := replace(A, expires_at=NOW - 1)]}, Skip([late])),
        ({"quiet_seconds": 100}, Wait(800)),
        ({"quiet_seconds": 900}, Plain.CLOSE),
        ({"quiet_seconds": 900, "background": 1}, Wait()),
        ({"is_denied": True, "background": 1, "has_turn": True}, Plain.CLOSE),
        ({"is_denied": True, "running": [A]}, Wait()),
        (CLOSED | {"is_denied": True, "waiting": [A]}, Wait()),
        ({"waiting": [A, B]}, Send([A], False)),
        ({"waiting": [A], "has_turn": True}, Send([A], False)),
        ({"waiting": [A], "is_sorting": True}, Wait()),
        ({"waiting": [A], "has_project": False}, Plain.BLOCK_ON_PROJECT),
        ({"waiting": [B], "running": [A]}, Wait()),
        ({"waiting": [NEW], "running": [A]}, Wait()),
        ({"waiting": [NEW, A]}, Plain.CLOSE),
        ({"waiting": [PLAN], "running": [A]}, PLAN),
        ({"waiting": [B, STEER], "running": [A]}, Send([STEER], True)),
        ({"waiting": [A, STEER]}, Send([A], False)),
        ({"waiting": [B, SKILL], "running": [A]}, LookUp([SKILL])),
        ({"waiting": [OLD, B]}, AskIfWanted([OLD])),
        ({"waiting": [wanted := replace(OLD, confirmed=True)]}, Send([wanted], False)),
        ({"waiting": [behind := replace(OLD, received_at=OLD.sent_at)]}, Send([behind], False)),
        ({"waiting": [file := replace(A, files=FILES)]}, Fetch([file])),
        ({"waiting": [file], "is_fetching": True}, Wait()),
        ({"waiting": [file, SKILL], "is_fetching": True}, LookUp([SKILL])),
        ({"waiting": [image := replace(A, files=IMAGES)]}, CheckImages([image])),
        ({"waiting": [replace(A, album="x")]}, Wait(pytest.approx(1.3))),
        ({"waiting": [part := replace(A, album="x"), B]}, Send([part], False)),
        ({"waiting": [B, FOLLOW_UP], "running": [A]}, Send([FOLLOW_UP], True)),
        ({"waiting": [B, FOLLOW_UP]}, Send([FOLLOW_UP], False)),
        ({"waiting": [FOLLOW_UP], "running": [replace(A, sender_id=2)]}, Wait()),
        ({"waiting": [STEER], "running": [replace(A, sender_id=2)]}, Send([STEER], True)),
        ({"waiting": [FOLLOW_UP], "has_turn": True, "last_sender": 1}, Send([FOLLOW_UP], True)),
        ({"waiting": [B, NEW, FOLLOW_UP], "running": [A]}, Wait()),
        ({"waiting": [B, SH], "running": [A]}, SH),
        ({"waiting": [SH, B], "has_shell_command": True}, Send([B], False)),
        ({"waiting": [NEW, SH]}, Plain.CLOSE),
        ({"quiet_seconds": 900, "has_shell_command": True}, Wait()),
        ({"waiting": [A], "is_over_limit": True}, Wait()),
        ({"waiting": [SH], "is_over_limit": True}, SH),
        ({"waiting": [FOLLOW_UP], "running": [A], "is_over_limit": True}, Send([FOLLOW_UP], True)),
        ({"waiting": [run := replace(A, expires_at=NOW + 9)], "is_over_limit": True}, Skip([run], "limited")),
        ({"waiting": [FOLLOW_UP], "is_interrupting": True}, Wait()),
        ({"waiting": [forward := replace(FOLLOW_UP, forwarded=True)], "running": [A]}, Send([forward], True)),
        ({"waiting": [replace(FOLLOW_UP, typed_units=4000)], "running": [A]}, Wait(pytest.approx(1.3))),
        (
            {"waiting": [replace(FOLLOW_UP, files=FILES), SECOND], "running": [A], "is_fetching": True},
            Send([SECOND], True),
        ),
        ({"waiting": [goal := replace(B, command="goal")], "running": [A]}, Send([goal], False)),
        ({"waiting": [B, FOLLOW_UP], "running": [A], "question_message": 5}, Answer([FOLLOW_UP])),
        ({"waiting": [other := replace(B, sender_id=2)], "running": [A], "question_message": 1}, Wait()),
        (
            {
                "waiting": [meant := replace(other, replies_to_question=True)],
                "running": [A],
                "question_message": 1,
            },
            Answer([meant]),
        ),
        ({"waiting": [FOLLOW_UP], "running": [A], "question_message": 9}, Send([FOLLOW_UP], True)),
        ({"waiting": [replace(B, kind="queue")], "running": [A], "question_message": 1}, Wait()),
        (
            {"waiting": [spoken := replace(B, files=FILES)], "running": [A], "question_message": 1},
            Fetch([spoken]),
        ),
    ],
)
def test_the_next_step(given, step):
    assert next_step(facts(**given)) == step


@pytest.mark.parametrize(
    ("given", "doing", "is_shown", "is_timed"),
    [
        ({"is_asking": True, "running": [A]}, Activity.ASKING, True, False),
        ({"running": [A], "waiting": [B], "background": 1}, Activity.RUNNING, True, True),
        ({"has_turn": True}, Activity.RUNNING, True, True),
        ({"has_turn": True, "phase": Phase.CLOSING}, Activity.IDLE, False, False),
        (DOWN | {"running": [A], "outage_seconds": 1}, Activity.RUNNING, False, False),
        ({"waiting": [A], "background": 1}, Activity.PREPARING, True, False),
        (BLOCKED | {"waiting": [A]}, Activity.PREPARING, False, False),
        ({"waiting": [replace(A, expires_at=NOW - 1)]}, Activity.IDLE, False, False),
        ({"background": 1}, Activity.IDLE, False, False),
        ({"background": 1, "background_leads_to_turn": True}, Activity.BACKGROUND, True, False),
        ({"waiting": [SH], "has_shell_command": True}, Activity.IDLE, False, False),
        ({"waiting": [A], "is_over_limit": True}, Activity.PREPARING, False, False),
        ({"running": [A], "is_over_limit": True, "holds_calls": True}, Activity.ASKING, True, False),
    ],
)
def test_the_activity_and_what_follows_from_it(given, doing, is_shown, is_timed):
    now = facts(**given)
    assert (activity(now), state.shows_progress(now), state.counts_time(now)) == (doing, is_shown, is_timed)


def test_no_phase_is_a_trap_and_only_a_retry_leaves_blocked():
    for start in Phase:
        reached = {start}
        for _ in Phase:
            reached |= {after(phase, cause) for phase in reached for cause in Cause}
        assert reached == set(Phase)
    assert [cause for cause in Cause if after(Phase.BLOCKED, cause) is not Phase.BLOCKED] == [Cause.RETRY]


works = st.one_of(
    st.builds(
        Prompt,
        kind=st.sampled_from(["prompt", "prompt", "follow_up", "steer", "queue"]),
        sender_id=st.sampled_from([1, 2]),
        typed_units=st.sampled_from([5, 3000]),
        album=st.sampled_from([None, None, "x"]),
        forwarded=st.booleans(),
        files=st.sampled_from([(), (), FILES]),
    ),
    st.builds(Skill, name=st.sampled_from(["known", "typo"])),
    st.builds(DshCommand),
    st.builds(ModelChoice),
    st.builds(ShellCommand),
    st.builds(Switch, kind=st.just("new")),
)


class World(RuleBasedStateMachine):
    """Anything may happen between two steps. Each step is carried out as the runner would."""

    def __init__(self):
        super().__init__()
        self.facts = facts(phase=Phase.CLOSED)
        self.last_id = 0
        self.ran, self.stopped, self.switches = set(), set(), set()

    def change(self, cause=None, **changes):
        phase = after(self.facts.phase, cause) if cause else self.facts.phase
        self.facts = replace(self.facts, phase=phase, **changes)
        if not self.facts.is_asking:
            self.facts = replace(self.facts, question_message=None)

    def revise(self, batch, change):
        changed = (change(work) if work in batch else work for work in self.facts.waiting)
        self.change(waiting=[work for work in changed if work])

    @rule(work=works, age=st.sampled_from([0, 0, 0, 7200]), expires=st.booleans())
    def arrive(self, work, age, expires):
        self.last_id, now = self.last_id + 1, self.facts.now
        work = replace(work, id=self.last_id, message_id=self.last_id, received_at=now, sent_at=now - age)
        if expires and isinstance(work, Prompt):
            work = replace(work, expires_at=now + 120)
        self.change(None if isinstance(work, Switch) else Cause.RETRY, waiting=[*self.facts.waiting, work])

    @rule()
    def stop(self):
        dropped = [work for work in self.facts.waiting if not isinstance(work, Switch)]
        self.stopped |= {work.id for work in dropped}
        self.revise(dropped, lambda work: None)
        self.change(Cause.CLOSE, running=[], is_asking=False)

    @rule(seconds=st.sampled_from([0.5, 10, 1000]))
    def time_passes(self, seconds):
        down = self.facts.outage_seconds
        self.change(
            now=self.facts.now + seconds, quiet_seconds=seconds, outage_seconds=down and down + seconds
        )

    @rule(
        name=st.sampled_from(["is_sorting", "has_project", "is_wanted", "is_over_limit"]), value=st.booleans()
    )
    def surroundings_change(self, name, value):
        self.change(**{name: value})

    @rule()
    def dsh_dies(self):
        nothing = {"has_turn": False, "is_asking": False, "background": 0}
        self.change(Cause.LOST, runtime_is_up=False, outage_seconds=0.1, outage_is_told=False, **nothing)

    @rule()
    def dsh_is_back(self):
        self.change(runtime_is_up=True, outage_seconds=None)

    @rule()
    def something_fails(self):
        self.change(Cause.FAILED, has_turn=False, is_asking=False, background=0, is_wanted=False)

    @precondition(lambda self: self.facts.phase is Phase.OPEN)
    @rule(asks=st.booleans(), background=st.integers(0, 2))
    def the_agent_acts(self, asks, background):
        self.change(has_turn=True, is_asking=asks, background=background)
        self.change(question_message=self.last_id if asks else None)

    @rule()
    def dsh_finishes(self):
        nothing = {"has_turn": False, "is_asking": False, "background": 0}
        if self.facts.phase is Phase.OPENING:
            self.change(Cause.REPLAYED, running=[], was_cut_off=True, is_wanted=False)
        elif self.facts.phase is Phase.CLOSING:
            self.change(Cause.DISPOSED, was_cut_off=False, **nothing)
        elif self.facts.phase is Phase.OPEN:
            self.change(running=[], **nothing)

    @rule(times=st.integers(1, 4))
    def the_runner_steps(self, times):
        for _ in range(times):
            self.step()

    def step(self):
        before, step = self.facts, next_step(self.facts)
        batch = state.work_of(step)
        assert all(work in before.waiting for work in batch)
        match step:
            case Wait():
                assert step.seconds > 0
                return step
            case Plain.OPEN:
                assert before.phase is Phase.CLOSED and before.runtime_is_up
                self.change(Cause.NEEDED)
            case Plain.CLOSE:
                assert not before.running
                self.change(Cause.CLOSE)
            case Plain.TELL_OUTAGE:
                self.change(outage_is_told=True)
            case Plain.BLOCK_ON_PROJECT:
                self.something_fails()
            case Skip() | AskIfWanted():
                self.revise(batch, lambda work: None)
            case LookUp():
                self.revise(batch, lambda work: work.as_prompt(work.name) if work.name == "known" else None)
            case Fetch():
                self.revise(batch, lambda work: replace(work, files=IMAGES))
            case CheckImages():
                self.revise(batch, lambda work: replace(work, images_checked=True))
            case Switch():
                assert before.phase is Phase.BLOCKED or (
                    before.phase is Phase.CLOSED and not before.was_cut_off
                )
                self.revise(batch, lambda work: None)
                self.change(Cause.RETRY, running=[], was_cut_off=False, is_wanted=True)
            case Send() | Answer() | DshCommand() | ModelChoice() | ShellCommand():
                self.hand_over(step, batch)
        assert self.facts != before, "a step that changes nothing would be repeated for ever"
        return step

    def hand_over(self, step, batch):
        now, ids = self.facts, {work.id for work in batch}
        assert now.phase is Phase.OPEN and not now.is_sorting
        assert not ids & (self.ran | self.stopped)
        assert not any(isinstance(work, Switch) and work.id < max(ids) for work in now.waiting)
        assert all(now.now - work.sent_at < 7200 or work.received_at == work.sent_at for work in batch)
        if isinstance(step, Send):
            assert step.joins_turn or not (now.running or now.is_over_limit)
            assert (
                not step.joins_turn or batch[0].kind == "steer" or batch[0].sender_id == state.whose_turn(now)
            )
        if isinstance(step, Send | Answer):
            assert not any(work.unfetched or (work.images and not work.images_checked) for work in batch)
            assert all(work.expires_at is None or work.expires_at > now.now for work in batch)
        if batch[0].kind in ("prompt", "queue") and not isinstance(step, Answer):
            assert batch[0] == now.waiting[0], "what has a turn of its own keeps its place"
        self.ran |= ids
        self.revise(batch, lambda work: None)
        if isinstance(step, Send):
            self.change(running=[*now.running, *batch])

    @invariant()
    def an_idle_conversation_shows_no_progress(self):
        if not (self.facts.waiting or self.facts.running or self.facts.has_turn):
            assert not state.shows_progress(self.facts)
            assert not state.counts_time(self.facts)

    def teardown(self):
        """However it got here: once the world is well again, all work ends and the session is closed."""
        self.dsh_is_back()
        self.change(Cause.RETRY, is_sorting=False, has_project=True, is_over_limit=False)
        for _ in range(20 + 10 * self.last_id):
            self.dsh_finishes()
            if isinstance(step := self.step(), Wait) and step.seconds < math.inf:
                self.time_passes(step.seconds + 0.001)
                self.change(quiet_seconds=state.IDLE_SECONDS)
        assert (self.facts.waiting or [], self.facts.running or []) == ([], [])
        assert (self.facts.phase, next_step(self.facts)) == (Phase.CLOSED, Wait())


TestAnySequenceOfEvents = World.TestCase
