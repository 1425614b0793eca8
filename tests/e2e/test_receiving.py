import itertools
import time

import pytest

from tests.kit.model import held
from tests.kit.rules import Refusal
from tests.kit.server import wait_until
from tests.kit.telegram import USER, chat_of, person


def test_one_bots_state_is_never_applied_to_another(bridge, telegram, model):
    telegram.update_ids = itertools.count(900_000)
    bridge.start()
    telegram.say("old bot")
    telegram.expect("echo: old bot")
    bridge.settle()
    bridge.stop()
    telegram.token, telegram.update_ids = "8000002:AnotherSecret_0123456789", itertools.count(5)
    bridge.allow(USER)
    telegram.say("new bot")
    bridge.start()
    telegram.expect("echo: new bot")
    bridge.settle()
    assert [request.prompts for request in model.requests] == [["old bot"], ["new bot"]]


def test_a_backlog_is_answered_in_order_and_old_prompts_are_listed_first(bridge, telegram, model):
    long_ago = int(time.time()) - 7200
    for text, minutes in {"old 1": 0, "old 2": 1, "one": 117, "two": 118, "three": 119}.items():
        telegram.say(text, date=long_ago + 60 * minutes)
    bridge.start()
    telegram.expect("echo: three")
    card = telegram.messages()[0]
    assert "• old 1\n• old 2" in card.text
    assert telegram.texts()[1:] == ["echo: one", "echo: two", "echo: three"]
    bridge.restart()
    with telegram.at_once():
        telegram.press(card, "Run")
        telegram.press(card, "Run")
    telegram.expect("echo: old 2")
    telegram.say("old 3", date=long_ago)
    telegram.press(discarded := telegram.expect("• old 3"), "Discard")
    telegram.expect_edit(discarded, "Discarded")
    assert [request.prompt for request in model.requests] == ["one", "two", "three", "old 1", "old 2"]


def test_polls_that_are_never_answered_time_out_and_show(bridge, telegram):
    bridge.inject({"telegram.polling.POLL_SECONDS": 1, "telegram.polling.POLL_GRACE_SECONDS": 2})
    bridge.start()
    fault = telegram.fail("getUpdates", "hang", times=99)
    bridge.diagnostics(lambda report: "no answer in time" in str(report["polling"]["problem"]))
    telegram.say("waiting")
    fault.times = 0
    telegram.expect("echo: waiting")
    telegram.say("/status")
    telegram.expect("Last error: Polling failed: no answer in time")


@pytest.mark.refusals("webhook is active", "Unauthorized")
def test_conflicts_a_webhook_and_a_revoked_token(bridge, telegram):
    conflict = Refusal(409, "Conflict: terminated by other getUpdates request")
    telegram.fail("getUpdates", conflict, times=4)
    bridge.start()
    telegram.say("hello")
    telegram.expect("echo: hello")
    tries = [call.at for call in telegram.calls_to("getUpdates")]
    assert tries[4] - tries[0] > 3, "it must back off"
    assert bridge.log.count("Another program is polling") == 1
    telegram.webhook = "https://example.org/hook"
    telegram.say("wakes the poll")
    bridge.expect_log("deleteWebhook")
    assert telegram.webhook
    telegram.token = "1:revoked"
    assert bridge.process.wait(30) == 2
    assert "does not accept the bot token" in bridge.log


def test_a_malformed_or_repeated_update_harms_nothing(bridge, telegram, model):
    bridge.start()
    with telegram.at_once():
        first = telegram.push({"message": telegram.message("good 1")})
        telegram.push({"message": {"text": "no chat"}})
        telegram.push({"message": "not an object"})
        telegram.push({"callback_query": {"id": "1"}})
        telegram.push(
            {"message": {"message_id": 77, "chat": chat_of(USER), "from": person(USER), "text": "no date"}}
        )
        telegram.say(document={"file_name": "no id"})
        telegram.say("good 2")
    telegram.expect("good 2")
    bridge.settle()
    bridge.stop()
    telegram.push(first)
    bridge.start()
    bridge.settle()
    assert [request.prompt for request in model.requests] == ["good 1\nno date\ngood 2"]
    assert len(telegram.messages(containing="can't read")) == 1


def test_rich_messages_and_entities_reach_the_agent_whole(bridge, telegram, model):
    blocks = [
        {"type": "paragraph", "text": ["Fix ", {"type": "bold", "text": "this"}]},
        {"type": "list", "items": [{"label": "1.", "blocks": [{"type": "paragraph", "text": "first"}]}]},
        {"type": "pre", "language": "py", "text": "x = 1"},
        {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}]]},
    ]
    link = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.org"}
    bridge.start()
    telegram.say(rich_message={"blocks": blocks})
    bridge.settle()
    telegram.say("😀 docs ls", entities=[link, {"type": "code", "offset": 8, "length": 2}])
    assert model.expect("docs").prompts == [
        "Fix **this**\n1. first\n```py\nx = 1\n```\na | b",
        "😀 [docs](https://example.org) `ls`",
    ]


def test_edits(bridge, telegram, model):
    model.on("running", running := held("ran"))
    bridge.start()
    started = telegram.say("running")
    model.expect("running")
    waiting = telegram.say("/queue with a tpyo")
    telegram.edit(started, "running")  # Telegram reports edits that change nothing
    telegram.edit(waiting, "/queue with no typo")
    telegram.say("/help")
    telegram.expect("/status")
    assert len(telegram.texts()) == 1
    running.gate.set()
    telegram.expect("echo: with no typo")
    telegram.edit(started, "changed")
    telegram.edit(started, "changed again")
    assert telegram.expect("the edit changes nothing").reply_to == started["message_id"]
    bridge.settle()
    assert [request.prompt for request in model.requests] == ["running", "with no typo"]
    assert len(telegram.texts()) == 4


def test_limits_refuse_at_once(bridge, telegram, model):
    model.on("busy", held())
    bridge.start(streaming="off")
    with telegram.at_once():
        for _ in range(50):
            telegram.say("x" * 4096)
        telegram.say("the end of the paste")
    telegram.expect("200,000 characters at most")
    telegram.say("busy")
    model.expect("busy")
    with telegram.at_once():
        last = [telegram.say(f"number {number}") for number in range(201)][-1]
    assert telegram.expect("200 messages are already waiting").reply_to == last["message_id"]
    telegram.say("/stop")
    telegram.expect("Dropped 200 waiting")
    assert len(model.requests) == 1
    wait_until(lambda: bridge.query("SELECT count(*) FROM inbox WHERE payload IS NOT NULL") == [(0,)])
