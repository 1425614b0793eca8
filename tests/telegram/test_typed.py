"""What a person types goes through Telegram's own parser, and must reach the agent as it was."""

import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from dsh_telegram.intake.reading import command_in
from dsh_telegram.telegram.content import plain_text_of, text_of
from dsh_telegram.telegram.updates import parse
from tests.kit.tdlib import as_typed


def message(typed):
    return dict(zip(("text", "entities"), as_typed(typed), strict=True))


def received(typed):
    return text_of(message(typed))


def formatted(text, *entities):
    """Each entity is a type, an offset, a length and perhaps a link's target."""
    keys = ("type", "offset", "length", "url")
    return text_of({"text": text, "entities": [dict(zip(keys, entity, strict=False)) for entity in entities]})


LINES = [
    "edit pkg/__init__.py",
    "src/**/*.py and tests/**/*.py",
    "**/node_modules and **/dist",
    "a || b || c",
    "test -f x || exit 1",
    "~~drop the table~~ keep it",
    'if __name__ == "__main__":',
    "def f(*args, **kwargs): return g(**kwargs)",
    "2**10 + x**-1",
    "self.__class__.__name__",
    "the **__init__** method",
    "cd ~/src && ls ~/.config/*",
    "echo `date` ``a``",
    "run ```ls -l``` twice",
    "handlers[name](event.data)",
    "rows[0](x) [a](b c)",
    "see **[the docs](https://example.org/a?b=c#d)** first",
    "https://example.org/pkg/__init__.py",
    "@some__body__ #to__do__",
    "😀**粗体**👨‍👩‍👧__斜体__",
    "> not a quote\n> to the client",
    "```python\ndef f(**a):\n    return __b__\n```",
    "```\nno language\n```",
    "```c++\n\n`a` ``b``\n\nend\n```",
]


@pytest.mark.parametrize("typed", [*LINES, "``a`b``", "*__**a__**", "~~a__b~~c__", "```\n`a``` b"])
def test_a_line_comes_back_as_typed(typed):
    assert received(typed) == typed


@given(st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([" ", "\n", "\n\n", ", "])), max_size=8))
def test_shell_lines_paths_and_code_come_back_as_typed(lines):
    typed = "Look:\n" + "".join(line + gap for line, gap in lines) + "Thanks"
    assert received(typed) == typed


STYLES = ["**", "__", "~~", "||"]
LINKS = ["[", "](https://example.org/a)", "](event.data)"]
OTHERS = [*"*_~|`[]()#/@>\\.\n ab1é😀中", "```", "py\n"]
anything = st.lists(st.sampled_from(3 * STYLES + LINKS + OTHERS), max_size=30).map("".join)
MARK = r"(?:\*\*|__|~~|\|\||\[|\]\([^)]*\))"


@given(anything)
def test_only_marks_and_white_space_can_ever_differ(typed):
    def words(text):
        return re.sub(r"[*_~|`\s]", "", text)

    assume(not re.search(r"\[[*_~|\s]+\]\(", typed))  # a link with nothing to show is dropped
    assume(not re.search(r"\]\((?!https://example.org/a\)|event.data\))", typed))  # a target is normalised
    assert words(received(typed)) == words(typed)


@given(anything)
def test_what_comes_back_is_what_was_typed_or_gives_the_very_same_message(middle):
    typed = f"so {middle} end"
    assume(not re.search(MARK * 3, typed))  # they can cancel out, and leave no trace
    assume(not re.search(rf"[#/@]\w*{MARK * 2}", typed))  # `__` next to a tag would be part of it
    assert message(received(typed)) == message(typed)


@given(st.lists(st.tuples(st.sampled_from([*STYLES, "`"]), st.text("ab 😀中\n/#.", min_size=1)), max_size=20))
def test_marks_that_do_not_touch_come_back_exactly(parts):
    typed = "so " + "".join(mark + words for mark, words in parts) + "end"
    assert received(typed) == typed


@pytest.mark.parametrize(
    ("typed", "likelier"),
    [
        ("__**a**__", "**__a__**"),
        ("[**a**](https://example.org/)", "**[a](https://example.org/)**"),
        ("**a**__**b**__", "**a__b__**"),
        ("a **__**__b", "a b"),
        ("[a](https://example.org)", "[a](https://example.org/)"),
        ("[a](README.md)", "[a](readme.md)"),
        ("[a](http://example.org)", "[a](example.org)"),
        ("[a](example.org/b)", "[a](http://example.org/b)"),
        ("[a](10.0.0.1)", "[a](http://10.0.0.1/)"),
        ("```a b\nc``` d", "```\na b\nc``` d"),
        ("```\nls``` d", "```ls``` d"),
        ("```ls```", "```\nls\n```"),
        ("```py\na```", "```py\na\n```"),
        ("```py\na\n\n\n```", "```py\na\n```"),
        (" a **b **\n", "a **b**"),
        ("a\tb\r\nc", "a b\nc"),
    ],
)
def test_of_two_texts_that_give_one_message_the_likelier_comes_back(typed, likelier):
    assert message(typed) == message(likelier)
    assert received(typed) == likelier


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("/get pkg/__init__.py", ("get", "pkg/__init__.py")),
        ("/plan\n```\na\n```", ("plan", "```\na\n```")),
        ("**/get** a", ("get", "a")),
        ("~~/new~~", None),
        ("**/new and **/old", None),
    ],
)
def test_commands(telegram, typed, command):
    found = command_in(parse({"message": telegram.message(typed)}).text)
    assert (found and (found.name, found.argument)) == command


def test_captions_and_quotes_are_restored_and_the_shown_text_is_not():
    text, entities = as_typed("😀 __a__")
    for holder in ({"caption": text, "caption_entities": entities}, {"text": text, "entities": entities}):
        assert (text_of(holder), plain_text_of(holder)) == ("😀 __a__", "😀 a")
    assert text_of({}) == plain_text_of({}) == ""


@pytest.mark.parametrize("kind", ["blockquote", "expandable_blockquote"])
def test_a_quote_stays_a_quote(kind):
    assert formatted("a\nb\n\nc\nd", (kind, 2, 4)) == "a\n> b\n>\n> c\nd"
    assert formatted("a\nb\nc", (kind, 0, 2), (kind, 2, 2)) == "> a\n> b\nc"
    assert formatted("abc", (kind, 1, 1)) == "a\n> b\nc"
    assert formatted("ab", (kind, 0, 1), (kind, 1, 1)) == "> a\n> b"
    assert formatted("a\nb", ("bold", 0, 3), (kind, 0, 3)) == "> **a\n> b**"
    assert formatted("a\nb", (kind, 0, 3), ("pre", 0, 3)) == "> ```\n> a\n> b\n> ```"
    assert formatted("ab\nc", ("code", 0, 3), (kind, 3, 1)) == "`ab\n`\n> c"


def test_formatting_from_the_menu():
    assert formatted("a `b` c", ("code", 0, 7)) == "``a `b` c``"
    assert formatted("`b`", ("code", 0, 3)) == "`` `b` ``"
    assert formatted("```\na\n```", ("pre", 0, 9)) == "````\n```\na\n```\n````"
    assert formatted("a rm b", ("strikethrough", 0, 6), ("code", 2, 2)) == "~~a `rm` b~~"
    assert formatted("abc", ("bold", 0, 2), ("spoiler", 1, 2)) == "**a||b**c||"
    assert formatted("a", ("text_link", 0, 1, "tg://settings"), ("code", 0, 1)) == "[`a`](tg://settings)"
    for kind in ("underline", "text_mention", "custom_emoji", "date_time", "url", "yet_to_be_invented"):
        assert formatted("abc", (kind, 1, 1)) == "abc"


def test_malformed_entities_do_the_least_harm():
    assert formatted("abc", ("bold", 1, 99), ("italic", 7, 1), ("code", 2, -1)) == "a**bc**"
    assert formatted("abc", ("bold",), ("bold", 1), ("text_link", 0, 1)) == "abc"
    assert formatted("abcd", ("code", 0, 3), ("code", 1, 3), ("bold", 1, 1)) == "`abc`d"
    assert formatted("a\ud83d😀", ("bold", 2, 2)) == "a\ufffd**😀**"


KINDS = ["bold", "italic", "code", "pre", "text_link", "blockquote", "bot_command"]
junk = st.sampled_from([None, "1", 1.5, [], {}, 10**30])
numbers = st.integers(-2, 12) | junk
fields = {"type": st.sampled_from(KINDS) | junk, "offset": numbers, "length": numbers}
entities = st.fixed_dictionaries(fields, optional={"url": st.just("#")}) | st.fixed_dictionaries(
    {}, optional=fields | {"url": st.none(), "language": st.none()}
)


@given(st.text("xy😀\n", max_size=10), st.lists(entities | junk, max_size=12) | junk)
def test_no_entities_raise_or_lose_a_character(text, entities):
    assert re.findall("[xy😀]", text_of({"text": text, "entities": entities})) == re.findall("[xy😀]", text)
