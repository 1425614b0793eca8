"""Approvals, questions, plans, and the commands that steer a session."""

import json
import time

import pytest

from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import GROUP, STRANGER, USER


def escalation(command, **arguments):
    return bash(
        command, sandbox_permissions="danger-full-access", justification="It lies outside", **arguments
    )


def ask(*questions):
    return tool("ask_user_question", questions=[{"id": f"q{n}", **q} for n, q in enumerate(questions)])


def options(*labels):
    return [{"label": label} for label in labels]


def test_by_default_approvals_are_rejected_with_a_line(bridge, telegram, model):
    model.on("escape", escalation(f"touch {bridge.root}/outside"), "I could not.")
    bridge.start()
    telegram.say("escape")
    telegram.expect("I could not.")
    assert "I refused the agent more access for bash touch" in telegram.texts()[0]
    assert not (bridge.root / "outside").exists()


def test_an_approval_names_the_folder_that_the_command_would_really_run_in(bridge, telegram, model):
    (bridge.workspace / "build").symlink_to(bridge.root)
    model.on("clean up", escalation("rm -r *", workdir="build"))
    bridge.start(approvals="ask")
    telegram.say("clean up")
    assert f"In the folder: {bridge.root}\n" in telegram.expect("Access: ").text


def test_an_approval_shows_everything_and_works_once_for_allowed_users(bridge, telegram, model):
    log = bridge.root / "outside.log"
    command = f"echo ran >> {log} # {'long ' * 1000}\u202e hidden\rTAIL"
    model.on("escape", escalation(command), escalation(f"echo again >> {log}"), "Finished.")
    bridge.allow(USER, GROUP)
    bridge.start(approvals="ask")
    telegram.say("@test_bot escape", chat=GROUP)
    card = telegram.expect("Access: ")
    shown = " ".join(telegram.texts())
    assert shown.count("long") == 1000
    assert all(
        words in shown for words in (r"\u202e hidden\rTAIL", "It lies outside", "could read the bot's token")
    )
    telegram.press(card, "Allow", user=STRANGER)
    time.sleep(0.5)
    assert not log.exists()
    allow = telegram.button(card, "Allow")
    with telegram.at_once():
        telegram.press(card, data=allow)
        telegram.press(card, data=allow)
    second = telegram.expect("echo again")
    telegram.press(card, data=allow)
    telegram.press(second, "Deny")
    telegram.expect("Finished.")
    assert log.read_text() == "ran\n"
    assert (card.text.endswith("Allowed once."), second.text.endswith("Denied."), card.buttons) == (
        True,
        True,
        {},
    )


@pytest.mark.parametrize(
    ("ending", "words"), [("time", "unanswered"), ("stop", "was stopped"), ("restart", "a restart")]
)
def test_an_open_approval_is_denied_and_the_card_says_why(bridge, telegram, model, ending, words):
    model.on("escape", escalation(f"touch {bridge.root}/outside"))
    bridge.inject({"conversation.asks.CONFIRM_SECONDS": 1} if ending == "time" else {})
    bridge.start(approvals="ask")
    telegram.say("escape")
    card = telegram.expect("asks for permission")
    allow = telegram.button(card, "Allow")
    if ending == "stop":
        telegram.say("/stop")
    elif ending == "restart":
        wait_until(lambda: not bridge.query("SELECT 1 FROM outbox"))
        bridge.kill()
        bridge.start()
    telegram.expect_edit(card, words)
    late = telegram.press(card, data=allow)
    assert "expired" in wait_until(lambda: telegram.acknowledged.get(late))
    bridge.settle()
    assert not (bridge.root / "outside").exists()


def test_questions(bridge, telegram, model):
    long_label = "Очень длинный вариант ответа " * 3 + "и ещё немного"
    questions = ask(
        {"question": "Which **one**?", "options": options("Short", long_label)},
        {"question": "Which ones?", "options": options("A", "B", "C"), "multi_select": True},
        {"question": "Your name?"},
    )
    model.on("interview", questions, "Thanks.")
    bridge.start(turnTimeoutMinutes=0.08)
    telegram.say("interview")
    first = telegram.expect("(1 of 3)")
    assert long_label in first.text
    time.sleep(5)  # past the turn's limit, which does not count this
    telegram.press(first, "Очень")
    second = telegram.expect("Which ones?")
    for label in ("1. A", "2. B", "3. C", "2. B", "Done"):
        telegram.press(second, label)
    telegram.expect("Your name?")
    telegram.say("/status")
    assert "Queue: 0" in telegram.expect("Waiting for your answer").text
    telegram.say("Ada")
    telegram.expect("Thanks.")
    assert json.loads(model.requests[-1].results[0])["answers"] == [
        {"id": "q0", "selected": [long_label]},
        {"id": "q1", "selected": ["A", "C"]},
        {"id": "q2", "selected": [], "custom": "Ada"},
    ]
    assert len(model.requests) == 2


def test_plan_review_and_the_todo_list(bridge, telegram, model):
    todos = [{"content": "Dig", "status": "completed"}, {"content": "Build", "status": "in_progress"}]
    model.on(
        "a shed",
        tool("exit_plan_mode", plan="# Shed\n\n1. Dig\n2. Build"),
        tool("todo_write", todos=todos),
        end := held(),
    )
    end.text = "Built."
    bridge.start()
    telegram.say("/plan a shed")
    telegram.expect("Plan mode on")
    card = telegram.expect("Shed\n\n1. Dig\n2. Build")
    telegram.press(card, "Approve")
    telegram.expect_live("☑ Dig\n▸ Build")
    end.gate.set()
    telegram.expect("Built.")
    assert "Plan approved" in model.requests[-1].results[0]


def test_a_goal_runs_rounds_until_stopped(bridge, telegram, model):
    model.fallback = lambda request: Reply(f"Round {len(model.requests)}", wait=0.5)
    bridge.start(streaming="off")
    telegram.say("/goal tidy up")
    telegram.expect("tidy up")
    telegram.expect("Round 2")
    telegram.say("/stop")
    assert "goal is paused" in telegram.expect("Stopped").text
    bridge.settle()
    requests = len(model.requests)
    time.sleep(2)
    assert len(model.requests) == requests


def test_steer_joins_the_running_turn_ahead_of_the_queue(bridge, telegram, model):
    model.on("start", first := held("Going north."))
    bridge.start()
    telegram.say("start")
    model.expect("start")
    telegram.say("/queue later")
    telegram.say("/steer go south")
    wait_until(lambda: len(bridge.query("SELECT 1 FROM inbox WHERE state = 'running'")) == 2)
    time.sleep(0.3)
    first.gate.set()
    telegram.expect("echo: later")
    assert telegram.texts() == ["Going north.\n\necho: go south", "echo: later"]


def test_a_steer_that_a_failed_turn_never_took_runs_by_itself(bridge, telegram, model):
    model.on("start", Reply(status=402, wait=2))
    bridge.start()
    telegram.say("start")
    model.expect("start")
    telegram.say("/steer go south")
    telegram.expect("out of credit")
    telegram.expect("echo: go south")
    assert model.requests[-1].prompts == ["start", "go south"]


def test_sessions_and_export(bridge, telegram, model):
    bridge.start(streaming="off")
    for text in ("about cats", "/new", "about dogs"):
        telegram.say(text)
        bridge.settle()
    telegram.say("/sessions")
    card = telegram.expect("Which session?")
    assert len(card.buttons) == 1
    telegram.press(card, "about cats")
    telegram.say("more")
    telegram.expect("echo: more")
    assert model.expect("more").prompts == ["about cats", "more"]
    telegram.say("/export")
    name, content = wait_until(
        lambda: next((message.file for message in telegram.sent if message.file), None)
    )
    assert name == "session.md"
    assert content.decode().startswith(
        "## You\n\nabout cats\n\n## Agent\n\necho: about cats\n\n## You\n\nmore"
    )
    assert len(model.requests) == 3


def test_skills_are_in_the_menu_under_both_spellings(bridge, telegram, model):
    skill = "---\nname: daily-report\ndescription: The report\n---\nSKILL BODY"
    model.on(
        "make a skill",
        tool("write", file_path=".dsh/skills/daily-report/SKILL.md", content=skill),
        Reply("Made.", wait=1),
    )
    bridge.start(streaming="off")
    telegram.say("make a skill")
    wait_until(lambda: "daily_report" in telegram.menus.get(USER, []))
    telegram.say("/daily_report one")
    telegram.say("/daily-report two")
    telegram.say("/daily_reprot")
    telegram.expect("Did you mean /daily_report?")
    assert "SKILL BODY" in model.expect("/daily-report one").everything
    model.expect("/daily-report two")
    bridge.settle()
    bridge.stop()
    telegram.say("/daily_report three")
    telegram.say("four")
    bridge.start()
    assert model.expect("four").prompts[-2:] == ["/daily-report three", "four"]


def test_a_steer_that_a_timeout_cut_off_runs_by_itself(bridge, telegram, model):
    model.on("start", held())
    bridge.start(turnTimeoutMinutes=0.05)
    telegram.say("start")
    model.expect("start")
    telegram.say("/steer go south")
    telegram.expect("time limit")
    telegram.expect("echo: go south")
