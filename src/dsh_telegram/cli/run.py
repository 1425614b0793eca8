"""`dsh-telegram run`."""

import asyncio
import sys
from argparse import Namespace
from functools import partial

from dsh_telegram import posix
from dsh_telegram.config.credentials import Credentials, MissingCredentials, load_credentials
from dsh_telegram.config.environment import settings_from
from dsh_telegram.config.settings import Settings
from dsh_telegram.harness.launcher import Launcher


def main(options: Namespace) -> None:
    settings = settings_from(options.config)
    try:
        credentials = load_credentials(settings)
    except MissingCredentials:
        if not sys.stdin.isatty():
            raise
        from dsh_telegram.cli import setup

        setup.set_up(setup.Answers(options.config))
        settings = settings_from(options.config)
        credentials = load_credentials(settings)
    asyncio.run(_run(settings, credentials))


async def _run(settings: Settings, credentials: Credentials) -> None:
    stop, launcher = asyncio.Event(), Launcher(settings)
    posix.on_stop_signal(stop.set)
    async with launcher.head_start():
        # These take about as long to load as DSH takes to boot.
        from dsh_telegram import app
        from dsh_telegram.harness import process

        await app.run(settings, credentials, partial(process.keep_running, launcher), app.Control(stop))
