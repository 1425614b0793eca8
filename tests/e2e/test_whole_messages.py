"""No command, reply or edit drops a part of its message."""

import time

import pytest

from tests.kit.images import picture, png
from tests.kit.model import held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, GROUP, USER


def test_a_reply_gives_the_agent_that_very_file(bridge, telegram, model):
    bridge.allow(USER, FRIEND, GROUP)
    (bridge.workspace / "report.txt").write_text("first version")
    model.on("hand it over", tool("present", files=[{"path": "report.txt"}]))
    bridge.start(streaming="off")
    photo = telegram.attach(png(), kind="photo", chat=GROUP, user=FRIEND)
    telegram.reply(photo, "@test_bot what is this?")
    assert len(model.expect("what is this?").blocks("image")) == 1
    telegram.say("hand it over")
    bridge.settle()
    (bridge.workspace / "report.txt").write_text("second version")
    sent = next(message for message in telegram.sent if message.file)
    for words in ("shorten it", "translate it"):
        telegram.reply(sent, words)
        assert f"saved at: {bridge.workspace}/telegram-files/report.txt]" in model.expect(words).prompt
        bridge.settle()
    assert (bridge.workspace / "telegram-files/report.txt").read_text() == "first version"


def test_plan_and_goal_take_captions_files_and_long_pastes(bridge, telegram, model):
    bridge.start(streaming="off")
    telegram.attach(png(), kind="photo", caption="/plan tidy this")
    telegram.expect("Plan mode on")
    request = model.expect("tidy this")
    assert (len(request.blocks("image")), "plan mode" in request.everything.lower()) == (1, True)
    bridge.settle()
    telegram.say("/plan " + "a" * 4000)
    time.sleep(0.3)
    telegram.say("and the rest")
    assert model.expect("aaaa").prompt == "a" * 4000 + "\nand the rest"
    telegram.say("/plan off")
    telegram.expect("Plan mode off")
    model.fallback = lambda request: held()
    telegram.attach(b"x", "spec.txt", caption="/goal build this")
    assert "telegram-files/spec.txt" in model.expect("build this").prompt


def test_commands_use_their_words_or_say_that_they_cannot(bridge, telegram, model):
    bridge.start(streaming="off")
    telegram.say("earlier")
    bridge.settle()
    with telegram.at_once():
        telegram.say("/model v4 pro")
        telegram.say("@test_bot /new write a haiku")
    request = model.expect("haiku")
    assert (request.prompts, request.body["model"]) == (["write a haiku"], "deepseek-v4-pro")
    for said, answer in {
        "/model gpt": "nothing changed",
        "／status": "Queue: 0",
        "/cancel": "Nothing is running",
        "/ls": "There is no command /ls. /help lists them.",
        "/sessions about cats": "no use for the rest of your message",
    }.items():
        bridge.settle()
        telegram.say(said)
        telegram.expect(answer)


def test_an_edit_replaces_the_file_and_the_command_of_what_waits(bridge, telegram, model):
    model.on("start", first := held())
    bridge.start(streaming="off")
    telegram.say("start")
    model.expect("start")
    document = telegram.attach(b"old", "old.txt", caption="/queue read the old")
    typo = telegram.say("/queue /help")
    telegram.edit(document, caption="/queue read the new", **telegram.file(b"new", "new.txt"))
    telegram.edit(typo, "/help")
    telegram.expect("Send me a message")
    first.gate.set()
    bridge.settle()
    assert model.requests[-1].prompts[1:] == [
        f"read the new\n[Attached file, saved at: {bridge.workspace}/telegram-files/new.txt]"
    ]
    telegram.edit(document, caption="/queue read the new", **telegram.file(b"newer", "new.txt"))
    telegram.expect("already been handled")


def test_an_image_is_known_by_its_bytes_wherever_it_is(bridge, telegram, model):
    bridge.start(streaming="off")
    blocks = [
        {"type": "paragraph", "text": "rich"},
        {"type": "photo", **telegram.file(png(shade=9), kind="photo")},
    ]
    ways = [
        (1, lambda: telegram.attach(picture("heif"), "IMG_1.HEIC", mime_type="image/heic")),
        (6, lambda: telegram.attach(png(1170, 9000), "long.png", mime_type="image/png")),
        (1, lambda: telegram.attach(png(shade=1), "blob", mime_type="application/octet-stream")),
        (1, lambda: telegram.attach(png(shade=2), "wrong.jpg", mime_type="image/jpeg")),
        (1, lambda: telegram.say(rich_message={"blocks": blocks})),
        (0, lambda: telegram.attach(png(9000, 9000), "huge.png", mime_type="image/png")),
    ]
    seen = 0
    for turn, (images, send) in enumerate(ways, 1):
        send()
        seen += images
        assert len(model.expect("saved at", turn).blocks("image")) == seen
        bridge.settle()
    assert [text for text in telegram.texts() if not text.startswith("echo")] == [
        "🖼 The model can't be shown huge.png: it has over 64 megapixels. The agent gets only the file's path."
    ]


def test_a_recording_is_saved_though_nobody_can_hear_it_and_git_ignores_it(bridge, telegram, model):
    model.transcript = None
    bridge.shell("git init -q")
    bridge.start(transcriptionUrl=f"{model.url}/v1")
    telegram.attach(b"OggS sound", "talk.opus", kind="audio", caption="cut the first minute")
    telegram.expect("I couldn't transcribe talk.opus (HTTP 404)")
    assert "talk.opus" in model.expect("cut the first minute").prompt
    assert (bridge.workspace / "telegram-files/talk.opus").read_bytes() == b"OggS sound"
    assert b'filename="audio.ogg"' in wait_until(lambda: model.other_requests)[0][2]
    assert bridge.shell("git add -A; git status --short") == ""


@pytest.mark.parametrize(
    ("chat", "caption"), [(GROUP, "@test_bot merge"), (USER, "/new merge"), (GROUP, "/plan merge")]
)
def test_an_album_is_whole_when_its_last_caption_has_the_instruction(bridge, telegram, model, chat, caption):
    bridge.allow(USER, GROUP)
    bridge.start(streaming="off")
    for name in "abc":
        telegram.attach(
            b"x", f"{name}.txt", chat=chat, media_group_id="g", **{"caption": caption} if name == "c" else {}
        )
        time.sleep(0.05)
    bridge.settle()
    (request,) = model.requests
    assert (request.prompt.count("saved at"), "merge" in request.prompt) == (3, True)


def test_the_rest_of_a_paste_is_text_and_a_groups_talk_is_its_own(bridge, telegram, model):
    bridge.allow(USER, GROUP)
    bridge.start(streaming="off")
    with telegram.at_once():
        for text in ("@test_bot " + "a" * 3000, "/sh is where it lives", "my door code is 1234"):
            telegram.say(text, chat=GROUP)
    telegram.attach(b"x", "private.txt", chat=GROUP, date=telegram.now() + 10)
    bridge.settle()
    assert [request.prompt for request in model.requests] == [
        f"[From Owner]\n\n{'a' * 3000}\n/sh is where it lives"
    ]
