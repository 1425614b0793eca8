"""Cutting a text into parts that Telegram accepts, at the most natural breaks."""

from collections.abc import Iterator

from dsh_telegram.render.text import Span, Text

# Telegram allows 4,096 units and about 100 entities. The rest is room for a label.
MAX_UNITS = 4000
MAX_SPANS = 90
MAX_LINK_BYTES = 4000

_BREAKS = ("\n\n", "\n", ". ", "。", " ")


def split(text: Text, max_units: int = MAX_UNITS) -> Iterator[Text]:
    value = text.value
    upcoming = sorted(text.spans, key=lambda span: span.start, reverse=True)
    spans: list[Span] = []
    start = 0
    while start < len(value):
        limit = start + _fitting(value[start : start + max_units], max_units)
        spans = [span for span in spans if span.end > start]
        while upcoming and upcoming[-1].start < limit:
            spans.append(upcoming.pop())
            if len(spans) > MAX_SPANS and spans[-1].start > start:
                break  # the part ends here at the latest
        limit = min(limit, _entity_limit(spans, start, limit))
        end = limit if limit == len(value) else _best_break(value, spans, start, limit)
        piece = value[start:end]
        # Spaces at the start are kept: they may be the indentation of code.
        first, last = start + len(piece) - len(piece.lstrip("\n")), start + len(piece.rstrip())
        if first < last:
            yield Text(value, tuple(spans)).cut(first, last)
        start = end


def _fitting(piece: str, max_units: int) -> int:
    """How many code points of the piece fit in so many UTF-16 units."""
    return len(piece.encode("utf-16-le")[: max_units * 2].decode("utf-16-le", "ignore"))


def _entity_limit(spans: list[Span], start: int, limit: int) -> int:
    link_bytes = 0
    for count, span in enumerate(spans, 1):
        link_bytes += len(span.detail.encode())
        if (count > MAX_SPANS or link_bytes > MAX_LINK_BYTES) and span.start > start:
            return span.start
    return limit


def _best_break(value: str, spans: list[Span], start: int, limit: int) -> int:
    earliest = start + (limit - start) // 2
    for span in spans:
        # A code block or link that starts late moves whole to the next part.
        if span.kind in ("pre", "text_link") and earliest < span.start < limit < span.end:
            limit = span.start
    for mark in _BREAKS:
        if (found := value.rfind(mark, earliest, limit)) >= 0:
            return found + len(mark)
    from wcwidth import grapheme_boundary_before  # slow to import, and rarely needed

    # Given the whole text, it would read all of it again for each part.
    boundary = start + grapheme_boundary_before(value[start : limit + 1], limit + 1 - start)
    return boundary if boundary > earliest else limit
