"""The cause and the cure of what goes wrong with DSH, with Telegram, or inside the bridge."""

from dsh_telegram.config.projects import Unfit
from dsh_telegram.config.servers import MissingVariable
from dsh_telegram.harness import errors as dsh
from dsh_telegram.telegram import errors as telegram
from dsh_telegram.wording import projects
from dsh_telegram.wording.language import _, phrase, quoted, sentences

failed_inside = phrase("⚠️ That failed inside the bridge. Its log has the details.")
disk_full = phrase("The disk that holds DSH's logs is full. Free some space on the computer, then try again.")


def warning(text: str) -> str:
    return f"⚠️ {text}"


def cause(error: dsh.HarnessError | TimeoutError) -> str:
    match error:
        case dsh.LinkClosed():
            return _("DSH is not running. /status says why.")
        case dsh.DiskFull():
            return disk_full()
        case dsh.SessionInUse():
            return _("Another program holds this session, perhaps DSH's web interface.")
        case dsh.SessionMissing():
            return _("The session's log was not found on the computer.")
        case dsh.OtherProject():
            return _("The session belongs to the workspace {was}, and the bridge now uses {now}.").format(
                was=error.was, now=error.now
            )
        case dsh.ProjectUnfit() if error.reason is not Unfit.GONE:
            return sentences(projects.unfit(str(error.project), error.reason), _("Choose another /project."))
        case dsh.ProjectUnfit():
            return _(
                "The workspace {folder} is gone. Put it back, choose another /project, or change the cwd setting."
            ).format(folder=error.project)
        case dsh.ModelNotAllowed():
            return _("The settings no longer offer the model {model}.").format(model=error)
        case dsh.DeskClosed():
            return _("It is one of the desk's, and the settings no longer open those to this chat.")
        case dsh.BridgeFailed():
            return _("Something failed inside the bridge. Its log has the details.")
        case TimeoutError():
            return _("DSH did not answer in time.")
    return _("DSH said: {detail}.").format(detail=quoted(error))


def server_fails(name: str, problem: str | MissingVariable) -> str:
    if isinstance(problem, MissingVariable):
        return _("The MCP server {name} is off, since the variable {variable} is not set.").format(
            name=name, variable=problem
        )
    return _(
        "The MCP server {name} fails ({cause}), and is tried again. Check its command or address in the settings."
    ).format(name=name, cause=quoted(problem))


def outage(outage: dsh.Outage) -> str:
    what = {
        dsh.Ending.NOT_STARTED: _("DSH could not start."),
        dsh.Ending.SLOW_TO_START: _("DSH did not finish starting."),
        dsh.Ending.EXITED: _("DSH exited with status {status}.").format(status=outage.status),
        dsh.Ending.HUNG: _("DSH stopped answering."),
        dsh.Ending.STUCK_IN_TURN: _("DSH could not stop a turn."),
    }[outage.ending]
    said = _("Its last words: {detail}.").format(detail=quoted(outage.detail))
    return sentences(what, said if outage.detail else None)


def runtime_down(reason: dsh.Outage) -> str:
    return warning(sentences(outage(reason), _("I keep trying to start it, and your messages are kept.")))


def polling(error: Exception) -> str:
    match error:
        case telegram.BadToken():
            return _(
                "Telegram does not accept the bot token ({detail}). Get it again from @BotFather and run "
                "`dsh-telegram setup`. If telegramApiUrl is set, check that too."
            ).format(detail=error)
        case telegram.WebhookSet():
            return _(
                "This bot has a webhook, which keeps its messages from the bridge. Stop the program that set "
                "it and call the Bot API's deleteWebhook; `dsh-telegram setup` offers to."
            )
        case telegram.Conflict():
            return _(
                "Another program is polling with this bot token. Stop it, or give the bridge a bot of its own."
            )
    return _("Polling failed: {detail}").format(detail=error)


def not_hearing(conflict: Exception) -> str:
    return warning(sentences(_("Some or all of your messages do not reach me."), polling(conflict)))


def bridge_stopped(detail: str) -> str:
    return sentences(_("🛑 The bridge has stopped."), detail)
