"""Text with formatting. Offsets count code points, and become UTF-16 units only in `entities`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from string import Formatter
from typing import Any, NamedTuple

_LINE_BREAK = re.compile("\r\n|[\r\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")
_DETAIL_FIELD = {"text_link": "url", "pre": "language"}


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def mend_surrogates(text: str) -> str:
    """Join halves of a pair that arrived apart, and replace halves that are alone."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def clean(text: str) -> str:
    """Replace what Telegram would refuse or alter. It turns a tab into one space, which ruins code."""
    return _CONTROL.sub(" ", _LINE_BREAK.sub("\n", mend_surrogates(text))).expandtabs(4)


class Span(NamedTuple):
    kind: str
    start: int
    end: int
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Text:
    value: str = ""
    spans: tuple[Span, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.value.strip())

    def __add__(self, other: "Text | str") -> "Text":
        return join("", [self, other])

    def cut(self, start: int, end: int) -> "Text":
        spans = (
            span._replace(start=max(span.start, start) - start, end=min(span.end, end) - start)
            for span in self.spans
            if span.start < end and span.end > start
        )
        return Text(self.value[start:end], tuple(spans))

    def unformatted(self) -> "Text":
        """The same content with no entities: each link's target follows its label."""
        pieces, position = [], 0
        for link in sorted((s for s in self.spans if s.kind == "text_link"), key=lambda s: s.end):
            pieces += [self.value[position : link.end], f" ({link.detail})"]
            position = link.end
        return Text("".join([*pieces, self.value[position:]]))

    def entities(self) -> list[dict[str, Any]]:
        entities = []
        for span in sorted(self.spans, key=lambda span: (span.start, -span.end)):
            offset = utf16_length(self.value[: span.start])
            length = utf16_length(self.value[span.start : span.end])
            entity = {"type": span.kind, "offset": offset, "length": length}
            entities.append(entity | {_DETAIL_FIELD[span.kind]: span.detail} if span.detail else entity)
        return entities

    def dump(self) -> list[Any]:
        return [self.value, [list(span) for span in self.spans]]

    @classmethod
    def load(cls, dumped: list[Any]) -> "Text":
        return cls(dumped[0], tuple(Span(*span) for span in dumped[1]))


def as_text(text: Text | str) -> Text:
    return text if isinstance(text, Text) else Text(clean(text))


def join(separator: str, parts: Iterable[Text | str]) -> Text:
    values: list[str] = []
    spans: list[Span] = []
    offset = 0
    for part in map(as_text, parts):
        values.append(part.value)
        spans += (Span(kind, start + offset, end + offset, detail) for kind, start, end, detail in part.spans)
        offset += len(part.value) + len(separator)
    return Text(separator.join(values), tuple(spans))


def paragraphs(*parts: Text | str | None) -> Text:
    return join("\n\n", filter(None, parts))


def fill(sentence: str, **values: Text | str) -> Text:
    """Like `str.format`, for values that have formatting."""
    pieces = Formatter().parse(sentence)
    return join("", (part for words, name, _, _ in pieces for part in (words, values[name] if name else "")))


def styled(kind: str, content: Text | str, detail: str = "") -> Text:
    text = as_text(content)
    # Telegram cannot nest quotes, and a style inside itself adds nothing.
    absorbed = ("blockquote", "expandable_blockquote") if kind.endswith("blockquote") else (kind,)
    inner = (span for span in text.spans if span.kind not in absorbed)
    return Text(text.value, (Span(kind, 0, len(text.value), detail), *inner)) if text else text


def bold(content: Text | str) -> Text:
    return styled("bold", content)


def italic(content: Text | str) -> Text:
    return styled("italic", content)


def code(content: str) -> Text:
    return styled("code", content)


def pre(content: str, language: str = "") -> Text:
    return styled("pre", content, language)
