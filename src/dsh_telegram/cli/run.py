"""`dsh-telegram run`."""

import asyncio
import sys
from argparse import Namespace

from dsh_telegram import app, posix
from dsh_telegram.config.credentials import Credentials, MissingCredentials, load_credentials
from dsh_telegram.config.settings import Settings
from dsh_telegram.harness import process


def main(options: Namespace) -> None:
    settings = app.settings_from(options.config)
    try:
        credentials = load_credentials(settings)
    except MissingCredentials:
        if not sys.stdin.isatty():
            raise
        from dsh_telegram.cli import setup

        setup.set_up(setup.Answers(options.config))
        settings = app.settings_from(options.config)
        credentials = load_credentials(settings)
    asyncio.run(_run(settings, credentials))


async def _run(settings: Settings, credentials: Credentials) -> None:
    control = app.Control()
    posix.on_stop_signal(control.stop.set)
    await app.run(settings, credentials, process.keep_running, control)
