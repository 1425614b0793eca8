"""A turn, as the user sees it."""

import json
import re

import pytest

from tests.kit.model import Reply, bash, held, tool
from tests.kit.rules import bad
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, USER


@pytest.mark.needs("bwrap")
def test_the_agent_works_in_the_workspace_and_the_answer_streams_back(bridge, telegram, model):
    ending = held("It is **done**")
    work = bash("echo made > file.txt; while [ ! -e go ]; do sleep 0.1; done")
    model.on("make a file", work, ending)
    bridge.start()
    telegram.say("make a file")
    live = telegram.expect_live("🔧 bash echo made")
    assert re.match(r"⏳ Processing… \ds", live.text)
    assert telegram.calls_to("sendChatAction")
    (bridge.workspace / "go").touch()
    telegram.expect_edit(live, "It is done")
    assert "Processing" not in live.text
    ending.gate.set()
    answer = telegram.expect("It is done")
    assert answer.styled("bold") == ["done"]
    assert "disable_notification" not in answer.params
    assert answer.params["link_preview_options"] == {"is_disabled": True}
    telegram.expect_no_live()
    assert (live.is_receipt, live.history[-1][0] > answer.at) == (True, True)
    assert (bridge.workspace / "file.txt").read_text() == "made\n"


def test_the_model_is_told_where_and_when_it_is_and_nothing_else_is_sent(bridge, telegram, model):
    bridge.start(timeZone="Asia/Kathmandu")
    telegram.say("hello")
    telegram.expect("echo: hello")
    (request,) = model.requests
    assert "on a phone, in Telegram" in request.everything
    assert re.search(r"\d{4}-\d\d-\d\dT[\d:]+\+05:45", request.everything)
    assert set(request.body) <= {
        "model",
        "stream",
        "messages",
        "max_tokens",
        "thinking",
        "output_config",
        "system",
        "tools",
    }
    assert model.other_requests == []
    assert telegram.token not in str(bridge.runtime.environ())


def test_messages_wait_in_order_while_other_chats_go_on(bridge, telegram, model):
    bridge.allow(USER, FRIEND)
    model.on("first", first := held("one"))
    bridge.start()
    telegram.say("first")
    model.expect("first")
    second, _ = telegram.say("/queue second"), telegram.say("/queue third")
    wait_until(lambda: telegram.reactions.get((USER, second["message_id"])) == ["👀"], "the reaction")
    telegram.say("meanwhile", chat=FRIEND)
    telegram.expect("echo: meanwhile", FRIEND)
    first.gate.set()
    telegram.expect("echo: third")
    assert telegram.texts(USER) == ["one", "echo: second", "echo: third"]
    assert telegram.messages(USER)[1].reply_to == second["message_id"]
    assert model.expect("third").prompts == ["first", "second", "third"]
    assert model.expect("meanwhile").prompts == ["meanwhile"]
    wait_until(lambda: telegram.reactions[USER, second["message_id"]] == [], "the reaction to go")


def test_the_answer_and_its_receipt_hold_all_that_was_said(bridge, telegram, model):
    look = {"pattern": "*"}
    model.on(
        "go",
        tool("glob", "Let me look.", **look),
        tool("glob", "The substance.\nIn two lines.", **look),
        "Done",
    )
    bridge.start()
    telegram.say("go")
    answer = telegram.expect("Done")
    assert answer.text == "The substance.\nIn two lines.\n\nDone"
    (receipt,) = wait_until(telegram.receipts)
    assert receipt.styled("expandable_blockquote") == ["Let me look.\n✓ glob *\n✓ glob *"]


def test_a_turn_that_a_subagent_wakes_is_delivered_but_not_its_own_text(bridge, telegram, model):
    model.on("delegate", tool("subagent", description="Count", prompt="child task"), "Started it.")
    model.on("child task", child := held("private findings"))
    model.on("private findings", "The count is 7.")
    bridge.start()
    telegram.say("delegate")
    telegram.expect("Started it.")
    child.gate.set()
    telegram.expect("The count is 7.")
    assert not any("private" in text for message in telegram.sent for _, text in message.history)


def test_long_answers(bridge, telegram, model):
    lines = [f"Line {number} of the answer." for number in range(16_000)]
    model.on("medium", "\n".join(lines[:400]))
    model.on("huge", Reply([line + "\n" for line in lines]))
    model.on("nothing", " ")
    bridge.start(streaming="off")
    telegram.say("medium")
    telegram.expect("Line 399 ")
    assert "\n".join(telegram.texts()) == "\n".join(lines[:400])
    telegram.say("huge")
    assert telegram.expect("The whole answer is in the file").text.startswith("Line 0 of")
    telegram.say("nothing")
    telegram.expect("without saying anything")
    assert [m.file for m in telegram.sent if m.file] == [("answer.md", "\n".join([*lines, ""]).encode())]
    assert not any(message.is_live for message in telegram.sent)


def test_refused_entities_lead_to_one_plain_copy(bridge, telegram, model):
    model.on("link", "**See** [this](https://example.org/x)")
    telegram.fail("sendMessage", bad("ENTITIES_TOO_LONG"), times=99, when=lambda params: "entities" in params)
    bridge.start()
    telegram.say("link")
    telegram.expect("See")
    bridge.settle()
    assert telegram.texts() == ["See this (https://example.org/x)"]


def test_model_failures_are_told_in_plain_words(bridge, telegram, model):
    model.on("denied", Reply(status=401))
    model.on("broke", Reply(status=402))
    model.on(
        "flaky", Reply("False start", broken=True), Reply(status=500), recovered := Reply("Recovered", wait=2)
    )
    model.on("long", Reply("The start", stop="max_tokens"))
    telegram.fail("sendChatAction", 502, times=99)
    bridge.start()
    telegram.say("denied")
    assert "setup" in telegram.expect("refused the API key (HTTP 401)").text
    telegram.say("broke")
    assert "Top it up" in telegram.expect("out of credit (HTTP 402)").text
    assert len(telegram.texts()) == 2
    telegram.say("flaky")
    telegram.expect_live("(HTTP 500). Retry 2 of 5")
    assert telegram.expect("Recovered").text == recovered.text
    telegram.say("long")
    telegram.expect("The start")
    telegram.press(telegram.expect("output limit"), "Continue")
    telegram.expect("echo: Your last turn was cut off")


def test_a_provider_that_keeps_failing(bridge, telegram, model):
    policy = {"mode": "normal", "maxRetries": 2}
    bridge.patch_profile([{"id": "llm-deepseek", "config": {"retryPolicy": policy}}])
    model.on("hello", *[Reply(status=503)] * 3)
    bridge.start()
    telegram.say("hello")
    assert "after 2 retries" in telegram.expect("(HTTP 503)").text


def test_no_key(bridge, telegram):
    del bridge.env["DEEPSEEK_API_KEY"]
    bridge.start()
    telegram.say("hello")
    assert "dsh-telegram setup" in telegram.expect("no API key").text


def test_a_turn_that_takes_too_long_is_stopped_and_its_words_kept(bridge, telegram, model):
    model.on("slow", held("So far"))
    bridge.start(turnTimeoutMinutes=0.05)
    telegram.say("slow")
    telegram.say("/queue next")
    telegram.expect("echo: next")
    assert telegram.texts()[0] == "✂️ Partial answer:\n\nSo far"
    assert "time limit of 0.05 min" in telegram.texts()[1]
    assert model.expect("slow").dropped


def test_what_is_not_supported_gets_a_reply(bridge, telegram, model):
    bridge.start()
    telegram.say(game={"title": "x"})
    telegram.expect("can't read this kind of message")
    assert model.requests == []


def test_diagnostics_hold_no_secret_or_text(bridge, telegram, model):
    model.on("confidential", Reply(status=402))
    bridge.start()
    telegram.say("confidential")
    report = bridge.diagnostics(lambda report: report["recentErrors"])
    assert report["polling"]["count"] > 0
    assert report["polling"]["lastSuccess"]
    assert report["sandbox"]["mode"] == "workspace-write"
    assert report["versions"]["dsh"].startswith("0.2.1")
    assert "402" in report["recentErrors"][0]["message"]
    assert not re.search(f"confidential|{telegram.token}", json.dumps(report))


def test_a_leading_think_block_is_reasoning(bridge, telegram, model):
    model.on(
        "ponder", Reply(["<thi", "nk>secret ", "musing " * 1000, "</think>\n\n", "The answer", "."], pace=0.3)
    )
    bridge.start()
    telegram.say("ponder")
    bridge.settle()
    assert telegram.texts() == ["The answer."]
    shown = [text for message in telegram.sent for _, text in message.history]
    assert any("💭 secret" in text for text in shown)
    assert not any("think>" in text or "<thi" in text for text in shown)
    assert "no LaTeX or Mermaid" in model.requests[0].everything
