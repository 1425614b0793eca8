"""The diagnostics file: how the bridge is doing, with no secret and no message text."""

import asyncio
import json
import logging
import os
import platform
import time
from datetime import UTC, datetime
from typing import Any

from dsh_telegram import __version__, posix, wording
from dsh_telegram.config.secrets import mask
from dsh_telegram.config.settings import Settings
from dsh_telegram.harness.client import Harness
from dsh_telegram.health import Health
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.store import Store
from dsh_telegram.telegram import errors

log = logging.getLogger(__name__)

FILE_NAME = ".tg-bridge-diag.json"
_SETTLE_SECONDS = 1
_RECENT_SECONDS = 120


def _moment(timestamp: float | None) -> str | None:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds") if timestamp else None


def _report(
    settings: Settings, store: Store, harness: Harness, sandbox: Sandbox, health: Health, started_at: float
) -> object:
    return {
        "pid": os.getpid(),
        "startedAt": _moment(started_at),
        "versions": {"bridge": __version__, "dsh": harness.version, "python": platform.python_version()},
        "polling": {
            "count": health.polls,
            "lastSuccess": _moment(health.last_poll_at),
            "problem": health.poll_problem and wording.problems.polling(health.poll_problem),
        },
        "runtime": {
            "ready": harness.ready.is_set(),
            "problem": harness.outage and wording.problems.outage(harness.outage),
            "failingMcpServers": list(harness.failing_servers),
            "openSessions": len(harness.listeners),
        },
        "queues": {"inbox": store.inbox.depths(), "outbox": store.outbox.depths()},
        "sandbox": {
            "mode": settings.permission_preset,
            "workspace": str(settings.cwd),
            "backEnd": sandbox.back_end,
            "network": settings.network,
            "approvals": settings.approvals,
        },
        "recentErrors": [
            {"at": _moment(problem.at), "message": problem.message} for problem in health.problems
        ],
    }


def read(settings: Settings) -> dict[str, Any] | None:
    try:
        return dict(json.loads((settings.data_dir / FILE_NAME).read_bytes()))
    except (OSError, ValueError):
        return None


def present_problems(report: dict[str, Any], now: float) -> list[str]:
    """A second poller lets every other poll through, so a conflict counts for a while after the last."""
    conflict = wording.problems.polling(errors.Conflict())
    recent = (
        each["message"]
        for each in report["recentErrors"]
        if each["message"] == conflict
        and now - datetime.fromisoformat(each["at"]).timestamp() < _RECENT_SECONDS
    )
    return list(
        dict.fromkeys(filter(None, [report["polling"]["problem"], report["runtime"]["problem"], *recent]))
    )


async def keep_writing(
    settings: Settings, store: Store, harness: Harness, sandbox: Sandbox, health: Health
) -> None:
    path, started_at = settings.data_dir / FILE_NAME, time.time()
    while True:
        await health.changed.wait()
        # The change was most likely a message, whose answer comes first.
        await asyncio.sleep(_SETTLE_SECONDS)
        health.changed.clear()
        report = json.dumps(_report(settings, store, harness, sandbox, health, started_at), indent=2)
        try:
            await asyncio.to_thread(posix.write_private, path, mask(report))
        except OSError as error:
            log.debug("Could not write %s: %s", path, error)
