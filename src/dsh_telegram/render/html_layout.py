"""The little HTML that models use for layout. Where they are talking about it, it stays."""

import re
from html import unescape

_BREAK = r"(?:<br ?/?>)++"
_SPACE = r"(?:&(?:nbsp|ensp|emsp|thinsp|#160);)++"
_CHARACTER = (
    r"&(?:amp|lt|gt|le|ge|ne|quot|apos|vert|#124|#39|[mn]dash|hellip|[lr]arr|times|plusmn|deg|bull|copy);"
)
_MARKUP = re.compile(
    rf"(?<!`)(`++)[^`]*+\1|(?P<break>{_BREAK})|(?P<space>{_SPACE})|(?P<character>{_CHARACTER})", re.IGNORECASE
)
_TOPIC = re.compile(r"\b(?:x?html5?|xml|jsx|entit(?:y|ies)|escap(?:e[ds]?|ing))\b|</\w++>", re.IGNORECASE)
_NAMED_BEFORE = re.compile(r"\b(?:the|uses?|using) \Z|[\"'“]\Z", re.IGNORECASE)
_NAMED_AFTER = re.compile(r" (?:tags?|elements?|entity)\b|[\"'”](?!\w)")


def is_about_html(text: str) -> bool:
    return ("&" in text or "<" in text) and bool(_MARKUP.search(text) and _TOPIC.search(text))


def in_cell(cell: str, about_html: bool) -> str:
    """A cell has no other way to hold a break or a `|`, so markup there is layout unless it is named."""

    def replace(found: re.Match[str]) -> str:
        alone = found[0] == cell.strip("*")
        if found["break"]:
            kept = alone
        elif found["space"]:
            kept = about_html and alone
        else:
            kept = about_html
        return found[0] if kept or _is_named(found) else _meaning(found)

    return _MARKUP.sub(replace, cell) if "&" in cell or "<" in cell else cell


def in_prose(text: str, about_html: bool) -> str:
    """Only breaks and spaces, and not those that stand as a word in a sentence."""

    def replace(found: re.Match[str]) -> str:
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        as_word = before in ("", " ", "(") and after in (" ", ".", ",", ")", ":")
        ends_sentence = before == " " and not after
        if found["character"] or as_word or ends_sentence or found[0] == text or _is_named(found):
            return found[0]
        return "" if found["break"] and after == "\n" else _meaning(found)

    return _MARKUP.sub(replace, text) if not about_html and ("&" in text or "<" in text) else text


def _is_named(found: re.Match[str]) -> bool:
    before = _NAMED_BEFORE.search(found.string, max(0, found.start() - 8), found.start())
    after = _NAMED_AFTER.match(found.string, found.end())
    if before and len(before[0]) == 1:
        return bool(after)
    ends_word = not found.string[found.end() : found.end() + 1].isalnum()
    return bool(before and ends_word) or bool(after and after[0][0] == " ")


def _meaning(found: re.Match[str]) -> str:
    if found["break"]:
        return "\n"
    if found["space"]:
        return " " * found[0].count(";")
    return unescape(found[0]) if found["character"] else found[0]
