"""What the chat is shown follows from the conversation's state, and nothing waits where /stop cannot see it."""

import shutil

import pytest

from tests.kit.clock import Clock
from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import USER


def add_skills(bridge, *names, about="Ship it"):
    for name in names:
        (folder := bridge.workspace / ".dsh/skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {about}\n---\nBODY OF {name}")


@pytest.mark.parametrize("before", [1, 150])
def test_stop_in_a_backlog_drops_a_skill_too(bridge, telegram, model, before):
    add_skills(bridge, "deploy")
    for text in ["a prompt"] * before + ["/deploy production", "/stop", "after"]:
        telegram.say(text)
    bridge.start()
    telegram.expect("echo: after")
    assert telegram.texts() == [f"⏹ Stopped. Dropped {before + 1} waiting messages.", "echo: after"]
    assert [request.prompt for request in model.requests] == ["after"]


def test_a_mistyped_command_is_answered_during_a_turn(bridge, telegram, model):
    model.on("work", held())
    bridge.start(streaming="off")
    telegram.say("work")
    model.expect("work")
    telegram.say("/stauts")
    telegram.expect("Did you mean /status?")
    assert telegram.reactions == {}


def test_many_skills_fill_the_menu_as_far_as_they_fit_and_it_is_sent_only_when_it_changes(
    bridge, telegram, model
):
    add_skills(bridge, *(f"skill-{number:03}" for number in range(120)), about="Does a great deal. " * 20)
    bridge.start()
    wait_until(lambda: len(telegram.menus.get(USER, [])) == 100)
    telegram.say("/skill_119 go")
    assert "BODY OF skill-119" in model.expect("go").everything
    bridge.settle()
    menus = len(telegram.calls_to("setMyCommands"))
    bridge.restart()
    telegram.say("again")
    telegram.expect("echo: again")
    telegram.say("/help")
    telegram.expect("And 114 more")
    bridge.settle()
    assert len(telegram.calls_to("setMyCommands")) == menus


@pytest.mark.needs("bwrap")
@pytest.mark.refusals("wrong file_id")
def test_the_live_message_goes_when_only_background_work_is_left(bridge, telegram, model):
    model.on("serve", bash("sleep 100", run_in_background=True), "Serving.")
    bridge.start()
    telegram.say("serve")
    telegram.expect("Serving.")
    telegram.fail("getFile", 502, times=2)
    telegram.say(document={"file_id": "unknown", "file_name": "lost.txt"})
    telegram.expect("couldn't take in lost.txt")
    assert any(message.is_live for message in telegram.sent)
    telegram.expect_no_live()
    telegram.say("/status")
    assert "Background: 1 command" in telegram.expect("Ready").text


def test_status_says_that_the_session_cannot_be_opened_and_why(bridge, telegram):
    bridge.start()
    telegram.say("before")
    telegram.expect("echo: before")
    bridge.stop()
    shutil.rmtree(bridge.dsh_home / "sessions")
    bridge.start()
    telegram.say("/status")
    assert "log was not found" in telegram.expect("🔴 The session cannot be opened").text
    telegram.say("/export")
    telegram.expect("⚠️ The session's log was not found")


def test_a_renamed_workspace_is_named_and_messages_wait_for_it(bridge, telegram, model):
    model.on("work", step := Reply(tools=tool("glob", pattern="x").tools, gate=held().gate))
    bridge.start()
    telegram.say("work")
    model.expect("work")
    moved = bridge.workspace.rename(bridge.root / "moved")
    step.gate.set()
    telegram.expect(f"The workspace {bridge.workspace} is gone")
    telegram.attach(b"x", "kept.txt")
    card = telegram.expect("Your messages are kept")
    assert (list(card.buttons), bridge.workspace.exists()) == (["📁 Project", "🔄 Try again"], False)
    moved.rename(bridge.workspace)
    telegram.press(card, "Try again")
    model.expect("kept.txt")


def test_a_full_disk_under_dshs_logs_is_named(bridge, telegram):
    full = """
export function apply(ctx) {
  const error = Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' })
  ctx.on('session/flush', (log) => JSON.stringify(log.snapshotEvents()).includes('fills it') && Promise.reject(error))
}
"""
    bridge.patch_profile([{"insert": [{"id": "full", "name": "./full.mjs"}]}])
    (bridge.dsh_home / "profiles/telegram/full.mjs").write_text(full)
    bridge.start()
    telegram.say("this fills it")
    assert "/model" not in telegram.expect("disk that holds DSH's logs is full. Free some space").text


def test_telegrams_own_time_decides_what_is_old(bridge, telegram):
    telegram.clock_offset = -7200
    telegram.say("while it was off")
    bridge.start()
    telegram.expect("echo: while it was off")
    telegram.clock_offset = 7200
    telegram.say("old", date=telegram.now() - 4000)
    telegram.say("fresh")
    telegram.expect("echo: fresh")
    assert telegram.expect("over an hour ago").text.endswith("\n\n• old")


def test_a_goal_that_uses_up_its_rounds_says_so_once(bridge, telegram, model):
    model.fallback = lambda request: Reply(f"Round {len(model.requests)}")
    bridge.patch_profile([{"id": "goal", "config": {"defaultMaxGoalRounds": 3}}])
    bridge.start(streaming="off")
    telegram.say("/goal tidy up")
    telegram.expect("used up its 3 rounds")
    bridge.settle()
    assert "Round 3" in telegram.texts()[-2]
    bridge.kill()
    bridge.start()
    telegram.say("next")
    telegram.expect("Round 4")
    assert len(telegram.messages(containing="used up")) == 1


def test_a_command_that_never_ends_meets_the_time_limit(bridge, telegram, model):
    bridge.start(turnTimeoutMinutes=0.05)
    telegram.say("words " * 300)
    telegram.expect("echo")
    model.fallback = lambda request: held() if len(model.requests) == 2 else Reply("Still here.")
    telegram.say("/compact")
    telegram.say("next")
    telegram.expect("Still here.")
    assert telegram.texts()[1].startswith("⚠️")


def test_a_question_brings_the_words_that_it_refers_to(bridge, telegram, model):
    question = [{"id": "q", "question": "Which of those?"}]
    model.on("choose", tool("ask_user_question", "A deletes it. B keeps it.", questions=question))
    bridge.start(streaming="off")
    telegram.say("choose")
    telegram.expect("A deletes it. B keeps it.\n\nWhich of those?")


@pytest.mark.needs("bwrap")
def test_the_time_limit_names_the_background_work_that_it_ends(bridge, telegram, model):
    model.on("serve", bash("sleep 100", run_in_background=True), "Serving.")
    model.on("slow", held())
    bridge.start(turnTimeoutMinutes=0.08)
    telegram.say("serve")
    telegram.say("/queue slow")
    assert telegram.expect("time limit").text.endswith("That also ended 1 command.\n• sleep 100")


@pytest.mark.needs("bwrap")
def test_a_turn_that_was_cut_off_and_then_stopped_is_reported_once(bridge, telegram, model):
    model.on("work", bash("touch started; sleep 100"))
    bridge.start(streaming="off")
    telegram.say("work")
    wait_until((bridge.workspace / "started").exists)
    bridge.kill()
    telegram.say("/stop")
    telegram.say("next")
    bridge.start()
    telegram.expect("echo: next")
    assert telegram.texts() == ["⏹ Stopped the turn.", "echo: next"]


def test_a_skill_that_was_deleted_is_not_sent_as_bare_text(bridge, telegram, model):
    add_skills(bridge, "deploy")
    bridge.start()
    wait_until(lambda: "deploy" in telegram.menus.get(USER, []))
    shutil.rmtree(bridge.workspace / ".dsh/skills/deploy")

    def is_refused():
        telegram.say("/deploy")
        bridge.settle()
        return telegram.messages(containing="There is no command /deploy")

    wait_until(is_refused)  # DSH's own watcher takes a moment
    wait_until(lambda: "deploy" not in telegram.menus[USER])


def test_a_running_job_is_named_by_status_and_stop(bridge, telegram, model):
    model.on("report", held())
    clock = Clock(bridge, "2027-01-04T06:00:00+00:00")
    bridge.start(enableSchedules=True, timeZone="UTC", jobs=[{"id": "Digest", "hour": 7, "prompt": "report"}])
    clock.set("2027-01-04T07:00:01+00:00")
    model.expect("report")
    telegram.say("/status")
    telegram.say("/stop")
    telegram.expect("Jobs running: Digest")
    telegram.expect("The job “Digest” is running by itself")
