"""Seeing what the agent does, and what it has cost."""

import contextlib
import itertools
import random
import statistics
import time
from datetime import date

import psutil

from bench.latency import stream
from bench.rig import PERSONS_PACE_SECONDS, Stalls, answer_seconds, floods, megabytes, ms, report, rig
from bench.scale import warm, watched
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.ledger import Spending
from tests.kit.model import Reply, bash, tool
from tests.kit.server import wait_until


def _first_shown(telegram, words):
    versions = (version for message in telegram.sent for version in message.history)
    return min((at for at, text in versions if words in text), default=None)


def answers_in_a_row():
    chance = random.Random(1)
    plans = {"6 s answers": [6] * 10, "answers of 2 to 12 s": [chance.uniform(2, 12) for _ in range(10)]}
    for (name, lengths), mode in itertools.product(plans.items(), ("edit", "draft")):
        with rig() as (bridge, telegram, model):
            bridge.start(streaming=mode)
            answer_seconds(telegram, "warm")
            time.sleep(3)
            waits = []
            for seconds in lengths:
                waits.append(stream(telegram, model, seconds)[0])
                time.sleep(PERSONS_PACE_SECONDS)
            means = [statistics.mean(each) * 1000 for each in waits]
            mean = statistics.mean(itertools.chain(*waits)) * 1000
            report(
                f"Mean wait of a word, ten {name} in a row, `{mode}`",
                f"{mean:.0f} ms; first answer {means[0]:.0f} ms; worst {max(means):.0f} ms; 429s: {floods(telegram)}",
            )


def progress():
    with rig() as (bridge, telegram, model):
        warm(bridge)
        waits = []
        for number, wait in enumerate((0.1, 0.3, 0.75, 0.9, 1.5, 2, 3)):
            model.on(
                f"think {number}", Reply("Yes.", reasoning=[f"thought{number}", " on"], pace=0.6, wait=wait)
            )
            answer_seconds(telegram, f"think {number}", "Yes.")
            waits.append(
                _first_shown(telegram, f"thought{number}") - model.seen(f"think {number}")[0].thought_times[0]
            )
            time.sleep(3)
        report(
            "First word of reasoning to the screen", f"{ms(waits):.0f} ms; worst {max(waits) * 1000:.0f} ms"
        )
        model.on(
            "print",
            bash("for n in $(seq 75); do date +at%s.%N; sleep 1.3; done", timeoutMs=200_000),
            "Printed.",
        )
        answer_seconds(telegram, "print", "Printed.")
        offset, stamps = time.time() - time.monotonic(), {}
        for at, text in (version for message in telegram.sent for version in message.history):
            for line in text.splitlines():
                if line.startswith("at1"):
                    stamps.setdefault(line, at + offset - float(line[2:]))
        worst = max(stamps.values())
        report(
            "A line of a 100 s command's output to the screen",
            f"{ms(stamps.values()):.0f} ms; worst {worst:.1f} s; 429s: {floods(telegram)}",
        )
        quick = []
        for _ in range(9):
            time.sleep(PERSONS_PACE_SECONDS)
            quick.append(answer_seconds(telegram, "/sh true", "Exit status"))
        report("`/sh true`", f"{ms(quick):.0f} ms")


def _cpu_ms(bridge):
    return sum(psutil.Process(bridge.process.pid).cpu_times()[:2]) * 1000


def long_turns():
    for steps in (100, 1000):
        with watched() as (bridge, telegram, model):
            model.on(
                "go on", *(tool("glob", f"Step {n}.", pattern=f"none{n}") for n in range(steps)), "Over."
            )
            stalls, before = warm(bridge), _cpu_ms(bridge)
            telegram.say("go on")
            telegram.expect("Over.", seconds=600)
            wait_until(telegram.receipts)
            longest = max(len(text) for m in telegram.sent if m.is_live for _, text in m.history[:-1])
            each = (_cpu_ms(bridge) - before) / steps
            report(
                f"A turn of {steps:,} steps",
                f"{each:.1f} ms of CPU a step; live message {longest} characters; {stalls}",
            )
    for size in (3, 300):
        with watched() as (bridge, telegram, model):
            command = f"for n in $(seq 30); do yes line $n | head -c {size * 2**20 // 30}; sleep 0.3; done"
            model.on("flood", bash(command), "Over.")
            stalls, before = warm(bridge), _cpu_ms(bridge)
            answer_seconds(telegram, "flood", "Over.")
            each = (_cpu_ms(bridge) - before) / len(telegram.calls_to("editMessageText"))
            report(
                f"{size} MB of a command's output",
                f"{each:.0f} ms of CPU an update; {megabytes(bridge.process.pid):.0f} MB; {stalls}",
            )
            stalls = Stalls(bridge)
            seconds = answer_seconds(telegram, f"/sh yes line | head -c {size * 2**20}", "Exit status")
            report(
                f"{size} MB from `/sh`", f"{seconds:.1f} s; {megabytes(bridge.process.pid):.0f} MB; {stalls}"
            )


def usage():
    """Over 30 days, in 50 chats and 20 jobs, with two models."""
    for calls in (100_000, 1_000_000):
        with watched() as (bridge, telegram, _):
            with contextlib.closing(Store(bridge.database)) as store, store.transaction():
                addresses = [Address(1001 + n) for n in range(50)] + [
                    Address(1001, 0, f"job{n}") for n in range(20)
                ]
                ids, chance = list(map(store.conversations.id_of, addresses)), random.Random(1)
                for _ in range(calls):
                    day, name = (
                        date.today().toordinal() - chance.randrange(30),
                        chance.choice(["a/flash", "a/pro"]),
                    )
                    store.ledger.add(day, chance.choice(ids), "", name, Spending(1, 500, 9000, 200))
            stalls, waits = warm(bridge), []
            for _ in range(7):
                waits.append(answer_seconds(telegram, "/usage", "30 days"))
                time.sleep(2 * PERSONS_PACE_SECONDS)
            report(f"`/usage` over {calls:,} calls", f"{ms(waits):.0f} ms; {stalls}")
