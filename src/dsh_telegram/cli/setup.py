"""`dsh-telegram setup`. Run again, it keeps whatever is not changed."""

import asyncio
import getpass
import os
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_telegram import app
from dsh_telegram.cli import choosing_model, sharing
from dsh_telegram.cli.output import say, yes
from dsh_telegram.cli.pairing import pair
from dsh_telegram.config import credentials as creds
from dsh_telegram.config import environment
from dsh_telegram.config.editing import update_settings
from dsh_telegram.config.parsing import read_yaml, validate
from dsh_telegram.config.secrets import DEEPSEEK_KEY, store_key, stored_keys
from dsh_telegram.config.settings import TOKEN_VARIABLE, Settings, default_settings_path, parse_settings
from dsh_telegram.delivery.poller import checked_name
from dsh_telegram.errors import ConfigError
from dsh_telegram.telegram.api import Api


@dataclass
class Answers:
    """What the command line has already answered."""

    config: Path | None
    interactive: bool = True
    workspace: Path | None = None
    users: list[str] | None = None
    approvals: str | None = None
    schedules: bool | None = None
    desk: bool | None = None
    model_url: str | None = None
    model: str | None = None


def main(options: Namespace) -> None:
    interactive = sys.stdin.isatty() and not options.no_input
    set_up(
        Answers(
            options.config,
            interactive,
            options.workspace,
            options.user,
            options.approvals,
            options.schedules,
            options.desk,
            options.model_url,
            options.model,
        )
    )
    say("Start the bridge with `dsh-telegram run`, or restart it if it is running.")


def set_up(answers: Answers) -> None:
    file = answers.config or default_settings_path()
    existing = read_yaml(file) if file.exists() else {}
    settings, changes = _choose_workspace(answers, existing, file)
    environment.load(settings)
    stored = creds.read_stored(settings)
    token, bot_name = _choose_token(answers, settings, str(stored.get("botToken") or ""))
    before, changes = settings, changes | _choose_desk(answers, settings)
    settings = parse_settings(existing | changes, file)
    has_key = DEEPSEEK_KEY in stored_keys(before) | stored_keys(settings)
    choice = choosing_model.choose(settings, answers.interactive, has_key, answers.model_url, answers.model)
    changes |= {key: value for key, value in choice.settings.items() if value or key in existing}
    changes |= _choose_behaviour(answers, settings)
    allowed = _choose_users(answers, settings, stored, token, bot_name)
    credentials = validate(creds.Credentials, allowed | {"botToken": token}, "setup")
    try:
        app.make_workspace(settings)
        if settings.home != before.home:
            with app.sole_owner(before):
                sharing.bring_along(before, settings)
        update_settings(file, changes)
        creds.save_credentials(settings, credentials)
        if choice.deepseek_key:
            store_key(settings, DEEPSEEK_KEY, choice.deepseek_key)
        if choice.variables:
            environment.store(settings, choice.variables)
    except OSError as error:
        raise ConfigError(f"Cannot write {error.filename or file}: {error.strerror}.") from None
    say(f"\nSettings:    {file}\nCredentials: {settings.credentials_path}\nWorkspace:   {settings.cwd}\n")


def _portable(folder: Path) -> str:
    """The shell has expanded a ~, and the settings may move to another home folder."""
    path = folder if str(folder).startswith("~") else folder.absolute()
    return f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)


def _choose_workspace(answers: Answers, existing: Any, file: Path) -> tuple[Settings, dict[str, object]]:
    def with_workspace(folder: Path | None) -> tuple[Settings, dict[str, object]]:
        changes: dict[str, object] = {}
        if folder:
            changes["cwd"] = _portable(folder)
        return parse_settings(existing | changes if isinstance(existing, dict) else existing, file), changes

    settings, changes = with_workspace(answers.workspace)
    while answers.interactive and not answers.workspace:
        typed = input(f"The agent's workspace [{settings.cwd}]: ").strip().strip("'\"")
        try:
            return with_workspace(Path(typed) if typed else None)
        except ConfigError as error:
            say(str(error))
    return settings, changes


def _choose_token(answers: Answers, settings: Settings, stored: str) -> tuple[str, str]:
    known = os.environ.get(TOKEN_VARIABLE) or stored
    if not (known or answers.interactive):
        raise ConfigError(f"No bot token. Set {TOKEN_VARIABLE}, or run setup in a terminal.")
    while True:
        hint = "Enter keeps the current one" if known else "create a bot with @BotFather to get one"
        typed = getpass.getpass(f"Bot token (hidden; {hint}): ") if answers.interactive else ""
        try:
            token = creds.check_token(typed.strip() or known.strip())
            return token, asyncio.run(_check_bot(answers, settings, token))
        except (ValueError, ConfigError) as error:
            if not answers.interactive:
                raise ConfigError(f"{TOKEN_VARIABLE}: {error}") from None
            say(f"That did not work: {error}")


async def _check_bot(answers: Answers, settings: Settings, token: str) -> str:
    def may_remove_webhook() -> bool:
        return answers.interactive and yes(
            "This bot has a webhook, set by another program. Remove it?", False
        )

    async with Api(settings, token) as api:
        name = await checked_name(api, may_remove_webhook)
    say(f"The token is @{name}'s.")
    return name


def _choose_desk(answers: Answers, settings: Settings) -> dict[str, object]:
    home, wanted = sharing.desks_home(settings), answers.desk
    if home and answers.interactive and wanted is None:
        say(f"There is a DSH home at {home}. The bridge can share it, with its skills, AGENTS.md and keys.")
        say("Your private chat could then open its sessions, and some of those may have full access.")
        wanted = yes("Go on with the desk's sessions from your phone?", settings.desk_sessions)
    if wanted and not home:
        raise ConfigError("--desk: there is no DSH home at ~/.dsh. Start DSH once, or set DSH_HOME.")
    if wanted and home:
        return {"deskSessions": True, "dshHome": _portable(home)}
    return {"deskSessions": False} if wanted is False and settings.desk_sessions else {}


def _choose_behaviour(answers: Answers, settings: Settings) -> dict[str, object]:
    approvals, schedules = answers.approvals, answers.schedules
    if answers.interactive and approvals is None:
        say("Some work, such as git push, needs your own keys, and so has to leave the agent's sandbox.")
        question = "For each such command, ask you in the chat? (Recommended. No: always refuse.)"
        has_declined = "approvals" in settings.model_fields_set and settings.approvals == "reject"
        approvals = "ask" if yes(question, not has_declined) else "reject"
    if answers.interactive and schedules is None:
        question = "Allow reminders and scheduled jobs? (Recommended. You confirm each in the chat.)"
        has_declined = "enable_schedules" in settings.model_fields_set and not settings.enable_schedules
        schedules = yes(question, not has_declined)
    return {
        key: value
        for key, value in {"approvals": approvals, "enableSchedules": schedules}.items()
        if value is not None
    }


def _choose_users(
    answers: Answers, settings: Settings, stored: dict[str, Any], token: str, bot_name: str
) -> dict[str, Any]:
    if users := answers.users or os.environ.get(creds.USERS_VARIABLE):
        try:
            return creds.with_ids(stored, creds.ids_in([users] if isinstance(users, str) else users))
        except ValueError as error:
            raise ConfigError(f"{'--user' if answers.users else creds.USERS_VARIABLE}: {error}.") from None
    if creds.has_ids(stored) and (
        not answers.interactive or yes("Keep the people who are allowed now?", True)
    ):
        return stored

    async def pair_now() -> int:
        async with Api(settings, token) as api:
            return await pair(api, bot_name)

    with app.sole_owner(settings):
        return {"allowedUserId": asyncio.run(pair_now())}
