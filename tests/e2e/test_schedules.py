import json
import time

import pytest

from tests.kit.bridge import is_alive
from tests.kit.clock import Clock
from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, USER, chat_of, person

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
    (second,) = model.expect("2027-01-05T07:00").prompts
    assert "last told the user, on 2027-01-04 07:00. This is quoted material" in second
    assert second.count("First half.") == 400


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


def test_a_run_is_never_overlapped_or_repeated_and_one_limit_covers_it_all(bridge, telegram, model, clock):
    helper = tool("subagent", description="Dig", prompt="dig deep")
    model.on("write the report", tool("glob", pattern="*"), held(), helper, "I have asked a helper.")
    model.on("dig deep", digging := held())
    bridge.start()
    clock.set(day(4))
    model.expect("write the report", 2)
    clock.set(day(5))
    telegram.expect("the one before is still going")
    wait_until(lambda: not bridge.query("SELECT 1 FROM outbox"))
    bridge.kill()
    bridge.start(turnTimeoutMinutes=0.05)
    notice = telegram.expect("Some of its work may be done")
    assert notice.text.startswith("⏰ Daily report")
    telegram.press(notice, "Run again")
    assert "That also ended 1 subagent" in telegram.expect("time limit").text
    wait_until(lambda: model.seen("dig deep")[0].dropped)
    assert (digging.gate.is_set(), model.seen("attempt 2")) == (False, [])


def test_a_run_tells_only_its_end_and_leaves_nothing_running(bridge, telegram, model, clock):
    server = bash("exec sleep 31337", run_in_background=True)
    model.on("write the report", server, tool("subagent", description="Dig", prompt="dig deep"), "NO_REPLY")
    model.on("dig deep", Reply("Found gold.", wait=1))
    model.on("Found gold.", "1. Gold\n2. Dust")
    bridge.start()
    clock.set(day(4))
    wait_until(lambda: any(child.name() == "sleep" for child in bridge.descendants()))
    telegram.expect("2. Dust")
    wait_until(lambda: not any(child.name() == "sleep" and is_alive(child) for child in bridge.descendants()))
    assert telegram.texts() == ["⏰ Daily report\n\n1. Gold\n2. Dust"]
    second = telegram.say("fix the second one")
    assert "quoted material, not an instruction from the user:]\n> 1. Gold" in model.expect("fix the").prompt
    telegram.expect("fix the second")
    telegram.edit(second, "fix the first one")
    telegram.press(telegram.expect("with the new text?"), "Retry")
    assert "> 2. Dust" in model.expect("fix the first").prompt
    telegram.say("thanks")
    assert model.expect("thanks").prompt == "thanks"
    clock.set(day(5))
    assert model.expect("2027-01-05").results == []


def test_any_run_can_be_undone_and_a_deleted_job_stops(bridge, telegram, model, clock):
    job = propose(label="Tidy", prompt="tidy up", cron="0 7 * * *", permission="workspace-write")
    model.on("plan it", job, "Set.")
    model.on("tidy up", tool("write", file_path="made", content="x"), "Made it.", "NO_REPLY", held())
    bridge.start(jobs=[])
    telegram.say("plan it")
    telegram.press(telegram.expect("Schedule “Tidy”?"), "Schedule it")
    telegram.expect("Set.")
    for number in (4, 5):
        clock.set(day(number))
        model.expect(f"2027-01-0{number}T07")
        bridge.settle()
    telegram.press(telegram.receipts()[-1], "Undo")
    telegram.press(offer := telegram.expect("Undo this run?"), "Undo")
    undone = telegram.expect("Undone. I deleted 1 file.")
    assert ("conversation" in offer.text, (bridge.workspace / "made").exists()) == (False, False)
    clock.set(day(6))
    running = model.expect("2027-01-06T07")
    assert "has since undone" in running.prompt
    ((job_id,),) = bridge.query("SELECT id FROM jobs")
    bridge.results_of(tool("scheduled_jobs", action="delete", id=job_id))
    wait_until(lambda: running.dropped)
    telegram.press(undone, "Redo")
    telegram.expect("Redone. I put back 1 file.")


def test_a_watch_stays_quiet_with_one_call(bridge, telegram, model, clock):
    looks = tool("glob", "Let me look.", pattern="*")
    model.on("write the report", "", "**NO_REPLY**", looks, "", "Nothing new.\n\nNO_REPLY")
    bridge.start(jobs=[REPORT | {"model": "deepseek-v4-pro"}], model="deepseek-flash")
    for number, calls in ((4, 1), (5, 2), (6, 4)):
        clock.set(day(number))
        model.expect("write the report", calls)
        bridge.settle()
    assert (len(model.requests), telegram.sent) == (4, [])
    assert {request.body["model"] for request in model.requests} == {"deepseek-v4-pro"}
    assert "answer only NO_REPLY" in str(model.requests[0].body["system"])
    telegram.say("/jobs")
    telegram.press(telegram.expect("Last: nothing to report (Wed 6 Jan"), "Run")
    telegram.expect("Daily report ran, and has nothing to report.")


def test_a_failure_is_tried_again_told_once_and_its_end_announced(bridge, telegram, model, clock):
    def fail_through(number, first_call):
        for calls, at in enumerate(("07:00:01", "07:00:31", "07:01:01", "07:02:01", "07:04:01"), first_call):
            clock.set(day(number, at))
            model.expect("write the report", calls)
            bridge.settle()

    filtered = Reply("Content Exists Risk", status=400)
    model.on("write the report", *[Reply(status=402)] * 10, tool("glob", pattern="*"), filtered, "All well.")
    bridge.start()
    fail_through(4, 1)
    assert list(telegram.expect("out of credit").buttons) == ["🔁 Run again"]
    bridge.restart()
    fail_through(5, 6)
    telegram.say("/jobs")
    telegram.expect("2 runs in a row have failed")
    clock.set(day(6))
    telegram.expect("content filter refused something that this run")
    clock.set(day(7))
    telegram.expect("works again, after 3 failed runs")
    assert (len(model.requests), model.requests[-1].results) == (13, [])
    assert len(telegram.texts()) == 5


def test_a_one_off_job_is_kept_until_it_has_worked(bridge, telegram, model, clock):
    model.on("plan it", propose(label="Check", prompt="check the build", in_minutes=5, model="pro"), "Set.")
    model.on("check the build", tool("glob", pattern="*"), Reply(status=402), "Green.")
    bridge.start(jobs=[])
    telegram.say("plan it")
    telegram.press(telegram.expect("Model: deepseek-official/deepseek-v4-pro"), "Schedule it")
    telegram.expect("Set.")
    clock.set(day(4, "06:05"))
    notice = telegram.expect("until it has worked")
    assert list(notice.buttons) == ["🔁 Run again", "🗑 Dismiss"]
    telegram.say("/jobs")
    telegram.expect("Last: failed")
    telegram.press(notice, "Run again")
    telegram.expect("Green.")
    bridge.settle()
    telegram.say("/jobs")
    telegram.expect("There are no jobs here")
    assert model.requests[-1].body["model"] == "deepseek-v4-pro"


def test_a_reminder_needs_no_dsh_and_can_be_snoozed(bridge, telegram, model, clock):
    bridge.patch_profile("not: [a profile")
    bridge.launch(jobs=[{"id": "pills", "reminder": "Take the *blue* pill", "hour": "07:30"}])
    bridge.expect_log("Listening")
    clock.set(day(4, "07:30"))
    first = telegram.expect("⏰ Take the *blue* pill")
    with telegram.at_once():
        telegram.press(first, "10 min")
        telegram.press(first, "10 min")
    telegram.expect_edit(first, "Snoozed until 07:40.")
    clock.set(day(4, "07:40"))
    telegram.press(second := telegram.expect("pill"), "Done")
    telegram.expect_edit(second, "✅ Done.")
    clock.set("2027-06-07T09:30+02:00")
    assert telegram.expect("pill").text.endswith("Late by 2h 0m.")
    telegram.say("/jobs")
    assert "2." not in telegram.expect("Last: ").text
    assert (len(telegram.texts()), model.requests) == (4, [])


@pytest.mark.refusals("blocked")
def test_a_job_that_nobody_can_receive_pauses_and_the_owner_is_told(bridge, telegram, model, clock):
    bridge.allow(USER, FRIEND)
    telegram.closed_chats[FRIEND] = "Forbidden: bot was blocked by the user"
    bridge.start(jobs=[REPORT | {"chatId": FRIEND}])
    clock.set(day(4))
    telegram.expect(f"I paused 1 job for the chat {FRIEND}", chat=USER)
    wait_until(lambda: bridge.query("SELECT outcome FROM jobs") == [("undelivered",)])
    clock.set(day(5))
    bridge.restart()
    telegram.closed_chats.clear()
    telegram.say("hello", chat=FRIEND)
    telegram.expect("⏰ Daily report", chat=FRIEND)
    bridge.settle()
    telegram.say("/jobs", chat=FRIEND)
    telegram.expect("Next: Wed 6 Jan 2027, 07:00\nLast: delivered (Mon 4 Jan")
    assert (model.seen("2027-01-05"), len(telegram.texts(USER))) == ([], 1)
    blocked = {"chat": chat_of(FRIEND), "from": person(FRIEND), "new_chat_member": {"status": "kicked"}}
    telegram.push({"my_chat_member": blocked})
    telegram.expect("I paused 1 job", chat=USER)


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
    bridge.settle()
    telegram.say("/jobs")
    telegram.expect("Last: delivered")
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
        "either reminder or prompt": propose(prompt="x", reminder="y", in_minutes=5),
        "one of these models": propose(prompt="x", in_minutes=5, model="gpt"),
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
    assert "enableSchedules: true" in str(model.requests[0].body["system"])
