"""Setting the pieces of a formula on one line, with the parentheses that stand in for TeX's layout."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from dsh_telegram.render.maths.symbols import SUBSCRIPTS, SUPERSCRIPTS, VULGAR_FRACTIONS

BOLD_ON, BOLD_OFF = "\x0e", "\x0f"

_SIMPLE_FRACTION = re.compile(r"([1-9][0-9]{0,5})/([1-9][0-9]{0,5})")


class Role(Enum):
    NUMBER = auto()
    OPERAND = auto()
    WORDS = auto()
    FRACTION = auto()
    ROOT = auto()
    # A box around more than one term holds them together, as parentheses do.
    BOX = auto()
    FUNCTION = auto()
    LARGE_OPERATOR = auto()
    SIGN = auto()
    TIMES = auto()
    OTHER_OPERATOR = auto()
    RELATION = auto()
    SEPARATOR = auto()
    OPEN = auto()
    CLOSE = auto()
    BAR = auto()


VALUES = (Role.NUMBER, Role.OPERAND, Role.WORDS, Role.FRACTION, Role.ROOT, Role.BOX)
_ENDS_VALUE = (*VALUES, Role.CLOSE, Role.BAR)
_NAMED = (Role.FUNCTION, Role.LARGE_OPERATOR)
_LOOSE = (Role.RELATION, Role.SEPARATOR)
OPERATORS = (Role.SIGN, Role.TIMES, Role.OTHER_OPERATOR, Role.RELATION)


@dataclass(slots=True)
class Atom:
    role: Role
    text: str
    # Scripts, primes and factorials.
    suffix: str = ""
    spaced: bool = False


_EDGE = Atom(Role.SEPARATOR, "")


def set_line(atoms: Sequence[Atom]) -> str:
    line = ""
    for before, atom, after in zip([_EDGE, *atoms], atoms, [*atoms[1:], _EDGE], strict=False):
        text, spaced = atom.text, atom.spaced
        if mixed := _mixed_number_part(before, atom):
            text, spaced = mixed, False
        elif _needs_parentheses(before, atom, after):
            text = f"({text})"
        is_call = before.role is Role.FUNCTION and text.startswith("(") and not _has_flat_script(before)
        if is_call or before.role is Role.OPEN or atom.role is Role.CLOSE:
            spaced = False
        elif _needs_space(before, atom):
            spaced = True
        if line.endswith(" "):
            text = text.lstrip(" ")
        elif spaced and line[-1:] not in ("", "\n") and not text.startswith((" ", "\n")):
            line += " "
        line += text + atom.suffix
    return line.strip()


def numerator(atoms: Sequence[Atom]) -> str:
    line, outer = set_line(atoms), _outside_brackets(atoms)
    factors = (Role.NUMBER, Role.OPERAND, Role.ROOT, Role.OPEN, Role.FUNCTION)
    is_product = outer is not None and all(
        (atom.role in factors or _is_word(atom)) and (index == 0 or not atom.spaced)
        for index, atom in enumerate(outer)
    )
    calls = all(
        after.role is Role.OPEN
        for atom, after in zip(atoms, [*atoms[1:], _EDGE], strict=True)
        if atom.role is Role.FUNCTION
    )
    return line if (is_product and calls) or is_one_factor(atoms) else f"({line})"


def denominator(atoms: Sequence[Atom]) -> str:
    return set_line(atoms) if is_one_factor(atoms) else f"({set_line(atoms)})"


def radicand(atoms: Sequence[Atom]) -> str:
    is_plain = is_one_factor(atoms) and not atoms[-1].suffix and atoms[0].role not in (Role.ROOT, Role.WORDS)
    return set_line(atoms) if is_plain else f"({set_line(atoms)})"


def is_one_factor(atoms: Sequence[Atom]) -> bool:
    if len(atoms) == 1:
        return atoms[0].role in (Role.NUMBER, Role.OPERAND, Role.ROOT) or _is_word(atoms[0])
    if [index for index, atom in enumerate(atoms) if atom.role is Role.BAR] == [0, len(atoms) - 1]:
        return atoms[0].text == atoms[-1].text
    outer = _outside_brackets(atoms)
    return outer is not None and len(outer) == 1


def _is_word(atom: Atom) -> bool:
    return atom.role is Role.WORDS and atom.text.strip().isalnum()


def _outside_brackets(atoms: Sequence[Atom]) -> list[Atom] | None:
    """An opening bracket stands for all that it holds. None if the brackets do not balance."""
    outer, depth = [], 0
    for atom in atoms:
        if depth == 0:
            outer.append(atom)
        depth += (atom.role is Role.OPEN) - (atom.role is Role.CLOSE)
        if depth < 0:
            return None
    return None if depth else outer


def _mixed_number_part(before: Atom, atom: Atom) -> str:
    """`2\\frac{1}{2}` is two and a half, which neither 21/2 nor 2(1/2) says."""
    if atom.role is not Role.FRACTION or before.role is not Role.NUMBER or before.suffix or atom.suffix:
        return ""
    parts = _SIMPLE_FRACTION.fullmatch(atom.text)
    if not parts or "." in before.text or int(parts[1]) >= int(parts[2]):
        return ""
    top, bottom = (
        "".join(map(SUPERSCRIPTS.__getitem__, parts[1])),
        "".join(map(SUBSCRIPTS.__getitem__, parts[2])),
    )
    return VULGAR_FRACTIONS.get(atom.text, f"{top}⁄{bottom}")


def _needs_parentheses(before: Atom, atom: Atom, after: Atom) -> bool:
    if atom.role not in (Role.FRACTION, Role.ROOT, Role.BOX):
        return False
    if atom.suffix:
        return True
    after_words = before.role is Role.WORDS and (before.text.endswith(" ") or atom.spaced)
    before_words = after.role is Role.WORDS and (after.text.startswith(" ") or after.spaced)
    if atom.role is Role.ROOT:
        # Unless it is closed off, the root would seem to cover what follows; and its index, to be a power.
        goes_on = after.role in (*VALUES, Role.OPEN) or (
            after.role is Role.BAR and before.role is not Role.BAR
        )
        covers = goes_on and not before_words and not atom.text.endswith(")")
        return covers or (atom.text[0] not in "√∛∜" and before.role in (*_ENDS_VALUE, *_NAMED))
    free_before = after_words or before.role in (*_LOOSE, Role.OPEN)
    free_after = after.role in (*_LOOSE, Role.CLOSE)
    if atom.role is Role.BOX:
        return not (free_before and (free_after or before_words))
    free_before |= before.role in (Role.SIGN, Role.TIMES, Role.LARGE_OPERATOR)
    free_after |= after.role in (Role.SIGN, Role.TIMES)
    return not (free_before and free_after)


def _has_flat_script(atom: Atom) -> bool:
    return "_" in atom.suffix or "^" in atom.suffix


def _needs_space(before: Atom, atom: Atom) -> bool:
    if atom.role in _NAMED:
        return before.role in (*VALUES, Role.CLOSE, *_NAMED)
    if before.role in _NAMED:
        return atom.role not in (Role.SEPARATOR, Role.TIMES, Role.OTHER_OPERATOR)
    if not atom.text:
        return before.role in _ENDS_VALUE  # the mass number in `n{}^{14}C` is no power of n
    # In `k_BT`, nothing would show where the script ends.
    return (atom.role in VALUES and _has_flat_script(before)) or (
        atom.role is Role.OPEN and "^" in before.suffix
    )
