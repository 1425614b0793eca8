"""The diagnostics file: how the bridge is doing, with no secret and no message text."""

import asyncio
import json
import logging
import os
import platform
from datetime import UTC, datetime

from dsh_telegram import __version__, posix
from dsh_telegram.chat.services import Services
from dsh_telegram.config.secrets import mask

log = logging.getLogger(__name__)

FILE_NAME = ".tg-bridge-diag.json"
_SETTLE_SECONDS = 1


def _moment(timestamp: float | None) -> str | None:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds") if timestamp else None


def _report(services: Services) -> dict[str, object]:
    health, harness, settings = services.health, services.harness, services.settings
    return {
        "pid": os.getpid(),
        "startedAt": _moment(services.started_at),
        "versions": {"bridge": __version__, "dsh": harness.version, "python": platform.python_version()},
        "polling": {
            "count": health.polls,
            "lastSuccess": _moment(health.last_poll_at),
            "problem": health.poll_problem,
        },
        "runtime": {
            "ready": harness.ready.is_set(),
            "problem": harness.failure,
            "openSessions": len(harness.listeners),
        },
        "queues": {"inbox": services.store.inbox.depths(), "outbox": services.store.outbox.depths()},
        "sandbox": {
            "mode": settings.permission_preset,
            "workspace": str(settings.cwd),
            "backEnd": harness.sandbox,
            "approvals": settings.approvals,
        },
        "recentErrors": [
            {"at": _moment(problem.at), "message": problem.message} for problem in health.problems
        ],
    }


async def keep_writing(services: Services) -> None:
    path = services.settings.data_dir / FILE_NAME
    while True:
        await services.health.changed.wait()
        # The change was most likely a message, whose answer comes first.
        await asyncio.sleep(_SETTLE_SECONDS)
        services.health.changed.clear()
        try:
            await asyncio.to_thread(posix.write_private, path, mask(json.dumps(_report(services), indent=2)))
        except OSError as error:
            log.debug("Could not write %s: %s", path, error)
