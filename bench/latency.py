"""What a person feels."""

import itertools
import re
import statistics
import time

import psutil

from bench.rig import PERSONS_PACE_SECONDS, Bare, answer_seconds, floods, megabytes, ms, report, rig
from tests.kit.host import Host
from tests.kit.model import Reply, held
from tests.kit.server import wait_until
from tests.kit.telegram import USER


def _side_by_side(telegram, bare, label, rounds):
    """Taking turns, so that both meet the same noise and the same length of history."""
    ours, theirs = [], []
    for number in range(rounds):
        theirs.append(bare.answer_seconds(f"{label} {number}."))
        time.sleep(PERSONS_PACE_SECONDS / 2)
        ours.append(answer_seconds(telegram, f"{label} {number}."))
        time.sleep(PERSONS_PACE_SECONDS / 2)
    return ms(ours), ms(theirs)


def answers():
    with rig() as (bridge, telegram, _), Bare(bridge) as bare:
        bridge.start()
        _side_by_side(telegram, bare, "warm", 3)
        ours, usual = _side_by_side(telegram, bare, "near", 25)
        report("Message to answer, instant model", f"{ours:.1f} ms; bare {usual:.1f} ms; {ours / usual:.2f}×")
        telegram.round_trip_seconds = 0.1
        ours, theirs = _side_by_side(telegram, bare, "far", 20)
        report("The same with Telegram 100 ms away", f"+{ours - theirs:.0f} ms over bare")
        process = psutil.Process(bridge.process.pid)
        time.sleep(2)
        before = sum(process.cpu_times()[:2])
        time.sleep(30)
        idle = (sum(process.cpu_times()[:2]) - before) * 1000
        report(
            "The Python process", f"{megabytes(process.pid):.0f} MB; {idle:.0f} ms of CPU in 30 idle seconds"
        )
    _starts("`dsh-telegram run`", usual, lambda bridge: bridge.launch)
    _starts("as a DSH plugin", usual, _as_plugin)


def _as_plugin(bridge):
    host = Host(bridge, "telegram").add()
    host.configure()
    return host.start


def _starts(way, bare_ms, prepare):
    polls, firsts, waits = [], [], []
    with rig() as (bridge, telegram, _):
        launch = prepare(bridge)
        for number in range(7):
            telegram.calls.clear()
            start = time.monotonic()
            launch()
            time.sleep(3)
            polls.append(wait_until(lambda: telegram.calls_to("getUpdates"))[0].at - start)
            firsts.append(answer_seconds(telegram, f"first {number}."))
            bridge.stop()
        for number in range(7):
            telegram.say(f"waiting {number}.")
            start = time.monotonic()
            launch()
            time.sleep(2)
            waits.append(telegram.expect(f"echo: waiting {number}.").at - start)
            bridge.stop()
    report(f"Start to the answer to a message that was waiting, {way}", f"{ms(waits):.0f} ms")
    report(f"Start to first poll, {way}", f"{ms(polls):.0f} ms")
    report(f"First answer, 3 s after start, {way}", f"{ms(firsts):.0f} ms; {ms(firsts) / bare_ms:.1f}× bare")


def stream(telegram, model, seconds, wait=0.0):
    """Returns each word's wait, and the moments at which the screen changed."""
    label = f"s{len(model.requests)}x"
    words = [f"{label}{number} " for number in range(int(seconds * 50))]
    model.on(label, Reply(words, pace=0.02, wait=wait))
    telegram.say(label)
    time.sleep(wait + seconds)
    telegram.expect(words[-1].strip())
    versions = [version for message in telegram.sent for version in message.history]
    versions += [
        (call.at, call.params["text"]) for call in telegram.calls_to("sendMessageDraft") if call.status == 200
    ]
    newest = [
        (at, max(map(int, found)))
        for at, text in sorted(versions)
        if (found := re.findall(rf"{label}(\d+)", text))
    ]
    said = model.seen(label)[0].word_times
    return [next(at for at, last in newest if last >= number) - then for number, then in enumerate(said)], [
        at for at, _ in newest
    ]


def streaming():
    for mode in ("edit", "draft"):
        with rig() as (bridge, telegram, model):
            firsts, means = [], []
            # The model's first word comes before the live message exists, about then, or well after.
            for wait in (0.3, 0.9, 2):
                bridge.start(streaming=mode)
                answer_seconds(telegram, f"warm {wait}")
                time.sleep(2)
                waits, _ = stream(telegram, model, 6, wait)
                firsts.append(waits[0])
                means.append(statistics.mean(waits))
                bridge.stop()
            report(
                f"Model's first word to the screen, `{mode}`",
                f"{ms(firsts):.0f} ms; worst {max(firsts) * 1000:.0f} ms",
            )
            report(
                f"Mean wait of a word, 6 s answer, `{mode}`",
                f"{ms(means):.0f} ms; worst {max(means) * 1000:.0f} ms",
            )
            bridge.start()
            _, changes = stream(telegram, model, 60)
            pause = max(later - earlier for earlier, later in itertools.pairwise(changes))
            report(
                f"Longest standstill of a 60 s answer, `{mode}`", f"{pause:.2f} s; 429s: {floods(telegram)}"
            )


def commands():
    with rig() as (bridge, telegram, model):
        model.fallback = lambda request: held()
        bridge.start()
        statuses, stops = [], []
        for number in range(7):
            telegram.say(f"work {number}")
            time.sleep(2)
            statuses.append(answer_seconds(telegram, "/status", "Working"))
            time.sleep(PERSONS_PACE_SECONDS)
            stops.append(answer_seconds(telegram, "/stop", "Stopped"))
            time.sleep(PERSONS_PACE_SECONDS)
        report("`/status` and `/stop` during a turn", f"{ms(statuses):.0f} ms and {ms(stops):.0f} ms")
        model.fallback = lambda request: held("Some words")
        joins, words = [], []
        for number in range(7):
            telegram.say(f"talk {number}")
            time.sleep(4)
            start = time.monotonic()
            follow_up = USER, telegram.say("and more")["message_id"]
            time.sleep(0.15)
            wait_until(lambda follow_up=follow_up: follow_up in telegram.reactions)
            joins.append(telegram.calls_to("setMessageReaction")[-1].at - start)
            time.sleep(PERSONS_PACE_SECONDS)
            words.append(answer_seconds(telegram, "stop", "Stopped"))
            time.sleep(3)
        report("A follow-up, until DSH has it and it is marked", f"{ms(joins):.0f} ms")
        report("A stop word, to the notice after the partial answer", f"{ms(words):.0f} ms")


def crowd():
    chats = [USER + number for number in range(100)]
    with rig() as (bridge, telegram, _):
        with Bare(bridge) as bare:
            bare.answer_seconds("warm")
            floor = max(bare_seconds := bare.answer_seconds("hello", list(map(str, chats))), len(chats) / 30)
        bridge.allow(*chats)
        bridge.start()
        answer_seconds(telegram, "warm")
        time.sleep(3)
        start = time.monotonic()
        for chat in chats:
            telegram.say("hello", chat=chat)
        while len(telegram.messages(containing="echo: hello")) < len(chats):
            time.sleep(0.25)
        total = telegram.messages(containing="echo: hello")[-1].at - start
        report(
            "100 chats at once, all answered",
            f"{total:.2f} s; bare {bare_seconds:.2f} s; {total / floor:.2f}× the floor; 429s: {floods(telegram)}",
        )
