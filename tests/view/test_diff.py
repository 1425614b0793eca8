import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram import wording
from dsh_telegram.config.secrets import mask
from dsh_telegram.render.split import split
from dsh_telegram.snapshots.changes import FileChange, FileDiff, Hunk
from dsh_telegram.view.diff import MAX_CHAT_LINES, shown
from tests.kit.bridge import REPOSITORY
from tests.kit.rules import check_text


def edit(path, *lines, start=1, is_cut=False):
    added, removed = (sum(line[0] == mark for line in lines) for mark in "+-")
    hunks = (Hunk(start, start, lines),) if lines else ()
    return FileDiff(FileChange(path, "changed", added=added, removed=removed), hunks, is_cut)


LONG = edit("long.txt", *(f"+line {n}" for n in range(400)))


def spans(text, kind):
    return [text.value[span.start : span.end] for span in text.spans if span.kind == kind]


def page_text(page):
    pieces = []
    parser = HTMLParser()
    parser.handle_data = pieces.append
    parser.feed(page.partition("<body>")[2])
    parser.close()
    return "".join(pieces)


@pytest.mark.parametrize(
    ("counts", "words"),
    [([(10, 3), (4, 0), (0, 0)], "3 files +14 −3"), ([(0, 0)], "1 file"), ([(0, 1200)], "1 file −1,200")],
)
def test_totals(counts, words):
    assert wording.diff.totals([FileChange("a", "changed", "text", *each) for each in counts]) == words


def test_no_changes():
    assert shown([])[0].value == "No files were changed."


def test_a_short_diff_is_in_the_chat():
    text, page = shown(
        [
            edit("a.py", " keep", "-old", "\\", "+new", start=7),
            FileDiff(FileChange("logo.png", "added", "binary")),
            FileDiff(FileChange("run.sh", "changed", modes=(0o644, 0o755))),
            FileDiff(FileChange("latest", "deleted", "link")),
            FileDiff(FileChange("dump", "changed", "too large")),
            edit("lock", is_cut=True),
        ]
    )
    assert page is None
    assert text.value.splitlines()[:7] == [
        "6 files +1 −1",
        "a.py +1 −1",
        "logo.png (added, binary)",
        "run.sh (mode 644 → 755)",
        "latest (deleted, link)",
        "dump (too large to keep)",
        "lock (too large to show)",
    ]
    assert spans(text, "pre") == ["@@ Line 7 @@\n keep\n-old\n\\ No newline at the end of the file\n+new"]
    assert spans(text, "code") == ["a.py", "logo.png", "run.sh", "latest", "dump", "lock", "a.py"]
    assert text.entities()[-1]["language"] == "diff"


@pytest.mark.parametrize(
    "diffs",
    [
        [edit("a", *["+x"] * (MAX_CHAT_LINES + 1))],
        [edit("a", "+" + "😀" * 2000)],
        [edit(f"{n}", "+x") for n in range(30)],
        [edit("😀" * 300 + f"{n}") for n in range(30)],
    ],
    ids=["lines", "units", "entities", "paths"],
)
def test_what_is_too_much_for_one_message_is_in_the_page(diffs):
    text, page = shown(diffs)
    assert list(split(text)) == [text]
    assert text.value.endswith("The diff is in changes.html.")
    assert all(diff.change.path in page_text(page) for diff in diffs)


def test_the_page_lists_the_files_that_the_chat_only_counts():
    text, page = shown([edit(f"file{n}") for n in range(35)])
    assert "file29\n… and 5 more" in text.value
    assert re.findall('href="#(file-\\d+)"', page) == re.findall('id="(file-\\d+)"', page)
    assert "file34" in page


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\tx", "    x"),
        ("x", "x\r"),
        ("x", "x "),
        ("x", "x\t"),
        ("ab", "a\u200fb"),
        ("a", "a\u030a"),
        ("", "\t"),
    ],
)
def test_an_invisible_change_can_be_seen_in_telegram(old, new):
    text, _ = shown([edit("a", f"-{old}", f"+{new}")])
    before, after = check_text(text.value, text.entities())[0].splitlines()[-2:]
    assert before[1:].rstrip() != after[1:].rstrip()


@pytest.mark.parametrize("others", [[], [LONG]], ids=["chat", "page"])
def test_secrets_are_masked_before_they_are_cut_escaped_or_highlighted(monkeypatch, others):
    secret = "hunter<&>\thunter"
    monkeypatch.setattr(mask, "_secrets", [secret, "hunter one\nhunter two"])
    lines = ["-key = none", f"+key = {secret}", " hunter one", "-gone", "+hunter two"]
    text, page = shown([edit(secret + "x" * 90, *lines), *others])
    assert "hunter" not in text.value + (page or "")


def test_the_page_numbers_lines_and_highlights_changed_words():
    lines = [" a", "-wait(seconds=10)", "-gone", "+wait(seconds=15)", " b"]
    _, page = shown([edit("a", *lines, start=9, is_cut=True), LONG])
    assert re.findall(r'data-n="(\d+)"', page)[:5] == ["9", "10", "11", "10", "11"]
    assert re.findall("<mark>(.*?)</mark>", page) == ["10", "15"]
    assert re.findall("<details .*?( open)?>", page) == [" open", ""]
    assert wording.diff.rest_left_out() in page


AWKWARD = st.sampled_from(["</pre>", "<!--", "&lt;", "\t", " ", "\r", "\0", "\u202e", "\ud83d", "😀" * 400])
CONTENT = st.lists(AWKWARD | st.text(st.characters(exclude_characters="\n"), max_size=8), max_size=4).map(
    "".join
)
LINES = st.lists(st.builds(str.__add__, st.sampled_from(" +-"), CONTENT), max_size=12)
DIFFS = st.lists(
    st.builds(lambda path, lines: edit(f"f{path}", *lines), CONTENT, LINES), min_size=1, max_size=5
)


def without_spacing(text):
    return (
        re.sub(r"[\s→·]", "", text)
        .replace("\\u030a", "\u030a")
        .replace("\\u0333", "\u0333")
        .replace("\\u033f", "\u033f")
    )


@given(DIFFS, st.sampled_from([1, 1, 7, 30]))
def test_the_text_fits_one_message_and_no_line_is_lost(diffs, copies):
    text, page = shown(diffs * copies)
    assert len(list(split(text))) == 1
    check_text(text.value, text.entities())
    everything = without_spacing(text.value if page is None else page_text(page.encode().decode()))
    for line in (line for diff in diffs for hunk in diff.hunks for line in hunk.lines):
        assert without_spacing(wording.asks.visible(line[1:])) in everything


@pytest.mark.needs("node", "chromium")
def test_the_page_fits_a_phone_and_all_in_it_stays_text(tmp_path):
    hostile = [
        "</pre></div><script>window.ran = true</script>",
        '"><img src="missing.png" onerror="window.ran = true">',
        "</style><link rel=stylesheet href=missing.css>",
        "<!--",
        "a\u202eb\0c\udc80",
        "w" * 600,
        "x" + " " * 300 + "y",
    ]
    diffs = [edit(each, f"-was {each}", f"+now {each}", " ", " end", start=99_999) for each in hostile]
    file = tmp_path / wording.diff.PAGE_FILE
    file.write_text(shown([*diffs, LONG])[1], encoding="utf-8")
    script = [REPOSITORY / "tests/kit/phone-page.cjs", shutil.which("chromium"), file]
    env = os.environ | {"NODE_PATH": str(REPOSITORY / ".tools/node_modules")}
    browser = subprocess.run(["node", *script], env=env, capture_output=True, text=True, timeout=120)
    assert browser.returncode == 0, browser.stderr
    seen = json.loads(browser.stdout)
    assert (seen["width"], seen["scripts"], seen["ran"], seen["requests"]) == (360, 0, False, [])
    for each, copied in zip(map(wording.asks.visible, hostile), seen["copied"], strict=False):
        assert copied.strip() == f"was {each}\nnow {each}\n\nend"
        assert seen["text"].count(each) == 4  # in the list, as a heading, and in two lines
