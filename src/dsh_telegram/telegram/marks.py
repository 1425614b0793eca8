"""How each style is written in plain text, for ordinary and rich messages alike."""

import re

# From the innermost to the outermost, where several cover the same words: `**__init__**`.
TYPED = {"italic": "__", "bold": "**", "strikethrough": "~~", "spoiler": "||"}
_BACKTICKS = re.compile("`+")
_BARE_HOST = re.compile(r"http://(?!\d+\.\d+\.\d+\.\d+/)([^/:]+)/")


def code(text: str) -> str:
    return _between_backticks(text, 1)


def code_block(text: str, language: str = "") -> str:
    """`text` holds the line break before the closing fence, if there is one."""
    has_opening_line = language or "\n" in text or text.startswith("`")
    return _between_backticks(f"{language}\n{text}" if has_opening_line else text, 3)


def _between_backticks(text: str, usual_count: int) -> str:
    runs = {len(run) for run in _BACKTICKS.findall(text)}
    fence = "`" * (max(runs) + 1 if usual_count in runs else usual_count)
    return fence + " " * text.startswith("`") + text + " " * text.endswith("`") + fence


def link_target(url: str) -> str:
    """Telegram takes `handlers[name](event.data)` for a link to `http://event.data/`."""
    bare = _BARE_HOST.fullmatch(url)
    return bare[1] if bare else url


def quote(text: str) -> str:
    lines = text.removesuffix("\n").split("\n")
    return "\n".join(f"> {line}" if line else ">" for line in lines) + "\n" * text.endswith("\n")
