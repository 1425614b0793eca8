"""Hosts that the agent wants to reach, files of its that were disabled, and a sandbox that cannot be used."""

from dsh_telegram.reasons import Flaw, SandboxProblem
from dsh_telegram.render.text import Text, bold, code, fill, join, paragraphs, pre
from dsh_telegram.wording.asks import visible
from dsh_telegram.wording.language import _, brief, ngettext, phrase, quoted, sentences
from dsh_telegram.wording.queue import and_more

_FILES_LISTED = 10

allow_button = phrase("✅ Allow")
always_button = phrase("♾ Always")
allow_for_job_button = phrase("✅ Allow for this job")
allowed = phrase("✅ Allowed for this session. /access can take it back.")
allowed_always = phrase("✅ Allowed from now on, in every chat and job. /access can take it back.")
allowed_for_job = phrase("✅ Allowed from its next run on. /access can take it back.")
tool_allowed_always = phrase(
    "✅ Allowed from now on, in every chat but for no job. /access can take it back."
)
restore_button = phrase("↩️ Restore")
restored = phrase("↩️ Restored.")
not_all_restored = phrase("Not all of it could be restored, as some files have since moved or changed.")
background_ended = phrase(
    "⏹ That file changed again while a background command ran. I can't tell who changed it, so I ended the "
    "agent's background work. If it was you, restore it: your changes now stay."
)
network_is_open = phrase("The settings give the agent this computer's whole network (network: open).")


def wants_host(host: str, url: str, command: str) -> Text:
    title = fill(_("🌐 The agent wants to reach {host}."), host=code(host))
    label, detail = (_("The page:"), url) if url else (_("Its latest command:"), command)
    shown = join("\n", [label, pre(visible(brief(detail, 600)))]) if detail else None
    return paragraphs(title, shown, _("It could send that host anything from the project."))


def tool_name(tool: str) -> str:
    """DSH calls it mcp__SERVER__TOOL."""
    return visible(brief(tool.removeprefix("mcp__").replace("__", ": ", 1), 100))


def wants_tool(tool: str, arguments: str) -> Text:
    title = fill(_("🔌 The agent wants to use {tool}."), tool=code(tool_name(tool)))
    shown = pre(visible(brief(arguments, 600))) if arguments != "{}" else None
    return paragraphs(
        title, shown, _("It is an MCP server's tool, and runs outside the sandbox. Later calls will not ask.")
    )


def job_refused_tool(label: str, tool: str) -> Text:
    return fill(
        _("🔌 The job “{job}” tried to use {tool}, and was refused."), job=label, tool=code(tool_name(tool))
    )


def job_refused(label: str, host: str) -> Text:
    return fill(_("🌐 The job “{job}” tried to reach {host}, and was refused."), job=label, host=code(host))


def disabled(names: list[str]) -> Text:
    lines: list[Text | str] = [code(visible(brief(name, 120))) for name in names[:_FILES_LISTED]]
    if len(names) > _FILES_LISTED:
        lines.append(and_more(len(names) - _FILES_LISTED))
    what = ngettext(
        "🛡 This file appeared or changed while the agent was at work. Your git or editor could run it outside "
        "the sandbox, so I disabled it. Restore it only if it is yours, or you trust it.",
        "🛡 These {n} files appeared or changed while the agent was at work. Your git or editor could run them "
        "outside the sandbox, so I disabled them. Restore them only if they are yours, or you trust them.",
        len(names),
    )
    return paragraphs(what, join("\n", lines))


def grant(host: str, job_label: str | None, is_always: bool) -> Text:
    if job_label:
        return fill(_("{host}, for the job “{job}”"), host=code(host), job=job_label)
    return fill(_("{host}, always") if is_always else _("{host}, for this session"), host=code(host))


def take_back_button(host: str, job_label: str | None) -> str:
    form = _("✖️ Take back {host} from {job}") if job_label else _("✖️ Take back {host}")
    return form.format(host=brief(host, 40), job=brief(job_label or "", 20))


def access(grants: list[Text], configured: list[str], is_open: bool) -> Text:
    listed = join("\n", [bold(_("You have allowed:")), *(Text("• ") + line for line in grants)])
    settings = fill(_("The settings allow {hosts}."), hosts=code(brief(", ".join(configured), 1000)))
    return paragraphs(
        listed if grants else _("You have allowed no hosts or tools from the chat."),
        settings if configured and not is_open else None,
        network_is_open()
        if is_open
        else _("The package registries are always open. For any other host, I ask you."),
    )


def cure(problem: SandboxProblem) -> str:
    cures = {
        Flaw.NO_BUBBLEWRAP: _("Install bubblewrap, as with apt install bubblewrap, and restart the bridge."),
        Flaw.NO_NSENTER: _("Install nsenter, which is part of util-linux, and restart the bridge."),
        Flaw.APPARMOR: _(
            "AppArmor keeps bubblewrap from making a sandbox. Give it a profile, as “Ubuntu” in the "
            "security page of the manual shows, and restart the bridge."
        ),
        Flaw.CANNOT_START: _(
            "The sandbox does not start ({detail}). On Linux it needs user namespaces, which Docker and WSL 1 "
            "may withhold. Mend that, and restart the bridge."
        ),
        Flaw.LEAKS: _(
            "The sandbox let a test command through to a private file or a local port. On Linux, reinstall "
            "bubblewrap, and restart the bridge."
        ),
    }
    return cures[problem.flaw].format(detail=quoted(problem.detail))


def unusable(problem: SandboxProblem) -> str:
    return sentences(_("There is no working sandbox, so shell commands are refused."), cure(problem))
