"""Approvals and questions."""

from dsh_telegram.render.text import Text, bold, code, fill, italic, join, paragraphs, pre
from dsh_telegram.wording.language import _, as_label, brief, labelled, phrase, sentences
from dsh_telegram.wording.sessions import chosen

REQUEST_FILE = "request.md"
_PART_OF_SPELLING = "\u200c\u200d\u3000"
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"

allow_button = phrase("✅ Allow once")
deny_button = phrase("🚫 Deny")
done_button = phrase("Done")
skip_button = phrase("Skip")
allowed = phrase("✅ Allowed once.")
denied = phrase("🚫 Denied.")
unanswered = phrase("🚫 Expired unanswered, so it was denied.")
ended_by_stop = phrase("🚫 Expired: the turn was stopped before you answered.")
ended_by_restart = phrase("🚫 Expired: there was a restart before you answered.")
card_comes_first = phrase("The agent reads this as soon as you have answered the card that it is waiting on.")
see_file_above = phrase("… This is too long to show. Read all of it in the file above before you answer. …")


def visible(text: str) -> str:
    """Telegram drops or hides some characters, and what is approved must be what was shown."""
    padded = f" {text} "
    return "".join(
        character if _shows(before, character, after) else ascii(character)[1:-1]
        for before, character, after in zip(padded, text, padded[2:], strict=False)
    )


def _shows(before: str, character: str, after: str) -> bool:
    if character in _PART_OF_SPELLING:
        # Of Persian, an emoji or Chinese. A command's own syntax is ASCII, and beside that they could disguise it.
        return all(not each.isascii() and each.isprintable() for each in (before, after))
    return character in "\n\t" or (character.isprintable() and character not in _BLANK_LETTERS)


def approval(tool: str, reason: str, access: str | None, fields: dict[str, str], place: str | None) -> Text:
    accesses = {
        None: _("This one call."),
        "workspace-write": _("Writing in the workspace."),
        "danger-full-access": _(
            "Everything that your account can do, with no sandbox. It could read the bot's token."
        ),
    }
    names = {"command": _("command"), "description": _("description"), "content": _("content")}
    shown = (
        join("\n", [bold(as_label(names.get(name) or visible(name))), pre(visible(value))])
        for name, value in fields.items()
    )
    where = _("In the folder:") if "command" in fields else _("The file:")
    return paragraphs(
        labelled(_("🔐 The agent asks for permission:"), code(tool)),
        *shown,
        labelled(where, code(visible(place))) if place else None,
        labelled(_("Reason:"), visible(reason) or _("None given.")),
        labelled(_("Access:"), accesses.get(access, str(access))),
    )


def approval_rejected(tool: str, subject: str, is_watched: bool) -> Text:
    form = (
        _("🚫 I refused the agent more access for {call}. Set approvals: ask to decide for yourself.")
        if is_watched
        else _("🚫 I refused the agent more access for {call}. Nobody watches a scheduled job.")
    )
    return fill(form, call=code(brief(f"{tool} {subject}", 200)))


def question(
    number: int, total: int, header: str, body: Text, options: list[tuple[str, str]], many: bool
) -> Text:
    title = _("❓ The agent asks ({number} of {total}):") if total > 1 else _("❓ The agent asks:")
    listed = (
        bold(f"{n}. {label}") + (f" – {about}" if about else "")
        for n, (label, about) in enumerate(options, 1)
    )
    if not options:
        hint = _("Type your answer.")
    elif many:
        hint = _("Pick any, then Done; or type an answer.")
    else:
        hint = _("Pick one, or type an answer.")
    heading = sentences(title.format(number=number, total=total), brief(header))
    return paragraphs(bold(heading), body, join("\n", listed), italic(hint))


def option(number: int, label: str, is_chosen: bool) -> str:
    return chosen(f"{number}. {brief(label, 40)}", is_chosen)


def answered(answers: list[str]) -> str:
    return f"➡️ {brief(', '.join(answers), 80)}" if answers else _("Skipped.")
