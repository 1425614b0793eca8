"""Markdown to `Text`, with no character of the content lost."""

import re
from collections.abc import Sequence

from markdown_it.rules_block.table import escapedSplit
from markdown_it.tree import SyntaxTreeNode as Node

from dsh_telegram.render.dialect import MAX_NESTING, parser
from dsh_telegram.render.tables import lay_out
from dsh_telegram.render.text import Text, as_text, bold, clean, code, join, pre, styled

MAX_URL_LENGTH = 2000

# Telegram refuses a whole message over one link that it dislikes, so this errs on the strict side.
_WEB_LINK = re.compile(
    r"https?://(?:[a-z0-9][a-z0-9-]{0,62}\.)+(?:[a-z][a-z0-9-]{1,62}|\d{1,3})(?::(?P<port>[1-9]\d{0,4}))?"
    r"(?:[/?#]\S*)?",
    re.IGNORECASE | re.ASCII,
)
_LANGUAGE = re.compile(r"[\w+#.-]{1,30}", re.ASCII)
_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_TASK_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def render(markdown: str) -> Text:
    source = clean(markdown)
    tokens = parser.parse(source)
    # The parser drops blocks that lie deeper than its limit, and inline depth has no limit at all.
    if any(part.level >= MAX_NESTING - 1 for token in tokens for part in (token, *(token.children or ()))):
        return Text(source)
    return _Blocks(source.split("\n")).render(Node(tokens).children)


class _Blocks:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def render(self, nodes: Sequence[Node], depth: int = 0) -> Text:
        return join("\n" if depth else "\n\n", filter(None, (self._block(node, depth) for node in nodes)))

    def _block(self, node: Node, depth: int) -> Text:
        match node.type:
            case "heading":
                return bold(_inline(node))
            case "fence" | "code_block":
                return _code_block(node)
            case "blockquote":
                return styled("blockquote", self.render(node.children, depth))
            case "bullet_list" | "ordered_list":
                return self._list(node, depth)
            case "table":
                return self._table(node)
            case "hr":
                return Text("──────────")
            case _:
                return _inline(node)

    def _list(self, node: Node, depth: int) -> Text:
        lines = []
        first = int(node.attrs.get("start", 1))
        # Writing "1." for every item asks to be numbered; any other numbers are content.
        renumber = len({item.info for item in node.children}) == 1
        for index, item in enumerate(node.children):
            number = first + index if renumber else item.info
            marker = f"{number}{item.markup} " if node.type == "ordered_list" else "◦ " if depth else "• "
            body = self.render(item.children, depth + 1)
            if box := _TASK_BOXES.get(body.value[:4]):
                marker, body = marker + box if item.info else box, body.cut(4, len(body.value))
            starts_with_block = item.children and item.children[0].type not in ("paragraph", "heading")
            lines.append(Text("    " * depth + marker + ("\n" if starts_with_block else "")) + body)
        return join("\n", lines)

    def _table(self, node: Node) -> Text:
        rows = [[_inline(cell) for cell in row.children] for part in node.children for row in part.children]
        start, end = node.map or (0, 0)
        lines = self._lines[start:end]
        # The parser drops cells beyond the header's, as when a cell holds a bare `|`.
        if any(len(escapedSplit(line.strip("> ").strip("|"))) > len(rows[0]) for line in lines[2:]):
            return pre("\n".join(lines))
        return lay_out(rows)


def _code_block(node: Node) -> Text:
    info = node.info.strip()
    content = node.content.rstrip("\n")
    if content.strip() and _LANGUAGE.fullmatch(info):
        return pre(content, info)
    language = _LANGUAGE.match(info)
    return join("\n", filter(None, [code(info), pre(content, language[0] if language else "")]))


def _inline(node: Node) -> Text:
    match node.type:
        case "text" | "text_special":
            return Text(node.content)
        case "softbreak" | "hardbreak":
            return Text("\n")
        case "code_inline":
            return code(node.content)
    content = join("", map(_inline, node.children))
    if node.type in ("link", "image"):
        link = _link(content, clean(str(node.attrs.get("href") or node.attrs.get("src") or "")))
        return link + f' "{title}"' if (title := node.attrs.get("title")) else link
    return styled(_STYLES[node.type], content) if node.type in _STYLES else content


def _link(label: Text, target: str) -> Text:
    if not label or label.value == target:
        return label or as_text(target)
    web = _WEB_LINK.fullmatch(target)
    if web and int(web["port"] or 0) < 65536 and len(target.encode()) <= MAX_URL_LENGTH:
        # Telegram lets no link hold code, and only one target.
        flat = label.unformatted() if any(s.kind in ("code", "text_link") for s in label.spans) else label
        return styled("text_link", flat, target)
    return label + f" ({target})" if target else label
