"""Which stars and underscores are emphasis, and which belong to code, globs and arithmetic."""

import re
import unicodedata

from markdown_it.rules_inline.state_inline import Delimiter, StateInline

from dsh_telegram.render.maths.aside import CLOSE, OPEN

_RUN = re.compile(r"\*+|_+")
_DUNDER = re.compile(r"__\w{1,80}__")
_EXTENSION = re.compile(r"\.[A-Za-z0-9]")
_BEFORE_OPENER = "([{\"'*_~-:|>" + CLOSE
_AFTER_CLOSER = ")]}\"'*_~-:|<.,;!?" + OPEN

_PAIR = re.compile(r"(\*\*\*?+)((?:[^*`]++|`[^`]{0,200}+`|\*(?!\*)){1,40}+)\1(?!\*)")
_GLOB = re.compile(r"/\*.*|/\S*/", re.DOTALL)
_UNPACKING = re.compile(r"[a-z_][\w.]*+(?:\([^()]*+\))?,.*|(?:kw|kwargs|args)\W.*", re.DOTALL)
_BASE_OF_POWER = re.compile(r"\W(?:\d++|[a-z])\Z|\)\Z")


def emphasis(state: StateInline, silent: bool) -> bool:
    source, start = state.src, state.pos
    if silent or source[start] not in "*_":
        return False
    if name := _DUNDER.match(source, start, state.posMax):
        state.push("text", "", 0).content = name[0]
        state.pos = name.end()
        return True
    run = _RUN.match(source, start, state.posMax)
    assert run
    state.env["budget"].spend(4 + 3 * len(run[0]))
    opens, closes = _sides(state, start, run.end())
    for marker in run[0]:
        state.push("text", "", 0).content = marker
        state.delimiters.append(Delimiter(ord(marker), len(run[0]), len(state.tokens) - 1, -1, opens, closes))
    state.pos = run.end()
    return True


def _sides(state: StateInline, start: int, end: int) -> tuple[bool, bool]:
    """Whether a run opens, and whether it closes. A `**` is judged together with the next one."""
    settled: dict[tuple[str, int], tuple[bool, bool]] = state.env.setdefault("closers", {})
    if sides := settled.get((state.src, start)):
        return sides
    opens, closes = _at_word_edges(state, start, end)
    pair = _PAIR.match(state.src, start, state.posMax)
    if not pair:
        return opens, closes
    closer = pair.end(2)
    if _GLOB.fullmatch(pair[2]):
        if pair[2].endswith("/"):
            settled[state.src, closer] = (False, False)
        return False, closes
    pair_closes = _at_word_edges(state, closer, pair.end())[1]
    # A run that can close may be ending an earlier `***`, or a longer bold than is looked for here.
    may_open = opens or not closes or not state.delimiters
    if (opens and pair_closes) or (may_open and _is_loose_bold(pair, pair_closes)):
        settled[state.src, closer] = (False, True)
        return True, closes and opens
    return opens, closes


def _at_word_edges(state: StateInline, start: int, end: int) -> tuple[bool, bool]:
    """Emphasis opens and closes at the edge of a word, which spares `2*3*4` and `src/*.py`."""
    source = state.src
    before = source[start - 1] if start else " "
    after = source[end] if end < state.posMax else " "
    quoted = before == after and before in "\"'"
    opens = (
        not (after.isspace() or after in ")],;" or quoted)
        and (_is_boundary(before, _BEFORE_OPENER) or (before == "/" and _ends_word(after)))
        and not (source[start] == "_" and before.isalnum())
    )
    closes = (
        not (before.isspace() or before in "([" or quoted or _EXTENSION.match(source, end))
        and (_is_boundary(after, _AFTER_CLOSER) or (after == "/" and _ends_word(before)))
        and not (source[start] == "_" and after.isalnum())
    )
    return opens, closes


def _is_loose_bold(pair: re.Match[str], closes: bool) -> bool:
    """Bold that touches the next word or has spaces inside its stars, as in `**Note:**Text`."""
    source, inner = pair.string, pair[2]
    before = source[pair.start() - 1] if pair.start() else "\n"
    after = source[pair.end() : pair.end() + 1] or "\n"
    words = inner.strip()
    if (
        not words
        or "\n" in inner
        or words[0] in ")],;/"
        or words[-1] in "([{/"
        or _UNPACKING.fullmatch(words)
    ):
        return False
    if words.count("(") < words.count(")") and not closes and words[0].islower():
        return False
    if before == inner[0] and before in "\"'":
        return False
    is_label = words[-1] in ":："
    if inner[0] == " ":
        return before == "\n" and (is_label or after == "\n" or words[0].isupper())
    if (before.isalnum() and not _is_boundary(before, "")) or before in ")]":
        # Here the stars may be a power, so the other end has to be plain.
        return inner == words and (is_label or closes) and (words[0].isalpha() or not before.isalnum())
    if inner != words:
        following = _PAIR.match(source, pair.end(2))
        opens_another = following is not None and following[2] == following[2].strip()
        return is_label or (not opens_another and (words[0].isupper() or after == "\n"))
    is_power = words[0].islower() and " " in words and (after.isdigit() or bool(_BASE_OF_POWER.search(words)))
    return closes or not is_power


def _is_boundary(character: str, punctuation: str) -> bool:
    """Chinese, Japanese and Thai put no spaces between words, so any of their letters is a boundary."""
    if character.isspace() or character in punctuation:
        return True
    unspaced = unicodedata.east_asian_width(character) in "WF" or "\u0e00" <= character <= "\u0eff"
    return not character.isascii() and (unspaced or not character.isalnum())


def _ends_word(character: str) -> bool:
    return character.isalnum() or character == "`"
