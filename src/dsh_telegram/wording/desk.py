"""Sessions that are also worked on at the computer, in DSH's own interface."""

from collections.abc import Sequence

from dsh_telegram.config.secrets import mask
from dsh_telegram.harness.errors import HarnessError
from dsh_telegram.render.text import Text, bold, italic, join, paragraphs, styled
from dsh_telegram.wording import problems
from dsh_telegram.wording.language import _, brief, ngettext, phrase, sentences

_LONGEST_SECRET = 500

copy_button = phrase("📋 Continue on a copy")
hand_over_button = phrase("💻 Go on at the desk")
at_the_desk = phrase("💻 At the desk. Your next message takes it back.")
turned_off = phrase("The desk's sessions are open only to the first allowed user, with deskSessions: true.")
in_other_topic = phrase("That session is open in another topic of this chat. Leave it there first.")
answered_there = phrase("💻 Answered at the desk.")
left_open = phrase("💻 Left for the desk to answer.")
is_the_desks = phrase(
    "💻 This session is the desk's, so that is not done from here. On a copy it is, under the bridge's sandbox."
)
copied = phrase("📋 This is a copy of the session, under the bridge's sandbox. The desk keeps its own.")


def _age(seconds: float) -> str:
    minutes = int(max(0, seconds) // 60)
    if minutes < 1:
        return _("just now")
    if minutes < 120:
        return ngettext("{n} minute ago", "{n} minutes ago", minutes)
    if minutes < 48 * 60:
        return ngettext("{n} hour ago", "{n} hours ago", minutes // 60)
    return ngettext("{n} day ago", "{n} days ago", minutes // (24 * 60))


def entry(number: int, title: str, project: str, age: float, is_running: bool) -> Text:
    state = _("⏳ running") if is_running else _age(age)
    return join("\n", [bold(f"{number}. {title}"), f"{brief(project, 30)} · {state}"])


def listing(entries: Sequence[Text]) -> Text:
    return paragraphs(_("💻 At the desk:"), *entries)


def cannot_list(error: HarnessError | TimeoutError) -> str:
    return sentences(_("I can't list the desk's sessions."), problems.cause(error))


def join_button(number: int, title: str) -> str:
    return f"💻 {number}. {brief(title, 35)}"


def joined(title: str, project: str) -> str:
    return _("💻 You have joined “{title}”, in {project}.").format(title=title, project=brief(project))


def taken_up(title: str, project: str, is_copy: bool) -> str:
    form = (
        _(
            "📋 The desk has “{title}” open, so this is a copy of it, in {project}, under the bridge's sandbox."
        )
        if is_copy
        else _("💻 Now in “{title}”, in {project}, under the bridge's sandbox.")
    )
    return form.format(title=title, project=brief(project))


def permission(mode: str) -> str:
    meanings = {
        "read-only": _("It can read everything that your account can, and asks before it writes."),
        "workspace-write": _(
            "It can read everything that your account can, reach any host, and write in its folder."
        ),
        "danger-full-access": _("⚠️ It can do everything that your account can, without asking."),
    }
    named = _("It runs under the desk's permission, {mode}, and not in the bridge's sandbox.").format(
        mode=mode
    )
    return sentences(named, meanings.get(mode))


def permission_in_status(mode: str | None) -> str:
    return _("the desk's own ({mode})").format(mode=mode or _("not known"))


def heading(prompt: str) -> Text:
    return styled("blockquote", f"💻 {brief(prompt, 200)}")


def start_of(text: str, limit: int) -> str:
    # Masked first, since half a secret is no longer known as one.
    return mask(text[: limit + _LONGEST_SECRET])[:limit] + ("…" if len(text) > limit else "")


def meanwhile(prompts: int, last_prompt: str, answer: Text) -> Text:
    count = ngettext(
        "💻 Meanwhile, {n} message was sent at the desk:",
        "💻 Meanwhile, {n} messages were sent at the desk. The last:",
        prompts,
    )
    return paragraphs(italic(count), styled("blockquote", last_prompt), answer)


def goes_on(dropped: int) -> str:
    unread = ngettext(
        "It had not read {n} message of yours.", "It had not read {n} messages of yours.", dropped
    )
    return sentences(
        _("💻 The work there goes on at the desk. /sessions takes you back to it."),
        unread if dropped else None,
    )


def handed_over(title: str, project: str, is_running_there: bool) -> str:
    how = (
        _("💻 In DSH's web interface, choose “{title}”, under {project} or Ungrouped.")
        if is_running_there
        else _(
            "💻 The session is free. Run dsh web, or reload it, and choose “{title}”, under {project} or Ungrouped."
        )
    )
    return sentences(
        how.format(title=brief(title), project=brief(project)), _("To go on here again, just write.")
    )


def not_finished_here() -> str:
    return _("This turn had not ended at the desk. It does not go on here, unless you ask for that.")
