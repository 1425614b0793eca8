"""The jobs that exist, and what became of their runs. It starts none."""

import asyncio
import time
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.config.jobs import JobSettings, capped
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.delivery.order import Rank
from dsh_telegram.schedule.job import Job
from dsh_telegram.store import DAY_SECONDS, Store
from dsh_telegram.store.jobs import JobRecord, JobState
from dsh_telegram.telegram.access import Access
from dsh_telegram.view.replies import Button, Replies

clock = time.time


def job_of(record: JobRecord) -> Job:
    return Job(**record.definition)


def tell_missed(replies: Replies, job_id: str, text: str) -> None:
    replies.card(text, [[Button(wording.jobs.run_now_button(), "job_run_missed", job_id)]], rank=Rank.ANSWER)


class JobBook:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._jobs, self._settings = store, store.jobs, settings
        self.changed = asyncio.Event()
        self.next_looks: dict[str, float] = {}  # a job that is not here is looked at now

    def adopt_settings(self, access: Access) -> None:
        jobs, now = self._jobs, self.now()
        configured = {entry.id: _configured(entry, access, self._settings) for entry in self._settings.jobs}
        with self._store.transaction():
            jobs.prune(now - 30 * DAY_SECONDS)
            known = {record.id: record for record in jobs.current()}
            for record in known.values():
                if record.id not in configured and not record.definition.get("from_chat"):
                    jobs.set_state(record.id, "ended", now)
            for job in configured.values():
                old = known.get(job.id)
                # A new schedule starts now. It has missed nothing.
                since = old.checked_until if old and old.definition.get("cron") == job.cron else now
                jobs.define(job.id, asdict(job), old.state if old else "active", since)

    def now(self) -> float:
        return clock()

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self._settings.zone)

    def in_words(self, job: Job) -> str:
        return job.describe_cron() or wording.jobs.once(self.local(job.once_at or 0))

    def next_run(self, job: Job) -> float | None:
        return next(job.slots_after(self.now(), self._settings.zone), None)

    def add(self, job: Job) -> None:
        self._jobs.define(job.id, asdict(job), "active", self.now())
        self.changed.set()

    def set_state(self, job_id: str, state: JobState) -> None:
        self._jobs.set_state(job_id, state, self.now())
        self.next_looks.pop(job_id, None)
        self.changed.set()

    def scope(self, job_id: str, chats: Scope) -> Scope:
        """The bridge's own permission may have been lowered since the job was made."""
        definition = record.definition if (record := self._jobs.get(job_id)) else {}
        permission = capped(definition.get("permission", "read-only"), chats.permission)
        label, hosts = definition.get("label", job_id), tuple(definition.get("allowed_hosts", ()))
        project = Path(definition.get("project") or chats.project)
        return replace(chats, project=project, permission=permission, job_label=label, hosts=hosts)

    def on_outcome(self, replies: Replies, outcome: str) -> None:
        if (job_id := replies.address.job_id) and (record := self._jobs.get(job_id)):
            self._jobs.set_outcome(job_id, outcome, self.now())
            if outcome == "missed":
                tell_missed(replies, job_id, wording.jobs.not_started(job_of(record).label))
            elif outcome == "limited" and record.outcome != outcome:
                replies.say(wording.usage.job_held_up(job_of(record).label), series="limited")


def _configured(entry: JobSettings, access: Access, settings: Settings) -> Job:
    chat_id = access.lasting_id(entry.chat_id or access.users[0])
    label = entry.label or entry.id
    return Job(
        entry.id,
        label,
        entry.prompt,
        entry.permission_preset,
        chat_id,
        cron=entry.cron_line,
        allowed_hosts=entry.allowed_hosts,
        project=str(settings.project_named(entry.project)) if entry.project else None,
    )
