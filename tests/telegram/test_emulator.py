"""The emulator's judges can fail, and its people send what real clients send."""

import asyncio
import json

import aiohttp
import pytest

from tests.kit.images import png
from tests.kit.telegram import USER, Telegram

GIF = b"GIF89a and its frames"


def call(telegram, method, **params):
    """A file is a pair of name and content."""

    async def post():
        body = {"json": params}
        if any(isinstance(value, tuple) for value in params.values()):
            body = {"data": (form := aiohttp.FormData())}
            for key, value in params.items():
                if isinstance(value, tuple):
                    form.add_field(key, value[1], filename=value[0])
                else:
                    form.add_field(key, value if isinstance(value, str) else json.dumps(value))
        url = f"{telegram.url}/bot{telegram.token}/{method}"
        async with aiohttp.ClientSession() as session, session.post(url, **body) as response:
            return await response.json()

    return asyncio.run(post())


def entity(kind, offset, length, **details):
    return {"type": kind, "offset": offset, "length": length, **details}


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        (entity("bold", 0, 9), "ends after the end of the text"),
        (entity("bold", 0, 1), "middle of a UTF-16 symbol"),
        (entity("bold", -1, 3), "incorrect offset"),
        (entity("blinking", 0, 2), "Unknown class"),
        (entity("text_link", 0, 2, url="http://localhost:3000"), "Wrong HTTP URL"),
        (entity("text_link", 0, 2, url="file:///etc/hosts"), "Unsupported URL protocol"),
    ],
)
def test_a_bad_entity_is_refused_wherever_text_goes(telegram, wrong, reason):
    telegram.limits = None
    call(telegram, "sendMessage", chat_id=USER, text="fine")
    words = {"chat_id": USER, "text": "😀 ab", "entities": [wrong]}
    caption = {"chat_id": USER, "caption": "😀 ab", "caption_entities": [wrong]}
    answers = [
        call(telegram, "sendMessage", **words),
        call(telegram, "editMessageText", message_id=1, **words),
        call(telegram, "sendMessageDraft", draft_id=1, **words),
        call(telegram, "sendDocument", document=("a.txt", b"a"), **caption),
        call(telegram, "sendVideo", video=("a.mp4", b"a"), **caption),
    ]
    assert [reason in answer["description"] for answer in answers] == [True] * 5
    assert len(telegram.refusals) == 5
    assert telegram.texts() == ["fine"]


def test_what_the_bot_sends_is_cleaned_but_not_parsed(telegram):
    call(telegram, "sendMessage", chat_id=USER, text="**a**\t`b`\r\n\u202ec")
    call(telegram, "sendDocument", chat_id=USER, document=(".what?now.txt", b"a"))
    assert telegram.sent[0].text == "**a** `b`\nc"
    assert telegram.sent[1].file == ("what now.txt", b"a")
    assert "UTF-8" in call(telegram, "sendMessage", chat_id=USER, text="\ud83d")["description"]


@pytest.mark.parametrize(
    ("method", "params", "problem"),
    [
        ("sendMessage", {"text": "a", "silent": True}, "silent: unknown field"),
        ("sendMessage", {"text": "a", "entities": [entity("pre", 0, 1, lang="py")]}, "lang: unknown field"),
        ("sendMessage", {"text": "a", "link_preview_options": {"off": True}}, "off: unknown field"),
        ("sendMessage", {"text": "a", "message_thread_id": "7"}, "message_thread_id: .* valid integer"),
        ("sendMessage", {"text": "a", "reply_parameters": {"message_id": "7"}}, "message_id: .* integer"),
        ("sendVideo", {"video": ("a.mp4", b"a"), "supports_streaming": 1}, "valid boolean"),
        ("sendChatAction", {}, "action: Field required"),
        ("sendThought", {}, "unknown method"),
    ],
)
def test_a_call_that_the_bot_api_does_not_describe_fails_the_test(method, params, problem):
    with pytest.raises(AssertionError, match=f"{method}: .*{problem}"), Telegram() as telegram:
        call(telegram, method, chat_id=USER, **params)


def test_typed_text_loses_its_marks_unless_entities_are_given(telegram):
    said = telegram.say(" /get __init__.py `@nobody`\n")
    assert said["text"] == "/get init.py @nobody"
    assert said["entities"] == [
        entity("bot_command", 0, 4),
        entity("url", 5, 7),
        entity("italic", 5, 4),
        entity("code", 13, 7),
    ]
    assert telegram.forward("**a**")["text"] == telegram.reply(said, "**a**")["text"] == "a"
    assert telegram.attach(b"x", caption="~~a~~")["caption_entities"] == [entity("strikethrough", 0, 1)]
    assert telegram.say("**a**", entities=[])["text"] == "**a**"


def test_an_edit_replaces_only_what_it_names(telegram):
    first = telegram.attach(b"old", "old.txt", caption="**old**")
    recaptioned = telegram.edit(first, caption="new")
    assert (recaptioned["caption"], recaptioned["document"]) == ("new", first["document"])
    assert "caption_entities" not in recaptioned
    replaced = telegram.edit(first, **telegram.file(png(), kind="photo"))
    assert telegram.files[replaced["photo"][-1]["file_id"]] == png()
    assert "document" not in replaced
    assert replaced["caption_entities"] == first["caption_entities"]
    assert telegram.edit(telegram.say("a"), "||b||")["entities"] == [entity("spoiler", 0, 1)]


@pytest.mark.parametrize("kind", ["photo", "document", "video"])
def test_a_reply_carries_the_bots_file(telegram, kind):
    caption = {"caption": "look", "caption_entities": [entity("bold", 0, 4)]}
    call(telegram, f"send{kind.title()}", chat_id=USER, **{kind: ("a.png", png())}, **caption)
    target = telegram.reply(telegram.sent[0], "why?")["reply_to_message"]
    file = target[kind][-1] if kind == "photo" else target[kind]
    assert telegram.files[file["file_id"]] == png()
    assert caption.items() <= target.items()
    assert "text" not in target


def test_a_reply_carries_entities_and_goes_one_level_deep(telegram):
    call(telegram, "sendMessage", chat_id=USER, text="ls", entities=[entity("code", 0, 2)])
    first = telegram.reply(telegram.sent[0], "why?")
    assert first["reply_to_message"]["entities"] == [entity("code", 0, 2)]
    target = telegram.reply(first, "well?")["reply_to_message"]
    assert target["text"] == "why?"
    assert "reply_to_message" not in target


@pytest.mark.parametrize("file", [("a.gif", GIF), ("a.webp", b"RIFF....WEBP")])
def test_a_document_keeps_its_bytes_only_without_type_detection(telegram, file):
    call(telegram, "sendDocument", chat_id=USER, document=file)
    call(telegram, "sendDocument", chat_id=USER, document=file, disable_content_type_detection=True)
    assert telegram.sent[0].file[1] != file[1]
    assert telegram.sent[1].file == file
