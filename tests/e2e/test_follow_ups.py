"""What joins the running turn, what makes one prompt, and what answers a question."""

import json
import time

import pytest

from tests.kit.images import png
from tests.kit.model import bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, GROUP, USER


def reaction(telegram, message, emoji):
    wait_until(
        lambda: telegram.reactions.get((message["chat"]["id"], message["message_id"])) == [emoji], emoji
    )


@pytest.mark.needs("bwrap")
def test_a_correction_is_read_before_the_next_step_and_a_queued_request_is_not(bridge, telegram, model):
    (kept := bridge.workspace / "keep.txt").write_text("precious")
    model.on("tidy up", bash("touch started; until [ -e go ]; do sleep 0.05; done"), bash("rm keep.txt"))
    bridge.start(streaming="off")
    telegram.say("tidy up")
    wait_until((bridge.workspace / "started").exists)
    reaction(telegram, telegram.say("/queue then write a report"), "👀")
    telegram.attach(b"x", "slow.txt", seconds=100, date=telegram.now() - 30)
    reaction(telegram, telegram.say("do not delete keep.txt!"), "👌")
    (bridge.workspace / "go").touch()
    assert "still on its way" in telegram.expect("do not delete keep.txt!").text
    assert kept.exists()
    assert not model.seen("report")


def test_other_peoples_messages_wait_for_a_turn_of_their_own(bridge, telegram, model):
    model.on("start", first := held("Begun."))
    bridge.allow(USER, FRIEND, GROUP)
    bridge.start(streaming="off")
    telegram.say("@test_bot start", chat=GROUP)
    model.expect("start")
    reaction(telegram, telegram.say("@test_bot mine", chat=GROUP, user=FRIEND), "👀")
    reaction(telegram, telegram.say("@test_bot and more", chat=GROUP), "👌")
    first.gate.set()
    bridge.settle()
    assert telegram.texts() == ["Begun.\n\necho: [From Owner]\n\nand more", "echo: [From Friend]\n\nmine"]


def test_a_backlog_is_one_turn_for_each_go(bridge, telegram, model):
    now = telegram.now()
    for name in "abc":
        telegram.attach(b"x", f"{name}.txt", date=now - 600)
    telegram.say("compare them", date=now - 599)
    telegram.forward("some news", date=now - 300)
    telegram.say("is it true?", date=now - 299)
    telegram.say("what time is it?", date=now - 100)
    bridge.start(streaming="off")
    bridge.settle()
    files, news, question = model.requests[-1].prompts
    assert (files.count("saved at"), files.endswith("compare them")) == (3, True)
    assert news.endswith("> some news\nis it true?")
    assert (question, len(telegram.texts())) == ("what time is it?", 3)


def test_a_photo_just_after_its_question_and_words_during_a_download_share_the_turn(bridge, telegram, model):
    model.on("what is this?", question := held())
    bridge.start(streaming="off")
    telegram.say("what is this?")
    model.expect("what is this?")
    reaction(telegram, telegram.attach(png(), kind="photo"), "👌")
    question.gate.set()
    bridge.settle()
    assert (len(model.requests[-1].blocks("image")), len(telegram.texts())) == (1, 1)
    telegram.attach(b"x", "slow.txt", seconds=2, date=telegram.now() - 10)
    time.sleep(1)
    telegram.say("sum it up")
    assert "slow.txt" in model.expect("sum it up").prompt


@pytest.mark.parametrize("way", ["voice", "photo", "paste", "reply"])
def test_any_message_answers_a_question(bridge, telegram, model, way):
    model.on("ask me", tool("ask_user_question", questions=[{"id": "q", "question": "Which one?"}]))
    bridge.start(streaming="off", transcriptionUrl=f"{model.url}/v1")
    telegram.say("ask me")
    card = telegram.expect("Which one?")
    wait_until(lambda: not bridge.query("SELECT 1 FROM outbox"))
    if way == "voice":
        telegram.attach(b"OggS", kind="voice")
    elif way == "photo":
        telegram.attach(png(), kind="photo", caption="this one")
    elif way == "paste":
        telegram.say("a" * 4000)
        time.sleep(0.3)
        telegram.say("the rest")
    else:
        telegram.reply(card, "the blue one")
    bridge.settle()
    _, request = model.requests
    expected = {
        "voice": "[Voice note, transcribed:] words from the endpoint",
        "photo": f"this one\n[Attached file, saved at: {bridge.workspace}/telegram-files/photo.jpg]",
        "paste": "a" * 4000 + "\nthe rest",
        "reply": "the blue one",
    }
    assert json.loads(request.results[0])["answers"][0]["custom"] == expected[way]
    assert len(request.blocks("image")) == (way == "photo")
    assert not card.buttons


def test_an_edit_of_a_follow_up_follows_it(bridge, telegram, model):
    model.on("start", first := held())
    bridge.start(streaming="off")
    telegram.say("start")
    model.expect("start")
    reaction(telegram, sent := telegram.say("delete foo.txt"), "👌")
    telegram.edit(sent, "delete bar.txt")
    wait_until(lambda: len(telegram.calls_to("setMessageReaction")) == 2)
    first.gate.set()
    assert model.expect("bar.txt").prompt.endswith("It now reads:]\ndelete bar.txt")


def test_an_open_card_is_named_and_an_option_is_no_stop_word(bridge, telegram, model):
    question = {
        "id": "q",
        "question": "And the service?",
        "options": [{"label": "Stop"}, {"label": "Restart"}],
    }
    model.on("ask me", tool("ask_user_question", questions=[question]))
    bridge.start(streaming="off")
    telegram.say("ask me")
    telegram.expect("And the service?")
    telegram.say("/steer be careful")
    telegram.expect("as soon as you have answered")
    telegram.say("stop")
    assert '"custom":"stop"' in model.expect("be careful").results[0].replace(" ", "")
