"""`dsh-telegram allow` and `deny`. They change the credentials file, which a running bridge follows."""

import asyncio
import os
import time
from argparse import Namespace

from dsh_telegram import app
from dsh_telegram.cli import pairing
from dsh_telegram.cli.output import say
from dsh_telegram.config import credentials as creds
from dsh_telegram.config.credentials import Credentials
from dsh_telegram.config.environment import settings_from
from dsh_telegram.config.invitation import Invitation
from dsh_telegram.config.settings import TOKEN_VARIABLE, Settings
from dsh_telegram.delivery.poller import checked_name
from dsh_telegram.errors import ConfigError
from dsh_telegram.telegram.api import Api


def main(options: Namespace) -> None:
    settings = settings_from(options.config)
    credentials = creds.load_credentials(settings)
    if not options.ids:
        _show(credentials)
    if os.environ.get(creds.USERS_VARIABLE) or not creds.read_stored(settings).get("botToken"):
        raise ConfigError(
            f"{creds.USERS_VARIABLE} or {TOKEN_VARIABLE} stands in for {settings.credentials_path}. Change the "
            "variable, or unset it and run `dsh-telegram setup`."
        )
    try:
        ids = creds.ids_in(options.ids) or [_invite(settings, credentials)]
    except ValueError as error:
        raise ConfigError(
            f"{options.command}: {error}. The bridge's log names whoever writes to the bot."
        ) from None
    stored = creds.read_stored(settings)
    if options.command == "allow" and credentials.bot_id in ids:
        raise ConfigError(
            f"{credentials.bot_id} is the bot's own id. The log names whoever writes to the bot."
        )
    if options.command == "deny" and (unknown := set(ids) - {*credentials.users, *credentials.groups}):
        raise ConfigError(f"{min(unknown)} is not allowed anyway. `dsh-telegram allow` lists who is.")
    changed = creds.checked(
        creds.with_ids(stored, ids) if options.command == "allow" else creds.without_ids(stored, ids)
    )
    creds.check_job_chats(settings, changed)
    creds.save_credentials(settings, changed)
    _show(changed)
    if changed.users[0] != credentials.users[0]:
        say(
            f"{changed.users[0]} is now the first user, who gets the jobs that name no chat, and the desk's sessions."
        )


def _show(credentials: Credentials) -> None:
    say(f"Allowed users: {', '.join(map(str, credentials.users))}")
    say(f"Allowed groups: {', '.join(map(str, credentials.groups)) or 'none'}")


def _invite(settings: Settings, credentials: Credentials) -> int:
    async def bot_name() -> str:
        async with Api(settings, credentials.bot_token) as api:
            return await checked_name(api)

    invitation, seconds = Invitation(settings.data_dir), pairing.PAIRING_MINUTES * 60
    say("\nTo allow one more person, give them the link below. Ctrl-C changes nothing.")
    if not app.is_running(settings):
        say("It is the bridge that receives the code, so start that too: `dsh-telegram run`.")
    name, code, give_up_at = asyncio.run(bot_name()), pairing.new_code(), time.monotonic() + seconds
    invitation.open(code, seconds)
    try:
        pairing.show_link(name, code)
        while not (claimant := invitation.claimant()):
            if time.monotonic() > give_up_at:
                raise pairing.nobody_came()
            time.sleep(0.2)
    finally:
        invitation.close()
    return pairing.announce(*claimant)
