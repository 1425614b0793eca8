"""What the sender adds to a message, or says in its place."""

from dsh_telegram.wording.language import _, brief, ngettext, phrase

MERGED_FILE = "updates.txt"

possible_repeat = phrase("↻ Possible repeat")
topic_gone = phrase("This is from a topic that no longer takes messages.")
retry_button = phrase("🔄 Retry")
retrying = phrase("Trying again with all that was set aside here.")
nothing_to_retry = phrase("Nothing is left to send.")
card_expired = phrase("This was no longer open when it arrived.")
earlier_in_file = phrase("More came than a chat can show. The file below has it all, and this is its end.")
failed_inside = phrase(
    "⚠️ Sending a message failed inside the bridge. Its log has the details, and /export the session's text."
)


def refused(detail: str) -> str:
    return _("⚠️ Telegram refused a message from me ({detail}). /export has the session's text.").format(
        detail=brief(detail, 200)
    )


def keeps_failing(detail: str) -> str:
    return _("⚠️ One of my messages does not get through ({detail}), so I have set it aside.").format(
        detail=brief(detail, 200)
    )


def repeated(times: int, answers_messages: bool) -> str:
    if answers_messages:
        return ngettext("This goes for {n} message.", "This goes for {n} messages.", times)
    return ngettext("This came {n} time.", "This came {n} times.", times)


def files_held_back(number: int) -> str:
    return ngettext(
        "⏹ I set aside {n} file that was still to be sent.",
        "⏹ I set aside {n} files that were still to be sent.",
        number,
    )
