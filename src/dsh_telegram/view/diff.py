"""A turn's changes for the chat: the files, then the diff itself, or a page if it is too long for that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.config.secrets import mask
from dsh_telegram.render.split import MAX_SPANS, MAX_UNITS
from dsh_telegram.render.text import Text, bold, code, join, paragraphs, pre, utf16_length
from dsh_telegram.snapshots.changes import FileDiff, Hunk
from dsh_telegram.view.diff_page import page

MAX_LISTED_FILES = 30
MAX_CHAT_LINES = 60
_MAX_LISTED_PATH = 100
_UNUSUAL = re.compile(r"[^ -~]+")
# A line end would pass for another line, and Telegram drops these three combining marks.
_SPELLED = {ord(character): ascii(character)[1:-1] for character in "\n\u030a\u0333\u033f"}


def shown(diffs: Sequence[FileDiff]) -> tuple[Text, str | None]:
    """The text always fits one message. The page is None when the text holds everything."""
    if not diffs:
        return Text(wording.diff.nothing_changed()), None
    diffs = [_readable(diff) for diff in diffs]
    lines = sum(len(hunk.lines) for diff in diffs for hunk in diff.hunks)
    if len(diffs) <= MAX_LISTED_FILES and lines <= MAX_CHAT_LINES:
        blocks = (_block(diff, is_named=len(diffs) > 1) for diff in diffs if diff.hunks)
        whole = paragraphs(_summary(diffs, [diff.change.path for diff in diffs]), *blocks)
        if _fits(whole):
            return whole, None
    names = [_shortened(diff.change.path) for diff in diffs[:MAX_LISTED_FILES]]
    while not _fits(text := paragraphs(_summary(diffs, names), wording.diff.in_page())):
        names.pop()
    return text, page(diffs)


def _fits(text: Text) -> bool:
    return utf16_length(text.value) <= MAX_UNITS and len(text.spans) <= MAX_SPANS


def _summary(diffs: Sequence[FileDiff], names: Sequence[str]) -> Text:
    """The files beyond those that have a name are only counted."""
    totals = bold(wording.diff.totals([diff.change for diff in diffs]))
    more = [wording.diff.more_files(len(diffs) - len(names))] if len(names) < len(diffs) else []
    return join("\n", [totals, *map(wording.diff.listed_file, names, diffs), *more])


def _shortened(path: str) -> str:
    return path if len(path) <= _MAX_LISTED_PATH else "…" + path[1 - _MAX_LISTED_PATH :]


def _block(diff: FileDiff, is_named: bool) -> Text:
    block = pre("\n".join(line for hunk in diff.hunks for line in _chat_lines(hunk)), "diff")
    return code(diff.change.path) + "\n" + block if is_named else block


def _chat_lines(hunk: Hunk) -> Iterator[str]:
    yield f"@@ {wording.diff.from_line(hunk.new_start or 1)} @@"
    for line in hunk.lines:
        # Tab stops count from the start of the file's line, not from the mark before it.
        yield f"\\ {wording.diff.no_last_line_end()}" if line[0] == "\\" else line[0] + line[1:].expandtabs(4)


def _readable(diff: FileDiff) -> FileDiff:
    """With secrets masked, and with what would be invisible spelled out."""
    path = _spelled(mask(diff.change.path)).replace("\t", "\\t")
    hunks = tuple(replace(hunk, lines=_readable_lines(hunk.lines)) for hunk in diff.hunks)
    return replace(diff, change=replace(diff.change, path=path), hunks=hunks)


def _readable_lines(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(_with_spacing_marked([_spelled(line) for line in _masked(lines)]))


def _masked(lines: Sequence[str]) -> list[str]:
    """Each side is masked as the file has it, since a secret may span lines."""
    masked = list(lines)
    for marks in (" -", " +"):
        side = [index for index, line in enumerate(lines) if line[0] in marks]
        text = "\n".join(lines[index][1:] for index in side)
        if (hidden := mask(text)) == text:
            continue
        start = 0
        for index in side:
            end = start + len(lines[index]) - 1
            # A line on both sides keeps what either side hid.
            pairs = zip(masked[index][1:], hidden[start:end], strict=True)
            masked[index] = lines[index][0] + "".join("*" if new == "*" else old for old, new in pairs)
            start = end + 1
    return masked


def _spelled(text: str) -> str:
    # `visible` is slow, and leaves printable ASCII alone.
    return _UNUSUAL.sub(lambda run: wording.asks.visible(run[0]).translate(_SPELLED), text)


def _with_spacing_marked(lines: Sequence[str]) -> Iterator[str]:
    """Tabs and trailing spaces are marked only where they are the whole change."""
    words = ["".join(line[1:].split()) for line in lines]
    removed, added = ({w for w, line in zip(words, lines, strict=True) if line[0] == mark} for mark in "-+")
    respaced = (removed & added) | {""}
    for line, its_words in zip(lines, words, strict=True):
        if line[0] in "+-" and its_words in respaced:
            yield line.rstrip(" ").ljust(len(line), "·").replace("\t", "→\t")
        else:
            yield line
