"""A job, and the moments at which it is due. Moments are Unix times, which no clock change makes ambiguous."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim

from dsh_telegram.config.jobs import Permission
from dsh_telegram.store.conversations import Address

LATE_AFTER_SECONDS = 120
MOST_MISSES_COUNTED = 100


def new_id() -> str:
    """The colon keeps it apart from the ids in the settings."""
    return f"chat:{secrets.token_hex(6)}"


@dataclass(frozen=True)
class Job:
    id: str
    label: str
    prompt: str
    permission: Permission
    chat_id: int
    thread_id: int = 0
    cron: str | None = None
    once_at: float | None = None
    from_chat: bool = False
    allowed_hosts: Sequence[str] = ()
    project: str | None = None  # if it is not cwd
    model: str | None = None
    is_reminder: bool = False  # its prompt is sent as it is, with no model

    @property
    def chat(self) -> Address:
        return Address(self.chat_id, self.thread_id)

    @property
    def address(self) -> Address:
        return Address(self.chat_id, self.thread_id, self.id)

    def slots_after(self, moment: float, zone: ZoneInfo) -> Iterator[float]:
        if self.cron is None:
            yield from [self.once_at] if self.once_at else []
            return
        for local in CronSim(self.cron, datetime.fromtimestamp(int(moment), zone)):
            # Asked within the repeated autumn hour, the library can name a time that has passed.
            if local.timestamp() > moment:
                moment = local.timestamp()
                yield moment

    def last_slot(self, moment: float, zone: ZoneInfo) -> float:
        assert self.cron
        return next(CronSim(self.cron, datetime.fromtimestamp(int(moment), zone), reverse=True)).timestamp()


@dataclass(frozen=True)
class Due:
    run: float | None
    missed: list[float]


def due(job: Job, since: float, now: float, zone: ZoneInfo) -> Due:
    """What to do about the slots after `since`, up to now. Only the latest can run, and only if it is fresh."""

    def slots(after: float) -> Iterator[float]:
        return takewhile(lambda slot: slot <= now, job.slots_after(after, zone))

    # A one-off has no next time, so it runs however late it is.
    run = max(slots(max(since, now - LATE_AFTER_SECONDS - 0.001)), default=None)
    return Due(run, [slot for slot in islice(slots(since), MOST_MISSES_COUNTED) if slot != run])
