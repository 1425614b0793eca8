"""What TeX's names stand for. A name that is not here keeps its whole formula as written."""

import unicodedata

from pylatexenc.latex2text import get_default_latex_context_db

# Only names whose entry in pylatexenc is right: it also has approximations, and some wrong characters.
_TRUSTED = """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho
    varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon
    Phi Psi Omega ell aleph infty partial nabla forall exists nexists emptyset varnothing angle measuredangle
    dagger top square ldots cdots dots vdots ddots lnot therefore because uparrow downarrow
    pm mp times cdot div ast star circ bullet oplus ominus otimes odot cap cup wedge vee setminus
    le leq ge geq leqslant geqslant nleq ngeq ll gg lesssim gtrsim neq approx sim simeq cong equiv propto
    doteq triangleq prec succ preceq succeq in notin ni subset supset subseteq supseteq subsetneq nsubseteq
    parallel nparallel perp nmid vdash to rightarrow leftarrow leftrightarrow Rightarrow Leftarrow
    Leftrightarrow longrightarrow longleftarrow longleftrightarrow Longrightarrow Longleftarrow
    Longleftrightarrow mapsto rightleftharpoons sum prod coprod int iint iiint oint bigcup bigcap
    langle rangle lfloor rfloor lceil rceil lbrace rbrace vert Vert lvert rvert lVert rVert
"""
_TABLE = get_default_latex_context_db()
SYMBOLS: dict[str, str] = {
    **{name: spec.simplify_repl for name in _TRUSTED.split() if (spec := _TABLE.get_macro_spec(name))},
    **{character: character for character in "{}$%&#_"},
    "|": "‖",
    "ne": "≠",
    "lt": "<",
    "gt": ">",
    "mid": "∣",
    "gets": "←",
    "implies": "⟹",
    "impliedby": "⟸",
    "iff": "⟺",
    "models": "⊨",
    "coloneqq": "≔",
    "colon": ":",
    "land": "∧",
    "lor": "∨",
    "neg": "¬",
    "bot": "⊥",
    "prime": "′",
    "hbar": "ℏ",
    "triangle": "△",
    "degree": "°",
    "checkmark": "✓",
    "blacksquare": "■",
}

RELATIONS = frozenset("=<>≤≥⩽⩾≰≱≪≫≲≳≠≈∼≃≅≡∝≐≜≔≺≻≼≽∈∉∋⊂⊃⊆⊇⊊⊈∥∦⊥∣∤⊢⊨→←↔⇒⇐⇔⟶⟵⟷⟹⟸⟺↦⇌∴∵")
SIGNS = frozenset("+-−±∓")
TIMES = frozenset("×·⋅*")
OTHER_OPERATORS = frozenset("/÷:∗⋆∘∙⊕⊖⊗⊙∩∪∧∨∖")
LARGE_OPERATORS = frozenset("∑∏∐∫∬∭∮⋃⋂")
OPENERS = frozenset("([{⟨⌊⌈")
CLOSERS = frozenset(")]}⟩⌋⌉")
BARS = frozenset("|‖")
POSTFIXES = frozenset("!%'′°")

_FUNCTIONS = """
    sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth ln lg log exp
    max min sup inf arg det dim ker deg gcd Pr Re Im
"""
FUNCTIONS = frozenset(_FUNCTIONS.split())
LIMITS = {"lim": "lim", "limsup": "lim sup", "liminf": "lim inf", "argmax": "arg max", "argmin": "arg min"}
SPACES = frozenset([",", ";", ":", ">", " ", "\n", "enspace", "thinspace"])
SIZES = frozenset(size + side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m"))
LAYOUT_HINTS = frozenset(["!", "displaystyle", "textstyle", "limits", "nolimits", "nonumber", "notag"])
ACCENTS = {
    "hat": "\u0302",
    "widehat": "\u0302",
    "tilde": "\u0303",
    "widetilde": "\u0303",
    "bar": "\u0304",
    "overline": "\u0304",
    "dot": "\u0307",
    "ddot": "\u0308",
    "vec": "\u20d7",
}
ALPHABETS = {
    "mathbb": "DOUBLE-STRUCK",
    "mathcal": "SCRIPT",
    "mathscr": "SCRIPT",
    "mathbf": "BOLD",
    "boldsymbol": "BOLD",
    "bm": "BOLD",
}

SUPERSCRIPTS = dict(
    zip(
        "0123456789+-−=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW⊤",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂᵀ",
        strict=True,
    )
)
SUBSCRIPTS = dict(zip("0123456789+-−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
ALREADY_RAISED = {"∘": "°", "°": "°", "′": "′", "′′": "″", "†": "†"}
VULGAR_FRACTIONS = {
    unicodedata.normalize("NFKC", fraction).replace("⁄", "/"): fraction for fraction in "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
}


def in_alphabet(character: str, alphabet: str) -> str | None:
    name = unicodedata.name(character, "")
    for word in ("LATIN ", "GREEK ", "LETTER "):
        name = name.replace(word, "")
    # Letters such as ℝ came into Unicode before the rest of their alphabet, under shorter names.
    for candidate in (f"MATHEMATICAL {alphabet} {name}", f"{alphabet} {name}"):
        try:
            return unicodedata.lookup(candidate)
        except KeyError:
            continue
    return None
