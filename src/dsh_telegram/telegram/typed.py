"""What a person typed. Clients take the marks out of it, even inside a word, and send entities instead."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from dsh_telegram.telegram import marks

_CODE = ("code", "pre")
_QUOTES = ("blockquote", "expandable_blockquote")


class _Span(NamedTuple):
    """An entity, counted in characters."""

    start: int
    end: int
    kind: str
    detail: str  # a link's target or a block's language


def restore(text: str, entities: object) -> str:
    """Entities that no mark stands for, such as underlining and mentions, leave their text as it is."""
    spans = _spans(text, entities) if entities and isinstance(entities, list) else []
    if not spans:
        return text
    # One piece for each character, so that a span's bounds hold while marks are added.
    pieces = list(text)
    for span in _apart(spans, *_CODE):
        pieces[span.start : span.end] = [_fenced(text, span)] + [""] * (span.end - span.start - 1)
    _add_marks(pieces, [*_apart(spans, "text_link"), *_styles(spans)])
    return _with_quotes(pieces, _apart(spans, *_QUOTES))


def _spans(text: str, entities: list[Any]) -> list[_Span]:
    character_at = [index for index, char in enumerate(text) for _ in range(1 + (char > "\uffff"))]
    character_at.append(len(text))
    spans = []
    for entity in entities:
        match entity:
            case {"type": str(kind), "offset": int(offset), "length": int(length)}:
                start, end = (
                    character_at[min(max(unit, 0), len(character_at) - 1)]
                    for unit in (offset, offset + length)
                )
                detail = str(entity.get("url" if kind == "text_link" else "language") or "")
                if start < end and (detail or kind != "text_link"):
                    spans.append(_Span(start, end, kind, detail))
    return sorted(spans, key=lambda span: (span.start, -span.end))


def _apart(spans: list[_Span], *kinds: str) -> list[_Span]:
    """These kinds cannot overlap. If they do, the first wins."""
    kept: list[_Span] = []
    for span in spans:
        if span.kind in kinds and (not kept or kept[-1].end <= span.start):
            kept.append(span)
    return kept


def _styles(spans: list[_Span]) -> list[_Span]:
    """Telegram cuts a style wherever another entity begins or ends, so its parts are joined again."""
    # A command that was copied from emphasised text is still a command.
    commands = {span[:2] for span in spans if span.kind == "bot_command" and span.start == 0}
    styles: list[_Span] = []
    for kind in marks.TYPED:
        joined: list[_Span] = []
        for span in (span for span in spans if span.kind == kind):
            if joined and span.start <= joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
            else:
                joined.append(span)
        styles += [span for span in joined if kind not in ("bold", "italic") or span[:2] not in commands]
    return styles


def _fenced(text: str, span: _Span) -> str:
    code = text[span.start : span.end]
    if span.kind == "code":
        return marks.code(code)
    is_block = span.detail or "\n" in code or span.start == 0 or text[span.start - 1] == "\n"
    # A message's end is trimmed, and with it the line break before a last fence.
    was_trimmed = is_block and span.end == len(text) and not code.endswith("\n")
    return marks.code_block(code + "\n" if was_trimmed else code, span.detail)


def _add_marks(pieces: list[str], spans: Iterable[_Span]) -> None:
    opening: dict[int, list[str]] = defaultdict(list)
    closing: dict[int, list[str]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.end - span.start):
        if not pieces[span.start] or pieces[span.end : span.end + 1] == [""]:
            continue  # it begins or ends inside code, where a mark would be taken for code
        mark = marks.TYPED.get(span.kind)
        opening[span.start].insert(0, mark or "[")
        closing[span.end].append(mark or f"]({marks.link_target(span.detail)})")
    for at in sorted({*opening, *closing}):
        before, after = pieces[at - 1][-1:] if at else "", pieces[at][:1] if at < len(pieces) else ""
        ordered = _kept_from(before, after, closing[at] + opening[at])
        if count := len(closing[at]):
            pieces[at - 1] += "".join(ordered[:count])
        if opening[at]:
            pieces[at] = "".join(ordered[count:]) + pieces[at]


def _kept_from(before: str, after: str, touching: list[str]) -> list[str]:
    """Three of a character are no mark, so `**` was not typed next to a `*`: another mark was between."""
    return sorted(touching, key=lambda mark: (mark == before * 2) - (mark == after * 2))


def _with_quotes(pieces: list[str], quotes: list[_Span]) -> str:
    parts, position = [], 0
    for span in quotes:
        parts += ["".join(pieces[position : span.start]), marks.quote("".join(pieces[span.start : span.end]))]
        position = span.end
    parts = [*filter(None, parts), "".join(pieces[position:])]
    # A quote is shown on lines of its own, wherever it begins and ends.
    return parts[0] + "".join(
        "\n" + part if part and "\n" not in (previous[-1], part[0]) else part
        for previous, part in pairwise(parts)
    )
