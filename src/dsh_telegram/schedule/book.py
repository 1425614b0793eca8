"""The jobs that exist. It starts none."""

import asyncio
import time
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.config.jobs import JobSettings, capped
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.schedule.job import Job
from dsh_telegram.store import Store
from dsh_telegram.store.jobs import JobRecord, JobState, Standing
from dsh_telegram.telegram.access import Access

clock = time.time


def job_of(record: JobRecord) -> Job:
    return Job(**record.definition)


class JobBook:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._jobs, self._settings = store, store.jobs, settings
        self.changed = asyncio.Event()
        self.next_looks: dict[str, float] = {}  # a job that is not here is looked at now

    def adopt_settings(self, access: Access) -> None:
        jobs, now = self._jobs, self.now()
        configured = {entry.id: _configured(entry, access, self._settings) for entry in self._settings.jobs}
        with self._store.transaction():
            known = {record.id: record for record in jobs.current()}
            for record in known.values():
                if record.id not in configured and not record.definition.get("from_chat"):
                    jobs.set_state(record.id, "ended", now)
            for job in configured.values():
                old = known.get(job.id)
                # A new schedule starts now. It has missed nothing.
                since = old.checked_until if old and old.definition.get("cron") == job.cron else now
                jobs.define(job.id, asdict(job), old.state if old else "active", since)
                if not old or old.definition["chat_id"] != job.chat_id:
                    jobs.set_result(job.id, None, now)  # it may be another chat's
                    jobs.set_standing(job.id, Standing())

    def now(self) -> float:
        return clock()

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self._settings.zone)

    def in_words(self, job: Job) -> str:
        return (
            wording.schedules.in_words(job.cron)
            if job.cron
            else wording.jobs.once(self.local(job.once_at or 0))
        )

    def next_run(self, job: Job) -> float | None:
        if job.once_at and self._jobs.has_run(job.id, job.once_at):
            return None
        return next(job.slots_after(self.now(), self._settings.zone), None)

    def add(self, job: Job) -> None:
        self._jobs.define(job.id, asdict(job), "active", self.now())
        self.changed.set()

    def set_state(self, job_id: str, state: JobState) -> None:
        self._jobs.set_state(job_id, state, self.now())
        if state == "paused" and (record := self._jobs.get(job_id)):
            self._jobs.set_standing(job_id, replace(record.standing, attempts=0, retry_at=None))
        self.look_again(job_id)

    def look_again(self, job_id: str) -> None:
        self.next_looks.pop(job_id, None)
        self.changed.set()

    def scope(self, job_id: str, chats: Scope) -> Scope:
        """The bridge's own permission may have been lowered since the job was made."""
        definition = record.definition if (record := self._jobs.get(job_id)) else {}
        permission = capped(definition.get("permission", "read-only"), chats.permission)
        label, hosts = definition.get("label", job_id), tuple(definition.get("allowed_hosts", ()))
        project = Path(definition.get("project") or chats.project)
        model = definition.get("model")
        return replace(
            chats, project=project, permission=permission, job_label=label, hosts=hosts, model=model
        )


def _configured(entry: JobSettings, access: Access, settings: Settings) -> Job:
    chat_id = access.lasting_id(entry.chat_id or access.users[0])
    label = entry.label or entry.id
    return Job(
        entry.id,
        label,
        entry.prompt or entry.reminder or "",
        entry.permission_preset,
        chat_id,
        cron=entry.cron_line,
        allowed_hosts=entry.allowed_hosts,
        project=str(settings.project_named(entry.project)) if entry.project else None,
        model=entry.model,
        is_reminder=bool(entry.reminder),
    )
