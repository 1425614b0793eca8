"""Commands, and messages that cannot be used."""

from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.wording.language import _, brief, ngettext, phrase, sentences

_SKILLS_NAMED = 6

about_status = phrase("What the agent is doing")
about_stop = phrase("Stop all work and drop waiting prompts")
about_diff = phrase("What the last turn changed")
about_undo = phrase("Take the last turn back")
about_retry = phrase("Undo it and run it again: /retry [MODEL]")
about_project = phrase("Choose the project")
about_queue = phrase("Do this after the running turn: /queue TEXT")
about_steer = phrase("Add to anyone's running turn: /steer TEXT")
about_new = phrase("Start a fresh session")
about_model = phrase("Choose the model and reasoning effort")
about_sessions = phrase("Go back to an earlier session")
about_compact = phrase("Shrink the session's history")
about_plan = phrase("Plan first: /plan [TEXT], /plan off")
about_goal = phrase("Work towards a goal: /goal TEXT, /goal clear")
about_get = phrase("Send me a workspace file: /get PATH")
about_sh = phrase("Run a command, with no model: /sh COMMAND")
about_usage = phrase("Tokens used, and the balance")
about_export = phrase("Send me this session as a file")
about_access = phrase("The hosts and tools that you have allowed")
about_jobs = phrase("Reminders and scheduled jobs")
about_memory = phrase("What the agent remembers")
about_reset = phrase("Start afresh, with the default model")
about_help = phrase("How to use this bot")
about_skill = phrase("Skill")

more_button = phrase("More…")
paired = phrase("✅ Paired. Once the bridge is running, send me anything.")
welcome = phrase("✅ You are allowed. Send me anything, or /help.")
steer_usage = phrase("Write what to add after the command, like this: /steer use the staging database")
queue_usage = phrase("Write the request after the command, like this: /queue then update the docs")
left_out = phrase(
    "That command has no use for the rest of your message, so the agent did not get it. "
    "Send it on its own if it should."
)
get_usage = phrase("Write a path in the workspace after the command, like this: /get notes/todo.md")
not_supported = phrase("I can't read this kind of message. Send text, a photo, a file or a voice note.")
edit_too_late = phrase(
    "✏️ That message has already been handled, so the edit changes nothing. Send it as a new message."
)
button_expired = phrase("This button has expired.")
done = phrase("Done.")


def help_text(everyday: dict[str, str], others: list[str], skills: list[str]) -> Text:
    """It fits on one screen of a phone. The menu describes the rest."""
    named = " ".join(f"/{name}" for name in skills[:_SKILLS_NAMED])
    more = ngettext(
        "And {n} more, by its name.", "And {n} more, by their names.", len(skills) - _SKILLS_NAMED
    )
    return paragraphs(
        _("Send me a message, a photo, a file or a voice note, and your agent gets to work."),
        "\n".join(f"/{name} – {about}" for name, about in everyday.items()),
        _("Also: {commands}").format(commands=" ".join(f"/{name}" for name in others)),
        sentences(
            _("Skills: {commands}").format(commands=named), more if len(skills) > _SKILLS_NAMED else None
        )
        if skills
        else None,
    )


def unknown(name: str, nearest: str) -> str:
    return sentences(
        _("There is no command /{name}.").format(name=name),
        _("Did you mean /{nearest}?").format(nearest=nearest) if nearest else _("/help lists them."),
        _("To send it to the agent, put a word before it."),
    )


def interrupted(line: str) -> str:
    return _(
        "⚠️ {command} was interrupted, and may have been partly carried out. I won't repeat it unasked."
    ).format(command=brief(line))


def missing(line: str) -> str:
    return _("This agent's preset has no {command}.").format(command=line.split()[0])
