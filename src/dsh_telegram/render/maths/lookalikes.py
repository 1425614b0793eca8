"""Telling a formula from the prices, shell variables and patterns that use the same delimiters."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Verdict(Enum):
    MATHS = auto()
    # Such as `\(abc\)`: maths only in an answer that has other maths.
    DOUBTFUL = auto()
    OTHER = auto()


class Candidate(NamedTuple):
    """What lies between two delimiters, and the nearest part of the line on each side of them."""

    before: str
    body: str
    after: str


_MACRO = re.compile(r"\\(?:[a-zA-Z]{2}|[%,;])|[\^_]\{")
_LABEL = re.compile(r"\\(?:text|math|operatorname|begin|end|mbox)[a-z]*+\*?\{[^{}]*+\}|\\[a-zA-Z]++")
_OPERATION = re.compile(r"[=<>^≤≥≈≠×÷·±]|[\w)] ?[+*/] ?[\w(]|[\w)]\s-\s[\w(]|\b[a-zA-Z]_\w|\b[a-zA-Z]\(|\\\|")
_WORD = re.compile(r"[a-zA-Z]{3}|[^\W\x00-\u03ff]")
_PHRASE = re.compile(r"\b(?:[^\W\d_]{3,}+,? ++[^\W\d_]{2}|(?:and|or|to|vs|for|per|is) )")
_SENTENCE = re.compile(r"\b(?:[^\W\d_]{2,}+,? ++){2}[^\W\d_]{3}")
_MARKDOWN = re.compile(r"(?<![\w)}])\*\*[^\W\d]{2}|^ *+#++ ", re.MULTILINE)
_OTHER_DELIMITER = re.compile(r"(?<!\\)(?:\$|\\[(\[])")
_PATTERN = re.compile(
    r"\.[*+?]|\\[dwsDWSbe](?![a-zA-Z])|\\[+?./\d]|\[\^|\[\w?(?:a-z|A-Z|0-9)|\A(?:a-z|A-Z|0-9)\w|\[:|\]\*|\]\\\{|^\^[a-zA-Z]{2}|^\^\["
)
_COMMAND = re.compile(
    r"\b(?:sed|[ez]?grep|awk|perl|vim?|echo|printf|[Rr]eg[Ee]xp?|regular expression|PS1|find [./~]\S*+)(?!\w)"
    r"|(?<![\w/])%?s/"
)
_BACK_REFERENCE = re.compile(r"\S*?\\[1-9]")
_PATH = re.compile(r"(?:\b[A-Za-z]:|%|\.)\\[^\s$]*+\Z|\b[A-Za-z]:\Z")
_AFFIX = re.compile(r"[_^](?:\d|\{[\w+-]++\})|\^?\{?\\[a-zA-Z]++\}?")
_NAME_GOES_ON = re.compile(r"(?!th\b)[A-Za-z0-9{$]")
_UNFINISHED = re.compile(r"(?<![\^_])[-+*/=:;.&@(\[<>]\Z|\A[*/:;,.)\]?!@&]")
_SCRIPT_SYNTAX = re.compile(r"""["#@]|\A'|\A\{[\w:-]++\}|\('|->|&&|::|\w\.[a-zA-Z]""")
_NOT_BARE_MATHS = re.compile(r'[`$|~"#]|\*\*|[^\W\d_]{3}|\b(?:is|in|or|to|as)\b|[^\W\x00-\u03ff]')
_ENCLOSED = re.compile(r"\([^()]*+\)|\{[^{}]*+\}|\[[^\[\]]*+\]|\\\||(?<!\w)\|[^|\s][^|]*+(?<! )\|")


def is_command(line: str) -> bool:
    return bool(_COMMAND.search(line))


def is_prose(body: str) -> bool:
    """True for the text between two formulas, which a lost delimiter makes look like a third."""
    bare = _without_tex(body)
    if _OTHER_DELIMITER.search(bare) or _MARKDOWN.search(bare):
        return True
    if not _MACRO.search(body) and (";\n" in bare or (_WORD.search(bare) and not _OPERATION.search(bare))):
        return True
    lines = re.sub(r"\{[^{}]*+\}", "{}", bare).split("\n")
    return any(_SENTENCE.search(line) and not (len(lines) > 1 and "=" in line) for line in lines)


def _without_tex(body: str) -> str:
    return _LABEL.sub("§", body)


def has_tex(body: str) -> bool:
    return bool(_MACRO.search(body)) and not is_prose(body)


def is_bare_formula(line: str) -> bool:
    """Without delimiters, a single word beside it may mean that the TeX itself is the subject."""
    return not _NOT_BARE_MATHS.search(_without_tex(line))


def in_parentheses(found: Candidate) -> Verdict:
    if _PATH.search(found.before):
        return Verdict.OTHER
    if _MACRO.search(found.body):
        return Verdict.MATHS
    return Verdict.OTHER if _is_pattern(found) else _by_words(found.body)


def in_brackets(found: Candidate) -> Verdict:
    if _PATH.search(found.before):
        return Verdict.OTHER
    if _MACRO.search(found.body) or (_stands_alone(found) and found.body[0] == "\n"):
        return Verdict.MATHS
    if _is_pattern(found):
        return Verdict.OTHER
    if _OPERATION.search(found.body) or (_stands_alone(found) and found.body[0] == " "):
        return _by_words(found.body)
    return Verdict.DOUBTFUL if found.body[0] == " " == found.body[-1] else Verdict.OTHER


def in_environment(found: Candidate) -> Verdict:
    """A sentence may well name both `\\begin{align}` and `\\end{align}`."""
    return Verdict.OTHER if "\n" not in found.body and is_prose(found.body) else Verdict.MATHS


def in_double_dollars(found: Candidate) -> Verdict:
    body = found.body.strip()
    if is_prose(found.body):
        return Verdict.OTHER
    if _MACRO.search(body) or _stands_alone(found):
        return Verdict.MATHS
    if is_command(found.before) or _NAME_GOES_ON.match(found.after) or "\n\n" in found.body:
        return Verdict.OTHER
    return Verdict.OTHER if _is_script_or_price(found) else _by_words(body)


def in_dollars(found: Candidate) -> Verdict:
    before, body, after = found
    if _AFFIX.fullmatch(body):
        return Verdict.MATHS  # H$_2$O, 25$^\circ$C
    glued = before[-1:].isascii() and before[-1:].isalnum()
    if glued or _NAME_GOES_ON.match(after) or _OTHER_DELIMITER.search(body):
        return Verdict.OTHER
    if _MACRO.search(body):
        lopsided = body[-1] == " " != body[0]
        return Verdict.OTHER if is_prose(body) or (lopsided and _WORD.match(body)) else Verdict.MATHS
    if (body[0] == " ") != (body[-1] == " ") or after[:1] in ("(", "_", "@", "#"):
        return Verdict.OTHER
    if _is_pattern(found) or _is_script_or_price(found) or before[-1:] in (")", "]", "}"):
        return Verdict.OTHER
    if body[0] == " " and before.rstrip()[-1:].isdigit():
        return Verdict.OTHER  # 5 $ + 10 $
    return _by_words(body)


def _stands_alone(found: Candidate) -> bool:
    return not found.before.strip(" >-*+.)0123456789") and not found.after.strip(" .,")


def _is_pattern(found: Candidate) -> bool:
    alternatives = found.body.count("\\|") % 2 and not re.search(r"[ (]", found.body)
    marks = alternatives or _PATTERN.search(found.body) or _BACK_REFERENCE.match(found.after)
    is_argument = not (found.before.endswith(" ") and _OPERATION.search(found.body))
    return bool(marks) or (is_argument and is_command(found.before))


def _is_script_or_price(found: Candidate) -> bool:
    body = found.body.strip()
    is_variable = body[0].isalpha() and not _WORD.search(body) and not body.endswith("|")
    spans_cells = "|" in found.before and not is_variable and "|" in _ENCLOSED.sub("", body)
    is_symbol = len(body) == 1 and body in "+=<>" and body == found.body
    return not is_symbol and bool(spans_cells or _UNFINISHED.search(body) or _SCRIPT_SYNTAX.search(body))


def _by_words(body: str) -> Verdict:
    if _PHRASE.search(body):
        return Verdict.DOUBTFUL if "=" in body else Verdict.OTHER
    return Verdict.DOUBTFUL if _WORD.search(body) and not _OPERATION.search(body) else Verdict.MATHS
