"""The ledger, the daily limit, and what keeps the provider's cache warm."""

import itertools
import json
import time

from tests.kit.clock import Clock
from tests.kit.images import png
from tests.kit.model import Reply, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, GROUP, USER

JOB = {"id": "tick", "label": "Hourly", "cron": "0 * * * *", "prompt": "report"}


def costing(tokens, text="Fine.", tools=()):
    return Reply(text, list(tools), tokens=(tokens, 0, 0))


def test_usage_counts_every_call_once_by_chat_job_and_model(bridge, telegram, model):
    clock = Clock(bridge, "2027-01-04T05:59:00+00:00")
    model.fallback = lambda request: Reply("Words. " * (250 if request.tools else 1), tokens=(100, 800, 100))
    delegation = tool("subagent", description="Help", prompt="child task")
    delegation.tokens = (100, 800, 100)
    model.on("delegate", delegation)
    bridge.allow(USER, FRIEND, GROUP)
    bridge.start(streaming="off", model="deepseek-flash", enableSchedules=True, timeZone="UTC", jobs=[JOB])
    telegram.say("delegate")
    wait_until(lambda: any("closing message" in " ".join(request.prompts) for request in model.requests))
    time.sleep(1)
    bridge.settle()
    telegram.say("/compact")
    bridge.settle()
    own = len(model.requests)
    clock.set("2027-01-04T06:00:00+00:00")
    telegram.expect("⏰ Hourly")
    clock.set("2027-01-05T00:30:00+00:00")
    telegram.say("hello", chat=FRIEND)
    bridge.settle()
    bridge.restart()
    telegram.say("/usage")
    card = telegram.expect("This session")
    telegram.expect_edit(card, "DeepSeek balance: 110.00 CNY")
    assert any(request.headers.get("x-deepseek-harness-compact") for request in model.requests)
    assert card.text.split("\n\n")[:3] == [
        f"This session: {own}.0k tokens (88% cached) in {own} calls",
        f"Today: 1.0k tokens (88% cached) in 1 call\n• Chat {FRIEND}: 1.0k tokens (88% cached)\n"
        "• 🧠 deepseek-flash: 1.0k tokens (88% cached)",
        f"30 days: {own + 2}.0k tokens (88% cached) in {own + 2} calls\n• This chat: {own}.0k tokens (88% cached)\n"
        f"• ⏰ Hourly: 1.0k tokens (88% cached)\n• Chat {FRIEND}: 1.0k tokens (88% cached)\n"
        f"• 🧠 deepseek-flash: {own + 2}.0k tokens (88% cached)",
    ]
    telegram.say("/usage", chat=GROUP)
    bridge.settle()
    assert telegram.texts(GROUP) == ["This session: nothing\n\nToday: nothing\n\n30 days: nothing"]


def test_at_the_limit_a_turn_pauses_before_its_next_call_and_messages_wait(bridge, telegram, model):
    clock = Clock(bridge, "2027-01-04T12:00:00+00:00")
    model.on("work", costing(1200, "", tool("glob", pattern="none").tools), costing(1000, "Finished."))
    bridge.start(dailyTokenLimit="1k", timeZone="UTC", turnTimeoutMinutes=0.05)
    telegram.say("work")
    card = telegram.expect("1,200 tokens have been used today")
    time.sleep(3.5)  # past the turn's time limit, which does not count this
    assert len(model.requests) == 1
    telegram.press(card, "Go on")
    telegram.expect("Finished.")
    telegram.say("one more")
    telegram.press(card := telegram.expect("2,200 tokens"), "Not now")
    telegram.expect_edit(card, "Paused until midnight")
    telegram.say("/status")
    assert "Queue: 1 waiting" in telegram.expect("Paused at the daily token limit").text
    bridge.restart()
    card = telegram.expect("2,200 tokens")
    assert len(model.requests) == 2
    clock.set("2027-01-05T00:00:01+00:00")
    telegram.expect("echo: one more")
    wait_until(lambda: card.deleted)


def test_a_paused_turn_can_be_stopped_and_jobs_are_skipped_and_say_so_once(bridge, telegram, model):
    clock = Clock(bridge, "2027-01-04T05:59:00+00:00")
    spending = costing(1200, "", tool("glob", pattern="none").tools)
    model.on("report", spending)
    bridge.start(dailyTokenLimit=1000, enableSchedules=True, timeZone="UTC", jobs=[JOB])
    for hour in ("06", "07", "08"):
        clock.set(f"2027-01-04T{hour}:00:00+00:00")
        wait_until(lambda hour=hour: len(bridge.query("SELECT 1 FROM job_slots")) == int(hour) - 5)
        bridge.settle()
    assert ["Hourly\n\n⚠️ It has met the daily" in text for text in telegram.texts()] == [True]
    model.on("work", spending)
    telegram.say("work")
    telegram.press(telegram.expect("1,200 tokens"), "Go on")
    card = telegram.expect("2,400 tokens")
    telegram.say("stop")
    telegram.expect("Stopped the turn")
    wait_until(lambda: card.deleted)
    bridge.settle()
    assert len(model.requests) == 2


def test_each_request_begins_with_the_one_before_and_the_bridge_adds_little(bridge, telegram, model):
    model.on("look", tool("glob", "Looking.", pattern="none"), Reply("Seen.", reasoning=["Hm."]))
    model.on("talk", talk := held("Talking."))
    bridge.start(streaming="off", enableSchedules=True, dailyTokenLimit="1M")
    telegram.say("look")
    bridge.settle()
    telegram.say("talk")
    model.expect("talk")
    telegram.say("a follow-up")
    wait_until(lambda: telegram.reactions)
    talk.gate.set()
    bridge.settle()
    bridge.restart()
    for send in (
        lambda: telegram.attach(png(), kind="photo", caption="a photo"),
        lambda: telegram.say("/status"),
        lambda: telegram.say("/stop"),
        lambda: telegram.reply(telegram.messages()[0], "a reply"),
        lambda: (bridge.kill(), bridge.start(), telegram.say("after a kill")),
    ):
        send()
        bridge.settle()
    assert len(model.requests) == 7
    for before, after in itertools.pairwise(request.body for request in model.requests):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert json.dumps({**after, "messages": None}) == json.dumps({**before, "messages": None})
    first = model.requests[0].body
    surface = str(first["system"]).partition("The user reads your answers on a phone")
    own_tools = [each for each in first["tools"] if each["name"] in ("scheduled_jobs", "memory")]
    assert 1000 < len(surface[1] + surface[2]) + len(json.dumps(own_tools)) < 3000


def test_a_goal_that_is_paused_at_the_limit_leaves_nothing_waiting(bridge, telegram, model):
    model.fallback = lambda request: costing(1200, "A round.", tool("glob", pattern="none").tools)
    bridge.start(dailyTokenLimit=1000)
    telegram.say("/goal tidy the docs")
    card = telegram.expect("1,200 tokens")
    telegram.expect_live("Paused at the daily token limit")
    telegram.say("/goal pause")
    wait_until(lambda: card.deleted)
    telegram.expect_no_live()
    telegram.say("/export")
    assert b"/goal tidy the docs" in wait_until(
        lambda: next((m.file[1] for m in telegram.sent if m.file), None)
    )
