"""Starts and ends the bundled DSH's process. It imports little, so that DSH can boot while the bridge is loaded."""

import asyncio
import contextlib
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator

from deepseek_harness_runtime import bundled_runtime_path

from dsh_telegram import posix
from dsh_telegram.config.settings import Settings
from dsh_telegram.harness import profile
from dsh_telegram.harness.link import MAX_LINE_BYTES

EXIT_SECONDS = 4


class Launcher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._early: Process | None = None

    @contextlib.asynccontextmanager
    async def head_start(self) -> AsyncIterator[None]:
        """Start the first process before it is asked for. A failure is met again then, and reported."""
        with contextlib.suppress(OSError):
            if not posix.is_locked(self._settings.lock_path):
                self._early = await self._spawn()
        try:
            yield
        finally:
            if self._early:
                await _kill(self._early)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Process]:
        process, self._early = self._early or await self._spawn(), None
        try:
            yield process
        finally:
            assert process.stdin
            process.stdin.close()  # the plugin then closes the sessions and exits
            try:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), EXIT_SECONDS)
            finally:
                await _kill(process)

    async def _spawn(self) -> Process:
        return await asyncio.create_subprocess_exec(
            bundled_runtime_path(),
            *profile.prepare(self._settings),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            limit=MAX_LINE_BYTES,
            # Not the workspace: DSH reads .env from its working folder.
            cwd=self._settings.home,
            env=profile.runtime_environment(self._settings),
            **posix.OWN_PROCESS_GROUP,
        )


async def _kill(process: Process) -> None:
    posix.kill_process_group(process.pid)
    await process.wait()
