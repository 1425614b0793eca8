"""The notes that the agent keeps for a chat."""

from collections.abc import Sequence

from dsh_telegram.render.text import Text, bold, paragraphs
from dsh_telegram.wording.language import _, phrase

forget_button = phrase("🗑 Forget")
forgotten = phrase("Forgotten.")
empty = phrase("I keep no notes for this chat. Tell the agent, for example: “Remember that I prefer pnpm.”")


def remembered(note: str) -> str:
    return _("🧠 Remembered: {note}").format(note=note)


def forgot(note: str) -> str:
    return _("🧠 The agent forgot: {note}").format(note=note)


def forget_numbered(number: int) -> str:
    return _("🗑 Forget {number}").format(number=number)


def listing(notes: Sequence[tuple[int, str]]) -> Text:
    title = bold(_("🧠 New sessions and jobs are told:"))
    return paragraphs(title, *(f"{number}. {note}" for number, note in notes))
