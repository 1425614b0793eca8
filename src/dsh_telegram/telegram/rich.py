"""A rich message's tree of blocks, as text."""

from collections.abc import Iterator
from typing import Any

from dsh_telegram.telegram import marks

_QUOTES = ("blockquote", "expandable_blockquote", "pullquote")
_AROUND = {kind: (mark, mark) for kind, mark in marks.TYPED.items()} | {
    "marked": ("==", "=="),
    "mathematical_expression": ("$", "$"),
    "subscript": ("<sub>", "</sub>"),
    "superscript": ("<sup>", "</sup>"),
}


def every_block(parent: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """In reading order, those inside other blocks too."""
    for block in (*parent.get("blocks", []), *parent.get("items", [])):
        yield block
        yield from every_block(block)


def marked_text(parent: dict[str, Any]) -> str:
    return "\n".join(filter(None, map(_block, parent.get("blocks", []))))


def plain_text(parent: dict[str, Any]) -> str:
    return marked_text(_unstyled(parent))


def _unstyled(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _unstyled(value) for key, value in node.items() if key not in ("type", "url")}
    return [*map(_unstyled, node)] if isinstance(node, list) else node


def _block(block: dict[str, Any]) -> str:
    kind = block.get("type")
    match kind:
        case "pre":
            return marks.code_block(_inline(_unstyled(block)) + "\n", block.get("language") or "")
        case "mathematical_expression":
            return f"$${block.get('expression', '')}$$"
        case "heading":
            return f"{'#' * min(block.get('size') or 1, 6)} {_inline(block)}"
        case "divider":
            return "---"
    lines = [
        _inline(block.get("summary")),
        _inline(block),
        marked_text(block),
        *map(_list_item, block.get("items", [])),
        *(" | ".join(map(_inline, row)) for row in block.get("cells", [])),
        " ".join(map(_inline, block.get("buttons", []))),
        _location(block["location"]) if "location" in block else "",
        _inline(caption := block.get("caption")),
        _inline(caption.get("credit")) if isinstance(caption, dict) else "",
        _inline(block.get("credit")),
    ]
    text = "\n".join(filter(None, lines))
    return marks.quote(text) if text and kind in _QUOTES else text


def _list_item(item: dict[str, Any]) -> str:
    label = item.get("label") or "-"
    box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
    return f"{label} {box}{marked_text(item)}".replace("\n", "\n" + " " * (len(label) + 1))


def _location(location: dict[str, Any]) -> str:
    return f"[Location (latitude, longitude): {location.get('latitude')}, {location.get('longitude')}]"


def _inline(node: object) -> str:
    if isinstance(node, list):
        return "".join(map(_inline, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    if node.get("type") == "code":
        return marks.code(_inline(_unstyled(node)))
    text = _inline(
        node.get("text") or node.get("expression") or node.get("alternative_text") or node.get("button")
    )
    if node.get("url") not in (None, text):
        return f"[{text}]({node['url']})"
    opening, closing = _AROUND.get(node.get("type", ""), ("", ""))
    return text and opening + text + closing
