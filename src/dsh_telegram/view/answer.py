"""Which of a turn's passages is its result, and which are only remarks on the way."""

from collections.abc import Sequence
from dataclasses import dataclass

from dsh_telegram import wording
from dsh_telegram.harness.events import Said
from dsh_telegram.render.text import Text, italic, paragraphs
from dsh_telegram.view.replies import render_markdown

_REMARK_CHARACTERS, _CLOSING_CHARACTERS, _BARE_CHARACTERS = 200, 60, 12


def is_short(said: Said) -> bool:
    text = said.text.strip()
    return "\n" not in text and len(text) <= _REMARK_CHARACTERS


def _only_rounds_off(closing: Said, before: Said) -> bool:
    size = len(closing.text.strip())
    is_bare = is_short(closing) and size <= _BARE_CHARACTERS
    return not is_short(before) and (is_bare or size <= min(_CLOSING_CHARACTERS, len(before.text) / 5))


@dataclass(frozen=True)
class Answer:
    """Each passage is in exactly one of these."""

    result: list[Said]
    earlier: list[Said]  # of substance, but said on the way
    remarks: list[Said]  # for the receipt

    @classmethod
    def of(cls, passages: Sequence[Said]) -> "Answer":
        last = len(passages) - 1
        in_result = {at for at, said in enumerate(passages) if not said.calls_tools or at == last}
        # Models often give the substance, call a tool, and end with "Done".
        if last > 0 and _only_rounds_off(passages[last], passages[last - 1]):
            in_result.add(last - 1)
        rest = [said for at, said in enumerate(passages) if at not in in_result]
        return cls(
            [passages[at] for at in sorted(in_result)],
            [said for said in rest if not is_short(said)],
            [said for said in rest if is_short(said)],
        )

    @property
    def source(self) -> str:
        divider = [f"*{wording.turns.said_earlier()}*"] if self.earlier else []
        return "\n\n".join(
            [*(said.text for said in self.result), *divider, *(said.text for said in self.earlier)]
        )

    def render(self) -> Text:
        """Each passage on its own, so that a fence which one leaves open does not swallow the next."""
        result, earlier = (
            [render_markdown(said.text) for said in part] for part in (self.result, self.earlier)
        )
        return paragraphs(*result, italic(wording.turns.said_earlier()) if earlier else None, *earlier)
