"""One seeded run. The seed fixes the plan; the timing of processes still varies."""

import contextlib
import random
import re
import time
from collections import Counter

import psutil

from tests.chaos import power
from tests.chaos.checker import check
from tests.chaos.people import People
from tests.chaos.script import Script, UnrulyModel
from tests.chaos.spells import Spells
from tests.kit.bridge import Bridge, is_alive
from tests.kit.clock import Clock
from tests.kit.rules import Refusal, flood
from tests.kit.server import wait_until
from tests.kit.telegram import USER, Telegram

POWER_CUT = ["bridge", "runtime", "power"]
VICTIMS = [["bridge"], ["runtime"], ["bridge", "runtime"], POWER_CUT]
FAULTS = [flood(1), Refusal(500, "Internal Server Error: restart"), 502, "reset", "hang", "swallow"]
FAULT_RATE = 0.06
# Only so that a hang costs seconds instead of half a minute.
SHORT_TIMEOUTS = {
    "telegram.api.CALL_SECONDS": 3,
    "telegram.budget._SHARED_PAUSE_SECONDS": 1,
    "telegram.polling.POLL_SECONDS": 1,
    "telegram.polling.POLL_GRACE_SECONDS": 3,
}
# What leads to the commits that chance seldom reaches in one short life.
LEADS = {
    "Attachments": ["attachment"],
    "Apologies": ["upload that fails"],
    "Courier._merge": ["unknown"] * 6,
    "Courier._try_later": ["upload that fails"],
    "Handover.look_up": ["unknown"],
    "Handover.switch": ["switch"],
    "Queue.finish": ["compact"],
    "Request.settling": ["prompt", "queue", "stop"],
    "Shell": ["sh"],
    "Session._dispose": ["prompt", "switch"],
}
JOB = {"id": "tick", "cron": "* * * * *", "prompt": "report"}


class Storm:
    def __init__(self, bridge, seed, chats, code=""):
        self.bridge, self.telegram, self.model = bridge, bridge.telegram, bridge.model
        self.seed, self.chance = seed, random.Random(seed)
        self.chats, bystander = [USER + number for number in range(chats)], USER + chats
        self.model.fallback = self.script = Script(seed, bridge.workspace)
        self.people = People(self.telegram, bridge.workspace, self.script, random.Random(seed), self.chats)
        self.spells = Spells(self.telegram, self.people, bystander)
        self.kills, self.faults, self.exits, self.lossy_cuts = Counter(), Counter(), [], 0
        self.points_hit, self.points_tried = Counter(), Counter()
        self.patience = 90  # seconds after which what has not happened is taken never to
        self._orphans = []
        self._minute = 1_800_000_000
        self._clock = Clock(bridge, self._minute)
        self._code = self._clock.code + code
        bridge.allow(*self.chats, bystander)
        bridge.configure(enableSchedules=True, timeZone="UTC", jobs=[JOB])

    @property
    def points(self):
        return set(re.findall(r"KIT passed (\S+)", self.bridge.log))

    def _tick(self):
        self._minute += 60
        self._clock.set(self._minute)

    def _start_faults(self):
        chance = random.Random(self.seed)

        def pick():
            effect = chance.choice(FAULTS)
            self.faults[getattr(effect, "code", effect)] += 1
            return effect

        self.telegram.fail("*", pick, float("inf"), lambda params: chance.random() < FAULT_RATE)

    def launch(self, streaming="edit", point=None, victims=()):
        bridge = self.bridge
        bridge.inject(SHORT_TIMEOUTS, self._code, {"point": point, "victims": victims})
        bridge.launch(streaming=streaming)
        wait_until(
            lambda: "Workspace" in bridge.latest_log or bridge.process.poll() is not None, "a start", 90
        )

    def _has_exited(self):
        """Call it only where we have not killed the bridge."""
        if (status := self.bridge.process.poll()) is not None:
            self.exits.append(f"status {status}: {self.bridge.latest_log.strip()[-200:]}")
        return status is not None

    def _choose_point(self, victims):
        known = sorted(self.points)
        if victims is POWER_CUT:
            # Elsewhere there is seldom anything for a cut to lose.
            known = sorted(set(re.findall(r"KIT unsynced (\S+)", self.bridge.log)))
        order = random.Random(self.chance.random())
        order.shuffle(known)
        point = min(known, key=lambda p: 3 * self.points_hit[p] + self.points_tried[p], default=None)
        if victims is POWER_CUT and (common := [p for p in known if self.points_hit[p]]):
            point = order.choice([point, *common])
        return point if self.chance.random() < 0.7 else None

    def live_and_die(self, messages, victims, point):
        """Start the bridge, give it work, and kill it: at a point around a commit, or at a random moment."""
        bridge, people = self.bridge, self.people
        self.points_tried[point] += 1
        self.launch(self.chance.choice(["edit", "edit", "edit", "draft"]), point, victims)

        def has_crashed():
            return "KIT crashed" in bridge.latest_log

        self._tick()
        if point and self.points_tried[point] > 1 and not self.points_hit[point]:
            # Some points are passed only in a new conversation, or after a refused send.
            people.send("prompt", (self.chats[len(people.acts) % len(self.chats)], len(people.acts)))
            self.telegram.fail("sendMessage", flood(1), 3)
        place = self.chance.choice(self.chats), None
        leads = next((kinds for site, kinds in LEADS.items() if site in (point or "")), [])
        for kind in leads + ["upload that fails"] * (self.chance.random() < 0.08):
            self._bring_about(kind, place)
        for _ in range(messages):
            people.do_something()
            time.sleep(self.chance.uniform(0, 0.25))
        end = time.monotonic() + max(2.5 * bool(point), self.chance.uniform(0, 0.7))
        wait_until(lambda: has_crashed() or time.monotonic() > end)
        self._orphans += bridge.descendants()
        has_ended = bridge.process.poll() is not None
        if not has_crashed() and has_ended and self._has_exited():
            return
        if not has_crashed():
            self._kill(victims)
        self.kills["power cut" if victims is POWER_CUT else "+".join(victims)] += 1
        if "bridge" not in victims:
            # It must get by on its own for a while, before it too is killed.
            people.do_something()
            time.sleep(self.chance.uniform(1.5, 3))
            if not self._has_exited():
                self._kill(["bridge"])
                self.kills["bridge"] += 1
        bridge.process.wait()
        self.points_hit.update([point] * has_crashed())
        if victims is POWER_CUT:
            self.lossy_cuts += power.cut(bridge.database)

    def _bring_about(self, kind, place):
        if kind == "attachment":
            self.people.attach(place)
        elif kind == "upload that fails":
            # Often enough for a notice with Retry.
            self.telegram.fail("sendDocument", 502, 3, lambda params: params["chat_id"] == place[0])
            self.people.send("prompt", place, "file")
        else:
            self.people.send(kind, place)

    def _kill(self, victims):
        children = self.bridge.descendants()
        self._orphans += children
        for child in children * ("runtime" in victims):
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
        if "bridge" in victims:
            self.bridge.process.kill()

    def rage(self, messages, kills, progress=lambda storm: None):
        self._start_faults()
        while self.kills.total() + len(self.exits) < kills or self.people.messages < messages:
            share = 1.3 * (messages - self.people.messages) / max(1, kills - self.kills.total())
            victims = self.chance.choice(VICTIMS)
            self.live_and_die(max(1, round(share)), victims, self._choose_point(victims))
            progress(self)

    def _patiently(self, condition):
        """The condition, or the end of our patience. Meanwhile a bridge that exits is started again."""
        end = time.monotonic() + self.patience

        def is_over():
            if self._has_exited():
                self.launch(self.bridge.settings["streaming"])
            return condition() or time.monotonic() > end

        return is_over

    def _settle(self):
        """What is still undone after this is for the checker to find."""

        def is_settled():
            with contextlib.suppress(AssertionError):
                self.bridge.settle(seconds=0.5)
                return True

        wait_until(self._patiently(is_settled), seconds=self.patience + 120)

    def _restart(self, streaming):
        if not self._has_exited():
            self.bridge.stop()
        self.launch(streaming)

    def calm_down(self):
        self.telegram.faults.clear()
        self.launch()
        self._settle()
        self.people.press_retry()
        self._settle()

    def cast(self, spells):
        """Drafts take the place of live messages, so their spells have a run of their own."""
        drafts = [spell for spell in spells if spell[0] == "sendMessageDraft"]
        self.spells.cast([spell for spell in spells if spell not in drafts], self.chats, self._patiently)
        if drafts:
            self._restart("draft")
            self.spells.cast(drafts, self.chats, self._patiently)
            self._restart("edit")

    def _probe(self, kind, must_say=""):
        places = dict.fromkeys(act.place for act in self.people.acts)
        probes = [self.people.send(kind, place, "instant") for place in places]
        self._settle()
        for probe in probes:
            probe.due, probe.must_say = time.monotonic(), must_say

    def finish(self):
        # One more turn in each session also shows the model server all that DSH remembers.
        self._tick()
        self._probe("prompt")
        self._probe("status", "🟢 Ready")
        if not self._has_exited():
            self.bridge.stop()
        assert not any(map(is_alive, self._orphans)), "a runtime outlived its bridge"
        return check(self.people.acts, self.telegram, self.model, self.exits, self.people.commands_run)

    def run(self, messages, kills, spells, progress=lambda storm: None):
        self.rage(messages, kills, progress)
        self.calm_down()
        self.cast(spells)
        return self.finish()

    @property
    def tracebacks(self):
        """The bridge contains its bugs, so one need not show in any count."""
        return re.findall(r"Traceback.*\n(?:[ |+].*\n)*.*", self.bridge.log)


@contextlib.contextmanager
def storm(seed, chats, code=""):
    with Telegram() as telegram, UnrulyModel() as model, Bridge(telegram, model) as bridge:
        yield Storm(bridge, seed, chats, code)


def point_in(log, start):
    return next(word for word in log.split() if word.startswith(start))
