"""The reasoning that some local models write at the start of their text, between <think> tags."""

_OPENING, _CLOSING = "<think>", "</think>"


class Thinking:
    """Takes a text that arrives in pieces apart."""

    def __init__(self) -> None:
        self._held = ""  # it may be the start of a tag
        self._is_thinking = self._is_past = False

    def add(self, piece: str) -> tuple[str, str]:
        """Returns what is new of the reasoning, and of the answer."""
        if self._is_past:
            return "", piece
        text, self._held = self._held + piece, ""
        if not self._is_thinking:
            start = text.lstrip()
            if start.startswith(_OPENING):
                self._is_thinking, text = True, start.removeprefix(_OPENING)
            elif _OPENING.startswith(start):
                self._held = text[-200:]
                return "", ""
            else:
                self._is_past = True
                return "", text
        thought, closing, rest = text.partition(_CLOSING)
        self._is_past = bool(closing)
        if not closing and (tag_at := thought.rfind("<")) >= 0 and _CLOSING.startswith(thought[tag_at:]):
            thought, self._held = thought[:tag_at], thought[tag_at:]
        return thought, rest


def without_thinking(text: str) -> str:
    if not text.lstrip().startswith(_OPENING):
        return text
    return text.partition(_CLOSING)[2].lstrip("\n")
