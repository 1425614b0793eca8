"""Deletes what is no longer needed, so that a bridge which is left alone does not grow."""

import asyncio
import math
import time

from dsh_telegram.config.settings import Settings
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.harness import logs
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.snapshots.keeper import Keeper
from dsh_telegram.store import DAY_SECONDS, Store

# A day more than a turn can be undone for.
CHAT_SESSION_SECONDS = 31 * DAY_SECONDS
RUN_SESSION_SECONDS = DAY_SECONDS
# Timers stand still while a laptop sleeps, so the clock is read this often.
LOOK_EVERY_SECONDS: float = 60
_EVERY_SECONDS = 3600


class Housekeeping:
    def __init__(
        self, settings: Settings, store: Store, spool: Spool, keeper: Keeper, sandbox: Sandbox
    ) -> None:
        self._settings, self._store, self._spool, self._keeper, self._sandbox = (
            settings,
            store,
            spool,
            keeper,
            sandbox,
        )

    async def run(self) -> None:
        tidied_at = pruned_at = -math.inf
        while True:
            if abs(time.time() - tidied_at) >= _EVERY_SECONDS:
                tidied_at = time.time()
                await self._tidy()
            await asyncio.sleep(LOOK_EVERY_SECONDS)
            # It may have to read every log, so it is rare, and keeps clear of the start.
            if abs(time.time() - pruned_at) >= DAY_SECONDS:
                pruned_at = time.time()
                await self._prune_sessions()

    async def _tidy(self) -> None:
        store = self._store
        while store.prune(time.time()):
            await asyncio.sleep(0.05)
        await asyncio.to_thread(self._spool.sweep, keep=store.outbox.files() | store.inbox.files())
        await asyncio.to_thread(self._keeper.prune, time.time())
        await self._sandbox.prune(store.sessions.all_current)

    async def _prune_sessions(self) -> None:
        retention, now = self._store.retention, time.time()
        if unneeded := retention.unneeded_sessions(now - CHAT_SESSION_SECONDS, now - RUN_SESSION_SECONDS):
            owns_home = self._settings.dsh_home is None
            removal = await asyncio.to_thread(logs.remove, self._settings.home, unneeded, owns_home)
            with self._store.transaction():
                for session_id in removal.gone:
                    retention.forget(session_id)
                for session_id in removal.adopted:
                    retention.keep_for_good(session_id)
        retention.forget_ended_jobs()
