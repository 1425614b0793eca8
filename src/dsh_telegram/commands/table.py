"""The one table of commands, and that of buttons."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from dsh_telegram import wording
from dsh_telegram.commands import desk, files, memory, projects, sessions, shell, tasks, turns
from dsh_telegram.commands.access import AccessCommands
from dsh_telegram.commands.models import ModelCommands
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.commands.status import Status
from dsh_telegram.commands.undo import UndoCommands
from dsh_telegram.commands.usage import UsageCommands
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.brake import LIMIT_ACTION
from dsh_telegram.conversation.confinement import RESTORE_ACTION
from dsh_telegram.conversation.gate import HOST_ACTION
from dsh_telegram.conversation.shell import STOP_ACTION
from dsh_telegram.conversation.work import Prompt
from dsh_telegram.delivery.apologies import RESEND


@dataclass(frozen=True)
class Command:
    name: str
    about: Callable[[], str] | None  # None keeps it out of the menu
    handler: Handler
    aliases: tuple[str, ...] = ()
    takes: Literal["nothing", "words", "all"] = "nothing"
    is_everyday: bool = False  # /help describes it

    def leaves_out(self, prompt: Prompt) -> bool:
        return {
            "nothing": bool(prompt.text or prompt.own_files),
            "words": bool(prompt.own_files),
            "all": False,
        }[self.takes]


async def _jobs_are_off(request: Request) -> None:
    request.reply(wording.jobs.turned_off())


def commands(
    status: Status,
    models: ModelCommands,
    access: AccessCommands,
    usage: UsageCommands,
    undo: UndoCommands,
    settings: Settings,
    jobs: Handler | None,
) -> list[Command]:
    """In the menu's order. The menu adds /help."""
    words = wording.commands
    return [
        Command("status", words.about_status, status.show, is_everyday=True),
        Command(
            "stop",
            words.about_stop,
            partial(turns.stop, status.running_jobs),
            ("cancel", "abort"),
            is_everyday=True,
        ),
        Command("new", words.about_new, sessions.new, ("clear",), takes="all", is_everyday=True),
        Command("diff", words.about_diff, desk.unless_attached(undo.diff), is_everyday=True),
        Command("undo", words.about_undo, desk.unless_attached(undo.undo), ("revert",), is_everyday=True),
        Command(
            "project",
            words.about_project,
            partial(projects.choose, settings),
            ("projects",),
            takes="words",
            is_everyday=True,
        ),
        Command(
            "sessions", words.about_sessions, partial(sessions.offer, settings), ("resume",), is_everyday=True
        ),
        Command(
            "model",
            words.about_model,
            desk.unless_attached(models.choose),
            ("models",),
            takes="words",
            is_everyday=True,
        ),
        Command("retry", words.about_retry, desk.unless_attached(undo.retry), takes="words"),
        Command("queue", words.about_queue, turns.queue, takes="all"),
        Command("steer", words.about_steer, turns.steer, takes="all"),
        Command("compact", words.about_compact, sessions.compact),
        Command("plan", words.about_plan, partial(turns.pass_to_dsh, "plan"), takes="all"),
        Command("goal", words.about_goal, partial(turns.pass_to_dsh, "goal"), takes="all"),
        Command("get", words.about_get, files.get, ("download",), takes="words"),
        Command("sh", words.about_sh, shell.run, takes="words"),
        Command("usage", words.about_usage, usage.show, ("cost",)),
        Command("export", words.about_export, sessions.export),
        Command("access", words.about_access, access.show),
        Command("jobs", words.about_jobs if jobs else None, jobs or _jobs_are_off),
        Command("memory", words.about_memory, memory.show),
        Command("reset", words.about_reset, sessions.reset, takes="all"),
    ]


def actions(
    status: Status, models: ModelCommands, access: AccessCommands, usage: UsageCommands, settings: Settings
) -> dict[str, Handler]:
    """These names are stored with the buttons, so they must not change."""
    return desk.ACTIONS | {
        "status": status.show,
        "stop": partial(turns.stop, status.running_jobs),
        "interrupt": turns.interrupt,
        "new": sessions.new,
        "model": desk.unless_attached(models.offer),
        "compact": sessions.compact,
        "continue": turns.continue_turn,
        "answer": turns.answer,
        "run_held": turns.run_held,
        "run_held_with": turns.run_held_with,
        "discard_held": turns.discard_held,
        "pick_model": desk.unless_attached(models.pick),
        "resume": sessions.resume,
        "retry": sessions.try_again,
        "access": access.show,
        "take_back": access.take_back,
        tasks.OUTPUT_ACTION: tasks.show_output,
        tasks.END_ACTION: tasks.end,
        STOP_ACTION: shell.stop,
        LIMIT_ACTION: usage.decide,
        projects.LIST_ACTION: partial(projects.choose, settings),
        projects.PICK_ACTION: partial(projects.pick, settings),
        HOST_ACTION: access.decide,
        RESTORE_ACTION: access.restore,
        memory.LIST_ACTION: memory.show,
        memory.FORGET_ACTION: memory.forget,
        RESEND: files.resend,
    }
