"""Formulas wait behind placeholders while Markdown is parsed, so that it cannot alter them."""

import re

from dsh_telegram.render.budget import Budget
from dsh_telegram.render.maths.finding import Formula, find_formulas
from dsh_telegram.render.text import Text, code, pre

# `clean` removes control characters, so no answer can hold these.
OPEN, CLOSE = "\x02", "\x03"
PLACEHOLDER = re.compile(rf"{OPEN}(\d+){CLOSE}")


class Formulas:
    def __init__(self, source: str) -> None:
        self._source = source
        self._found = find_formulas(source)
        self._shown: dict[tuple[str, bool, bool], Text] = {}
        # Apart from Markdown's, so that an answer full of maths keeps its other formatting.
        self._budget = Budget(2 * len(source))
        pieces, position = [], 0
        for index, formula in enumerate(self._found):
            pieces += [source[position : formula.start], f"{OPEN}{index}{CLOSE}"]
            position = formula.end
        self.markdown = "".join([*pieces, source[position:]])

    def shown(self, index: int) -> Text:
        formula = self._found[index]
        key = (formula.tex, formula.display, formula.closed)
        if key not in self._shown:
            self._shown[key] = self._converted(formula) or _as_code(formula)
        return self._shown[key]

    def _converted(self, formula: Formula) -> Text | None:
        if not formula.closed or not self._budget.afford(30 + 12 * len(formula.tex)):
            return None
        from dsh_telegram.render.maths.convert import to_unicode  # slow to import, and rarely needed

        return to_unicode(formula.tex)

    def are_all_of(self, text: str) -> bool:
        """Whether the text is display maths and nothing else."""
        if OPEN not in text or PLACEHOLDER.sub("", text).strip():
            return False
        return all(self._found[int(index)].display for index in PLACEHOLDER.findall(text))

    def restore(self, text: str) -> str:
        """Put back what was written, where a placeholder turns out to be in code."""
        if OPEN not in text:
            return text
        return PLACEHOLDER.sub(lambda placeholder: self._written(self._found[int(placeholder[1])]), text)

    def restore_block(self, block: str) -> str:
        return "\n".join(map(self._restore_line, block.split("\n"))) if OPEN in block else block

    def _restore_line(self, line: str) -> str:
        """A formula's later lines lose as much of a list's or a quote's margin as its first one did."""
        restored = self.restore(line)
        if "\n" not in restored or not (first := PLACEHOLDER.search(line)):
            return restored
        start = self._found[int(first[1])].start
        margin = start - self._source.rfind("\n", 0, start) - 1 - first.start()
        return re.sub(rf"\n[ >]{{0,{max(0, margin)}}}", "\n", restored)

    def _written(self, formula: Formula) -> str:
        return self._source[formula.start : formula.end]


def _as_code(formula: Formula) -> Text:
    if not formula.display:
        return code(formula.tex.strip())
    return pre(formula.tex.strip("\n").rstrip() if "\n" in formula.tex else formula.tex.strip())
