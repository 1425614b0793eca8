"""Markdown as models write it. Where CommonMark would eat characters of code or paths, they stay."""

import re
from types import SimpleNamespace
from typing import Any

from markdown_it import MarkdownIt, helpers
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock, blockquote, lheading
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_inline.state_inline import StateInline

from dsh_telegram.render.budget import TooCostly
from dsh_telegram.render.emphasis import emphasis
from dsh_telegram.render.maths.aside import OPEN, PLACEHOLDER
from dsh_telegram.render.maths.lookalikes import is_command

MAX_NESTING = 30

MARKER = re.compile(rf"[\n\\`~*_\[\]{OPEN}]|!(?=\[)")

_PATH_SO_FAR = re.compile(r"(?:\b[A-Za-z]:|\\[\w.][^\s\\]*)\Z")
_COMPARISON = re.compile(r">[=\d]")
_LIST_NUMBER = re.compile(r"(?:\A|\n)\d{1,9}\Z")
_UNDERLINE = re.compile(r"\n(?<!\n\n)[ >]*+(?:=++|-++) *+$", re.MULTILINE)
_AMOUNT = re.compile(rf"\\\$ ?[\d{OPEN}]|(?<=\d)\\[$%]")


def _formula(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] != OPEN:
        return False
    placeholder = PLACEHOLDER.match(state.src, state.pos)
    assert placeholder
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.meta = placeholder[0], {"index": int(placeholder[1])}
    state.pos = placeholder.end()
    return True


def _escape(state: StateInline, silent: bool) -> bool:
    """A backslash escapes only Markdown's own markers and an amount's sign, and not in a path or a pattern."""
    if state.src[state.pos] != "\\" or state.pos + 1 >= state.posMax:
        return False
    escaped = state.src[state.pos + 1]
    state.env["budget"].spend(6)
    earlier = state.src[max(0, state.pos - 100) : state.pos]
    is_marker = escaped in "*_`|~#" or (escaped == "." and _LIST_NUMBER.search(earlier))
    if not (is_marker or _AMOUNT.match(state.src, state.pos)) or _PATH_SO_FAR.search(
        earlier.replace("\\_", "")
    ):
        return False
    line = earlier.rpartition("\n")[2]
    if escaped in "|$%" and ("\\(" in line or is_command(line)):
        return False
    if not silent:
        state.push("text_special", "", 0).content = escaped
    state.pos += 2
    return True


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A lone `=` is the middle of an equation, and a formula above a rule is no title."""
    # The stock rule reads each paragraph once more, which most answers can be spared.
    if "has_underline" not in state.env:
        state.env["has_underline"] = bool(_UNDERLINE.search(state.src))
    if not state.env["has_underline"]:
        return False
    line, count = state.line, len(state.tokens)
    found = lheading(state, start, end, silent)
    if not found:
        return False
    above, underline = (getLine(state, state.line - back).strip() for back in (2, 1))
    if underline == "=" or PLACEHOLDER.fullmatch(above):
        state.line, state.tokens[count:] = line, []
        return False
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One token that holds the rows as written. The stock rule fills in every missing cell."""
    found = table(state, start, end, True)
    if silent or not found:
        return found
    rows = [_cells(getLine(state, start))]
    enders = state.md.block.ruler.getRules("blockquote")
    outer, state.parentType = state.parentType, "table"
    line = start + 2
    while (
        line < end
        and state.sCount[line] >= state.blkIndent
        and not state.is_code_block(line)
        and (row := getLine(state, line).strip())
        and not any(ends(state, line, end, True) for ends in enders)
    ):
        rows.append(_cells(row))
        line += 1
    token = state.push("table", "table", 0)
    token.content, token.meta = state.getLines(start, line, state.blkIndent, False), {"rows": rows}
    state.line, state.parentType = line, outer
    return True


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line that starts with `>100 ms` or `>= 3.10` is a comparison."""
    is_comparison = _COMPARISON.match(state.src, state.bMarks[start] + state.tShift[start])
    return not is_comparison and blockquote(state, start, end, silent)


def _cells(row: str) -> list[str]:
    cells = escapedSplit(row.strip())
    return [cell.strip() for cell in cells[0 if cells[0] else 1 : None if cells[-1] else -1]]


def _charge_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Runs before the other rules each time they look at a line, which may be many times."""
    # The parser drops blocks that lie deeper than its limit.
    if state.level >= MAX_NESTING - 2:
        raise TooCostly
    cost = (4 if silent else 22) + (state.eMarks[start] - state.bMarks[start]) / 8
    if not silent and state.tokens and state.tokens[-1].type == "blockquote_open":
        # A quote has read all these lines, even if its content ends at the first.
        cost += 2 * (end - start) + (state.eMarks[end - 1] - state.bMarks[start]) / 8
    state.env["budget"].spend(cost)
    return False


def _charge_inline(state: StateInline, silent: bool) -> bool:
    state.env["budget"].spend(2 if state.pos else 2 + len(state.src) / 4)
    return False


class _InlineParser(ParserInline):
    def skipToken(self, state: StateInline) -> None:
        """Each `[` looks ahead for its `]`, mostly through a cache that runs no rule."""
        state.env["budget"].spend(1.5)
        super().skipToken(state)


def _link_target(source: str, start: int, end: int) -> Any:
    """A target stops at the next link's, or unclosed ones would each read the same text."""
    following = source.find("](", start, end)
    return helpers.parseLinkDestination(source, start, end if following < 0 else following)


class _Parser(MarkdownIt):
    """Hands over link targets as written; the renderer decides which ones Telegram accepts."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


# Parses blocks only, and needs {"budget": Budget} as its environment.
parser = _Parser("commonmark", {"html": False, "maxNesting": MAX_NESTING})
parser.core.ruler.enableOnly(["block"])
parser.block.ruler.enable("table")
parser.block.ruler.disable(["reference", "html_block"])
parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
parser.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "reference", "blockquote", "list"]})
parser.block.ruler.at("lheading", _underlined_heading)
parser.block.ruler.before("table", "charge", _charge_block, {"alt": ["paragraph", "blockquote", "list"]})
parser.inline = _InlineParser()
parser.inline.terminator_re = MARKER
parser.inline.ruler.disable(["linkify", "autolink", "html_inline", "entity"])
parser.inline.ruler.at("emphasis", emphasis)
parser.inline.ruler.at("escape", _escape)
parser.inline.ruler.push("formula", _formula)
parser.inline.ruler.before("text", "charge", _charge_inline)
parser.helpers = SimpleNamespace(**vars(helpers) | {"parseLinkDestination": _link_target})  # type: ignore[assignment]
