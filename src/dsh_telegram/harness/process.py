"""Runs the bundled DSH runtime, and starts it again when it dies or hangs."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import AsyncIterator
from subprocess import PIPE

from deepseek_harness_runtime import bundled_runtime_path

from dsh_telegram import posix
from dsh_telegram.config.secrets import mask
from dsh_telegram.config.settings import Settings
from dsh_telegram.harness import profile
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import Ending, HarnessError, LinkClosed, Outage
from dsh_telegram.harness.link import MAX_LINE_BYTES, Link
from dsh_telegram.health import backoff

log = logging.getLogger(__name__)

START_SECONDS = 60
PING_EVERY_SECONDS = 10
HUNG_AFTER_SECONDS = 30
EXIT_SECONDS = 4
STEADY_AFTER_SECONDS = 10


async def keep_running(settings: Settings, harness: Harness) -> None:
    delays = backoff()
    while True:
        started = time.monotonic()
        harness.fail(await run_once(settings, harness))
        if time.monotonic() - started > STEADY_AFTER_SECONDS:
            delays = backoff()
        await asyncio.sleep(next(delays))


async def run_once(settings: Settings, harness: Harness) -> Outage:
    """Serve the harness from one process until that fails. Returns why it did."""
    complaints: deque[str] = deque(maxlen=200)
    try:
        async with _started(settings) as process, asyncio.TaskGroup() as tasks:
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


@contextlib.asynccontextmanager
async def _started(settings: Settings) -> AsyncIterator[asyncio.subprocess.Process]:
    process = await asyncio.create_subprocess_exec(
        bundled_runtime_path(),
        *profile.prepare(settings),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        limit=MAX_LINE_BYTES,
        # Not the workspace: DSH reads .env from its working folder.
        cwd=settings.home,
        env=profile.runtime_environment(settings),
        **posix.OWN_PROCESS_GROUP,
    )
    try:
        yield process
    finally:
        assert process.stdin
        process.stdin.close()  # the plugin then closes the sessions and exits
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), EXIT_SECONDS)
        finally:
            posix.kill_process_group(process.pid)
            await process.wait()


async def _collect(stream: asyncio.StreamReader, lines: deque[str]) -> None:
    async for raw in stream:
        if line := raw.decode(errors="replace").strip():
            log.debug("DSH: %s", line)
            lines.append(line)
