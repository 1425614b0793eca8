"""`dsh-telegram hosted`, which the DSH plugin runs. Standard input and output are the link."""

import asyncio
import contextlib
import sys
from argparse import Namespace

from dsh_telegram import __version__, posix
from dsh_telegram.config import environment
from dsh_telegram.config.settings import parse_settings
from dsh_telegram.errors import ConfigError, first_cause
from dsh_telegram.harness.errors import LinkClosed
from dsh_telegram.harness.link import MAX_LINE_BYTES, Link
from dsh_telegram.hosted import Hosted


def main(options: Namespace) -> None:
    if sys.stdin.isatty():
        raise ConfigError("This subcommand is for the DSH plugin. Use `dsh-telegram run`.")
    try:
        asyncio.run(_run())
    except ExceptionGroup as group:
        raise first_cause(group) from None


async def _run() -> None:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(MAX_LINE_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    writer, _ = await loop.connect_write_pipe(asyncio.Protocol, sys.stdout)
    link = Link(reader, writer.write)
    async with asyncio.TaskGroup() as tasks:
        serving, bridge = tasks.create_task(link.run()), tasks.create_task(_bridge(link))
        # Each ends the other. The link outlasts the bridge, which needs it in order to stop.
        posix.on_stop_signal(bridge.cancel)
        serving.add_done_callback(lambda _: bridge.cancel())
        bridge.add_done_callback(lambda _: serving.cancel())


async def _bridge(link: Link) -> None:
    with contextlib.suppress(LinkClosed):
        host = await link.call("host")
        if host["version"] != __version__:
            raise ConfigError(
                f"The DSH plugin is version {host['version']}, but the dsh-telegram that it started is {__version__}. "
                "Install the same version of both, or point the row's `command` setting at one that matches."
            )
        environment.load(settings := parse_settings(host["settings"], None))
        await Hosted(settings, link).run()
