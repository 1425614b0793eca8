"""The reasoning that some local models write at the start of their text, between <think> tags."""

_OPENING, _CLOSING = "<think>", "</think>"


class WithoutThinking:
    """Passes on a text that arrives in pieces, but for a leading <think> block."""

    def __init__(self) -> None:
        self._held = ""
        self._is_thinking = self._is_past = False

    def add(self, piece: str) -> str:
        if self._is_past:
            return piece
        text, self._held = self._held + piece, ""
        if not self._is_thinking:
            start = text.lstrip()
            if start.startswith(_OPENING):
                self._is_thinking = True
            elif _OPENING.startswith(start):
                self._held = text[-200:]
                return ""
            else:
                self._is_past = True
                return text
        _, closing, rest = text.partition(_CLOSING)
        self._is_past, self._held = bool(closing), text[-len(_CLOSING) :]
        return rest


def without_thinking(text: str) -> str:
    if not text.lstrip().startswith(_OPENING):
        return text
    return text.partition(_CLOSING)[2].lstrip("\n")
