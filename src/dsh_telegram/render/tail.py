"""The end of a growing text. The work for one look at it does not grow with the text."""

import re

WINDOW = 1800

_FENCE = re.compile(r"^ {0,3}(`{3,}+|~{3,}+)([^`\n]*+)$", re.MULTILINE)
_DISPLAY_MATHS = re.compile(r"^ *+(\$\$|\\[\[\]]) *+$", re.MULTILINE)


class Tail:
    def __init__(self) -> None:
        self._text = ""
        self._open_fence: tuple[str, str] | None = None
        self._open_formula = ""
        self._shortened = False

    def add(self, text: str) -> None:
        # In slices, so that no one search holds the interpreter for long.
        for start in range(0, len(text), WINDOW):
            self._text += text[start : start + WINDOW]
            if len(self._text) > 2 * WINDOW:
                self._shorten()

    def _shorten(self) -> None:
        cut = len(self._text) - WINDOW
        cut = self._text.find("\n", cut, cut + WINDOW // 2) + 1 or cut
        for marks, info in _FENCE.findall(self._text, 0, cut):
            if self._open_fence is None:
                self._open_fence = (marks[:30], info[:30])
            elif marks.startswith(self._open_fence[0]) and not info.strip():
                self._open_fence = None
        for mark in _DISPLAY_MATHS.findall(self._text, 0, cut):
            self._open_formula = "" if mark in ("\\]", self._open_formula) else mark
        if not _DISPLAY_MATHS.search(self._text, 0, cut):
            self._open_formula = ""  # no formula is so long: its end was missed
        self._text, self._shortened = self._text[cut:], True

    @property
    def markdown(self) -> str:
        opener = "".join(self._open_fence) if self._open_fence else self._open_formula
        return ("…\n\n" if self._shortened else "") + (opener and opener + "\n") + self._text
