"""Where the formulas in a text are. A body ends at the next opener of its kind, so the search is linear."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dsh_telegram.render.maths import lookalikes
from dsh_telegram.render.maths.lookalikes import Candidate, Verdict

_CONTEXT = 80
_BOX_DEPTH = 8

_ENVIRONMENT = (
    r"(?:align(?:ed|at)?|equation|eqnarray|gather(?:ed)?|multline|split|displaymath|d?cases|array|[pbBvV]?matrix)"
    r"\*?"
)
_BARE = "[dt]?frac|sqrt|text"
# Escapes and addresses are matched only to be passed over.
_OPENER = re.compile(
    rf"\\(?:[(\[]|(?:boxed|{_BARE})(?=\{{)|begin\{{{_ENVIRONMENT}\}}|[\\$])|\$\$*+|://[!#-'*-;=?-Z_a-z~]*+|\]\([^\s()\\]*+\)"
)
_HINT = re.compile(rf"\\(?:[(\[b]|{_BARE})")
_LINE_PREFIX = re.compile(r"(?:[ >]|[-*+] |\d{1,9}[.)] )*+")
_LEAD_IN = re.compile(rf".*:\**+ ++|{_LINE_PREFIX.pattern}")


class Formula(NamedTuple):
    start: int
    end: int
    tex: str
    display: bool
    # False while its end is still to come; `tex` then includes the opening delimiter.
    closed: bool = True


class _Kind(NamedTuple):
    body: re.Pattern[str]
    closer: str
    judge: Callable[[Candidate], Verdict]
    display: bool


def _body(plain: str, escaped: str) -> re.Pattern[str]:
    """No body holds a backtick or a fence, so a formula lies wholly inside code or wholly outside it."""
    return re.compile(rf"(?:{plain}|~(?!~~)|\\{escaped})*+")


def _braces(depth: int) -> str:
    inner = f"|{_braces(depth - 1)}" if depth else ""
    return rf"\{{(?:[^\\`{{}}\n]++|\\[^`\n]{inner})*+\}}"


_KINDS = {
    "\\(": _Kind(_body(r"[^\\`~\n]++|\n(?![ >]*+\n)", "[^()`]"), "\\)", lookalikes.in_parentheses, False),
    "\\[": _Kind(_body(r"[^\\`~]++", r"[^\[\]`]"), "\\]", lookalikes.in_brackets, True),
    "$$": _Kind(_body(r"[^\\`~$]++|\$(?!\$)", "[^`]"), "$$", lookalikes.in_double_dollars, True),
    "$": _Kind(_body(r"[^\\`~$\n]++", r"[^`\n]"), "$", lookalikes.in_dollars, False),
}
_BOX = re.compile(_braces(_BOX_DEPTH))


def find_formulas(source: str) -> list[Formula]:
    """Those inside code are found too: only the Markdown parser knows what is code."""
    if "$" not in source and not _HINT.search(source):
        return []
    formulas, position, taken, certain = [], 0, 0, False
    while opener := _OPENER.search(source, position):
        position = opener.end()
        verdict, formula = _read(source, opener)
        if formula and verdict is not Verdict.OTHER and formula.start >= taken:
            formulas.append((verdict, formula))
            certain |= verdict is Verdict.MATHS
            position = taken = formula.end
    return [formula for _, formula in formulas] if certain else []


def _read(source: str, opener: re.Match[str]) -> tuple[Verdict, Formula | None]:
    if opener[0] == "\\boxed":
        return Verdict.MATHS, _box(source, opener)
    if opener[0][0] == "\\" and opener[0][1:].isalpha():
        return Verdict.MATHS, _bare(source, opener)
    start, inside = opener.span()
    is_environment = opener[0].startswith("\\begin")
    kind = _environment(opener[0]) if is_environment else _KINDS.get(opener[0])
    if not kind:
        return Verdict.OTHER, None
    body = kind.body.match(source, inside)
    assert body
    if not source.startswith(kind.closer, body.end()):
        return Verdict.MATHS, _unclosed(source, opener, body.end(), kind.display)
    end = body.end() + len(kind.closer)
    text = _unquoted(source, start, body[0])
    if not text.strip():
        return Verdict.OTHER, None
    after = source[end : end + _CONTEXT].partition("\n")[0]
    verdict = kind.judge(Candidate(_before(source, start), text, after))
    if verdict is Verdict.OTHER and opener[0] == "$$":
        # The next `$$` may open a formula of its own.
        return Verdict.MATHS, _unclosed(source, opener, body.end(), kind.display)
    return verdict, Formula(
        start, end, opener[0] + text + kind.closer if is_environment else text, kind.display
    )


def _environment(opener: str) -> _Kind:
    name = re.escape(opener.removeprefix("\\begin"))
    body = _body(r"[^\\`~]++", rf"(?!(?:begin|end){name})[^`]")
    return _Kind(body, opener.replace("begin", "end"), lookalikes.in_environment, True)


def _box(source: str, opener: re.Match[str]) -> Formula | None:
    box = _BOX.match(source, opener.end())
    if not box or not box[0].strip("{ }"):
        return None
    return Formula(opener.start(), box.end(), opener[0] + box[0], display=False)


def _bare(source: str, opener: re.Match[str]) -> Formula | None:
    """TeX with no delimiters that fills its line, or all of it after a label such as "Answer:"."""
    end = source.find("\n", opener.end(), opener.end() + _CONTEXT)
    if end < 0 and (end := len(source)) > opener.end() + _CONTEXT:
        return None
    before = _before(source, opener.start())
    label = _LEAD_IN.match(before)
    assert label
    start = opener.start() - len(before) + label.end()
    tex = source[start:end].rstrip()
    if len(before) == _CONTEXT or not lookalikes.is_bare_formula(tex):
        return None
    return Formula(start, start + len(tex), tex, display=False)


def _unclosed(source: str, opener: re.Match[str], limit: int, display: bool) -> Formula | None:
    """What is there of a formula that is still being written, or whose end the model forgot."""
    start, inside = opener.span()
    is_last = limit >= len(source) - 1
    is_block = display and bool(_LINE_PREFIX.fullmatch(_before(source, start)))
    if not is_block and not is_last:
        return None
    rest = source[inside : len(source) if source[limit : limit + 2] == "\\" else limit]
    first_paragraph = re.split(r"\n[ >]*+\n", rest, maxsplit=1)[0]
    if not is_last and first_paragraph == rest:
        first_paragraph = rest.rpartition("\n")[0]
    for written in (rest, first_paragraph) if is_last else (first_paragraph,):
        text = _unquoted(source, start, written.rstrip())
        tex = text.removesuffix("$")  # the first half of a closing `$$`
        on_own_lines = is_block and tex.startswith("\n") and not lookalikes.is_prose(tex)
        if on_own_lines or (lookalikes.has_tex(tex) and (opener[0] != "$" or text[0] == "\\")):
            return Formula(start, inside + len(written.rstrip()), opener[0] + text, display, closed=False)
    return None


def _before(source: str, start: int) -> str:
    return source[max(0, start - _CONTEXT) : start].rpartition("\n")[2]


def _unquoted(source: str, start: int, body: str) -> str:
    """Without the `>` marks and the indentation that its later lines owe to a quote or a list."""
    if "\n" not in body:
        return body
    prefix = _LINE_PREFIX.match(source, source.rfind("\n", 0, start) + 1, start)
    assert prefix
    quotes, indent = min(prefix[0].count(">"), _CONTEXT), min(len(prefix[0].rpartition(">")[2]), _CONTEXT)
    return re.sub(rf"\n(?: *+>){{0,{quotes}}} {{0,{indent}}}", "\n", body)
