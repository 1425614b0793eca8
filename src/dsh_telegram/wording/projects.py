"""Projects."""

from dsh_telegram.config.projects import Unfit
from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.wording.language import _, brief, phrase

button = phrase("📁 Project")


def unfit(name: str, reason: Unfit) -> str:
    forms = {
        Unfit.GONE: _("The folder {name} is gone."),
        Unfit.HOLDS_OUR_DATA: _(
            "{name} holds the bridge's own data or settings, so the agent cannot work there."
        ),
        Unfit.BEHIND_AGENTS_LINK: _(
            "{name} is reached by a link that the agent could change. List its real path."
        ),
        Unfit.NOT_OFFERED: _("{name} is no longer among the projects of the settings."),
    }
    return forms[reason].format(name=brief(name, 200))


def which(unknown: str, unfit_lines: list[str], has_only_one: bool) -> Text:
    return paragraphs(
        _("I can't tell which project “{name}” is.").format(name=brief(unknown)) if unknown else None,
        _("There is only this project. List more under projects in the settings.")
        if has_only_one
        else _("Which project?"),
        "\n".join(f"⚠️ {line}" for line in unfit_lines),
    )


def already_in(name: str) -> str:
    return _("📁 You are already in {name}.").format(name=brief(name))


def entered(name: str, title: str | None) -> str:
    form = _("📁 Now in {name}, back in “{title}”.") if title else _("📁 Now in {name}, in a new session.")
    return form.format(name=brief(name), title=title)
