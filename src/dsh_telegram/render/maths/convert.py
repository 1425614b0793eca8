"""TeX to Unicode, only where the meaning is kept exactly."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable

from dsh_telegram.render.maths import symbols
from dsh_telegram.render.maths.line import (
    BOLD_OFF,
    BOLD_ON,
    OPERATORS,
    VALUES,
    Atom,
    Role,
    denominator,
    is_one_factor,
    numerator,
    radicand,
    set_line,
)
from dsh_telegram.render.maths.tokens import Inexact, Token, tokenize
from dsh_telegram.render.text import Text, bold, join

_ROLES = {
    character: role
    for characters, role in [
        ("0123456789", Role.NUMBER),
        (",;", Role.SEPARATOR),
        (symbols.RELATIONS, Role.RELATION),
        (symbols.SIGNS, Role.SIGN),
        (symbols.TIMES, Role.TIMES),
        (symbols.OTHER_OPERATORS | symbols.POSTFIXES, Role.OTHER_OPERATOR),
        (symbols.LARGE_OPERATORS, Role.LARGE_OPERATOR),
        (symbols.OPENERS, Role.OPEN),
        (symbols.CLOSERS, Role.CLOSE),
        (symbols.BARS, Role.BAR),
    ]
    for character in characters
}
_SIDES = {
    **dict.fromkeys(["left", "lvert", "lVert"], Role.OPEN),
    **dict.fromkeys(["right", "rvert", "rVert"], Role.CLOSE),
}
_FACTORS = {"|", "left", "lvert", "lVert", "sqrt", *symbols.ALPHABETS, *symbols.ACCENTS}
_SMALL = {"^": symbols.SUPERSCRIPTS, "_": symbols.SUBSCRIPTS}
_ROWS = re.compile(r"(?:align|aligned|gather|gathered|equation|eqnarray|multline|split|displaymath)\*?")
_DERIVATIVE = re.compile(r"[d∂].*/(?:d[r-zθϕφA-Z]|∂\w)[²³ᵢⱼₖ₀-₉]*")
_SPACE_BY_OPERATOR = re.compile(r" (?=[-+=→,])|(?<=[-+=→,]) ")
_END = Token("character", "")


def to_unicode(tex: str) -> Text | None:
    try:
        line = set_line(_Reader(tokenize(tex)).atoms())
    except Inexact:
        return None
    pieces = re.split(f"[{BOLD_ON}{BOLD_OFF}]", re.sub(" +\n", "\n", line))
    return join("", (bold(Text(piece)) if index % 2 else Text(piece) for index, piece in enumerate(pieces)))


class _Reader:
    """Reads the tokens of one group."""

    def __init__(self, tokens: Iterable[Token], in_rows: bool = False) -> None:
        self._tokens = deque(token for token in tokens if token[:2] != ("character", " "))
        self._in_rows = in_rows
        self._atoms: list[Atom] = []
        # Whether a space goes before the next atom, when that is not left to how it was typed.
        self._space: bool | None = None

    def atoms(self) -> list[Atom]:
        while self._tokens:
            token = self._tokens.popleft()
            if token.kind == "character":
                self._character(token)
            elif token.kind == "macro":
                self._macro(token)
            elif token.kind == "group":
                self._group(token)
            elif _ROWS.fullmatch(token.name):
                self._rows(token)
            else:
                raise Inexact
        return self._atoms

    @property
    def _next(self) -> Token:
        return self._tokens[0] if self._tokens else _END

    def _next_is(self, characters: str) -> bool:
        return bool(self._tokens) and self._next.kind == "character" and self._next.name in characters

    def _follows_value(self) -> bool:
        return bool(self._atoms) and self._atoms[-1].role in (*VALUES, Role.CLOSE, Role.BAR)

    def _add(self, role: Role, text: str, spaced: bool) -> None:
        self._atoms.append(Atom(role, text, "", spaced if self._space is None else self._space))
        self._space = None

    def _add_all(self, atoms: list[Atom], spaced: bool) -> None:
        if atoms:
            self._add(atoms[0].role, atoms[0].text, spaced)
            self._atoms[-1].suffix = atoms[0].suffix
            self._atoms += atoms[1:]

    def _character(self, token: Token) -> None:
        if token.name in "^_":
            self._scripts(token)
        elif token.name == "~" or (token.name == "&" and self._in_rows):
            self._space = True
            if token.name == "&" and self._follows_value() and not self._next_is("=<>+-&"):
                self._column_gap()
        elif token.name in "&#":
            raise Inexact
        else:
            self._symbol(token.name, token.spaced)

    def _column_gap(self) -> None:
        if (
            self._next.kind != "macro"
            or _ROLES.get(symbols.SYMBOLS.get(self._next.name, "")) not in OPERATORS
        ):
            self._add(Role.SEPARATOR, "  ", False)

    def _symbol(self, character: str, spaced: bool) -> None:
        last = self._atoms[-1] if self._atoms and not spaced and not self._space else None
        in_number = character in "0123456789" or (character == "." and self._next_is("0123456789"))
        if last and last.role is Role.NUMBER and not last.suffix and in_number:
            last.text += character
        elif last and character in symbols.POSTFIXES and last.role not in (*OPERATORS, Role.OPEN):
            last.suffix += "′" if character == "'" else character
        elif character == ".":
            self._add(Role.NUMBER if in_number else Role.SEPARATOR, character, spaced)
        else:
            self._add(_ROLES.get(character, Role.OPERAND), character, spaced)

    def _named_symbol(self, character: str, spaced: bool) -> None:
        """The space after a macro only ends its name, so it does not say how the symbol is spaced."""
        role = _ROLES.get(character, Role.OPERAND)
        if role in OPERATORS and character not in symbols.POSTFIXES:
            is_prefix = role is Role.SIGN and not self._follows_value()
            wide = not is_prefix and (spaced or self._next.spaced)
            self._add(role, character, spaced or wide)
            self._space = wide
            return
        after_letter = self._follows_value() and self._atoms[-1].role is not Role.WORDS
        self._symbol(character, spaced and not (after_letter and character.isalpha()))
        is_typed_factor = self._next.kind == "character" and (self._next.name.isalnum() or self._next_is("("))
        is_named_factor = self._next.kind == "macro" and self._next.name in _FACTORS
        if role is Role.OPERAND and (is_typed_factor or is_named_factor):
            self._space = False

    def _group(self, token: Token) -> None:
        last = self._atoms[-1] if self._atoms else None
        is_comma = [child.name for child in token.children] == [","]
        if is_comma and last and last.role is Role.NUMBER and not last.suffix:
            last.text += ","
            return
        atoms = _Reader(token.children).atoms()
        if self._next_is("^_"):
            if not atoms:
                atoms = [Atom(Role.OPERAND, "")]
            elif not is_one_factor(atoms) and len(atoms) > 1:
                raise Inexact  # TeX draws `{a+b}^2` as a+b², which is hardly what was meant
            elif _has_script(atoms[-1], self._next.name):
                atoms = [Atom(Role.OPERAND, f"({set_line(atoms)})")]
        self._add_all(atoms, token.spaced)

    def _rows(self, token: Token) -> None:
        if self._atoms or any(later.name not in (".", ",") for later in self._tokens):
            raise Inexact  # what stands beside the rows belongs to all of them
        self._add_all(_Reader(token.children, in_rows=True).atoms(), token.spaced)

    def _take(self) -> Token:
        if not self._tokens:
            raise Inexact
        return self._tokens.popleft()

    def _argument(self) -> list[Atom]:
        token = self._take()
        if token.kind == "group":
            atoms = _Reader(token.children).atoms()
        elif token.kind == "macro" and self._next.kind == "group" and token.name.startswith(("text", "math")):
            atoms = _Reader([token, self._take()]).atoms()
        else:
            atoms = _Reader([token]).atoms()
        if not atoms or (token.kind != "group" and atoms[0].role in (Role.OPEN, Role.CLOSE)):
            raise Inexact
        return atoms

    def _whole_argument(self) -> list[Atom]:
        """TeX takes one character of `2^10`, `x^-1` or `v_max`, but the writer may have meant them all."""
        first, atoms = self._next, self._argument()
        if first.kind == "character" and not self._next.spaced:
            if (first.name.isdigit() or first.name in "+-") and self._next_is("0123456789"):
                raise Inexact
            second = self._tokens[1] if len(self._tokens) > 1 else _END
            rest = [t.name for t in (self._next, second) if t.kind == "character" and not t.spaced]
            if len(rest) == 2 and re.fullmatch(r"[a-z]{3}|\d\.\d", first.name + "".join(rest)):
                raise Inexact
        return atoms

    def _scripts(self, token: Token) -> None:
        scripts = {token.name: self._whole_argument()}
        while self._next_is("^_"):
            if (mark := self._take().name) in scripts:
                raise Inexact
            scripts[mark] = self._whole_argument()
        if not self._atoms or self._space or self._atoms[-1].role in (Role.OPEN, Role.SEPARATOR):
            self._add(Role.OPERAND, "", False)
        elif self._atoms[-1].role in OPERATORS and token.spaced:
            self._add(Role.OPERAND, "", True)
        if any(_has_script(self._atoms[-1], mark) for mark in scripts):
            raise Inexact  # the two would read as one
        self._atoms[-1].suffix += "".join(_script(mark, scripts[mark]) for mark in "_^" if mark in scripts)

    def _macro(self, token: Token) -> None:
        name = token.name
        if name in symbols.SYMBOLS:
            self._named_symbol(symbols.SYMBOLS[name], token.spaced)
            if name in _SIDES:
                self._atoms[-1].role = _SIDES[name]
        elif name in symbols.FUNCTIONS:
            self._add(Role.FUNCTION, name, token.spaced)
        elif name in symbols.LIMITS:
            self._add(Role.LARGE_OPERATOR, symbols.LIMITS[name], token.spaced)
        elif name in symbols.SPACES:
            self._space = True
        elif name in symbols.LAYOUT_HINTS:
            self._space = self._space or token.spaced or None
        elif name in _SIDES or name in symbols.SIZES:
            self._delimiter(token)
        elif name in symbols.ALPHABETS or name in ("mathrm", "mathit", "mathsf"):
            self._add_all(_lettering(name, self._argument()), token.spaced)
        else:
            role, text = self._construct(name)
            self._add(role, text, token.spaced and role is not Role.SEPARATOR)

    def _delimiter(self, size: Token) -> None:
        token = self._take()
        character = symbols.SYMBOLS.get(token.name, "") if token.kind == "macro" else token.name
        if character == ".":
            self._space = self._space or size.spaced
        elif _ROLES.get(character) in (Role.OPEN, Role.CLOSE, Role.BAR):
            self._add(_SIDES.get(size.name, _ROLES[character]), character, size.spaced)
        else:
            raise Inexact

    def _construct(self, name: str) -> tuple[Role, str]:
        match name:
            case "frac" | "dfrac" | "tfrac" | "cfrac":
                return Role.FRACTION, _fraction(self._argument(), self._argument())
            case "sqrt":
                return Role.ROOT, self._root_sign() + radicand(self._whole_argument())
            case "binom" | "dbinom" | "tbinom":
                return Role.OPERAND, f"C({set_line(self._argument())}, {set_line(self._argument())})"
            case "boxed":
                atoms = self._argument()
                return Role.OPERAND if self._is_lone_value(atoms) else Role.BOX, _highlighted(set_line(atoms))
            case "text" | "textrm" | "textit" | "textnormal" | "texttt" | "mbox":
                return Role.WORDS, _words(self._take())
            case "textbf":
                return Role.WORDS, _highlighted(_words(self._take()))
            case "operatorname":
                if self._next_is("*"):
                    self._take()
                return Role.FUNCTION, _words(self._take())
            case "pmod":
                return Role.SEPARATOR, f" (mod {set_line(self._argument())})"
            case "mod" | "bmod":
                return Role.OTHER_OPERATOR, " mod "
            case "not":
                return Role.RELATION, _negated(self._argument())
            case "quad" | "qquad":
                return Role.SEPARATOR, "  "
            case "\\" if not self._next_is("[*") or self._next.spaced:
                return Role.SEPARATOR, "\n"
            case _ if name in symbols.ACCENTS:
                return Role.OPERAND, _accented(name, set_line(self._argument()))
        raise Inexact

    def _is_lone_value(self, atoms: list[Atom]) -> bool:
        neighbours = self._follows_value() or self._next_is("0123456789^_")
        is_plain = atoms[0].role is not Role.ROOT and not atoms[-1].suffix
        return is_one_factor(atoms) and is_plain and not neighbours

    def _root_sign(self) -> str:
        if not self._next_is("["):
            return "√"
        self._take()
        tokens = []
        while (token := self._take()).name != "]":
            tokens.append(token)
        if any(token.kind != "character" for token in tokens):
            raise Inexact
        index = "".join(token.name for token in tokens)
        if not index or not all(character in symbols.SUPERSCRIPTS for character in index):
            raise Inexact
        raised = "".join(symbols.SUPERSCRIPTS[character] for character in index)
        return {"3": "∛", "4": "∜"}.get(index, raised + "√")


def _one_line(text: str) -> str:
    if "\n" in text:
        raise Inexact
    return text


def _fraction(top: list[Atom], bottom: list[Atom]) -> str:
    above, below = numerator(top), denominator(bottom)
    derivative = f"{above}/{below[1:-1]}"
    return _one_line(
        derivative if below[0] == "(" and _DERIVATIVE.fullmatch(derivative) else f"{above}/{below}"
    )


def _has_script(atom: Atom, mark: str) -> bool:
    return mark in atom.suffix or any(character in _SMALL[mark].values() for character in atom.suffix)


def _script(mark: str, atoms: list[Atom]) -> str:
    text = _SPACE_BY_OPERATOR.sub("", _one_line(set_line(atoms)))
    small = _SMALL[mark]
    if mark == "^" and text in symbols.ALREADY_RAISED:
        return symbols.ALREADY_RAISED[text]
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    is_label = mark == "_" and text.isalnum() and not any(atom.suffix for atom in atoms)
    return mark + (text if len(text) == 1 or is_label else f"({text})")


def _words(group: Token) -> str:
    if group.kind != "group":
        raise Inexact
    words = ""
    for token in group.children:
        if token.kind == "character":
            text = token.name.replace("~", " ")
        elif token.kind == "macro" and token.name in symbols.SPACES:
            text = " "
        elif token.kind == "macro" and token.name in symbols.SYMBOLS:
            text = symbols.SYMBOLS[token.name]
        else:
            raise Inexact
        words += " " * token.spaced + text
    return words


def _lettering(macro: str, atoms: list[Atom]) -> list[Atom]:
    """Bold and hollow letters name other things than plain ones do, so they keep their shape."""
    if alphabet := symbols.ALPHABETS.get(macro):
        for atom in atoms:
            letters = [symbols.in_alphabet(c, alphabet) if c.isalpha() else c for c in atom.text]
            if None in letters or atom.role not in (Role.NUMBER, Role.OPERAND, Role.SIGN, Role.SEPARATOR):
                raise Inexact
            if len(atoms) == 1 and atom.text in ("0", "1"):
                letters = [symbols.in_alphabet(atom.text, alphabet) or atom.text]
            atom.text = "".join(filter(None, letters))
    elif len(atoms) > 1 and all(atom.text.isalpha() and not atom.suffix for atom in atoms):
        return [Atom(Role.WORDS, set_line(atoms))]
    return atoms


def _accented(macro: str, text: str) -> str:
    if macro == "overline" and text.isdecimal():
        return "".join(digit + "\u0305" for digit in text)
    if len(text) != 1:
        raise Inexact
    return unicodedata.normalize("NFC", text + symbols.ACCENTS[macro])


def _negated(atoms: list[Atom]) -> str:
    negated = unicodedata.normalize("NFC", set_line(atoms) + "\u0338")
    if len(negated) != 1:
        raise Inexact
    return negated


def _highlighted(text: str) -> str:
    return BOLD_ON + text.replace(BOLD_ON, "").replace(BOLD_OFF, "") + BOLD_OFF
