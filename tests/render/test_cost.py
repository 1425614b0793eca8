"""Work and output stay in proportion to the input. Steps are counted, since time is not repeatable."""

import re
import sys

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from dsh_telegram.render.budget import Budget
from dsh_telegram.render.dialect import parser
from dsh_telegram.render.markdown import MAX_GROWTH, SLACK, render
from dsh_telegram.render.split import MAX_SPANS, split
from dsh_telegram.render.tail import WINDOW, Tail
from dsh_telegram.render.text import Span, Text


def table(columns, rows, row="W", name="h"):
    return f"|{name}" * columns + "\n" + "|-" * columns + "\n" + f"{row}\n" * rows


def calls(action):
    count = 0

    def record(*_):
        nonlocal count
        count += 1

    sys.setprofile(record)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count // 2


def check(source):
    """Each W stands for a word that must survive."""
    text = render(source)
    assert len(text.value) <= SLACK + MAX_GROWTH * len(source)
    assert len(text.spans) <= SLACK + len(source)
    carried = text.value + "".join(span.detail for span in text.spans)
    assert carried.count("W") >= source.count("W")
    assert calls(lambda: render(source)) <= 50_000 + 80 * len(source)


COSTLY = {
    "sparse table": table(249, 990, "|W"),
    "many sparse tables": (table(20, 40) + "\n") * 25,
    "long header": table(2, 900, name="h" * 900),
    "formatted header": table(2, 900, name="`h` " * 200),
    "quoted table": re.sub(r"(?m)^", "> ", table(249, 600)),
    "listed table": "- " + table(249, 600).replace("\n", "\n  "),
    "brackets": "[" * 3600 + "W",
    "brackets before markers": "[" * 25 + "W*" * 1800,
    "nested images": "![" * 600 + "W" + "](W)" * 600,
    "unclosed targets": "[W](" * 30 + "W" * 3600,
    "deep emphasis": "*" * 1800 + "W" + "*" * 1800,
    "deep strikethrough": "W " + "~" * 1800 + "W" + "~" * 1800,
    "backticks": "".join("`" * length + "W" for length in range(1, 85)),
    "quotes that end early": "> # W\nW\n" * 450,
    "lazy lines": "> " * 25 + "W\n" * 1800,
    "deep lists": ("- " * 13 + "W\n") * 130,
    "spans in a deep list": "- " * 13 + "`W` " * 900,
    "dollars": "$" * 3600 + "W",
    "prices": "$W " * 1200,
    "double dollars": "$$\nW and W and so on\n" * 200,
    "small formulas": "".join(f"${number}+W$ " for number in range(900)),
    "long formulas": "".join(rf"\({number}" + r"+\frac{W}{2}" * 100 + r"\) " for number in range(9)),
    "huge formula": "$$" + "W+" * 9000 + "1$$",
    "deep braces": r"\(\pi" + "{" * 900 + "W" + "}" * 900 + r"\)",
    "deep roots": r"\(" + r"\sqrt" * 350 + r" W\)",
    "deep environments": "$$" + r"\begin{split}" * 70 + "W" + r"\end{split}" * 70 + "$$",
    "unclosed formulas": r"\(W\[W\boxed{W\begin{align}W" * 200,
    "bare fractions": r"\frac{W}" * 600,
    "loose bold": "**W**W " * 600,
    "breaks in a cell": table(9, 1, "W<br>" * 900),
}


@pytest.mark.parametrize("name", COSTLY)
def test_costly_markdown_is_bounded_and_keeps_its_words(name):
    check(COSTLY[name])


MARKS = [*"*_`~[]()|\\\n\tW", "![", "](", "> ", "- ", "1. ", "# ", "```", "\n\n", "W|W\n-|-\n", "W ", "  "]
MARKS += ["$", "$$", "\\(", "\\)", "\\[", "\\]", "{", "}", "\\boxed{", "**", "<br>"]
repeats = st.tuples(st.lists(st.sampled_from(MARKS), min_size=1, max_size=5), st.sampled_from([1, 12, 300]))


@seed(1)
@settings(max_examples=100, deadline=None)
@given(st.lists(repeats, max_size=4))
def test_any_repeated_markup_is_bounded_and_keeps_its_words(runs):
    check("".join("".join(marks) * times for marks, times in runs))


def test_a_sparse_table_is_shown_as_written_and_spares_its_neighbours():
    sparse = table(249, 990)
    assert len(parser.parse(sparse, {"budget": Budget(len(sparse))})) == 1
    text = render(f"**before**\n\n{sparse}\n**after**")
    assert text.value == f"before\n\n{sparse}\nafter"
    assert [span.kind for span in text.spans] == ["bold", "pre", "bold"]


def test_empty_and_missing_cells_are_laid_out():
    assert render("|a|b|c|\n|-|-|-|\n|1||3|\n|4|").value == "a  b  c\n─  ─  ─\n1     3\n4"


@pytest.mark.parametrize(
    ("head", "line", "shown"),
    [
        ("", "- **Name**: use `x` here\n  - sub item\n", "• Name: use x here\n    ◦ sub item"),
        ("", "- [doc](https://example.org)\n", "• doc"),
        (table(3, 0, name="A long column name"), "| `abc` | **yes** | |\n", "A long column name: yes"),
    ],
)
def test_long_ordinary_text_is_formatted_to_its_end(head, line, shown):
    assert render(head + line * 1000).value.count(shown) == 1000


@pytest.mark.parametrize(
    "make",
    [
        lambda size: Text("é" * size),
        lambda size: Text("a" * size, tuple(Span("bold", at, at + 1) for at in range(size))),
    ],
)
def test_splitting_takes_steps_in_proportion_to_the_text(make):
    text = make(48_000)
    parts = list(split(text))
    assert "".join(part.value for part in parts) == text.value
    assert all(len(part.spans) <= MAX_SPANS for part in parts)
    assert calls(lambda: list(split(text))) <= 30 * len(text.value)


@pytest.mark.parametrize("mark", ["~", "`", "```\n"])
def test_the_tail_stays_small_after_one_huge_piece(mark):
    tail = Tail()
    tail.add(mark * 200_001 + "`\n" + "word\n" * 100)
    assert len(tail.markdown) < 2 * WINDOW + 70
    assert tail.markdown.endswith("word\n" * 100)
