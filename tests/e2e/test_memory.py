import json

from tests.kit.clock import Clock
from tests.kit.model import tool
from tests.kit.telegram import FRIEND, USER


def remember(text):
    return tool("memory", action="remember", text=text)


def instructions(request):
    return json.dumps(request.body["system"], ensure_ascii=False)


def test_notes_outlive_a_session_reach_its_jobs_and_can_be_forgotten(bridge, telegram, model):
    bridge.allow(USER, FRIEND)
    clock = Clock(bridge, "2027-01-04T06:00Z")
    job = {"id": "report", "hour": 7, "prompt": "write the report"}
    bridge.start(enableSchedules=True, timeZone="UTC", jobs=[job], streaming="off")
    results = bridge.results_of(
        remember("Prefers {{pnpm}},\nnot npm"),
        remember("Lives in\u202e Bern"),
        remember("Likes tea"),
        remember("Likes tea"),
        remember("x" * 301),
        tool("memory", action="forget", id=3),
        tool("memory", action="list"),
    )
    assert ("already note 3" in results[3], "at most 300" in results[4]) == (True, True)
    assert [note["id"] for note in json.loads(results[-1])] == [1, 2]
    first = telegram.expect("🧠 Remembered: Prefers {{pnpm}}, not npm")
    telegram.expect("Lives in\\u202e Bern")
    telegram.expect("The agent forgot: Likes tea")
    assert first.params["disable_notification"]
    bridge.restart()
    telegram.say("same session")
    assert instructions(model.expect("same session")) == instructions(model.requests[0])

    telegram.say("hello", chat=FRIEND)
    assert "pnpm" not in model.expect("hello").everything
    clock.set("2027-01-04T07:00Z")
    run = model.expect("write the report")
    assert ("1. Prefers {{pnpm}}" in instructions(run), "memory" in run.tools) == (True, False)
    bridge.settle()

    telegram.say("/new")
    telegram.say("/memory")
    telegram.press(listing := telegram.expect("2. Lives in"), "Forget 2")
    telegram.press(first, "Forget", user=FRIEND, chat=FRIEND)
    bridge.settle()
    telegram.say("afresh")
    told = model.expect("afresh").everything
    assert ("pnpm" in told, "Bern" in told, "Bern" in listing.text) == (True, False, False)
    telegram.press(first, "Forget")
    telegram.expect_edit(first, "Forgotten.")


def test_the_memory_has_a_size(bridge):
    bridge.start(streaming="off")
    results = bridge.results_of(*(remember(letter * 300) for letter in "abcdefghijklmn"))
    assert ["is full" in result for result in results] == [False] * 13 + [True]
