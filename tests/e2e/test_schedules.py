import json
import time

import pytest

from tests.kit.clock import Clock
from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, USER

REPORT = {"id": "report", "label": "Daily report", "hour": 7, "minute": 0, "prompt": "write the report"}


def day(number, time="07:00:01"):
    return f"2027-01-{number:02}T{time}+01:00"


@pytest.fixture
def clock(bridge):
    bridge.configure(enableSchedules=True, timeZone="Europe/Zurich", jobs=[REPORT], streaming="off")
    return Clock(bridge, day(4, "06:00"))


def propose(**fields):
    return tool("scheduled_jobs", action="create", **fields)


def test_a_job_runs_a_skill_in_its_own_confined_session_and_blocks_no_chat(bridge, telegram, model, clock):
    skill = bridge.workspace / ".dsh/skills/daily-report/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: daily-report\ndescription: The report\n---\nSKILL BODY")
    model.on(
        "/daily-report",
        tool("write", file_path="made", content="x"),
        bash("touch made", sandbox_permissions="workspace-write", justification="Please"),
        tool("ask_user_question", questions=[{"id": "q", "question": "Which?"}]),
        result := held("First half. " * 400 + "The end."),
    )
    bridge.start(jobs=[REPORT | {"prompt": "/daily-report"}], approvals="ask")
    clock.set(day(4))
    request = model.expect("/daily-report", 4)
    telegram.say("meanwhile")
    telegram.expect("echo: meanwhile")
    result.gate.set()
    assert telegram.expect("First half.").text.startswith("⏰ Daily report\n")
    assert "SKILL BODY" in request.everything
    assert "Nobody is there" in request.results[-1]
    assert "scheduled_jobs" not in request.tools
    assert not (bridge.workspace / "made").exists()
    assert not any(message.buttons for message in telegram.sent)
    telegram.reply(telegram.expect("The end."), "explain")
    assert model.expect("explain").prompt.count("First half.") == 400
    clock.set(day(5))
    assert len(model.expect("2027-01-05T07:00").prompts) == 2


def test_a_slot_runs_once_across_crashes_clock_steps_and_failed_sends(bridge, telegram, model, clock):
    telegram.fail("sendMessage", 403, times=3)
    bridge.start()
    clock.set(day(4))
    telegram.expect("Daily report")
    bridge.settle()
    bridge.kill()
    bridge.start()
    for step in (day(4, "06:59"), day(4), day(3, "12:00"), day(4, "09:00")):
        clock.set(step)
        time.sleep(0.3)
    bridge.settle()
    assert (len(model.requests), len(telegram.texts())) == (1, 1)


def test_missed_runs_are_told_once_and_never_backfilled(bridge, telegram, model, clock):
    bridge.start()
    clock.set(day(4, "07:02:01"))
    telegram.expect("missed its run on Mon 4 Jan 2027, 07:00")
    bridge.stop()
    clock.set(day(7, "12:00"))
    bridge.start()
    card = telegram.expect("missed 3 runs since Tue 5 Jan")
    bridge.restart()
    assert (model.requests, len(telegram.texts())) == ([], 2)
    telegram.press(card, "Run now")
    telegram.expect("write the report")


@pytest.mark.refusals("blocked")
def test_a_job_never_overlaps_itself_and_always_reports(bridge, telegram, model, clock):
    model.on("write the report", held(), Reply(status=402), held())
    bridge.start()
    clock.set(day(4))
    model.expect("write the report")
    clock.set(day(5))
    telegram.expect("the one before is still going")
    wait_until(lambda: not bridge.query("SELECT 1 FROM outbox"))
    bridge.kill()
    bridge.start(turnTimeoutMinutes=0.05)
    assert telegram.expect("cut off by a restart").text.startswith("⏰ Daily report")
    telegram.closed_chats[USER] = "Forbidden: bot was blocked by the user"
    clock.set(day(6))
    model.expect("2027-01-06")
    bridge.settle()
    clock.set(day(7))
    model.expect("2027-01-07")
    telegram.closed_chats.clear()
    telegram.say("/help")
    assert telegram.expect("out of credit").text.startswith("⏰ Daily report")
    assert telegram.expect("time limit").text.startswith("⏰ Daily report")


def test_the_list_and_its_buttons(bridge, telegram, model, clock):
    bridge.allow(USER, FRIEND)
    bridge.start(
        jobs=[
            REPORT,
            REPORT | {"id": "theirs", "label": "Theirs", "chatId": FRIEND, "hour": 23, "weekday": "sun"},
        ]
    )
    telegram.say("/jobs")
    card = telegram.expect("Daily report")
    assert card.text == "1. Daily report\nAt 07:00 every day\nNext: Mon 4 Jan 2027, 07:00\nLast: never run"
    assert list(card.buttons) == ["▶️ Run 1", "⏸ Pause 1"]
    telegram.press(card, "Pause")
    telegram.expect_edit(card, "Next: paused")
    bridge.restart()
    clock.set(day(4))
    time.sleep(0.3)
    clock.set(day(5, "12:00"))
    telegram.press(card, "Resume")
    telegram.expect_edit(card, "Next: Wed 6 Jan")
    assert model.requests == []
    telegram.press(card, "Run")
    telegram.expect("started by hand")
    telegram.say("/jobs")
    telegram.expect("Last: finished")
    assert not telegram.messages(containing="missed")


def test_the_agent_makes_a_job_only_with_the_users_word(bridge, telegram, model, clock):
    reminder = propose(label="Dentist", prompt="Remind the user of the **dentist**", at="2027-01-08T09:00")
    weekly = propose(label="Weekly", prompt="tidy up", cron="0 18 * * FRI", permission="workspace-write")
    model.on("remind me", reminder, reminder, weekly, tool("scheduled_jobs", action="list"), "Done.")
    bridge.start(jobs=[])
    telegram.say("remind me")
    card = telegram.expect("Schedule “Dentist”?")
    assert card.styled("pre") == ["Remind the user of the **dentist**"]
    assert "Fri 8 Jan 2027, 09:00 (Europe/Zurich)\nPermission: read-only" in card.text
    telegram.press(card, "Cancel")
    telegram.press(telegram.expect("Schedule “Dentist”?"), "Schedule it")
    telegram.press(telegram.expect("Permission: workspace-write"), "Schedule it")
    telegram.expect("Done.")
    jobs = json.loads(model.requests[-1].results[-1])
    assert [job["label"] for job in jobs] == ["Dentist", "Weekly"]
    model.on("drop it", tool("scheduled_jobs", action="delete", id=jobs[1]["id"]))
    telegram.say("drop it")
    telegram.expect("deleted the job “Weekly”")
    bridge.settle()
    bridge.stop()
    clock.set(day(8, "19:30"))
    bridge.start()
    assert "Remind the user" in telegram.expect("⏰ Dentist (late by 10h 30m)").text
    telegram.say("/jobs")
    telegram.expect("There are no jobs here")
    assert not model.seen("tidy up")


def test_the_tool_refuses_what_it_must(bridge, telegram, model, clock):
    refused = {
        "more permission": propose(prompt="x", in_minutes=5, permission="workspace-write"),
        "next ten years": propose(prompt="x", at="2020-01-01T00:00"),
        "never fires": propose(prompt="x", cron="0 0 31 2 *"),
        "exactly one": propose(prompt="x"),
        "isoformat": propose(prompt="x", at="Friday"),
        "settings file": tool("scheduled_jobs", action="delete", id="report"),
    }
    model.on("try", *refused.values(), propose(prompt="soon", in_minutes=5), "Done.")
    bridge.start(permissionPreset="read-only")
    telegram.say("try")
    telegram.press(telegram.expect("06:05"), "Schedule it")
    telegram.expect("Done.")
    assert [
        words
        for words, result in zip(refused, model.requests[-1].results, strict=False)
        if words not in result
    ] == []
    telegram.say("/jobs")
    card = telegram.expect("2. soon")
    telegram.press(card, "Delete 2")
    wait_until(lambda: "soon" not in card.text)


def test_with_schedules_off_there_is_no_job_tool_or_command(bridge, telegram, model, clock):
    bridge.configure(jobs=[REPORT | {"chatId": 555}])
    result = bridge.cli("run")
    assert (result.returncode, "report: chatId: 555 is not an allowed chat" in result.stderr) == (2, True)
    bridge.start(enableSchedules=False, jobs=[REPORT])
    clock.set(day(4))
    telegram.say("/jobs")
    telegram.expect("enableSchedules")
    telegram.say("hello")
    assert "scheduled_jobs" not in model.expect("hello").tools
    assert len(model.requests) == 1
