"""Markdown to `Text`, with no character of the content lost."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from markdown_it.token import Token

from dsh_telegram.render import html_layout
from dsh_telegram.render.budget import Budget, TooCostly
from dsh_telegram.render.dialect import MARKER, MAX_NESTING, parser
from dsh_telegram.render.maths.aside import Formulas
from dsh_telegram.render.tables import lay_out
from dsh_telegram.render.text import Text, as_text, bold, clean, code, join, pre, styled

# The output is at most so many times as long as the input, plus the slack.
MAX_GROWTH = 8
SLACK = 4000
MAX_URL_LENGTH = 2000

# Telegram refuses a whole message over one link that it dislikes, so this errs on the strict side.
_WEB_LINK = re.compile(
    r"https?://(?:[a-z0-9][a-z0-9-]{0,62}\.)+(?:[a-z][a-z0-9-]{1,62}|\d{1,3})(?::(?P<port>[1-9]\d{0,4}))?"
    r"(?:[/?#]\S*)?",
    re.IGNORECASE | re.ASCII,
)
_LANGUAGE = re.compile(r"[\w+#.-]{1,30}", re.ASCII)
_STYLES = {"strong_open": "bold", "em_open": "italic", "s_open": "strikethrough"}
_NOT_IN_LINKS = ("code", "pre", "text_link")
_TASK_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


class _Node(NamedTuple):
    token: Token
    children: list["_Node"]


def render(markdown: str) -> Text:
    """Whatever would take work or room out of proportion to the input is shown as it was written."""
    source = clean(markdown)
    budget = Budget(len(markdown))
    room = SLACK + MAX_GROWTH * len(markdown)
    formulas = Formulas(source)
    try:
        nodes = _tree(parser.parse(formulas.markdown, {"budget": budget}))
    except TooCostly:
        return Text(source)
    text = _Renderer(budget, room - len(source), formulas).blocks(nodes)
    return text if len(text.value) <= room else Text(source)


def _tree(tokens: Sequence[Token]) -> list[_Node]:
    levels: list[list[_Node]] = [[]]
    for token in tokens:
        if token.nesting < 0:
            levels.pop()
            continue
        node = _Node(token, _tree(token.children) if token.children else [])
        levels[-1].append(node)
        if token.nesting > 0:
            levels.append(node.children)
    return levels[0]


class _Renderer:
    def __init__(self, budget: Budget, room_for_tables: int, formulas: Formulas) -> None:
        self._budget = budget
        self._room = room_for_tables
        self._formulas = formulas
        self._about_html = html_layout.is_about_html(formulas.markdown)

    def blocks(self, nodes: Sequence[_Node], depth: int = 0) -> Text:
        _continue_numbering(nodes)
        texts = [text for node in nodes if (text := self._block(node, depth))]
        return texts[0] if len(texts) == 1 else join("\n" if depth else "\n\n", texts)

    def _block(self, node: _Node, depth: int) -> Text:
        token = node.token
        match token.type:
            case "paragraph_open":
                return self._prose(node)
            case "heading_open":
                return bold(self._prose(node))
            case "code_block" if self._formulas.are_all_of(token.content):
                return self._words(token.content.strip(), token.level)
            case "fence" | "code_block":
                return _code_block(self._formulas.restore(token.info), self._as_written(token))
            case "blockquote_open":
                return styled("blockquote", self.blocks(node.children, depth))
            case "bullet_list_open" | "ordered_list_open":
                return self._list(node, depth)
            case "table":
                return self._table(token.meta["rows"], token.level) or pre(self._as_written(token))
            case _:
                return Text("──────────")

    def _as_written(self, block: Token) -> str:
        return self._formulas.restore_block(block.content)

    def _prose(self, node: _Node) -> Text:
        source = html_layout.in_prose(node.children[0].token.content, self._about_html)
        return self._words(source, node.token.level)

    def _list(self, node: _Node, depth: int) -> Text:
        lines = []
        first = int(node.token.attrs.get("start", 1))
        # Writing "1." for every item asks to be numbered; any other numbers are content.
        renumber = len({item.info for item, _ in node.children}) == 1
        for index, (item, children) in enumerate(node.children):
            number = first + index if renumber else item.info
            marker = f"{number}{item.markup} " if item.info else "◦ " if depth else "• "
            body = self.blocks(children, depth + 1)
            if box := _TASK_BOXES.get(body.value[:4]):
                marker, body = marker + box if item.info else box, body.cut(4, len(body.value))
            starts_with_block = children and children[0].token.type not in ("paragraph_open", "heading_open")
            lines.append(Text("    " * depth + marker + ("\n" if starts_with_block else "")) + body)
        return join("\n", lines)

    def _table(self, rows: list[list[str]], level: int) -> Text | None:
        header, cells = rows[0], len(rows[0]) * len(rows)
        # A cell beyond the header's has no place, as when a cell holds a bare `|`.
        if any(any(row[len(header) :]) for row in rows):
            return None
        # Every row is filled to the header's length, and may repeat the header's formatting.
        markers = sum(len(MARKER.findall(name)) for name in header)
        if not self._budget.afford(cells * (8 + level) + len(rows) * markers * (2 + level)):
            return None
        filled = ((row + [""] * len(header))[: len(header)] for row in rows)
        text = lay_out([[self._cell(cell, level) for cell in row] for row in filled], self._room)
        self._room -= len(text.value) if text else 0
        return text

    def _cell(self, source: str, level: int) -> Text:
        return self._words(html_layout.in_cell(source, self._about_html).strip("\n"), level)

    def _words(self, source: str, level: int) -> Text:
        if not MARKER.search(source):
            return Text(source)
        try:
            self._budget.spend(10)
            tokens = parser.inline.parse(source, parser, {"budget": self._budget}, [])
            return self._join(_tree(tokens), level)
        except TooCostly:
            return Text(self._formulas.restore(source))

    def _join(self, nodes: Sequence[_Node], level: int) -> Text:
        # The parser sets no limit to the depth of emphasis.
        if level > 2 * MAX_NESTING:
            raise TooCostly
        # Each level around a piece copies it once more.
        self._budget.spend(len(nodes) * (3 + level))
        texts = [self._inline(node, level) for node in nodes]
        return texts[0] if len(texts) == 1 else join("", texts)

    def _inline(self, node: _Node, level: int) -> Text:
        token = node.token
        match token.type:
            case "text" | "text_special":
                return Text(token.content)
            case "softbreak" | "hardbreak":
                return Text("\n")
            case "code_inline":
                return code(self._formulas.restore(token.content))
            case "formula":
                return self._formulas.shown(token.meta["index"])
        content = self._join(node.children, level + 1)
        if token.type in _STYLES:
            return styled(_STYLES[token.type], content)
        target = self._formulas.restore(str(token.attrs.get("href") or token.attrs.get("src") or ""))
        link = _link(content, clean(target))
        title = token.attrs.get("title")
        return link + f' "{self._formulas.restore(str(title))}"' if title else link


def _continue_numbering(siblings: Sequence[_Node]) -> None:
    """Bullets or code that lack their indentation cut a list of "1." items into several lists."""
    count = 0
    for token, items in siblings:
        if token.type == "ordered_list_open" and all(item.info == "1" for item, _ in items):
            token.attrs["start"] = count + 1
            count += len(items)
        elif token.type not in ("bullet_list_open", "fence"):
            count = 0


def _code_block(info: str, content: str) -> Text:
    info, content = info.strip(), content.rstrip("\n")
    if content.strip() and _LANGUAGE.fullmatch(info):
        return pre(content, info)
    language = _LANGUAGE.match(info)
    return join("\n", filter(None, [code(info), pre(content, language[0] if language else "")]))


def _link(label: Text, target: str) -> Text:
    if not label or label.value == target:
        return label or as_text(target)
    web = _WEB_LINK.fullmatch(target) if len(target.encode()) <= MAX_URL_LENGTH else None
    if web and int(web["port"] or 0) < 65536:
        # Telegram lets no link hold code, and only one target.
        flat = label.unformatted() if any(s.kind in _NOT_IN_LINKS for s in label.spans) else label
        return styled("text_link", flat, target)
    return label + f" ({target})" if target else label
