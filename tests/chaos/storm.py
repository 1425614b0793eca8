"""One seeded run. The seed fixes the plan; the timing of processes still varies."""

import contextlib
import random
import re
import time
from collections import Counter

import psutil

from tests.chaos.checker import check, is_first_step, tag_of
from tests.kit.bridge import Bridge, is_alive
from tests.kit.clock import Clock
from tests.kit.model import Model, Reply, tool
from tests.kit.rules import Refusal, flood
from tests.kit.server import wait_until
from tests.kit.telegram import USER, Telegram

VICTIMS = [["bridge"], ["runtime"], ["bridge", "runtime"]]
FAULTS = [flood(1), Refusal(500, "Internal Server Error: restart"), 502, "reset", "hang", "swallow"]
FAULT_RATE = 0.06
# Only so that a hang costs seconds instead of half a minute.
SHORT_TIMEOUTS = {
    "telegram.api.CALL_SECONDS": 3,
    "telegram.polling.POLL_SECONDS": 1,
    "telegram.polling.POLL_GRACE_SECONDS": 3,
}
JOB = {"id": "tick", "cron": "* * * * *", "prompt": "report"}


class Storm:
    def __init__(self, bridge, seed, chats, code=""):
        self.bridge, self.telegram, self.model = bridge, bridge.telegram, bridge.model
        self.seed, self.chance = seed, random.Random(seed)
        self.chats = [USER + number for number in range(chats)]
        self.asked, self.kills, self.faults = {}, Counter(), Counter()
        self.points_hit, self.points_tried = Counter(), Counter()
        self._orphans, self._places = [], set()
        self._minute = 1_800_000_000
        self._clock = Clock(bridge, self._minute)
        self._code = self._clock.code + code
        bridge.allow(*self.chats)
        bridge.configure(enableSchedules=True, timeZone="UTC", jobs=[JOB])
        self.model.fallback = self._reply

    def _reply(self, request):
        tag = tag_of(request.prompt)
        kind = random.Random(f"{self.seed} {tag}").choice(
            ["instant", "instant", "stream", "long", "tool", "file"]
        )
        if kind in ("tool", "file") and not is_first_step(request):
            return Reply(f"A({tag})#2 done")
        if kind == "file":
            (self.bridge.workspace / f"A({tag})#1").write_text(f"A({tag})#1")
            return tool("present", files=[{"path": f"A({tag})#1"}])
        if kind == "tool":
            return tool("glob", f"A({tag})#1 looking", pattern="none")
        if kind == "long":
            return Reply("\n\n".join(f"A({tag})#{piece} {'x' * 2500}" for piece in (1, 2)))
        return Reply([f"A({tag})#{piece} " for piece in range(1, 5)], pace=0.15 * (kind == "stream"))

    def _ask(self, chat=None, topic=None):
        tag = str(len(self.asked))
        chat = chat or self.chance.choice(self.chats)
        self._places.add((chat, topic))
        if self.chance.random() < 0.1:
            self.asked[tag] = self.telegram.attach(
                b"data", f"{tag}.txt", caption=f"P({tag})", chat=chat, topic=topic
            )
        else:
            self.asked[tag] = self.telegram.say(f"P({tag})", chat=chat, topic=topic)

    def _tick(self):
        self._minute += 60
        self._clock.set(self._minute)

    def _start_faults(self):
        chance = random.Random(self.seed)

        def pick():
            effect = chance.choice(FAULTS)
            self.faults[getattr(effect, "code", effect)] += 1
            return effect

        return self.telegram.fail("*", pick, float("inf"), lambda params: chance.random() < FAULT_RATE)

    def _launch(self, point=None, victims=()):
        self.bridge.inject(SHORT_TIMEOUTS, self._code, {"point": point, "victims": victims})
        self.bridge.launch()

    def _live_and_die(self, messages):
        """Start the bridge, give it work, and kill it: at a chosen point, or at a random moment."""
        bridge, victims = self.bridge, self.chance.choice(VICTIMS)
        known = sorted(set(re.findall(r"KIT passed (\S+)", bridge.log)))
        self.chance.shuffle(known)
        point = min(known, key=lambda p: 3 * self.points_hit[p] + self.points_tried[p], default=None)
        point = point if self.chance.random() < 0.7 else None
        self.points_tried[point] += 1
        self._launch(point, victims)

        def has_crashed():
            return "KIT crashed" in bridge.latest_log

        wait_until(
            lambda: "Workspace" in bridge.latest_log or bridge.process.poll() is not None, "a start", 90
        )
        self._tick()
        if point and self.points_tried[point] > 1 and not self.points_hit[point]:
            # Some points are passed only in a new conversation, or after a refused send.
            self._ask(topic=len(self.asked))
            self.telegram.fail("sendMessage", flood(1), 3)
        for _ in range(messages):
            self._ask()
            time.sleep(self.chance.uniform(0, 0.25))
        end = time.monotonic() + (2.5 if point else self.chance.uniform(0, 0.7))
        wait_until(lambda: has_crashed() or time.monotonic() > end)
        self._orphans += bridge.descendants()
        if has_crashed():
            self.points_hit[point] += 1
        else:
            assert bridge.process.poll() is None, bridge.latest_log
            self._kill(victims)
        self.kills["+".join(victims)] += 1
        if "bridge" not in victims:
            # It must get by on its own for a while, before it too is killed.
            self._ask()
            time.sleep(self.chance.uniform(1.5, 3))
            assert bridge.process.poll() is None, bridge.latest_log
            self._kill(["bridge"])
            self.kills["bridge"] += 1
        bridge.process.wait()

    def _kill(self, victims):
        children = self.bridge.descendants()
        self._orphans += children
        for child in children * ("runtime" in victims):
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
        if "bridge" in victims:
            self.bridge.process.kill()

    def run(self, messages, kills, progress=lambda storm: None):
        faults = self._start_faults()
        while self.kills.total() < kills or len(self.asked) < messages:
            self._live_and_die(
                max(1, round(1.4 * (messages - len(self.asked)) / max(1, kills - self.kills.total())))
            )
            progress(self)
        faults.times = 0
        self._launch()
        self.bridge.expect_log("Workspace")
        self.bridge.settle(seconds=900)
        # One more turn in each session shows the model server all that DSH remembers.
        for place in list(self._places):
            self._ask(*place)
        self._tick()
        time.sleep(0.5)
        self.bridge.settle()
        self.bridge.stop()
        assert not any(map(is_alive, self._orphans)), "a runtime outlived its bridge"
        assert "Traceback" not in self.bridge.log, self.bridge.log
        self.points = set(re.findall(r"KIT passed (\S+)", self.bridge.log))
        return check(self.asked, self.telegram, self.model)


@contextlib.contextmanager
def storm(seed, chats, code=""):
    with Telegram() as telegram, Model() as model, Bridge(telegram, model) as bridge:
        yield Storm(bridge, seed, chats, code)
