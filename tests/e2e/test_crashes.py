import resource
import shutil

import psutil
import pytest

from tests.kit.model import bash, held, tool
from tests.kit.server import wait_until


@pytest.mark.parametrize("victim", ["bridge", "runtime", "both"])
def test_a_crash_reports_the_turn_and_runs_what_waited(bridge, telegram, model, victim):
    model.on("first", held("Half an answer"))
    bridge.start()
    first = telegram.say("first")
    telegram.expect_live("Half an answer")
    telegram.say("/queue second")
    wait_until(lambda: bridge.query("SELECT 1 FROM inbox, card_messages WHERE state = 'waiting'"))
    if victim == "both":
        psutil.Process(bridge.process.pid).suspend()
    if victim != "bridge":
        bridge.runtime.kill()
    if victim != "runtime":
        bridge.kill()
        bridge.start()
    notice = telegram.expect("cut off by a restart")
    assert notice.reply_to == first["message_id"]
    telegram.expect("echo: second")
    assert ("✂️ Partial answer:\n\nHalf an answer" in telegram.texts()) == (victim != "both")
    telegram.expect_no_live()
    with telegram.at_once():
        telegram.press(notice, "Continue")
        telegram.press(notice, "Continue")
    bridge.settle()
    assert [request.prompt[:14] for request in model.requests] == ["first", "second", "Your last turn"]


def test_an_answer_that_only_dsh_has_is_recovered_from_its_log(bridge, telegram, model):
    model.on("question", reply := held("the answer"))
    bridge.start(streaming="off")
    telegram.say("question")
    request = model.expect("question")
    (log,) = (bridge.dsh_home / "sessions").rglob("*.jsonl*")
    size = log.stat().st_size
    psutil.Process(bridge.process.pid).suspend()
    reply.gate.set()
    wait_until(lambda: request.finished_at and log.stat().st_size > size)
    bridge.kill()
    bridge.start()
    telegram.expect("the answer")
    bridge.settle()
    assert (telegram.texts(), len(model.requests)) == (["the answer"], 1)


def test_a_hung_runtime_is_replaced_and_the_prompt_that_it_never_read_runs(bridge, telegram, model):
    bridge.inject({"harness.process.PING_EVERY_SECONDS": 0.5, "harness.process.HUNG_AFTER_SECONDS": 4})
    bridge.start()
    telegram.say("before")
    telegram.expect("echo: before")
    bridge.runtime.suspend()
    telegram.say("during")
    telegram.say("/status")
    telegram.expect("Context: not known")
    telegram.expect("echo: during")
    assert [request.prompts for request in model.requests] == [["before"], ["before", "during"]]
    assert "stopped answering" in bridge.log


def test_a_frozen_runtime_does_not_outlive_a_killed_bridge(bridge):
    bridge.start()
    runtime = bridge.runtime
    runtime.suspend()
    wait_until(lambda: runtime.status() == psutil.STATUS_STOPPED)
    bridge.kill()


def test_a_runtime_that_cannot_start_is_explained_and_retried(bridge, telegram):
    bridge.patch_profile("not: [valid")
    bridge.inject({"conversation.state.OUTAGE_NOTICE_SECONDS": 0.5})
    bridge.launch()
    telegram.say("hello")
    telegram.expect("your messages are kept")
    telegram.say("/status")
    assert "cordis.patch.yml" in telegram.expect("🔴 DSH exited").text
    bridge.patch_profile([])
    telegram.expect("echo: hello")


@pytest.mark.needs("bwrap")
def test_subagents_and_jobs_that_died_are_reported(bridge, telegram, model):
    child = tool("subagent", description="Wait", prompt="child task")
    model.on("spread", child, bash("sleep 100", run_in_background=True), "Both started.")
    model.on("child task", held())
    bridge.start()
    telegram.say("spread")
    telegram.expect("Both started.")
    bridge.runtime.kill()
    telegram.expect("ended work in progress: 2 ")


@pytest.mark.parametrize("trouble", ["not found", "belongs to the workspace"])
def test_a_session_is_never_swapped_silently(bridge, telegram, model, trouble):
    bridge.start()
    telegram.say("before")
    telegram.expect("echo: before")
    bridge.stop()
    if trouble == "not found":
        shutil.rmtree(bridge.dsh_home / "sessions")
    else:
        bridge.configure(cwd=str(bridge.root / "elsewhere"))
    bridge.start()
    telegram.say("after")
    card = telegram.expect(trouble)
    assert len(model.requests) == 1
    assert "session-" not in card.text
    telegram.press(card, "New session")
    assert model.expect("after").prompts == ["after"]


def test_an_idle_session_is_closed_and_reopens_on_demand(bridge, telegram, model):
    bridge.inject({"conversation.state.IDLE_SECONDS": 1})
    bridge.start()
    telegram.say("before")
    telegram.expect("echo: before")
    wait_until(lambda: bridge.query("SELECT open FROM sessions") == [(0,)])
    telegram.say("after")
    assert model.expect("after").prompts == ["before", "after"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_when_the_disk_is_full_nothing_is_confirmed_that_is_not_stored(bridge, telegram):
    bridge.inject({"app.SETTLED_AFTER_SECONDS": 0})
    bridge.start()
    telegram.say("fits")
    telegram.expect("echo: fits")
    bridge.settle()
    full = bridge.database.with_suffix(".db-wal").stat().st_size
    resource.prlimit(bridge.process.pid, resource.RLIMIT_FSIZE, (full, full))
    update = telegram.push({"message": telegram.message("does not fit")})
    assert bridge.process.wait(30) == 1
    assert update["update_id"] not in telegram.confirmed
    assert "Free some disk space" in bridge.log
    telegram.expect("Free some disk space")
    bridge.start()
    telegram.expect("echo: does not fit")
