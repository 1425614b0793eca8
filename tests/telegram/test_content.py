"""Rich messages, and the files in a message. aiogram's models vouch for the shapes used here."""

import pytest
from aiogram.types import Message

from dsh_telegram.telegram.content import attachments_of, plain_text_of, text_of


def message(**fields):
    Message.model_validate({"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}, **fields})
    return fields


def rich(*blocks):
    return message(rich_message={"blocks": list(blocks)})


def node(kind, text, **details):
    return {"type": kind, "text": text, **details}


def paragraph(*text):
    return node("paragraph", list(text))


def file(name, width=800):
    return {"file_id": name, "file_unique_id": name, "width": width, "height": 1, "duration": 1}


def photo(name):
    return [file("thumbnail", 90), file(name)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (["pkg/", node("italic", "init"), ".py"], "pkg/__init__.py"),
        (node("strikethrough", ["drop ", node("bold", "it")]), "~~drop **it**~~"),
        ([node("spoiler", "a"), node("marked", "b"), node("underline", "c")], "||a||==b==c"),
        (node("code", ["a`", node("bold", "b")]), "``a`b``"),
        (["2", node("superscript", "10"), " x", node("subscript", "i")], "2<sup>10</sup> x<sub>i</sub>"),
        ({"type": "mathematical_expression", "expression": "a^2"}, "$a^2$"),
        (node("url", "docs", url="https://example.org"), "[docs](https://example.org)"),
        (node("url", "https://example.org", url="https://example.org"), "https://example.org"),
        ({"type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "👍"}, "👍"),
        ({"type": "button", "button": {"text": "Go", "url": "https://a.org"}}, "[Go](https://a.org)"),
        ([{"type": "anchor", "name": "top"}, node("bold", ""), "a"], "a"),
    ],
)
def test_styled_text_keeps_its_meaning(text, expected):
    assert text_of(rich(paragraph(text))) == expected


def test_blocks_keep_their_meaning():
    done = {"label": "-", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("tested")]}
    step = {"label": "1.", "blocks": [paragraph("first"), {"type": "list", "items": [done]}]}
    sent = rich(
        node("heading", "Plan", size=2),
        {"type": "list", "items": [step]},
        {"type": "divider"},
        {"type": "blockquote", "blocks": [paragraph("a"), node("pullquote", "b")], "credit": "Ada"},
        node("expandable_blockquote", "c\nd"),
        node("pre", ["x = ", node("bold", "1")], language="py"),
        {"type": "mathematical_expression", "expression": "e = mc^2"},
        {"type": "details", "summary": "More", "blocks": [paragraph("hidden")]},
        {"type": "photo", "photo": photo("p"), "caption": {"text": "A cat", "credit": "Bob"}},
        {"type": "map", "location": {"latitude": 1.5, "longitude": 2.5}, "zoom": 1, "width": 1, "height": 1},
    )
    assert text_of(sent).splitlines() == [
        "## Plan",
        *("1. first", "   - [x] tested"),
        "---",
        *("> a", "> > b", "> Ada"),
        *("> c", "> d"),
        *("```py", "x = 1", "```"),
        "$$e = mc^2$$",
        *("More", "hidden"),
        *("A cat", "Bob"),
        "[Location (latitude, longitude): 1.5, 2.5]",
    ]


def test_the_shown_text_of_a_rich_message_has_no_marks():
    sent = rich(
        node("pullquote", node("url", node("bold", "a"), url="https://example.org")), node("pre", "b")
    )
    assert plain_text_of(sent) == "a\nb"


def files_in(sent):
    return [(attachment.kind, attachment.file_id) for attachment in attachments_of(sent)]


def test_every_file_in_a_rich_message_is_found_in_order():
    def block(kind, name):
        return {"type": kind, kind: photo(name) if kind == "photo" else file(name)}

    sent = rich(
        block("document", "a"),
        {"type": "collage", "blocks": [block("photo", "b"), block("video", "c")]},
        {"type": "list", "items": [{"label": "-", "blocks": [block("voice_note", "d")]}]},
        block("audio", "e"),
        block("animation", "f"),
    )
    kinds = ["document", "photo", "video", "voice", "audio", "animation"]
    assert files_in(sent) == list(zip(kinds, "abcdef", strict=True))


def test_a_file_under_two_keys_counts_once():
    live = file("motion") | {"photo": photo("still")}
    assert files_in(message(animation=file("a"), document=file("a"))) == [("animation", "a")]
    assert files_in(message(live_photo=live, photo=photo("still"))) == [("photo", "still")]
    assert files_in(message(live_photo=live)) == [("photo", "still")]
    assert files_in(message(live_photo=file("motion"))) == [("video", "motion")]
    assert files_in(message(text="no file")) == []


def test_paid_media_gives_what_is_not_locked():
    media = [
        {"type": "photo", "photo": photo("a")},
        {"type": "preview"},
        {"type": "video", "video": file("b")},
    ]
    sent = message(paid_media={"star_count": 1, "paid_media": media})
    assert files_in(sent) == [("photo", "a"), ("video", "b")]
