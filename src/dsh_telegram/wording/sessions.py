"""Sessions and models."""

from collections.abc import Iterable
from datetime import datetime

from dsh_telegram.harness.errors import HarnessError, ProjectUnfit
from dsh_telegram.harness.models import Model
from dsh_telegram.wording import problems
from dsh_telegram.wording.language import _, brief, day, ngettext, number, phrase, sentences

EXPORT_FILE = "session.md"

new_button = phrase("🆕 New session")
try_again_button = phrase("🔄 Try again")
started = phrase("🆕 New session.")
reset = phrase("🆕 New session, with the default model.")
no_longer_kept = phrase("That session is no longer kept. /sessions lists those that are.")
none_earlier = phrase("There are no earlier sessions here.")
which = phrase("Which session?")
nothing_to_export = phrase("This session is still empty.")
compact_busy = phrase("I can compact only when the agent is idle. Wait for it, or /stop it.")
which_model = phrase("Which model?")
no_models = phrase(
    "DSH offers no models. Is the provider's API key set? Run dsh-telegram setup on the computer."
)
model_not_allowed = phrase("The settings no longer allow that model.")


def label(title: str, used: datetime) -> str:
    return f"{brief(title, 40)} · {day(used)} {used:%H:%M}"


def exported(transcript: Iterable[tuple[str, str]]) -> str:
    blocks, last_speaker = [], ""
    for role, text in transcript:
        if (speaker := _("You") if role == "user" else _("Agent")) != last_speaker:
            blocks.append(f"## {speaker}")
        last_speaker = speaker
        blocks.append(_exported_passage(role, text))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _exported_passage(role: str, text: str) -> str:
    # Indented, since no fence is safe from what a command prints.
    marks = {"tool": ("    ", "🔧 "), "result": ("    ", "↳ "), "reasoning": ("> ", "💭 ")}
    indent, mark = marks.get(role, ("", ""))
    return "\n".join(indent + line for line in (mark + text).splitlines()) if mark else text


def switch_waits(waiting: int) -> str:
    return ngettext(
        "🆕 The session changes after {n} waiting message has been answered; /stop drops it.",
        "🆕 The session changes after {n} waiting messages have been answered; /stop drops them.",
        waiting,
    )


def resumed(title: str) -> str:
    return _("↩️ Back in “{title}”.").format(title=title)


def compacted(before: int, after: int) -> str:
    return _("🗜 Compacted: about {saved} tokens saved ({before} → {after}).").format(
        saved=number(before - after), before=number(before), after=number(after)
    )


def blocked(reason: HarnessError) -> str:
    opening = None if isinstance(reason, ProjectUnfit) else _("I can't open this chat's session.")
    return problems.warning(sentences(opening, problems.cause(reason), _("Your messages are kept.")))


def model_name(model: Model) -> str:
    return f"{model.name} ({model.effort})" if model.effort else model.name


def chosen(label: str, is_chosen: bool) -> str:
    return f"✓ {label}" if is_chosen else label


def no_such_model(offered: list[Model]) -> str:
    names = brief(", ".join(model.name for model in offered), 500)
    return _(
        "I can't tell which model or effort that is, so nothing changed. /model offers: {names}."
    ).format(names=names)


def model_set(model: Model, is_pinned: bool, offers_efforts: bool) -> str:
    form = _("🧠 Model: {model}, pinned by the settings.") if is_pinned else _("🧠 Model: {model}.")
    return sentences(form.format(model=model_name(model)), _("Reasoning effort?") if offers_efforts else None)
