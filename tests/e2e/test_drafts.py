import pytest

from tests.kit.model import Reply, held
from tests.kit.server import wait_until
from tests.kit.telegram import GROUP, USER, chat_of


def drafts(telegram):
    return [call.params for call in telegram.calls_to("sendMessageDraft")]


def test_drafts_stream_are_kept_alive_and_can_be_stopped(bridge, telegram, model):
    model.on("talk", reply := held(["One ", "two ", "three"]))
    reply.pace = 0.4
    bridge.start(streaming="draft")
    telegram.say("talk", topic=7)
    wait_until(
        lambda: sum(draft["text"] == "One two three" for draft in drafts(telegram)) >= 2, "a keep-alive"
    )
    ((draft_id, thread, can_stop),) = {
        (d["draft_id"], d["message_thread_id"], d["can_stop"]) for d in drafts(telegram)
    }
    assert (thread, can_stop, telegram.sent) == (7, True, [])
    stop = {"chat": chat_of(USER), "message_thread_id": 7}
    telegram.push({"stopped_message_generation": stop | {"draft_id": draft_id + 1}})
    telegram.say("/status", topic=7)
    telegram.expect("Working")
    telegram.push({"stopped_message_generation": stop | {"draft_id": draft_id}})
    telegram.expect("Stopped the turn")
    telegram.expect("One two three")


@pytest.mark.refusals("TEXTDRAFT_PEER_INVALID")
def test_chats_that_take_no_drafts_get_edits(bridge, telegram, model):
    telegram.takes_drafts = False
    model.fallback = lambda request: held(f"words {len(model.requests)}")
    bridge.allow(USER, GROUP)
    bridge.start(streaming="draft")
    telegram.say("private")
    telegram.expect_live("words 1")
    telegram.say("@test_bot group", chat=GROUP)
    telegram.expect_live("words 2")
    assert len(drafts(telegram)) == 1


@pytest.mark.parametrize("streaming", ["edit", "draft"])
def test_a_long_stream_draws_no_429_and_arrives_whole(bridge, telegram, model, streaming):
    words = [f"word{number} " for number in range(900)]
    model.on("talk", Reply(words, pace=0.012))
    bridge.start(streaming=streaming)
    telegram.say("talk")
    telegram.expect("word899")
    assert " ".join(telegram.texts()) == "".join(words).strip()
    assert len(telegram.calls_to("editMessageText") + drafts(telegram)) > 5
    assert telegram.refusals == []
