"""A turn's changes as one self-contained HTML page, made for a phone."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from dsh_telegram import wording
from dsh_telegram.snapshots.changes import FileDiff, Hunk

MAX_OPEN_LINES = 300
_MAX_HANG = 16  # columns, of about 40 on a phone
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_ROW_CLASSES = {" ": "same", "+": "new", "-": "old"}
# Beyond ASCII a whole run is one word, so that no emoji or accented letter is taken apart.
_WORD = re.compile(r"[·→]|\\?[^\x00-/:-@\[-^`{-\x7f·→]+|.")


def page(diffs: Sequence[FileDiff]) -> str:
    """Expects secrets to be masked and invisible characters spelled out, as `view.diff.shown` does."""
    style = files("dsh_telegram.view").joinpath("diff_page.css").read_text(encoding="utf-8")
    totals = escape(wording.diff.totals([diff.change for diff in diffs]))
    parts = [
        f'<!doctype html><html lang="{wording.language.current()}"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta name="format-detection" content="telephone=no, date=no, address=no, email=no">',
        f"<title>{escape(wording.diff.page_title())}</title><style>{style}</style></head>",
        f'<body><h1 id="files">{totals}</h1><nav>',
        *(_entry(number, diff) for number, diff in enumerate(diffs)),
        "</nav><main>",
        *(_section(number, diff) for number, diff in enumerate(diffs)),
        "</main></body></html>",
    ]
    return "\n".join(parts)


def _label(diff: FileDiff) -> str:
    folder, slash, name = diff.change.path.rpartition("/")
    folders = escape(folder + slash).replace("/", "/<wbr>")
    added, removed = wording.diff.line_counts(diff.change.added, diff.change.removed)
    return (
        f'<span class="name"><bdi dir="ltr">{folders}<b>{escape(name)}</b></bdi>'
        f"<small>{escape(wording.diff.what_happened(diff))}</small></span>"
        f'<span class="added">{added}</span><span class="removed">{removed}</span>'
    )


def _entry(number: int, diff: FileDiff) -> str:
    return f'<a href="#file-{number}">{_label(diff)}</a>'


def _section(number: int, diff: FileDiff) -> str:
    if not diff.hunks and not diff.is_cut:
        return f'<div class="bare" id="file-{number}">{_label(diff)}</div>'
    state = " open" if 0 < sum(len(hunk.lines) for hunk in diff.hunks) <= MAX_OPEN_LINES else ""
    last_line = max((max(hunk.old_start, hunk.new_start) + len(hunk.lines) for hunk in diff.hunks), default=0)
    parts = [
        f'<details id="file-{number}" style="--digits:{len(str(last_line))}"{state}>',
        f"<summary>{_label(diff)}</summary>",
    ]
    for hunk in diff.hunks:
        parts += ['<div class="hunk">', *_rows(hunk), "</div>"]
    if diff.is_cut:
        note = wording.diff.rest_left_out() if diff.hunks else wording.diff.all_left_out()
        parts.append(f'<p class="cut">{escape(note)}</p>')
    parts.append(f'<a class="back" href="#files">{escape(wording.diff.back_to_list())}</a></details>')
    return "\n".join(parts)


def _rows(hunk: Hunk) -> Iterator[str]:
    contents = [escape(line[1:], quote=False) for line in hunk.lines]
    for old, new in _replacements(hunk.lines):
        if marked := _with_changed_words(hunk.lines[old][1:], hunk.lines[new][1:]):
            contents[old], contents[new] = marked
    old_number, new_number = hunk.old_start, hunk.new_start
    for line, content in zip(hunk.lines, contents, strict=True):
        mark = line[0]
        if mark == "\\":
            yield f'<div class="note">{escape(wording.diff.no_last_line_end())}</div>'
            continue
        number = old_number if mark == "-" else new_number
        # Without the break, an empty line would be lost from a copy.
        yield f'<div class="{_ROW_CLASSES[mark]}" data-n="{number}"{_hang(line[1:])}>{content or "<br>"}</div>'
        old_number += mark != "+"
        new_number += mark != "-"


def _hang(line: str) -> str:
    """A wrapped line goes on under its own indentation, or it would seem to end the block."""
    indentation = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
    if "\t" in line:
        indentation -= indentation % 4  # any other shift would move the tab stops
    return f' style="--hang:{min(indentation, _MAX_HANG)}ch"' if indentation else ""


def _replacements(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs the indexes of removed lines with those of the added lines that follow them, in order."""
    marks = "".join(line[0] for line in lines)
    for block in re.finditer(r"(-+)\\?(\+*)", marks):
        yield from zip(range(*block.span(1)), range(*block.span(2)), strict=False)


def _with_changed_words(old: str, new: str) -> tuple[str, str] | None:
    """Highlights all from the first word that differs to the last, which takes linear time."""
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    start = _shared_start(old_words, new_words)
    end = _shared_start(old_words[start:][::-1], new_words[start:][::-1])
    head, tail = "".join(old_words[:start]), "".join(old_words[len(old_words) - end :])
    if len((head + tail).strip()) * 4 < min(len(old.strip()), len(new.strip())):
        return None  # another line altogether

    def marked(line: str) -> str:
        changed = escape(line[len(head) : len(line) - len(tail)], quote=False)
        return escape(head, quote=False) + (changed and f"<mark>{changed}</mark>") + escape(tail, quote=False)

    return marked(old), marked(new)


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    for index, (old_word, new_word) in enumerate(zip(old, new, strict=False)):
        if old_word != new_word:
            return index
    return min(len(old), len(new))
