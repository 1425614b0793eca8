"""Each job at a usual size and at ten times that."""

import contextlib
import os
import re
import sys
import time
from pathlib import Path

from bench.rig import NO_BUDGET, STALL_MONITOR, Stalls, answer_seconds, megabytes, ms, report, rig
from dsh_telegram.store import Store
from tests.kit.bridge import REPOSITORY
from tests.kit.clock import Clock
from tests.kit.images import picture
from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import USER

SECTION = """## Step {0}

Change **`handler_{0}`** as [the guide](https://example.org/{0}) says, and _then_ run it again.

- first point
- second point

```python
def handler_{0}(request):
    return respond(request, {0})
```

"""


@contextlib.contextmanager
def watched(code=""):
    with rig() as (bridge, telegram, model):
        bridge.inject(code=STALL_MONITOR + code)
        if code == NO_BUDGET:
            telegram.limits = None
        yield bridge, telegram, model


def warm(bridge, **settings):
    bridge.start(**settings)
    answer_seconds(bridge.telegram, f"warm {time.time()}")
    time.sleep(1)
    return Stalls(bridge)


def big_answers():
    for kilobytes in (40, 400):
        text = "".join(SECTION.format(number) for number in range(kilobytes * 5))[: kilobytes * 1000]
        with watched() as (bridge, telegram, model):
            pieces = [text[at : at + 100] for at in range(0, len(text), 100)]
            model.on("write", Reply(pieces, pace=5 / len(pieces)))
            stalls = warm(bridge)
            telegram.say("write")
            time.sleep(5)
            first = telegram.expect("Step 0")
            delay = (first.at - model.expect("write").finished_at) * 1000
            report(
                f"A {kilobytes} KB answer, streamed for 5 s",
                f"sent {delay:.0f} ms after its last word; {stalls}",
            )


ODD_ANSWERS = {
    "600 formulas": r"So \(x^{n+1} \le \frac{a+b}{\sqrt{2}}\). " * 600,
    "a table of 249 columns and 990 short rows": "|a" * 249 + "\n" + "|-" * 249 + "\n" + "|a\n" * 990,
    "12,000 list items": "- +\n" * 12_000,
    "1 MB with no break": "x" * 10**6,
}


def odd_inputs():
    with watched() as (bridge, telegram, model):
        warm(bridge)
        for number, (name, text) in enumerate(ODD_ANSWERS.items()):
            pieces = [text[at : at + len(text) // 100] for at in range(0, len(text), len(text) // 100)]
            model.on(f"odd {number}", Reply(pieces, pace=0.03))
            stalls = Stalls(bridge)
            telegram.say(f"odd {number}")
            time.sleep(4)
            bridge.settle()
            report(f"An answer of {name}", stalls)
        telegram.say("/new")
        model.on("big call", tool("write", file_path="big", content="x" * 2 * 10**6), "Written.")
        stalls = Stalls(bridge)
        answer_seconds(telegram, "big call", "Written.")
        report("A tool call of 2 MB", stalls)


def backlogs():
    for count in (2000, 20_000):
        with watched() as (bridge, telegram, model):
            model.on("busy", held())
            stalls = warm(bridge, streaming="off")
            telegram.say("busy")
            time.sleep(1)
            start = time.monotonic()
            with telegram.at_once():
                for number in range(count):
                    telegram.say(f"number {number}")
            refusal = telegram.expect("Not taken", seconds=120).at - start
            report(f"{count:,} messages at once", f"one refusal after {refusal:.1f} s; {stalls}")
    with watched() as (bridge, telegram, model):
        warm(bridge, streaming="off")
        with telegram.at_once():
            for number in range(200):
                telegram.say(f"/queue number {number}")
        model.expect("number 199")
        waits = [answer_seconds(telegram, "/status", "Queue: ") for _ in range(9)]
        report(
            "`/status` behind 200 undelivered answers",
            f"{ms(waits):.0f} ms; worst {max(waits) * 1000:.0f} ms",
        )


def _turns(bridge, count, chats=(USER,), fresh=False):
    telegram = bridge.telegram
    for done in range(0, count, 50):
        with telegram.at_once():
            for chat in chats:
                for text in ["/new"] * fresh + [f"/queue turn {done + number}" for number in range(50)]:
                    telegram.say(text, chat=chat)
        bridge.settle(seconds=600)
        for record in (bridge.model.requests, telegram.sent, telegram.calls):
            record.clear()


def long_sessions():
    with watched(NO_BUDGET) as (bridge, telegram, _):
        for turns, more in ((100, 100), (1000, 900)):
            bridge.start()
            _turns(bridge, more)
            turn = ms([answer_seconds(telegram, f"timed {turns} {number}.") for number in range(9)])
            bridge.stop()
            bridge.start()
            stalls = Stalls(bridge)
            resume = answer_seconds(telegram, f"resumed {turns}") * 1000
            report(
                f"A session of {turns:,} turns",
                f"a turn {turn:.0f} ms; resume and answer {resume:.0f} ms; {stalls}",
            )
            bridge.stop()


def big_databases():
    for messages in (10_000, 100_000):
        with watched() as (bridge, telegram, _):
            with contextlib.closing(Store(bridge.database)) as store, store.transaction():
                for number in range(messages):
                    store.inbox.assign(id := store.inbox.add(10**6 + number, {}), 1, 10**6 + number, "")
                    store.inbox.move([id], "done")
            start = time.monotonic()
            stalls = warm(bridge)
            poll = (telegram.calls_to("getUpdates")[0].at - start) * 1000
            samples = [time.sleep(1) or answer_seconds(telegram, f"timed {number}.") for number in range(9)]
            report(
                f"A database of {messages:,} messages",
                f"first poll {poll:.0f} ms; a turn {ms(samples):.0f} ms; {stalls}",
            )


def _peak_megabytes(bridge):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{bridge.process.pid}/status").read_text())[1]) / 1024


def files():
    for size in (2, 20, 50):
        with watched() as (bridge, telegram, model):
            content = os.urandom(size * 2**20)
            telegram.local_folder = bridge.root if size > 20 else None
            stalls, before = warm(bridge), _peak_megabytes(bridge)
            start = time.monotonic()
            telegram.attach(content, "data.bin")
            inwards = (model.expect("data.bin").at - start) * 1000
            time.sleep(1)
            start = time.monotonic()
            telegram.say("/get telegram-files/data.bin")
            sent = wait_until(lambda telegram=telegram: next((m for m in telegram.sent if m.file), None))
            assert sent.file[1] == content
            growth = _peak_megabytes(bridge) - before
            report(
                f"A {size} MB file",
                f"in {inwards:.0f} ms; out {(sent.at - start) * 1000:.0f} ms; peak memory +{growth:.0f} MB; {stalls}",
            )


def images():
    kinds = {
        "photo of 1280×960": ("jpeg", (1280, 960)),
        "HEIC of 12 megapixels": ("heif", (4032, 3024)),
        "screenshot of 1170×9000": ("png", (1170, 9000)),
        "PNG of 81 megapixels, refused": ("png", (9000, 9000)),
    }
    with watched() as (bridge, telegram, model):
        stalls = warm(bridge)
        for name, (format, size) in kinds.items():
            content, waits = picture(format, size), []
            for number in range(3):
                telegram.say("/new")
                time.sleep(3)
                start = time.monotonic()
                telegram.attach(content, f"image.{format}", caption=f"{name} {number}.")
                time.sleep(0.15)
                waits.append(model.expect(f"{name} {number}.").at - start)
                bridge.settle()
            report(f"A {name}, to the model's request", f"{ms(waits):.0f} ms; {stalls}")


def jobs():
    for count in (20, 200):
        with rig() as (bridge, telegram, model):
            clock = Clock(bridge, "2027-01-04T06:00:00+00:00")
            bridge.inject(code=clock.code.replace("0.05", "1") + STALL_MONITOR)
            entries = [
                {"id": f"job{number}", "hour": 7, "prompt": f"job {number}"} for number in range(count)
            ]
            start = time.monotonic()
            stalls = warm(bridge, enableSchedules=True, timeZone="UTC", jobs=entries)
            poll = (telegram.calls_to("getUpdates")[0].at - start) * 1000
            listing = answer_seconds(telegram, "/jobs", "Next: ") * 1000
            clock.set("2027-01-04T07:00:00+00:00")
            wait_until(
                lambda count=count, model=model: time.sleep(0.2) or len(model.requests) > count, seconds=120
            )
            first = bridge.query("SELECT min(received_at) FROM inbox WHERE update_id IS NULL")[0][0]
            total = model.requests[-1].at + time.time() - time.monotonic() - first
            report(
                f"{count} jobs, all due at once",
                f"first poll {poll:.0f} ms; `/jobs` {listing:.0f} ms; all started in {total:.1f} s; {stalls}",
            )


def memory():
    chats = [USER + number for number in range(4)]
    with watched(NO_BUDGET) as (bridge, _, _):
        bridge.allow(*chats)
        bridge.start()
        for turns, more in ((1000, 1000), (5000, 4000)):
            _turns(bridge, more // len(chats), chats, fresh=True)
            usage = (
                f"Python {megabytes(bridge.process.pid):.0f} MB; DSH {megabytes(bridge.runtime.pid):.0f} MB"
            )
            report(
                f"Memory after {turns:,} turns",
                f"{usage}; database {bridge.database.stat().st_size / 2**20:.1f} MB",
            )


def memory_in_use():
    """A day's work in one chat, with every feature on."""
    turns = [
        [bash("seq 400000")],
        [bash("date >> log.txt; seq 3000 > numbers.txt"), tool("read", file_path="numbers.txt")],
        [tool("subagent", description="Look", prompt="child task")],
        *[[]] * 7,
    ]
    with watched(NO_BUDGET) as (bridge, telegram, model):
        server = {"command": sys.executable, "args": [str(REPOSITORY / "tests/kit/mcp_server.py")]}
        bridge.start(
            approvals="ask",
            dailyTokenLimit="1000M",
            enableSchedules=True,
            jobs=[{"id": "watch", "cron": "* * * * *", "prompt": "look around"}],
            language="ru",
            mcpServers={"notes": server},
        )
        runtime, peak = bridge.runtime, 0
        for number in range(300):
            model.on(f"turn {number}.", *turns[number % len(turns)], SECTION.format(number))
            telegram.say(f"/queue turn {number}.")
            telegram.expect(f"Step {number}\n")
            bridge.settle()
            model.requests.clear()
            peak = max(peak, megabytes(bridge.process.pid) + megabytes(runtime.pid))
        python, dsh = megabytes(bridge.process.pid), megabytes(runtime.pid)
        report(
            "Memory after 300 turns with large outputs, subagents, a job and an MCP server",
            f"{python + dsh:.0f} MB: Python {python:.0f}, DSH {dsh:.0f}; {peak:.0f} MB at most",
        )
