"""/status."""

from dsh_telegram.harness.errors import HarnessError, Outage
from dsh_telegram.harness.events import Background
from dsh_telegram.harness.models import Model
from dsh_telegram.reasons import SandboxProblem
from dsh_telegram.render.text import Text, bold, join, paragraphs
from dsh_telegram.wording import problems, sandbox, sessions, turns
from dsh_telegram.wording.language import (
    _,
    brief,
    duration,
    labelled,
    ngettext,
    number,
    phrase,
    quoted,
    sentences,
)

refresh_button = phrase("🔄 Refresh")
model_button = phrase("🧠 Model")
compact_button = phrase("🗜 Compact")

ready = phrase("🟢 Ready")
starting = phrase("🟡 Starting")
stopping = phrase("🟡 Stopping")
preparing = phrase("⏳ Getting your message ready")
working = phrase("⏳ Working")
in_background = phrase("⏳ Working in the background")


def runtime_down(outage: Outage) -> str:
    return f"🔴 {problems.outage(outage)}"


def blocked(reason: HarnessError) -> str:
    return sentences(_("🔴 The session cannot be opened."), problems.cause(reason))


def _context(used: int | None, window: int | None) -> str:
    if used is None:
        return _("not known")
    if not window:
        return ngettext("{n} token", "{n} tokens", used)
    form = ngettext("{n} token of {window} ({share})", "{n} tokens of {window} ({share})", used)
    return form.format(window=number(window), share=f"{used / window:.0%}")


def _last_error(seconds_ago: float, logged: str) -> str:
    return _("{error} ({time} ago)").format(error=quoted(logged), time=duration(seconds_ago))


def report(
    *,
    state: str,
    model: Model | None,
    waiting: int,
    unsent: int,
    jobs: list[str],
    project: str,
    is_planning: bool,
    shell_command: str | None,
    background: Background,
    tasks: list[Text | str],
    context: tuple[int | None, int | None],
    has_only_core_tools: bool,
    permission: str,
    failing_servers: list[str],
    network_is_open: bool,
    sandbox_problem: SandboxProblem | None,
    poll_problem: Exception | None,
    last_error: tuple[float, str] | None,
) -> Text:
    fields = {
        _("Project:"): brief(project),
        _("Model:"): sessions.model_name(model) if model else _("not known"),
        _("Plan mode:"): _("on") if is_planning else "",
        _("Queue:"): ngettext("{n} waiting", "{n} waiting", waiting),
        _("Still to send:"): ngettext("{n} message", "{n} messages", unsent) if unsent else "",
        _("Jobs running:"): brief(", ".join(jobs), 200),
        _("Your command:"): brief(shell_command or ""),
        _("Context:"): _context(*context),
        _("Tools:"): _("only the shell and files, in so small a window") if has_only_core_tools else "",
        _("Sandbox:"): sandbox.unusable(sandbox_problem) if sandbox_problem else permission,
        _("Network:"): _("open") if network_is_open else "",
        _("Polling:"): problems.polling(poll_problem) if poll_problem else _("healthy"),
        _("Last error:"): _last_error(*last_error) if last_error else _("none"),
    }
    facts = join("\n", [bold(state), *(labelled(name, value) for name, value in fields.items() if value)])
    beside = labelled(_("Background:"), ", ".join(turns.background_work(background)))
    servers = "\n".join(map(problems.warning, failing_servers))
    return paragraphs(facts, servers, join("\n", [beside, *tasks]) if background.total else None)
