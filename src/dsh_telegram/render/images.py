"""The pictures that an answer shows from files on this machine."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

from markdown_it.token import Token

from dsh_telegram.render.budget import Budget, TooCostly
from dsh_telegram.render.dialect import parser
from dsh_telegram.render.maths.aside import Formulas
from dsh_telegram.render.text import clean

_LOCAL_PREFIX = re.compile(r"\A(?:file://(?:localhost(?=/))?|file:|sandbox:(?://)?)", re.IGNORECASE)
_ELSEWHERE = re.compile(r"(?:[a-z][a-z0-9+.-]++:)?//|(?:data|blob|cid):|#", re.IGNORECASE)


def local_images(markdown: str) -> list[tuple[str, str]]:
    """The alt text and the path of each, in order. A path is as the model gave it, and is not checked."""
    if "![" not in markdown:
        return []
    formulas = Formulas(clean(markdown))
    alt_texts: dict[str, str] = {}
    with suppress(TooCostly):
        for image in _images(formulas.markdown, Budget(len(markdown))):
            target = _LOCAL_PREFIX.sub("", formulas.restore(str(image.attrs["src"])))
            path = unquote(target)
            if path and "\0" not in path and not _ELSEWHERE.match(target):
                alt_texts.setdefault(path, formulas.restore(_plain(image.children or [])))
    return [(alt_text, path) for path, alt_text in alt_texts.items()]


def _images(source: str, budget: Budget) -> Iterator[Token]:
    for block in parser.parse(source, {"budget": budget}):
        if block.type not in ("table", "inline"):
            continue
        rows = block.meta.get("rows", [[block.content]])
        for words in (cell for row in rows for cell in row if "![" in cell):
            tokens = parser.inline.parse(words, parser, {"budget": budget}, [])
            yield from (token for token in tokens if token.type == "image")


def _plain(tokens: Sequence[Token]) -> str:
    return "".join(" " if token.type.endswith("break") else token.content for token in tokens)
