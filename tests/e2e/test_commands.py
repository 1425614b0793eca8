import re
import time

import pytest

from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, USER


def test_the_menu_and_the_spellings_of_a_command(bridge, telegram, model):
    bridge.start()
    assert {"status", "stop", "new", "reset", "model", "compact", "help"} <= set(
        wait_until(lambda: telegram.menus.get(USER))
    )
    assert list(telegram.menus) == [USER]
    wait_until(lambda: bridge.query("SELECT 1 FROM sessions WHERE open"))
    for text in (
        "/status@other_bot",
        "/start",
        "/STATUS",
        "/status@test_bot",
        "/etc/hosts looks wrong",
        "/stauts",
    ):
        telegram.say(text)
    telegram.expect("/undo – ")
    status = telegram.expect("Queue: ").text
    telegram.expect("Did you mean /status?")
    bridge.settle()
    assert [request.prompt for request in model.requests] == ["/etc/hosts looks wrong"]
    assert len(telegram.messages(containing="Queue: ")) == 2
    assert re.search(
        r"Model: deepseek-flash \(high\)\n.*Context: [\d,]+ tokens of .*workspace-write.*Polling: healthy",
        status,
        re.S,
    )
    assert not re.search(f"{USER}|session-", status)


@pytest.mark.needs("bwrap")
def test_status_and_stop_during_a_long_tool_call(bridge, telegram, model):
    model.on("work", Reply("Starting the long part.", bash("touch started; sleep 61").tools))
    bridge.start()
    telegram.say("work")
    wait_until((bridge.workspace / "started").exists)
    for text in ("/queue waiting 1", "/queue waiting 2", "/status"):
        telegram.say(text)
    assert "Queue: 2 waiting" in telegram.expect("Working").text
    with telegram.at_once():
        telegram.say("/stop")
        telegram.say("/stop")
        telegram.say("after")
    assert "Dropped 2 waiting messages" in telegram.expect("Stopped the turn").text
    telegram.expect("Nothing is running")
    telegram.expect("Starting the long part.")
    telegram.expect("echo: after")
    assert model.expect("after").prompts == ["work", "after"]
    assert not any(process.name() == "sleep" for process in bridge.descendants())


@pytest.mark.needs("bwrap")
def test_stop_ends_subagents_and_background_jobs_and_nothing_wakes(bridge, telegram, model):
    job = bash("sleep 3; touch survived", run_in_background=True)
    model.on("spread", tool("subagent", description="Wait", prompt="child task"), job, "Both started.")
    model.on("child task", held("partial"))
    bridge.start()
    telegram.say("spread")
    telegram.expect("Both started.")
    child = model.expect("child task")
    telegram.say("/stop")
    telegram.expect("Stopped 1 subagent, 1 command")
    requests = len(model.requests)
    time.sleep(4)
    assert child.dropped
    assert len(model.requests) == requests
    assert not (bridge.workspace / "survived").exists()
    assert len(telegram.texts()) == 2
    bridge.restart()
    telegram.say("still here?")
    telegram.expect("echo: still here?")
    assert len(telegram.texts()) == 3


def test_the_stop_button(bridge, telegram, model):
    model.on("talk", held("Some words"))
    bridge.start()
    telegram.say("talk")
    live = telegram.expect_live("Some words")
    telegram.press(live, "Stop")
    telegram.expect("Stopped the turn")
    telegram.expect("Some words")
    telegram.expect_no_live()
    late = telegram.press(live, "Stop")
    assert "expired" in wait_until(lambda: telegram.acknowledged.get(late))


def test_the_model_choice_is_per_conversation_and_lasts_until_reset(bridge, telegram, model):
    def used(prompt, chat=USER):
        telegram.say(prompt, chat=chat)
        telegram.expect(f"echo: {prompt}")
        body = model.expect(prompt).body
        return body["model"], body["output_config"]["effort"], len(model.expect(prompt).prompts)

    bridge.allow(USER, FRIEND)
    bridge.start()
    telegram.say("/model")
    card = telegram.expect("Which model?")
    telegram.press(card, "deepseek-v4-pro")
    telegram.press(card, "max")
    telegram.expect_edit(card, "deepseek-v4-pro (max)")
    bridge.settle()
    bridge.kill()
    bridge.start()
    assert used("one") == ("deepseek-v4-pro", "max", 1)
    assert used("other", FRIEND)[0] == "deepseek-flash"
    telegram.say("/new")
    assert used("two") == ("deepseek-v4-pro", "max", 1)
    telegram.say("/reset")
    assert used("three") == ("deepseek-flash", "high", 1)


def test_new_keeps_its_place_in_a_backlog_and_stops_live_work(bridge, telegram, model):
    model.on("endless", held())
    for text in ("A", "/new", "B"):
        telegram.say(text)
    bridge.start()
    telegram.expect("echo: B")
    assert telegram.texts() == ["echo: A", "🆕 New session.", "echo: B"]
    assert model.expect("B").prompts == ["B"]
    telegram.say("endless")
    endless = model.expect("endless")
    telegram.say("/new")
    wait_until(lambda: len(telegram.messages(containing="New session")) == 2)
    assert wait_until(lambda: endless.dropped)
    bridge.kill()
    bridge.start()
    telegram.say("C")
    assert model.expect("C").prompts == ["C"]


def test_compact(bridge, telegram, model):
    model.on("tell", "A long story. " * 250, busy := held("More. " * 300))
    bridge.start(streaming="off")
    telegram.say("tell one")
    telegram.say("/queue tell two")
    model.expect("tell two")
    telegram.say("/compact")
    telegram.expect("only when the agent is idle")
    busy.gate.set()
    telegram.expect("More.")
    model.fallback = lambda request: Reply(status=402)
    telegram.say("/compact")
    telegram.expect("could not produce")
    assert len(model.requests) == 3
    model.fallback = lambda request: Reply("Summary.")
    telegram.say("/compact")
    assert re.search(r"about [\d,]+ tokens saved", telegram.expect("Compacted").text)


def test_a_compaction_cut_off_by_a_crash_is_not_retried(bridge, telegram, model):
    bridge.start()
    telegram.say("words " * 300)
    telegram.expect("echo")
    model.fallback = lambda request: held()
    telegram.say("/compact")
    wait_until(lambda: len(model.requests) == 2)
    bridge.kill()
    bridge.start()
    telegram.expect("/compact was interrupted")
    bridge.settle()
    assert len(model.requests) == 2
