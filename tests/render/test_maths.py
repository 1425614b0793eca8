import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.render.markdown import render
from dsh_telegram.render.split import split
from dsh_telegram.render.tail import WINDOW, Tail
from tests.kit.rules import check_text


def spans(text):
    return [(span.kind, text.value[span.start : span.end]) for span in text.spans]


EXACT = {
    r"x^{n+1} \le \sqrt{2}": "xⁿ⁺¹ ≤ √2",
    r"\frac{a+b}{c}d": "((a+b)/c)d",
    r"x^{1/2}": "x^(1/2)",
    r"\frac12x": "(1/2)x",
    r"2\frac{1}{2}": "2½",
    r"3\frac{2}{7}": "3²⁄₇",
    r"2\frac{x}{3}": "2(x/3)",
    r"a/\frac{b}{c}": "a/(b/c)",
    r"\frac{a}{b}^2": "(a/b)²",
    r"{x^2}^3": "(x²)³",
    r"\sqrt{2}x": "(√2)x",
    r"2\sqrt[n]{x} + \sqrt[3]{8}": "2(ⁿ√x) + ∛8",
    r"\dfrac{-b \pm \sqrt{b^2 - 4ac}}{2a}": "(-b ± √(b² - 4ac))/(2a)",
    r"\frac{P(A|B)+P(B|C)}{2}": "(P(A|B)+P(B|C))/2",
    r"\frac{n!}{k!}": "n!/k!",
    r"\frac{\partial L}{\partial w} = \frac{dy}{dx}": "∂L/∂w = dy/dx",
    r"\left( \frac{1}{2} \right)^n": "(1/2)ⁿ",
    r"\sin 30^\circ \times 5\%": "sin 30° × 5%",
    r"50% \cdot 2": "50% · 2",
    r"\$1{,}000 \quad \text{per year}": "$1,000  per year",
    r"9.8\,\mathrm{m/s^2}": "9.8 m/s²",
    r"\log_2 8 \in \mathbb{R}": "log₂ 8 ∈ ℝ",
    r"\sum_{i=1}^n x_i": "∑ᵢ₌₁ⁿ xᵢ",
    r"\lim_{x \to 0} \frac{\sin x}{x}": "lim_(x→0) (sin x)/x",
    r"\mathcal{L}(\theta) = \mathbf{W}^T\hat{y}": "ℒ(θ) = 𝐖ᵀŷ",
    r"f^{\prime}(x) = f'(x)": "f′(x) = f′(x)",
    r"k_BT": "k_B T",
    r"n{}^{14}C": "n ¹⁴C",
    r"a \not\equiv b \pmod{3}": "a ≢ b (mod 3)",
    r"a != b": "a != b",
    r"a * b * c": "a * b * c",
    r"10-9": "10-9",
}


@pytest.mark.parametrize("delimiters", [r"\(…\)", "$…$", "$$…$$", "\\[\n…\n\\]"])
@pytest.mark.parametrize("tex", EXACT)
def test_a_formula_becomes_unicode(tex, delimiters):
    text = render(delimiters.replace("…", tex))
    assert (text.value, text.spans) == (EXACT[tex], ())


@pytest.mark.parametrize(
    "tex",
    [
        r"a + \unheardof{b}",
        r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}",
        r"\overline{AB}",
        r"\underbrace{a}_{b}",
        r"{a+b}^2",
        r"2^10",
        r"x^-1",
        r"x^2^3",
        r"v_max",
        r"\frac{a}",
        r"\frac{a}{b",
        r"\alpha} + b",
        r"\alpha % b",
        r"\alpha & b",
    ],
)
def test_what_cannot_be_said_exactly_stays_as_written(tex):
    assert spans(render(rf"so \({tex}\) holds")) == [("code", tex)]
    assert spans(render(f"$$\n{tex}\n$$")) == [("pre", tex)]


@pytest.mark.parametrize(
    ("source", "shown", "marked"),
    [
        (r"So \boxed{42}.", "So 42.", [("bold", "42")]),
        (r"\[ \boxed{x = \frac{1}{2}} \]", "x = 1/2", [("bold", "x = 1/2")]),
        (r"$2\boxed{a+b}$", "2(a+b)", [("bold", "a+b")]),
        (r"It costs \$41,850, or 5\% more", "It costs $41,850, or 5% more", []),
        (r"Answer: -\frac{3}{2}", "Answer: -3/2", []),
        (r"H$_2$O, the $n$th, $ x + y $", "H₂O, the nth, x + y", []),
        (r"\(abc\) where \(a = 1\)", "abc where a = 1", []),
        (r"## Area \(\pi r^2\)", "Area πr²", [("bold", "Area πr²")]),
        (r"**\(a*b\) or $c_1$**", "a*b or c₁", [("bold", "a*b or c₁")]),
        ("\\begin{align}\na &= b \\\\\n- c &\\le d\n\\end{align}", "a = b\n- c ≤ d", []),
        ("$$\nnet = all the income\n- tax\n$$", "net = all the income - tax", []),
        ("$$\nx = 2 \\times number of items\n$$", "x = 2 × number of items", []),
        ("$$x^2$$\n---", "x²\n\n──────────", []),
        ("$a$\n=\n$b$", "a\n=\nb", []),
        ("So\n\n    $$\n    x^2\n    $$", "So\n\nx²", []),
        ("|a|b|\n|-|-|\n|$|x|$|$\\|w\\|$|", None, [("pre", "a    b\n───  ───\n|x|  ‖w‖")]),
        ("|a|b|\n|-|-|\n|$a | b$|1|\n|$5|9$|", None, [("pre", "a      b\n─────  ──\na | b  1\n$5     9$")]),
    ],
)
def test_maths_among_markdown(source, shown, marked):
    text = render(source)
    assert (text.value, spans(text)) == (shown or marked[0][1], marked)


LINES = ["L", "=", "a", "", r"+ \lambda \|w\|", r"- \mu"]
MARGINS = [("", ""), ("Loss:\n", ""), ("- ", "  "), ("1. Loss:\n   ", "   "), ("> ", "> "), ("> - ", ">   ")]


@pytest.mark.parametrize(("first", "margin"), MARGINS)
@pytest.mark.parametrize("ends", [("$$", "$$"), (r"\[", r"\]"), (r"\begin{align*}", r"\end{align*}")])
def test_markdown_does_not_touch_the_lines_of_a_formula(first, margin, ends):
    def shown(*lines):
        return render(first + f"\n{margin}".join([ends[0], *lines, ends[1]]))

    assert shown(*LINES).value.endswith("L = a + λ‖w‖ - μ")
    assert "\n".join([*LINES, r"> \unheardof"]) in shown(*LINES, r"> \unheardof").value


@pytest.mark.parametrize(("first", "margin"), MARGINS)
@pytest.mark.parametrize("fence", ["```", "~~~"])
def test_a_formula_in_a_fence_stays_as_written(first, margin, fence):
    lines = [r"$x^2$ \(y\) $$", "  a", "> b", "$$", r"\boxed{1}"]
    text = render(first + f"\n{margin}".join([fence, *lines, fence]))
    assert ("pre", "\n".join(lines)) in spans(text)


def test_a_formula_in_a_code_span_stays_as_written():
    text = render(r"`$x^2$`, `$$` and `\(y\)`, but $z^2$")
    assert text.value == r"$x^2$, $$ and \(y\), but z²"


@pytest.mark.parametrize(
    "source",
    [
        "$5 and $10",
        "between $5-$10",
        "US$5 or US$6",
        "5$ or 10$",
        "5 $ + 10 $",
        "$5/month or $50/year",
        "from $$ to $$$, or $$ - $$",
        "$HOME/$USER",
        "echo $a $b",
        "$PATH:$HOME",
        "${x}${y}",
        "$(cmd)$(other)",
        "kill $$; echo $$",
        "echo $$ > a.pid\n\necho $$ > b.pid",
        "$1$2",
        "$foo = $bar",
        "$this->$x and $('#a').val($)",
        "=SUM($A$1:A$5)",
        "^a$|^b$",
        "DO $$\nBEGIN\nx := 1;\nEND\n$$;",
        r"sed 's/\(foo\)/\1/'",
        r"s/\(a\)\(b\)/\2\1/",
        r"match \(.*\) or \([0-9]\+\) or \(a\|b\)",
        r"find . \( -name a -o -name b \)",
        r"see \[1\] and \[INFO\]",
        r"C:\Users\(x)\[y\] and C:\a\(b\)",
        r'echo \$HOME; awk "{print \$1}"',
        r"use \frac{a}{b} and \boxed{}",
        r"between \begin{align} and \end{align}",
        "https://example.org/?$a$&b",
    ],
)
def test_lookalikes_keep_every_character(source):
    for before in ("", "$x$\n\n"):
        text = render(before + source)
        assert (text.value, text.spans) == (before.replace("$", "") + source, ())


def test_an_unclosed_formula_loses_nothing_and_spares_the_rest():
    formula = "\n".join(["$$", *filter(None, LINES)])
    assert spans(render(formula)) == [("pre", formula)]
    text = render(f"{formula}\n\nAnd then **more** words:\n$$\nx^2\n$$")
    assert spans(text) == [("pre", formula), ("bold", "more")]
    assert text.value.endswith("words:\nx²")


def test_no_step_of_a_growing_formula_loses_a_sign():
    source = "\n".join(["Loss:", "$$", *LINES, "$$"])
    for end in range(len(source)):
        shown = render(source[:end]).value
        assert re.findall("[=+|-]", shown) == re.findall("[=+|-]", source[:end])


@pytest.mark.parametrize("padding", range(0, 30, 3))
def test_the_tail_remembers_an_open_formula(padding):
    tail = Tail()
    tail.add("$$\na\n=\nb\n- c\n+ d\n$$\nSo then\n" * (WINDOW // 10) + "." * padding)
    shown = render(tail.markdown).value
    assert shown.startswith("…")
    assert "•" not in shown
    assert shown.count("a = b - c + d\nSo then") > 40


PIECES = [
    *"${}^_&%|`*\n\\ 2",
    *[
        "$$",
        r"\(",
        r"\)",
        r"\[",
        r"\]",
        r"\\",
        r"\frac",
        r"\sqrt",
        r"\boxed{",
        r"\text{",
        r"\left",
        r"\right",
    ],
    *[r"\not", r"\mathbb", r"\alpha", r"\begin{align}"],
    *[
        r"\end{align}",
        "\n\n",
        "> ",
        "- ",
        "```",
        "    ",
        "[",
        "](",
        ")",
        "**",
        "\x02",
        "|-|-|",
        "W",
        "W",
        "W",
    ],
]


def with_words(pieces):
    # Cyrillic has no raised, lowered or bold letters, so these survive as they are.
    return "".join(" ж " if piece == "W" else piece for piece in pieces)


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from(["…", r"\(\pi…\)", "$$\n…\n$$"]))
def test_any_mix_of_tex_and_markdown_keeps_its_words_and_is_accepted(pieces, frame):
    source = frame.replace("…", with_words(pieces))
    text = render(source)
    assert (text.value + "".join(span.detail for span in text.spans)).count("ж") == source.count("ж")
    for part in split(text):
        assert check_text(part.value, part.entities())[0] == part.value


def test_pylatexenc_is_not_loaded_for_an_answer_without_maths():
    script = (
        "import sys; from dsh_telegram.render.markdown import render;"
        "render('**$5** and $10, `$x$`'); assert 'pylatexenc' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
