"""A year of jobs and reminders on the real runtime, with a clock that jumps from one due time to the next.

The counts come from what the emulator and the model server saw. The database only says when to move on.
"""

import contextlib
import mmap
import os
import random
import re
import signal
import sys
import time
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import psutil

from tests.chaos.evidence import REPEAT_LABEL
from tests.kit.bridge import Bridge, is_alive
from tests.kit.images import png
from tests.kit.model import Model, Reply, tool
from tests.kit.server import wait_until
from tests.kit.telegram import Telegram

ZONE, FIRST_DAY, HOUR, DAY = ZoneInfo("Europe/Zurich"), date(2027, 1, 1), 3600, 86_400
# The last days are calm, so that each job gets to tell how many of its runs have failed.
CALM_DAYS = 8
# Name, hour and weekday. One daily job is in the hour that the clocks skip and repeat.
JOBS = [("daily", 7, None), ("watch", 7, None), ("night", 2, None)]
JOBS += [(f"weekly{number}", 7 if number % 2 else 18, number % 7) for number in range(17)]
ALLOWED_GROWTH = 1.15
_RUN = re.compile(r"scheduled job '(\w+)', for (\S+?)[,\]]")
_CLOCK = """
import mmap, time
from dsh_telegram import housekeeping
from dsh_telegram.conversation import allowance, state
from dsh_telegram.schedule import book, reports, scheduler
from dsh_telegram.telegram import budget
with open({path!r}, "r+b") as file:
    shared = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
time.time = book.clock = allowance.clock = lambda real=time.time: real() + shared[0]
def tend(self, real=reports.Reports.tend):
    shared[1] += 1
    return real(self)
reports.Reports.tend = tend
budget.Window.wait = budget.Bucket.wait = lambda *_: 0
scheduler.LOOK_EVERY_SECONDS, housekeeping.LOOK_EVERY_SECONDS, state.STALE_AFTER_SECONDS = 0.02, 0.1, 1e12
"""


def slots_of(hour, weekday, days):
    """Worked out without the bridge's library. On the day that 02:00 is skipped, this gives 03:00."""
    dates = (FIRST_DAY + timedelta(number) for number in range(days))
    return [
        datetime(each.year, each.month, each.day, hour, tzinfo=ZONE).timestamp()
        for each in dates
        if weekday in (None, each.weekday())
    ]


class Year:
    def __init__(self, bridge, seed, days, reminders, code=""):
        self.bridge, self.telegram, self.model = bridge, bridge.telegram, bridge.model
        self.chance, self.days, self.faults = random.Random(seed), days, Counter()
        self.start = datetime.combine(FIRST_DAY, datetime.min.time(), ZONE).timestamp()
        self.slots = {name: slots_of(hour, weekday, days) for name, hour, weekday in JOBS}
        last = self.start + (days - 1) * DAY
        # Each is asked for on some day before its time.
        times = sorted(self.chance.uniform(self.start + DAY, last) // 60 * 60 for _ in range(reminders))
        self.unasked = [(at - self.chance.uniform(HOUR, 9 * DAY), f"R{n}.", at) for n, at in enumerate(times)]
        self.reminders, self.early = {}, []  # by tag, when each is due
        self.did, self.stayed_quiet = defaultdict(set), set()  # by slot, the sessions that called a tool
        self.model_is_down_until = self.telegram_is_down_until = self.largest_request = self.seen = 0
        self.months = []
        (path := bridge.root / "clock").write_bytes(bytes(16))
        with path.open("r+b") as file:
            self._shared = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
        self.set_clock(self.start)
        bridge.inject(code=_CLOCK.format(path=str(path)) + code)
        (bridge.workspace / "page.txt").write_text("twenty bytes of text\n" * 1000)
        jobs = [
            {"id": name, "prompt": "report", "cron": f"0 {hour} * * {'*' if day is None else day + 1}"}
            for name, hour, day in JOBS
        ]
        bridge.configure(enableSchedules=True, timeZone=ZONE.key, jobs=jobs, streaming="off")
        self.telegram.limits, self.model.fallback = None, self.reply
        self.telegram.fail("sendMessage", "reset", float("inf"), lambda _: self.telegram_is_down)

    @property
    def now(self):
        return time.time() + self._shared[0]

    @property
    def telegram_is_down(self):
        return self.now < self.telegram_is_down_until

    def set_clock(self, moment):
        self._shared[0] = moment - time.time()

    def reply(self, request):
        self.model.requests.clear()  # a year of them would fill the memory
        if not (run := _RUN.search(request.prompt)):
            return self.ask_for_reminder(request)
        if self.now < self.model_is_down_until:
            return Reply(status=402)
        self.largest_request = max(self.largest_request, len(request.everything))
        slot = run[1], datetime.fromisoformat(run[2]).timestamp()
        if not request.results:
            if run[1] != "weekly0":
                return tool("read", file_path="page.txt")
            (self.bridge.workspace / "chart.png").write_bytes(png(64, 64, self.chance.randrange(256)))
            return tool("read_image", file_path="chart.png")
        self.did[slot].add(request.session)
        if run[1] == "watch" and self.chance.random() < 0.9:
            self.stayed_quiet.add(slot)
            return Reply(self.chance.choice(["NO_REPLY", "", "**NO_REPLY**"]))
        return Reply(f"J({slot[0]} {slot[1]:.0f}) {'and more words ' * 100}")

    def ask_for_reminder(self, request):
        if request.results:
            return Reply("It is set.")
        tag, at = request.prompt.split()[-2:]
        return tool("scheduled_jobs", action="create", reminder=tag, at=at)

    def settle(self):
        looks = self._shared[1]
        wait_until(lambda: self._shared[1] >= looks + 2, "the scheduler to look")
        busy = "SELECT 1 FROM inbox WHERE state IN ('new', 'waiting', 'running')"
        if not self.telegram_is_down:
            busy += " UNION SELECT 1 FROM outbox WHERE state = 'pending'"
        wait_until(lambda: not self.bridge.query(busy), "the bridge to settle", 120)
        for message in self.telegram.sent[self.seen :]:
            self.seen += 1
            if (found := re.search(r"(?m)^⏰ (R\d+\.)", message.text)) and self.now < self.reminders[
                found[1]
            ]:
                self.early.append(found[1])

    def remind(self):
        """Each in a new session, so that those pile up too."""
        for entry in [each for each in self.unasked if each[0] <= self.now]:
            self.unasked.remove(entry)
            tag, at = entry[1], max(entry[2], self.now // 60 * 60 + HOUR)
            self.reminders[tag], known = at, len(self.telegram.sent)
            self.telegram.say(f"/new remind me {tag} {datetime.fromtimestamp(at, ZONE).isoformat()}")

            def card(known=known):
                return next((m for m in self.telegram.sent[known:] if "this reminder?" in m.text), None)

            self.telegram.press(wait_until(card, "the reminder's card"), "Schedule it")
            self.settle()

    def next_moment(self, after):
        retries = self.bridge.query("SELECT json_extract(standing, '$.retry_at') FROM jobs")
        moments = [*self.reminders.values(), *(at for slots in self.slots.values() for at in slots)]
        return min((at for at in [*moments, *(at or 0 for (at,) in retries)] if at > after), default=None)

    def fault(self, moment):
        """Moves the clock to this moment, or past it."""
        chance, day = self.chance, (moment - self.start) / DAY
        kinds = ["model outage", "Telegram outage", "sleep", "clock set back"]
        # A kill would hide a leak, so the months between go without.
        kinds += ["kill", "kill of DSH", "power off"] * 6 * (day < 30 or day > self.days - 30)
        is_calm = day > self.days - CALM_DAYS - 3 or chance.random() > 0.012 * len(kinds)
        self.faults[kind := None if is_calm else chance.choice(kinds)] += 1
        processes = [psutil.Process(self.bridge.process.pid), self.bridge.runtime]
        if kind == "sleep":
            for process in processes:
                process.suspend()
        elif kind == "power off":
            self.bridge.kill()
        elif kind == "model outage":
            self.model_is_down_until = moment + chance.choice([20, 100, 2 * DAY])
        elif kind == "Telegram outage":
            self.telegram_is_down_until = moment + chance.uniform(0, 2 * DAY)
        self.set_clock(moment + (chance.uniform(HOUR, 3 * DAY) if kind in ("sleep", "power off") else 0.01))
        if kind == "sleep":
            for process in processes:
                process.resume()
        elif kind == "clock set back":
            self.settle()
            self.relive(moment, chance.choice([60, HOUR, 30 * HOUR]))
        elif kind in ("kill", "kill of DSH"):
            time.sleep(chance.uniform(0, 0.4))
            if kind == "kill":
                self.bridge.kill()
            else:
                (runtime := self.bridge.runtime).send_signal(signal.SIGKILL)
                wait_until(lambda: not is_alive(runtime), "DSH to be gone")
        if kind in ("kill", "power off"):
            self.bridge.start()

    def relive(self, moment, seconds):
        reached, again = self.now, moment - seconds
        while again and again <= moment:
            self.set_clock(again + 0.01)
            self.settle()
            again = self.next_moment(again)
        self.set_clock(reached)

    def measure(self):
        disk = 0
        for folder, _, names in os.walk(self.bridge.data):
            for name in (name for name in names if not name.endswith(("-wal", "-shm"))):
                with contextlib.suppress(FileNotFoundError):  # the bridge may be pruning
                    disk += Path(folder, name).stat().st_size
        bridge, runtime = psutil.Process(self.bridge.process.pid), self.bridge.runtime
        sizes = {"request": self.largest_request, "disk": disk}
        self.months.append(sizes | {"bridge": bridge.memory_info().rss, "DSH": runtime.memory_info().rss})
        self.largest_request = 0

    def live(self):
        self.bridge.start()
        done = self.start
        while moment := self.next_moment(done):
            self.fault(max(moment, self.now))
            done = self.now
            self.settle()
            if not self.telegram_is_down:
                self.remind()
            if done - self.start > (len(self.months) + 1) * 30 * DAY:
                self.measure()
            print(f"\rday {(done - self.start) // DAY:.0f}", end="", file=sys.stderr)

    def check(self):
        """Returns the offending cases of each kind."""
        texts = [message.history[0][1] for message in self.telegram.messages()]
        arrived, unlabelled, told = set(), Counter(), Counter()
        for text in texts:
            keys = [(name, int(at)) for name, at in re.findall(r"J\((\w+) (\d+)\)", text)]
            keys += re.findall(r"(?m)^⏰ (R\d+\.)", text)
            arrived.update(keys)
            unlabelled.update([] if text.startswith(REPEAT_LABEL) else keys)
            for name, count in re.findall(r"(\w+) (?:missed|works again, after) (its|\d+)", text):
                told[name] += 1 if count == "its" else int(count)
        silent = {
            name: sum((name, at) not in arrived | self.stayed_quiet for at in slots)
            for name, slots in self.slots.items()
        }
        self.told = told.total()
        return {
            "runs lost": [
                f"{name}: {count - told[name]}" for name, count in silent.items() if count > told[name]
            ],
            "reminders lost, or early": sorted(set(self.reminders) - arrived) + self.early,
            "runs or reminders twice": [slot for slot, sessions in self.did.items() if len(sessions) > 1]
            + [key for key, count in unlabelled.items() if count > 1],
            "quiet runs that rang": [
                text for text in texts if "NO_REPLY" in text or "without saying" in text
            ],
            "sizes that grew": grown(self.months[1:-1]),
        }


def grown(months):
    """The mean of the last three is held against that of the first three, since memory comes and goes."""
    return [
        name
        for name in (months[0] if len(months) >= 6 else ())
        if sum(month[name] for month in months[-3:])
        > ALLOWED_GROWTH * sum(month[name] for month in months[:3])
    ]


def run(seed, days, reminders, code=""):
    """Returns the offending cases of each kind, and a report."""
    with Telegram() as telegram, Model() as model, Bridge(telegram, model) as bridge:
        year = Year(bridge, seed, days, reminders, code)
        try:
            year.live()
        finally:
            assert "Traceback" not in bridge.log, bridge.log[-6000:]
        broken, slots = year.check(), sum(map(len, year.slots.values()))
    del year.faults[None]
    report = [
        f"{days} days: {len(JOBS)} jobs with {slots} slots, and {len(year.reminders)} reminders; {dict(year.faults)}",
        f"{len(year.stayed_quiet)} runs stayed quiet, and {year.told} were told as missed or failed",
    ]
    for name in year.months[0] if year.months else ():
        unit, size = ("kB", 1e3) if name == "request" else ("MB", 1e6)
        report.append(
            f"{name} by month, {unit}: " + " ".join(f"{month[name] / size:.1f}" for month in year.months)
        )
    return broken, report
