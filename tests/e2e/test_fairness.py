"""No write, and no backlog, holds up the rest."""

import os
import re
import time

import pytest

from tests.kit.model import Reply, held, tool
from tests.kit.rules import flood
from tests.kit.server import wait_until
from tests.kit.telegram import GROUP, USER

QUICK = {"telegram.api.CALL_SECONDS": 1}


def presenting(bridge, *names, size=10):
    for name in names:
        (bridge.workspace / name).write_bytes(os.urandom(size))
    bridge.model.on("show", tool("present", files=[{"path": name} for name in names]), "Sent.")


def files(telegram):
    return [message.file[0] for message in telegram.sent if message.file]


@pytest.mark.parametrize("effect", [504, "swallow", "hang", "stall"])
def test_a_file_that_keeps_failing_is_set_aside_with_one_notice_and_retry(bridge, telegram, effect):
    presenting(bridge, "report.bin", size=30 * 2**20 if effect == "stall" else 10)
    if effect == "stall":
        telegram.stalled_methods.add("sendDocument")
    else:
        telegram.fail("sendDocument", effect, times=3)
    bridge.inject(QUICK)
    bridge.start(streaming="off")
    telegram.say("show")
    notice = telegram.expect("couldn't send report.bin")
    telegram.expect("Sent.")
    bridge.settle()
    bridge.restart()
    bridge.settle()
    assert len(telegram.calls_to("sendDocument")) == 3
    assert len(telegram.messages(containing="couldn't send")) == 1
    telegram.stalled_methods.clear()
    telegram.press(notice, "Retry")
    wait_until(lambda: len(files(telegram)) == (4 if effect == "swallow" else 1))
    telegram.expect_edit(notice, "Trying again")


def test_files_behind_one_that_was_given_up_get_one_try_and_one_notice(bridge, telegram):
    presenting(bridge, *"abcde")
    telegram.fail("sendDocument", 504, times=7)
    bridge.start(streaming="off")
    telegram.say("show")
    telegram.expect("Sent.")
    notice = telegram.expect("couldn't send e")
    bridge.settle()
    assert len(telegram.texts()) == 3
    telegram.press(notice, "Retry")
    wait_until(lambda: files(telegram) == list("abcde"))


def test_text_and_status_pass_an_upload_that_hangs(bridge, telegram):
    presenting(bridge, "slow.bin")
    telegram.fail("sendDocument", "hang")
    bridge.inject({"delivery.order.UPLOAD_PATIENCE_SECONDS": 3})
    bridge.start(streaming="off")
    telegram.say("show")
    wait_until(lambda: telegram.calls_to("sendDocument"))
    telegram.say("/status")
    telegram.expect("Sent.")
    assert "Queue: " in telegram.texts()[0]
    assert len(telegram.calls_to("sendDocument")) == 1


def test_when_all_of_telegram_fails_no_file_is_blamed(bridge, telegram, model):
    presenting(bridge, "report.bin")
    outage = telegram.fail("*", 502, times=999, when=lambda params: "chat_id" in params)
    bridge.start(streaming="off")
    telegram.say("show")
    wait_until(lambda: telegram.calls_to("sendMessage"), "the notice that tests the line")
    outage.times = 0
    telegram.expect("Sent.")
    assert [message.method for message in telegram.messages()] == ["sendDocument", "sendMessage"]


def test_one_text_that_never_gets_through_does_not_silence_its_chat(bridge, telegram):
    fault = telegram.fail("sendMessage", 500, times=99, when=lambda params: "cursed" in params["text"])
    bridge.start(streaming="off")
    telegram.say("cursed")
    telegram.say("/queue fine")
    telegram.expect("echo: fine")
    fault.times = 0
    telegram.press(telegram.expect("set it aside"), "Retry")
    telegram.expect("echo: cursed")


@pytest.mark.refusals("not enough rights")
def test_a_group_that_forbids_documents_is_told(bridge, telegram):
    presenting(bridge, "report.bin")
    telegram.forbidden_methods.add((GROUP, "sendDocument"))
    bridge.allow(USER, GROUP)
    bridge.start(streaming="off")
    telegram.say("@test_bot show", chat=GROUP)
    notice = telegram.expect("report.bin: this group does not let me send files")
    telegram.expect("Sent.")
    telegram.forbidden_methods.clear()
    telegram.press(notice, "Retry")
    wait_until(lambda: files(telegram) == ["report.bin"])


def test_a_429_on_a_menu_or_a_reaction_pauses_only_that_kind(bridge, telegram, model):
    for method in ("setMyCommands", "setMessageReaction"):
        telegram.fail(method, flood(480), times=99)
    model.on("first", first := held("one"))
    bridge.start()
    telegram.say("first")
    model.expect("first")
    telegram.say("second")
    wait_until(lambda: any(call.status == 429 for call in telegram.calls_to("setMessageReaction")))
    telegram.expect_live("one")
    first.gate.set()
    telegram.expect("echo: second")
    assert [call.method for call in telegram.calls if call.status == 429] == [
        "setMyCommands",
        "setMessageReaction",
    ]


def test_a_goals_rounds_are_merged_and_hold_up_neither_stop_nor_another_topic(bridge, telegram, model):
    rounds = []

    def reply(request):
        if "goal_round" not in request.prompt:
            return Reply("Other topic.")
        rounds.append(f"Round {len(rounds)}.")
        return Reply(rounds[-1], wait=0.1)

    model.fallback = reply
    bridge.allow(USER, GROUP)
    bridge.start(streaming="off")
    telegram.say("/goal tidy up", chat=GROUP, topic=7)
    wait_until(lambda: len(rounds) > 40)
    telegram.say("@test_bot hello", chat=GROUP, topic=8)
    telegram.expect("Other topic.")
    telegram.say("/stop", chat=GROUP, topic=7)
    telegram.expect("Stopped")
    bridge.settle()
    shown = re.findall(r"Round \d+\.", " ".join(telegram.texts()))
    assert shown in (rounds, rounds[:-1])
    assert len(telegram.texts()) < 15


def test_replies_go_ahead_of_a_backlog_and_topics_take_turns(bridge, telegram, model):
    bridge.start(streaming="off")
    with telegram.at_once():
        for number in range(20):
            telegram.say(f"number {number}", topic=7)
    model.expect("number 19")
    telegram.say("elsewhere", topic=8)
    model.expect("elsewhere")
    with telegram.at_once():
        telegram.say("/help", topic=7)
        telegram.say("/stop", topic=7)
    telegram.expect("echo: elsewhere")
    telegram.expect("/undo – ")
    assert len(telegram.messages(containing="echo: number")) < 12
    assert any(text.startswith(("⏹", "Nothing is")) for text in telegram.texts())


def test_two_thousand_messages_draw_one_refusal_with_the_count(bridge, telegram, model):
    model.on("busy", held())
    bridge.start(streaming="off")
    telegram.say("busy")
    model.expect("busy")
    with telegram.at_once():
        for number in range(2000):
            telegram.say(f"number {number}")
    assert telegram.expect("Not taken").text.endswith("This goes for 1,800 messages.")
    with telegram.at_once():
        for text in ["/status"] * 50 + ["/stop"]:
            telegram.say(text)
    telegram.expect("Dropped 200 waiting")
    bridge.settle()
    assert len(telegram.texts()) < 15


def test_after_a_change_of_network_the_first_time_out_drops_every_connection(bridge, telegram, model):
    model.on("question", reply := held("the answer"))
    bridge.inject(QUICK)
    bridge.start(streaming="off")
    telegram.round_trip_seconds = 0.3  # so that the reactions each open a connection
    with telegram.at_once():
        for text in ("question", *"abcdef"):
            telegram.say(f"/queue {text}")
    wait_until(lambda: len(telegram.reactions) == 6)
    model.expect("question")
    time.sleep(0.5)
    telegram.change_network()
    reply.gate.set()
    telegram.expect("the answer")
    assert bridge.log.count("Sending failed") <= 1
    assert len(telegram.messages(containing="set it aside")) == 0


def test_status_counts_and_stop_holds_back_files_that_are_still_to_be_sent(bridge, telegram, model):
    presenting(bridge, *"abcdefgh")
    bridge.start(streaming="off")
    telegram.say("show")
    wait_until(
        lambda: len(files(telegram)) == 4 and bridge.query("SELECT 1 FROM outbox WHERE body LIKE '%Sent.%'")
    )
    with telegram.at_once():
        telegram.say("/stop")
        telegram.say("/status")
    card = telegram.expect("that were still to be sent")
    telegram.expect("Still to send: 2 messages")
    bridge.settle()
    assert len(files(telegram)) < 8
    telegram.press(card, "Retry")
    wait_until(lambda: files(telegram) == list("abcdefgh"))


@pytest.mark.refusals("not enough rights")
def test_where_documents_are_forbidden_a_long_answer_comes_as_messages(bridge, telegram, model):
    model.on("long", "\n".join(f"Line {number} of the answer." for number in range(1200)))
    telegram.forbidden_methods.add((GROUP, "sendDocument"))
    bridge.allow(USER, GROUP)
    bridge.start(streaming="off")
    telegram.say("@test_bot long", chat=GROUP)
    telegram.expect("Line 1199 of")


def test_every_mark_is_taken_off_again_however_short_the_budget(bridge, telegram, model):
    model.on("busy", held())
    bridge.start(streaming="off")
    telegram.say("busy")
    model.expect("busy")
    with telegram.at_once():
        for number in range(15):
            telegram.say(f"/queue number {number}")
    wait_until(lambda: len(telegram.reactions) == 15)
    telegram.say("/stop")
    wait_until(lambda: not any(telegram.reactions.values()))


def test_a_card_that_closed_while_it_was_set_aside_arrives_with_no_buttons(bridge, telegram, model):
    model.on("ask", tool("ask_user_question", questions=[{"id": "q", "question": "Which?"}]))
    telegram.fail("sendMessage", 500, times=1, when=lambda params: "Which?" in params["text"])
    bridge.inject({"delivery.courier.TEXT_TRIES": 1})
    bridge.start(streaming="off")
    telegram.say("ask")
    notice = telegram.expect("set it aside")
    telegram.say("/stop")
    telegram.expect("Stopped")
    telegram.press(notice, "Retry")
    assert telegram.expect("no longer open").buttons == {}


def test_while_edits_are_paused_a_button_draws_a_new_card(bridge, telegram):
    telegram.fail("editMessageText", flood(300))
    bridge.inject({"telegram.budget._SHARED_PAUSE_SECONDS": 0})
    bridge.start()
    telegram.say("/status")
    card = telegram.expect("Ready")
    telegram.press(card, "Refresh")
    bridge.expect_log("retry after 300")
    telegram.press(card, "Model")
    telegram.expect("Which model?")
