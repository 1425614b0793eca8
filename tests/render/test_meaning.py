"""Random arithmetic is written as TeX and rendered. A reader of its own must get the same value from that."""

import cmath
import re
from typing import NamedTuple

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from dsh_telegram.render.markdown import render

LETTERS = {"a": 1.3, "b": 0.7, "n": 1.9, "q": 2.3, "π": cmath.pi}
RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇⁿ", "0123456789+-()abn", strict=True))
SUM, PRODUCT, RUN, FACTOR, BASE = range(5)


class Term(NamedTuple):
    tex: str
    value: complex
    binds: int

    def at(self, level):
        return self.tex if self.binds >= level else rf"\left({self.tex}\right)"


def power(base, exponent):
    """Only of positive numbers, where no rounding can pick another branch."""
    assume(base.real > 1e-3 and abs(exponent) < 9 and abs(base) < 1e6)
    return base**exponent


def quotient(top, bottom):
    assume(abs(bottom) > 1e-3)
    return top / bottom


def beside(left, right):
    # Digits would join into one number, or into a mixed one.
    assume(not re.match(r"\d|\\frac\{\d+\}\{\d+\}", right.at(RUN)))
    return Term(f"{left.at(RUN)} {right.at(RUN)}", left.value * right.value, RUN)


OPERATIONS = [
    lambda a, b: Term(f"{a.tex} + {b.tex}", a.value + b.value, SUM),
    lambda a, b: Term(f"{a.tex}-{b.at(PRODUCT)}", a.value - b.value, SUM),
    lambda a, b: Term(rf"{a.at(PRODUCT)} \times {b.at(RUN)}", a.value * b.value, PRODUCT),
    lambda a, b: Term(f"{a.at(PRODUCT)}/{b.at(FACTOR)}", quotient(a.value, b.value), PRODUCT),
    lambda a, b: Term(rf"{a.at(PRODUCT)} \div {b.at(FACTOR)}", quotient(a.value, b.value), PRODUCT),
    lambda a, b: Term(rf"\frac{{{a.tex}}}{{{b.tex}}}", quotient(a.value, b.value), BASE),
    lambda a, b: Term(f"{a.at(BASE)}^{{{b.tex}}}", power(a.value, b.value), FACTOR),
    lambda a, b: Term(f"{{{a.at(FACTOR)}}}^{{{b.tex}}}", power(a.value, b.value), FACTOR),
    lambda a, _: Term(rf"\sqrt{{{a.tex}}}", power(a.value, 1 / 2), BASE),
    lambda a, _: Term(rf"\sqrt[3]{{{a.tex}}}", power(a.value, 1 / 3), BASE),
    lambda a, _: Term(rf"\boxed{{{a.tex}}}", a.value, BASE),
    lambda a, _: Term(f"-{a.at(PRODUCT)}", -a.value, SUM),
    beside,
    beside,
]
leaves = st.sampled_from(
    [Term(name.replace("π", r"\pi "), value, BASE) for name, value in LETTERS.items()]
    + [Term(str(number), number, BASE) for number in (2, 3, 1.5, 12)]
)


@st.composite
def terms(draw, depth=3):
    if depth == 0 or (depth < 3 and draw(st.integers(0, 3)) == 0):
        return draw(leaves)
    return draw(st.sampled_from(OPERATIONS))(draw(terms(depth - 1)), draw(terms(depth - 1)))


class Reader:
    """Refuses what people read in two ways: a/bc, a/b√c and √ab."""

    def __init__(self, text):
        lowered = re.sub(f"[{''.join(RAISED)}]+", lambda run: f"^({''.join(map(RAISED.get, run[0]))})", text)
        self.tokens = re.findall(r"[\d.]+|\S", lowered)

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else None

    def at_factor(self):
        return bool(self.tokens) and self.tokens[0] not in "+-×/÷)"

    def sum(self):
        value = self.product()
        while sign := self.take("+", "-"):
            value += self.product() * (1 if sign == "+" else -1)
        return value

    def product(self):
        if self.take("-"):
            return -self.product()
        value = self.factor()
        while True:
            if self.take("/", "÷"):
                value /= self.factor()
                assert not self.at_factor()
            elif self.take("×") or self.at_factor():
                value *= self.factor()
            else:
                return value

    def factor(self):
        if root := self.take("√", "∛"):
            is_closed = self.tokens[0] == "("
            value = self.primary() ** (1 / 2 if root == "√" else 1 / 3)
            assert not self.take("^")
            assert is_closed or not self.at_factor()
            return value
        value = self.primary()
        return value ** self.primary() if self.take("^") else value

    def primary(self):
        if self.take("("):
            value = self.sum()
            assert self.take(")")
            return value
        token = self.tokens.pop(0)
        return LETTERS.get(token) or float(token)


@settings(max_examples=600)
@given(terms())
def test_the_unicode_has_the_value_of_the_tex(term):
    text = render(f"\\[\n{term.tex}\n\\]")
    assert {span.kind for span in text.spans} <= {"bold"}
    reader = Reader(text.value)
    assert cmath.isclose(reader.sum(), term.value, rel_tol=1e-6, abs_tol=1e-6)
    assert not reader.tokens
