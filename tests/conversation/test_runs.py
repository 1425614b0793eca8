from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.quiet import is_quiet
from dsh_telegram.conversation.runs import as_one
from dsh_telegram.harness.events import Said, TurnEnded
from dsh_telegram.store import news
from dsh_telegram.view.turn import Turn

LOOKING, REPORT = Said("Let me look.", True), "The disk is full.\n" * 40


@pytest.mark.parametrize(
    "text",
    [
        *["NO_REPLY", " no_reply.\n", "**NO_REPLY**", "`NO_REPLY`", '"NO REPLY"', "[No-Reply]", "NO\\_REPLY"],
        *[
            "```text\nNO_REPLY\n```",
            '{"action": "NO_REPLY"}',
            "ＮＯ＿ＲＥＰＬＹ。",
            "_NO_REPLY_ 🤫",
            "<NO_REPLY/>",
        ],
        *[
            "The price is the same.\n\nNO_REPLY",
            "NO_REPLY (nothing has changed)",
            "没有变化NO_REPLY",
            "<reply>NO_REPLY</reply>",
            "Nothing new. no_reply",
            "Fine.\nNO_REPLY\nMore later.",
        ],
    ],
)
def test_the_word_is_known_in_any_dress(text):
    assert is_quiet([LOOKING, Said(text, False)])


@pytest.mark.parametrize(
    "text",
    [
        *[
            "No reply from the server.",
            "Anna has sent no reply",
            "OK",
            "👍",
            "0",
            "NO_REPLYING is not a setting",
        ],
        *[
            "The disk is full, so NO_REPLY would be wrong.",
            "Mail from no_reply@example.org",
            f"{REPORT}\nNO_REPLY",
        ],
        *["It is BROKEN. So this is not a NO_REPLY.", "NO_REPLY does not apply: the disk is full!"],
        *["Set MAIL_NO_REPLY", "I wrote to Anna. No reply."],
        "NO_REPLY@example.org wrote that your order has shipped.",
    ],
)
def test_news_is_never_taken_for_it(text):
    assert not is_quiet([LOOKING, Said(text, False)])


def test_remarks_alone_are_nothing_but_a_report_before_a_tool_is_something():
    assert (is_quiet([]), is_quiet([LOOKING, LOOKING])) == (True, True)
    assert not is_quiet([Said(REPORT, True)])
    assert is_quiet([Said(REPORT, True), Said("NO_REPLY", False)])


def test_neither_a_quiet_turn_nor_one_that_the_closing_ended_takes_back_an_answer():
    asked = Turn(prompt_ids={7}, record=[Said("It is broken.", False)], used_tools=True)
    woken = Turn(record=[LOOKING, Said("NO_REPLY", False)])
    ends = [
        TurnEnded(10, "completed", None),
        TurnEnded(20, "completed", None),
        TurnEnded(30, "aborted", None),
    ]
    turn, end = as_one(list(zip([asked, woken, Turn()], ends, strict=True)))
    assert (turn.passages(), turn.prompt_ids) == ([Said("It is broken.", False)], {7})
    assert (end.kind, end.cursor, turn.used_tools) == ("completed", 30, True)


@given(st.lists(st.integers(1, 8001), max_size=news.MOST_ITEMS))
def test_every_piece_of_news_is_quoted_within_the_size(sizes):
    items = [news.Item(f"job {number}", 0, "§" * size) for number, size in enumerate(sizes)]
    *quotes, prompt = briefing.with_news("fix it", items, ZoneInfo("UTC")).split("\n\n")
    assert (prompt, len(quotes)) == ("fix it", len(items))
    assert sum(quote.count("§") for quote in quotes) == min(sum(sizes), briefing.NEWS_CHARACTERS)
    assert all(line.startswith("> ") for quote in quotes for line in quote.splitlines()[1:])
