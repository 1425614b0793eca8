"""Each count of the chaos run rises when its safeguard is taken out. `make chaos` runs this first."""

import random

import pytest

from tests.chaos import undoing, year
from tests.chaos.checker import check
from tests.chaos.people import People
from tests.chaos.script import Script
from tests.chaos.storm import point_in, storm
from tests.kit.model import held
from tests.kit.server import wait_until
from tests.kit.telegram import USER

CHAT = USER, None


IMPORTS = """
import dataclasses
from dsh_telegram import containment
from dsh_telegram.commands import status
from dsh_telegram.conversation import follower, queue, session
from dsh_telegram.delivery import courier, outgoing, sender
from dsh_telegram.store import inbox, outbox
"""
# Each takes one safeguard out. The scene is one in which the real bridge needs it.
WITHOUT = {
    "lost messages": "inbox.Inbox.before_unrouted = lambda self: 2",
    "lost answers": """
def skip_replayed(self, event, real=session.Session.on_event):
    if self.phase is session.Phase.OPEN or not isinstance(event, session.events.Said):
        real(self, event)
session.Session.on_event = skip_replayed
""",
    "prompts run twice": """
async def open_from_the_end(self, record, real=session.Session._open_when_free):
    return await real(self, dataclasses.replace(record, cursor=10**6))
session.Session._open_when_free = open_from_the_end
""",
    "unlabelled repeats": "outgoing.Outgoing.labelled = lambda self: self",
    "answers out of order": """
def add_in_front(self, chat_id, place, body, real=outbox.Outbox.add):
    first = self.lane(chat_id, place.lane, 1)
    self.put_first(first[0], [body], False) if first else real(self, chat_id, place, body)
outbox.Outbox.add = add_in_front
""",
}
CRASH_IN = {"lost messages": "Request.enqueue", "unlabelled repeats": "Courier._finish"}


@pytest.fixture
def people(bridge, telegram, model):
    model.fallback = script = Script(0, bridge.workspace)
    return People(telegram, bridge.workspace, script, random.Random(0), [USER])


def crash_and_go_on(bridge, people, site, code=""):
    bridge.inject(crash={"point": None, "victims": []})
    bridge.start(streaming="off")
    people.send("prompt", CHAT, "long")
    bridge.settle()
    bridge.stop()
    bridge.inject(crash={"point": point_in(bridge.log, f"before:{site}:"), "victims": ["bridge"]})
    bridge.start()
    people.send("prompt", CHAT, "long")
    wait_until(lambda: bridge.process.poll() is not None, "the crash")
    bridge.inject(code=code)
    bridge.start()
    people.send("queue", CHAT, "long")
    bridge.telegram.expect("A(2)#2")
    bridge.telegram.expect("A(2)#1")
    return check(people.acts, bridge.telegram, bridge.model)


@pytest.mark.parametrize("site", ["Outcomes.deliver", *CRASH_IN.values()])
def test_the_checker_passes_with_every_safeguard_in(bridge, people, site):
    broken = crash_and_go_on(bridge, people, site)
    assert not any(broken.values()), broken


@pytest.mark.parametrize("kind", WITHOUT)
def test_the_checker_fails_when_a_safeguard_is_taken_out(bridge, people, kind):
    broken = crash_and_go_on(bridge, people, CRASH_IN.get(kind, "Outcomes.deliver"), IMPORTS + WITHOUT[kind])
    assert broken[kind], broken


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])
def test_a_prompt_that_runs_after_stop_dropped_it_is_counted(bridge, telegram, model, people, guarded):
    model.on("P(0)", held())
    only_counts = "queue.Queue.drop = lambda self, batch: len(batch)"
    bridge.inject(code="" if guarded else IMPORTS + only_counts)
    bridge.start(streaming="off")
    people.send("prompt", CHAT)
    model.expect("P(0)")
    people.send("skill", CHAT, "instant")
    people.send("stop", CHAT)
    bridge.settle()
    broken = {kind: cases for kind, cases in check(people.acts, telegram, model).items() if cases}
    assert broken == ({} if guarded else {"prompts run twice": ["1 after /stop"]})


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])
def test_a_follow_up_that_a_crash_kept_from_the_model_is_counted(bridge, telegram, model, people, guarded):
    model.on("P(0)", held())
    bridge.start(streaming="off")
    people.send("prompt", CHAT)
    model.expect("P(0)")
    follow_up = people.send("prompt", CHAT, "instant")
    wait_until(lambda: telegram.reactions.get((USER, follow_up.message_id)))
    bridge.kill()
    drops_it = "queue.Queue.put_back = lambda self, batch: self.move(list(batch), 'done')"
    bridge.inject(code="" if guarded else IMPORTS + drops_it)
    bridge.start()
    telegram.expect("cut off by a restart")
    people.send("queue", CHAT, "instant")
    bridge.settle()
    broken = {kind: cases for kind, cases in check(people.acts, telegram, model).items() if cases}
    assert broken == ({} if guarded else {"lost messages": ["1"]})


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])
def test_an_exit_is_counted_when_a_bug_is_not_contained(guarded):
    bug = """
async def fail_the_first(self, request, real=status.Status.show):
    if request.entry_id == 1:
        request.ignore()
        raise ValueError("a bug")
    await real(self, request)
status.Status.show = fail_the_first
"""
    with storm(0, 1, IMPORTS + bug + "containment.Fatal = Exception" * (not guarded)) as run:
        run.launch()
        run.people.send("status", CHAT)
        wait_until(lambda: run.telegram.sent or run.bridge.process.poll() is not None, "the bug")
        broken = run.finish()
    assert len(broken["exits of the bridge"]) == (not guarded), broken
    assert not broken["chats left stuck"]


def test_a_stuck_chat_is_counted_when_all_writes_share_a_lane():
    one_lane = "sender.lane_of = lambda write, rank: 'all'; courier.TIDYING_TRIES = 10**6"
    with storm(0, 1, IMPORTS + one_lane) as run:
        run.launch()
        run.telegram.fail("deleteMessage", 502, float("inf"))
        run.people.send("prompt", CHAT, "slow")
        wait_until(lambda: run.telegram.calls_to("deleteMessage"), "a removal")
        run.patience = 1
        broken = run.finish()
    for symptom in ("prompt", "status", "live message"):
        assert any(symptom in case for case in broken["chats left stuck"]), broken


@pytest.mark.needs("bwrap")
def test_an_undo_that_is_left_half_done_is_counted():
    forgets = """
from dsh_telegram.conversation.switching import Switching
async def done_first(self, work, real=Switching.carry_out):
    self._queue.move([work], "done")
    await real(self, work)
Switching.carry_out = done_first
"""
    wrong, kills = undoing.run(seed=0, rounds=2, code=forgets)
    assert (bool(wrong), kills.total() >= 2) == (True, True)


def test_the_year_counts_what_a_scheduler_drops():
    drops_the_rest = """
def only_one(self, record, *times, real=scheduler.Scheduler.start):
    if record.id == "daily":
        real(self, record, *times)
scheduler.Scheduler.start = only_one
"""
    broken, _ = year.run(seed=0, days=3, reminders=1, code=drops_the_rest)
    assert ("night: 3" in broken["runs lost"], "daily: 3" in broken["runs lost"]) == (True, False)
    assert broken["reminders lost, or early"] == ["R0."]
    steady, growing = ([{"disk": 100 + step * month} for month in range(10)] for step in (1, 5))
    assert (year.grown(steady), year.grown(growing)) == ([], ["disk"])
