"""Serves the harness from the bundled DSH, and starts it again when it dies or hangs."""

import asyncio
import logging
import time
from collections import deque

from dsh_telegram import posix
from dsh_telegram.config.secrets import mask
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import Ending, HarnessError, LinkClosed, Outage
from dsh_telegram.harness.launcher import Launcher
from dsh_telegram.harness.link import Link
from dsh_telegram.health import backoff

log = logging.getLogger(__name__)

START_SECONDS = 60
PING_EVERY_SECONDS = 10
HUNG_AFTER_SECONDS = 30
STEADY_AFTER_SECONDS = 10


async def keep_running(launcher: Launcher, harness: Harness) -> None:
    delays = backoff()
    while True:
        started = time.monotonic()
        harness.fail(await run_once(launcher, harness))
        if time.monotonic() - started > STEADY_AFTER_SECONDS:
            delays = backoff()
        await asyncio.sleep(next(delays))


async def run_once(launcher: Launcher, harness: Harness) -> Outage:
    """Serve the harness from one process until that fails. Returns why it did."""
    complaints: deque[str] = deque(maxlen=200)
    try:
        async with launcher.running() as process, asyncio.TaskGroup() as tasks:
            assert process.stdin and process.stdout and process.stderr
            link = Link(process.stdout, process.stdin.write)
            tasks.create_task(_collect(process.stderr, complaints))
            with harness.using(link):
                serving = tasks.create_task(link.run())
                outage = await _watch(harness, serving)
                posix.kill_process_group(process.pid)
                await serving
    except OSError as error:
        return Outage(Ending.NOT_STARTED, str(error))
    said = next(
        (line for line in complaints if "error" in line.lower()), complaints[-1] if complaints else ""
    )
    return Outage(outage.ending, mask(outage.detail or said[:500]), process.returncode)


async def _watch(harness: Harness, serving: asyncio.Task[None]) -> Outage:
    """Returns when the runtime is gone, or with the reason why it must go."""
    try:
        await asyncio.wait_for(harness.greet(), START_SECONDS)
        log.info("DSH is ready.")
        while not (await asyncio.wait([serving], timeout=PING_EVERY_SECONDS))[0]:
            ping = harness.call("ping", stuckAfterMs=HUNG_AFTER_SECONDS * 1000)
            if not await asyncio.wait_for(ping, HUNG_AFTER_SECONDS):
                return Outage(Ending.STUCK_IN_TURN)
    except TimeoutError:
        return Outage(Ending.HUNG if harness.ready.is_set() else Ending.SLOW_TO_START)
    except LinkClosed:
        pass
    except HarnessError as error:
        return Outage(Ending.NOT_STARTED, str(error))
    return Outage(Ending.EXITED)


async def _collect(stream: asyncio.StreamReader, lines: deque[str]) -> None:
    async for raw in stream:
        if line := raw.decode(errors="replace").strip():
            log.debug("DSH: %s", line)
            lines.append(line)
