"""Markdown as models write it. Where CommonMark would eat characters of code or paths, they stay."""

import re
import unicodedata

from markdown_it import MarkdownIt
from markdown_it.rules_inline.state_inline import Delimiter, StateInline

MAX_NESTING = 30

_RUN = re.compile(r"\*+|_+")
_DUNDER = re.compile(r"__\w{1,80}__")
_EXTENSION = re.compile(r"\.[A-Za-z0-9]")
_PATH_SO_FAR = re.compile(r"(?:\b[A-Za-z]:|\\[\w.][^\s\\]*)\Z")
_LIST_NUMBER = re.compile(r"(?:\A|\n)\d{1,9}\Z")
_BEFORE_OPENER = "([{\"'*_~-:|>"
_AFTER_CLOSER = ")]}\"'*_~-:|<.,;!?"


def _is_boundary(character: str, punctuation: str) -> bool:
    """Chinese, Japanese and Thai put no spaces between words, so any of their letters is a boundary."""
    if character.isspace() or character in punctuation:
        return True
    unspaced = unicodedata.east_asian_width(character) in "WF" or "\u0e00" <= character <= "\u0eff"
    return not character.isascii() and (unspaced or not character.isalnum())


def _ends_word(character: str) -> bool:
    return character.isalnum() or character == "`"


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Emphasis opens and closes only at the edge of a word, which spares `2*3*4` and `src/*.py`."""
    source, start = state.src, state.pos
    run = _RUN.match(source, start, state.posMax)
    if silent or not run:
        return False
    if name := _DUNDER.match(source, start, state.posMax):
        state.pending += name[0]
        state.pos = name.end()
        return True
    before = source[start - 1] if start else " "
    after = source[run.end()] if run.end() < state.posMax else " "
    quoted = before == after and before in "\"'"
    opens = (
        not (after.isspace() or after in ")],;" or quoted)
        and (_is_boundary(before, _BEFORE_OPENER) or (before == "/" and _ends_word(after)))
        and not (run[0][0] == "_" and before.isalnum())
    )
    closes = (
        not (before.isspace() or before in "([" or quoted or _EXTENSION.match(source, run.end()))
        and (_is_boundary(after, _AFTER_CLOSER) or (after == "/" and _ends_word(before)))
        and not (run[0][0] == "_" and after.isalnum())
    )
    for marker in run[0]:
        state.push("text", "", 0).content = marker
        state.delimiters.append(Delimiter(ord(marker), len(run[0]), len(state.tokens) - 1, -1, opens, closes))
    state.pos = run.end()
    return True


def _escape(state: StateInline, silent: bool) -> bool:
    """A backslash escapes only Markdown's own markers, and never inside a Windows path."""
    if state.src[state.pos] != "\\" or state.pos + 1 >= state.posMax:
        return False
    escaped = state.src[state.pos + 1]
    earlier = state.src[max(0, state.pos - 100) : state.pos]
    is_marker = escaped in "*_`|~#" or (escaped == "." and _LIST_NUMBER.search(earlier))
    if not is_marker or _PATH_SO_FAR.search(earlier.replace("\\_", "")):
        return False
    if not silent:
        state.push("text_special", "", 0).content = escaped
    state.pos += 2
    return True


class _Parser(MarkdownIt):
    """Hands over link targets as written; the renderer decides which ones Telegram accepts."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


parser = _Parser("commonmark", {"html": False, "maxNesting": MAX_NESTING})
parser.enable(["table", "strikethrough"]).disable(["autolink", "entity", "reference"])
parser.inline.ruler.at("emphasis", _emphasis)
parser.inline.ruler.at("escape", _escape)
