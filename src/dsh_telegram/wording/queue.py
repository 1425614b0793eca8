"""Messages that wait, or are not taken."""

from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.wording.language import _, brief, ngettext, phrase

WAITING_REACTION = "👀"
JOINED_REACTION = "👌"
_STALE_LISTED = 20

run_button = phrase("▶️ Run")
discard_button = phrase("🗑 Discard")
running = phrase("Running.")
discarded = phrase("Discarded.")
dropped_by_stop = phrase("That was dropped by /stop. Send it again if you still want it.")
token_withheld = phrase("🔑 That message holds this bot's token. I took it out before the model saw it.")
keeps_failing = phrase(
    "⚠️ DSH failed every time it was given this message, so I gave up. The model has not seen it."
)


def full(limit: int) -> str:
    return ngettext(
        "⚠️ Not taken: {n} message is already waiting. Send it again later, or /stop to drop that one.",
        "⚠️ Not taken: {n} messages are already waiting. Send it again later, or /stop to drop them.",
        limit,
    )


def too_long(limit: int) -> str:
    return ngettext(
        "⚠️ Not taken: a prompt can have {n} character at most. Send it as a file instead.",
        "⚠️ Not taken: a prompt can have {n} characters at most. Send it as a file instead.",
        limit,
    )


def and_more(number: int) -> str:
    return _("… and {number} more").format(number=number)


def stale(texts: list[str]) -> Text:
    lines = [f"• {brief(text)}" for text in texts[:_STALE_LISTED]]
    if len(texts) > _STALE_LISTED:
        lines.append(and_more(len(texts) - _STALE_LISTED))
    question = ngettext(
        "🕰 {n} message from over an hour ago. Still wanted?",
        "🕰 {n} messages from over an hour ago. Still wanted?",
        len(texts),
    )
    return paragraphs(question, "\n".join(lines))
