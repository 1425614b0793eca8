import pytest

from tests.chaos.checker import check
from tests.chaos.storm import storm
from tests.kit.model import Reply
from tests.kit.server import wait_until


def test_a_short_storm_breaks_no_promise():
    with storm(seed=7, chats=4) as run:
        broken = run.run(messages=40, kills=10)
        assert run.points_hit
        assert run.faults
    assert not any(broken.values()), broken


IMPORTS = """
import dataclasses
from dsh_telegram.conversation import follower, session
from dsh_telegram.delivery import outgoing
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


@pytest.mark.parametrize("kind", WITHOUT)
@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])
def test_the_checker_fails_when_a_safeguard_is_taken_out(bridge, telegram, model, kind, guarded):
    model.fallback = lambda request: Reply(
        "\n\n".join(f"A({request.prompt[2]})#{n} {'x' * 2500}" for n in (1, 2))
    )
    bridge.inject(crash={"point": None, "victims": []})
    bridge.start(streaming="off")
    asked = {"0": telegram.say("P(0)")}
    bridge.settle()
    bridge.stop()
    site = CRASH_IN.get(kind, "Outcomes.deliver")
    point = next(word for word in bridge.log.split() if word.startswith(f"before:{site}:"))
    bridge.inject(crash={"point": point, "victims": ["bridge"]})
    bridge.start()
    asked["1"] = telegram.say("P(1)")
    wait_until(lambda: bridge.process.poll() is not None, "the crash")
    bridge.inject(code="" if guarded else IMPORTS + WITHOUT[kind])
    bridge.start()
    asked["2"] = telegram.say("P(2)")
    telegram.expect("A(2)#2")
    telegram.expect("A(2)#1")
    broken = check(asked, telegram, model)
    assert not any(broken.values()) if guarded else broken[kind], broken
