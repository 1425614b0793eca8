"""The Stop button and stop words end a turn; /stop, /new and the time limit end everything."""

import contextlib
import time

import psutil
import pytest

from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import USER

SERVER = bash("sleep 1000 # the dev server", run_in_background=True)


def sleepers(bridge):
    lines = []
    for process in bridge.descendants():
        with contextlib.suppress(psutil.NoSuchProcess):
            lines.append(process.cmdline())
    return sorted(line[1] for line in lines if line[:1] == ["sleep"])


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("way", ["Stop!", "停", "button"])
def test_the_turn_and_its_subagents_end_and_the_server_runs_on(bridge, telegram, model, way):
    child = tool("subagent", description="Wait", prompt="child task")
    model.on("work", SERVER, child, tool("bash", "So far so good.", command="sleep 2000", description="Wait"))
    model.on("child task", held())
    bridge.start()
    telegram.say("work")
    request = model.expect("child task")
    wait_until(lambda: sleepers(bridge) == ["1000", "2000"])
    live = telegram.expect_live("So far")
    telegram.say("/queue afterwards")
    follow_up = telegram.say("and hurry")
    wait_until(lambda: telegram.reactions.get((USER, follow_up["message_id"])))
    telegram.press(live, "Stop") if way == "button" else telegram.say(way)
    telegram.expect("echo: afterwards")
    time.sleep(1)
    assert telegram.texts() == [
        "✂️ Partial answer:\n\nSo far so good.",
        "⏹ Stopped the turn, and with it 1 subagent. Dropped 1 waiting message.\n\n"
        "1 command is still running; /stop ends it.\n• sleep 1000 # the dev server\n\n"
        "1 waiting message runs next; /stop drops it.",
        "echo: afterwards",
    ]
    assert (request.dropped, sleepers(bridge), len(model.requests)) == (True, ["1000"], 5)
    # The model learns that its subagent is gone, and never reads what belonged to the stopped turn.
    assert "was stopped" in " ".join(model.requests[-1].prompts)
    assert "and hurry" not in model.requests[-1].everything
    model.on("again", tool("subagent", description="Again", prompt="second child"))
    telegram.say("again")
    model.expect("second child")


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(
    ("way", "words"),
    [
        ("/stop", "⏹ Stopped the turn, and with it 1 command.\n• sleep 1000 # the dev server"),
        (
            "/new",
            "⏹ Stopped the turn, and with it 1 command.\n• sleep 1000 # the dev server\n\n🆕 New session.",
        ),
        (None, "That also ended 1 command.\n• sleep 1000 # the dev server"),
    ],
)
def test_what_ends_everything_names_it_after_the_partial_answer(bridge, telegram, model, way, words):
    model.on("work", SERVER, held("Half of it"))
    bridge.start(**{} if way else {"turnTimeoutMinutes": 0.06})
    telegram.say("work")
    telegram.expect_live("Half of it")
    if way:
        telegram.say(way)
    telegram.expect(words)
    assert telegram.texts()[:-1] == ["✂️ Partial answer:\n\nHalf of it"]
    wait_until(lambda: not sleepers(bridge))


@pytest.mark.needs("bwrap")
def test_between_turns_stop_is_a_prompt_and_new_names_the_server(bridge, telegram, model):
    model.on("serve", SERVER, "Serving.")
    bridge.start(streaming="off")
    telegram.say("serve")
    bridge.settle()
    telegram.say("stop")
    telegram.expect("echo: stop")
    telegram.say("/new")
    telegram.expect("⏹ Stopped 1 command.\n• sleep 1000 # the dev server\n\n🆕 New session.")


def test_a_stop_word_pauses_a_goal(bridge, telegram, model):
    model.fallback = lambda request: Reply("A round.", wait=0.3)
    bridge.start(streaming="off")
    telegram.say("/goal tidy up")
    telegram.expect("A round.")
    telegram.say("стоп")
    assert "/goal resume" in telegram.expect("Stopped").text
    time.sleep(0.5)
    requests = len(model.requests)
    time.sleep(1.5)
    assert len(model.requests) == requests
    telegram.say("/goal resume")
    wait_until(lambda: len(model.requests) > requests)


@pytest.mark.needs("bwrap")
def test_after_a_stop_neither_a_command_that_ends_nor_a_second_stop_word_wakes_the_agent(
    bridge, telegram, model
):
    model.on("build", bash("until [ -e go ]; do sleep 0.05; done", run_in_background=True), held())
    bridge.start(streaming="off")
    telegram.say("build")
    model.expect("build", 2)
    for words, answer in {"halt": "still running", "stop!!": "No turn is running"}.items():
        telegram.say(words)
        telegram.expect(answer)
    (bridge.workspace / "go").touch()
    time.sleep(1.5)
    assert len(model.requests) == 2
    telegram.say("how did it go?")
    assert "finished" in " ".join(model.expect("how did it go?").prompts)


def test_new_says_at_once_what_it_ended_if_other_work_comes_first(bridge, telegram, model):
    model.fallback = lambda request: held()
    bridge.start(streaming="off")
    telegram.say("first")
    model.expect("first")
    telegram.say("/queue second")
    telegram.say("/new")
    assert telegram.expect("after 1 waiting message").text.startswith("⏹ Stopped the turn.")
