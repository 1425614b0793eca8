import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.render.markdown import render
from dsh_telegram.render.split import split
from dsh_telegram.render.tail import WINDOW, Tail
from tests.kit.rules import check_text


def styled(text, kind):
    return [text.value[span.start : span.end] for span in text.spans if span.kind == kind]


@pytest.mark.parametrize(
    "source",
    [
        "List<String>",
        "$HOME/$USER",
        "a || b",
        "2*3*4",
        "a**2 + b**2",
        "(a+b)*(c+d)*(e)",
        "__init__.py",
        "call __init__ or __main__",
        "snake_case_name and _private_.py",
        r"C:\Users\me\.ssh",
        r"C:\dir\_build\*.txt",
        r"\\server\share\_x",
        r"\d+\.\d+ and \[a-z\]",
        "src/*.py, lib/*.js and **/*.ts",
        "*.py,*.js",
        "COUNT(*) and SUM(*)",
        'use "*" or "*"',
        "*args, **kwargs",
        "f(**kwargs) and 2**n",
        "a**b + c**d",
        "f(**a, **b) or {**a,**b}",
        "x**2**3 and (a+b)**2 + (c)**3",
        "a ** b ** c",
        "src/**/*.py and src/**/a/**/b",
        "**/node_modules/**",
        "char **argv, int **p",
        "Use &nbsp; or <br> here",
        "In HTML, write a<br>b and 10&nbsp;kg",
        "<p>a<br>b</p>",
        "<b>not html</b> <ops@example.org> <https://example.org>",
        "&amp; &copy;",
        "[1]: https://example.org/unused",
        "~/a and ~/b",
        "> " * 200 + "deep",
    ],
)
def test_code_and_paths_keep_every_character(source):
    assert render(source).value == source


@pytest.mark.parametrize(
    ("source", "shown", "kind", "covered"),
    [
        (
            "**From <ops@example.org>** a<b & c_d",
            "From <ops@example.org> a<b & c_d",
            "bold",
            ["From <ops@example.org>"],
        ),
        ("**注意：**这是", "注意：这是", "bold", ["注意："]),
        ("这是**“重点”**内容", "这是“重点”内容", "bold", ["“重点”"]),
        ("✅**Done**, (**a**/**b**) **.env**", "✅Done, (a/b) .env", "bold", ["Done", "a", "b", ".env"]),
        ("**Redis**(cache) **Note:**Text", "Redis(cache) Note:Text", "bold", ["Redis", "Note:"]),
        ("**API**s, x=**5**, **50**%, **a**.txt", "APIs, x=5, 50%, a.txt", "bold", ["API", "5", "50", "a"]),
        ("**Note: **use**this** now", "Note: usethis now", "bold", ["Note: ", "this"]),
        ("这是**重点**a", "这是重点a", "bold", ["重点"]),
        ("x**2 is **big**, f(**kw) **ok**", "x**2 is big, f(**kw) ok", "bold", ["big", "ok"]),
        ("10&nbsp;kg<br>next", "10 kg\nnext", "bold", []),
        ("*one* _two_ ***three***.", "one two three.", "italic", ["one", "two", "three"]),
        ("__two words__", "two words", "bold", ["two words"]),
        ("~~old~~ new", "old new", "strikethrough", ["old"]),
        (r"\*not\* a\_b\_c", "*not* a_b_c", "italic", []),
        ("## Title\ntext", "Title\n\ntext", "bold", ["Title"]),
        ("Title\n===\n> Part\n> ---", "Title\n\nPart", "bold", ["Title", "Part"]),
        ("> a\n> > b", "a\n\nb", "blockquote", ["a\n\nb"]),
        ("```go\nif x {\n\ty()\n}\n```", "if x {\n    y()\n}", "pre", ["if x {\n    y()\n}"]),
        ("```py title=a.py\nx\n```", "py title=a.py\nx", "pre", ["x"]),
        ("- a\n  - `b`\n- [x] c", "• a\n    ◦ b\n☑ c", "code", ["b"]),
        ("3. a\n7. b", "3. a\n7. b", "bold", []),
        ("1. a\n1. b", "1. a\n2. b", "bold", []),
        ('[docs](https://example.org/a "Title")', 'docs "Title"', "text_link", ["docs"]),
    ],
)
def test_formatting(source, shown, kind, covered):
    text = render(source)
    assert (text.value, styled(text, kind)) == (shown, covered)


@pytest.mark.parametrize(
    "target",
    ["src/main.py", "main.py", "http://localhost:3000", "file:///x", "tg://user?id=1", "https://a.b:99999"],
)
def test_a_link_that_telegram_would_refuse_shows_its_target(target):
    text = render(f"[it]({target})")
    assert (text.value, text.spans) == (f"it ({target})", ())


def test_a_narrow_table_is_aligned_by_display_width():
    text = render("| 名前 | n |\n|---|---|\n| abc | 1 |\n| 東京都 | 22 |")
    assert styled(text, "pre") == ["名前    n\n──────  ──\nabc     1\n東京都  22"]


def test_a_wide_table_becomes_records():
    long = "a description that is far too wide for a phone"
    text = render(f"| Name | About |\n|-|-|\n| x | {long} |\n| y | short |")
    assert text.value == f"Name: x\nAbout: {long}\n\nName: y\nAbout: short"


@pytest.mark.parametrize("tag", ["<br>", "<br/>", " <BR /> ", "<br><br>"])
def test_a_break_in_a_cell_starts_a_line_in_both_layouts(tag):
    narrow = render(f"|a|b|\n|-|-|\n|x{tag}y|1&nbsp;2|\n|z|&lt;3|")
    assert narrow.value == "a  b\n─  ───\nx  1 2\ny\n\nz  <3"
    long = "a description that is far too wide for a phone"
    assert render(f"|a{tag}b|\n|-|\n|{long}{tag}more|").value == f"a b: {long}\nmore"


@pytest.mark.parametrize("cell", ["<br>", "`a<br>b`", "the <br> tag", "&nbsp;", "&amp;"])
def test_a_table_about_html_shows_it(cell):
    assert render(f"|HTML|\n|-|\n|{cell}|").value.endswith(cell.strip("`"))


@pytest.mark.parametrize(
    ("source", "numbers"),
    [
        ("1. a\n- x\n1. b\n- y\n1. c", "123"),
        ("1. a\n1. b\n\n- x\n\n1. c\n```\nx\n```\n1. d", "1234"),
        ("1. a\n- x\n2. b\n- y\n3. c", "123"),
        ("1. a\n- x\n\nText\n\n1. b\n# Title\n1. c", "111"),
        ("1. a\n2. b\n- x\n1. c\n2. d", "1212"),
    ],
)
def test_numbering_goes_on_past_unindented_bullets(source, numbers):
    assert "".join(re.findall(r"\d", render(source).value)) == numbers


def test_a_row_with_too_many_cells_loses_none():
    assert "`a || b`" in render("| op | use |\n|-|-|\n| or | `a || b` |").value


MARKS = [
    "*",
    "**",
    "_",
    "__",
    "`",
    "```",
    "~~",
    "[",
    "](",
    ")",
    "![",
    "> ",
    "- ",
    "# ",
    "|",
    "|-|-|",
    "\\",
    "<",
    '"',
]
SPACES = [" ", "\n", "\n\n", "    ", "\t", "\r\n", "😀", "\ud83d", "\x07", "：", "https://example.org/"]


@given(st.lists(st.sampled_from([*MARKS, *SPACES, "W", "W", "W"]), max_size=60))
def test_any_markdown_keeps_its_words_and_is_accepted(pieces):
    source = "".join(f"w{index}w" if piece == "W" else piece for index, piece in enumerate(pieces))
    text = render(source)
    carried = text.value + " ".join(span.detail for span in text.spans)
    assert set(re.findall(r"w\d+w", source)) <= set(re.findall(r"w\d+w", carried))
    for part in split(text):
        assert check_text(part.value, part.entities())[0] == part.value


def test_the_tail_stays_small_and_remembers_an_open_fence():
    tail = Tail()
    tail.add("```\nclosed\n```\n```python\n")
    for number in range(5000):
        tail.add(f"    line({number})\n")
        assert len(tail.markdown) < 2 * WINDOW + 50
    (block,) = render(tail.markdown).spans
    assert (block.kind, block.detail) == ("pre", "python")
    assert tail.markdown.endswith("    line(4999)\n")


@pytest.mark.parametrize("line", [">100 ms is bad", ">= 3.10", "Python:\n>=3.11"])
def test_a_comparison_at_the_start_of_a_line_keeps_its_sign(line):
    assert render(line).value == line
