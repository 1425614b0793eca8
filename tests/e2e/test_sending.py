import time

import pytest

from tests.kit.model import held
from tests.kit.rules import bad, flood
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, GROUP, USER

REPEAT = "↻ Possible repeat\n"


def saying(words):
    return lambda params: words in params.get("text", "")


@pytest.mark.parametrize(("effect", "copies"), [("swallow", ["echo: hi"]), ("reset", []), (502, [])])
def test_an_unknown_outcome_is_sent_again_with_a_label(bridge, telegram, effect, copies):
    telegram.fail("sendMessage", effect)
    bridge.start(streaming="off")
    telegram.say("hi")
    telegram.expect(REPEAT)
    bridge.settle()
    assert telegram.texts() == [*copies, REPEAT + "echo: hi"]


def test_a_part_that_times_out_holds_back_the_rest_and_repeats_no_other(bridge, telegram, model):
    parts = [letter * 3900 for letter in "abcd"]
    model.on("long", "\n\n".join(parts))
    telegram.fail("sendMessage", "hang", when=saying("bbb"))
    bridge.inject({"telegram.api.CALL_SECONDS": 2})
    bridge.start(streaming="off")
    telegram.say("long")
    telegram.expect("ddd")
    assert telegram.texts() == [parts[0], REPEAT + parts[1], parts[2], parts[3]]


@pytest.mark.slow
def test_an_answer_outlasts_an_outage_and_restarts_and_comes_once_unlabelled(bridge, telegram, model):
    model.on("hi", reply := held("the answer"))
    bridge.start()
    telegram.say("hi")
    telegram.expect_live("the answer")
    wait_until(lambda: bridge.query("SELECT 1 FROM card_messages"))
    telegram.down()
    bridge.expect_log("Polling failed")
    reply.gate.set()
    bridge.expect_log("Sending failed")
    bridge.stop()
    bridge.launch()
    bridge.expect_log("Sending failed")
    telegram.up()
    telegram.expect("the answer")
    telegram.expect_no_live()
    for _ in range(3):
        bridge.settle()
        bridge.kill()
        bridge.start()
    bridge.settle()
    assert telegram.texts() == ["the answer"]
    assert bridge.query("SELECT * FROM outbox") == []


def test_after_a_429_that_chat_alone_is_left_in_peace(bridge, telegram):
    bridge.allow(USER, FRIEND)
    bridge.start(streaming="off")
    telegram.fail("sendMessage", flood(5))
    telegram.say("first")
    bridge.expect_log("retry after 5")
    banned = next(call for call in telegram.calls if call.status == 429)
    telegram.say("second")
    telegram.say("other", chat=FRIEND)
    telegram.expect("echo: second")
    assert telegram.texts() == ["echo: other", "echo: first", "echo: second"]
    assert not [c for c in telegram.calls if c.params.get("chat_id") == USER and 0.5 < c.at - banned.at < 5]


@pytest.mark.refusals("blocked")
def test_a_blocked_chat_is_not_retried_and_gets_its_answer_when_it_returns(bridge, telegram):
    bridge.allow(USER, FRIEND)
    bridge.start(streaming="off")
    telegram.closed_chats[USER] = "Forbidden: bot was blocked by the user"
    telegram.say("before blocking")
    bridge.expect_log("closed to the bot")
    telegram.say("other", chat=FRIEND)
    telegram.expect("echo: other")
    time.sleep(1)
    assert len([call for call in telegram.calls_to("sendMessage") if call.status == 403]) == 1
    telegram.closed_chats.clear()
    telegram.say("back")
    telegram.expect("echo: back")
    assert telegram.texts(USER) == ["echo: before blocking", "echo: back"]


@pytest.mark.refusals("thread not found", "to edit not found", "to delete not found", "upgraded")
def test_the_answer_arrives_where_it_can(bridge, telegram, model):
    bridge.allow(USER, GROUP)
    model.on("in a topic", topic := held("topic answer"))
    model.on("in a group", group := held("group answer"))
    bridge.start()
    telegram.say("in a topic", topic=7)
    telegram.expect_live("topic answer").deleted = True
    telegram.deleted_topics.add((USER, 7))
    topic.gate.set()
    assert telegram.expect("topic answer").thread is None

    telegram.say("@test_bot in a group", chat=GROUP)
    model.expect("in a group")
    supergroup = telegram.moved_chats[GROUP] = -1009
    group.gate.set()
    telegram.expect("group answer", supergroup)
    bridge.restart()
    telegram.say("@test_bot again", chat=supergroup)
    telegram.expect("again", supergroup)
    assert len(model.expect("again").prompts) == 2


def test_a_message_is_changed_until_it_fits_or_given_up_with_a_record(bridge, telegram, model):
    model.on("long", "word " * 200)
    telegram.fail("sendMessage", bad("message is too long"), 99, lambda params: len(params["text"]) > 600)
    telegram.fail("sendMessage", bad("SOMETHING_NEW"), 99, saying("cursed"))
    bridge.start(streaming="off")
    for text in ("long", "cursed", "fine"):
        telegram.say(f"/queue {text}")
    telegram.expect("echo: fine")
    assert " ".join(telegram.texts()[:-2]).split() == ["word"] * 200
    assert "SOMETHING_NEW" in telegram.texts()[-2]
    assert bridge.query("SELECT count(*) FROM outbox WHERE state = 'failed' AND body LIKE '%cursed%'") == [
        (1,)
    ]
