"""TeX as characters, macros and groups, parsed by pylatexenc. The only module that knows its nodes."""

import re
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from pylatexenc import latexwalker
from pylatexenc.macrospec import EnvironmentSpec, LatexContextDb, MacroSpec

# pylatexenc recurses, and parts of it take quadratic time.
MAX_LENGTH = 2000
MAX_DEPTH = 12

_STRUCTURE = re.compile(r"\\(?:begin|end|.)|[{}$]", re.DOTALL)
_DEPTH_CHANGE = {"{": 1, "\\begin": 1, "}": -1, "\\end": -1}
# To TeX this starts a comment, but a model means per cent.
_PER_CENT = re.compile(r"(?<=\d)%")

# No macro has arguments here: the converter takes them, and so sees all that it does not know.
_CONTEXT = LatexContextDb()
_CONTEXT.set_unknown_macro_spec(MacroSpec(""))
_CONTEXT.set_unknown_environment_spec(EnvironmentSpec(""))


class Inexact(Exception):
    """The formula has something that plain text cannot say, or that is not understood."""


class Token(NamedTuple):
    kind: Literal["character", "macro", "group", "environment"]
    name: str
    spaced: bool = False
    children: tuple["Token", ...] = ()


def tokenize(tex: str) -> tuple[Token, ...]:
    if len(tex) > MAX_LENGTH:
        raise Inexact
    marks = _STRUCTURE.findall(tex)
    depth = max(accumulate(_DEPTH_CHANGE.get(mark, 0) for mark in marks), default=0)
    if depth > MAX_DEPTH or not {"$", "\\(", "\\["}.isdisjoint(marks):
        raise Inexact
    walker = latexwalker.LatexWalker(_PER_CENT.sub(r"\\%", tex) + " ", _CONTEXT, tolerant_parsing=False)
    try:
        return _tokens(walker.get_latex_nodes()[0])
    except latexwalker.LatexWalkerError as error:
        raise Inexact from error


def _tokens(nodes: list[Any]) -> tuple[Token, ...]:
    """`spaced` says that white space came before. Space at the end of a group is a token, for `\\text`."""
    tokens, spaced = [], False
    for node in nodes:
        if isinstance(node, latexwalker.LatexCharsNode):
            for character in node.chars:
                if not character.isspace():
                    tokens.append(Token("character", character, spaced))
                spaced = character.isspace()
        elif isinstance(node, latexwalker.LatexMacroNode):
            tokens.append(Token("macro", node.macroname, spaced))
            spaced = bool(node.macro_post_space)
        elif isinstance(node, latexwalker.LatexGroupNode):
            tokens.append(Token("group", "", spaced, _tokens(node.nodelist)))
            spaced = False
        elif isinstance(node, latexwalker.LatexEnvironmentNode):
            tokens.append(Token("environment", node.environmentname, spaced, _tokens(node.nodelist)))
            spaced = False
        else:
            raise Inexact
    return (*tokens, Token("character", " ")) if spaced else tuple(tokens)
