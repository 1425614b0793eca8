"""Puts each due job into the inbox of its own conversation."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from functools import partial

from dsh_telegram import wording
from dsh_telegram.chat import briefing
from dsh_telegram.chat.conversation import Conversation
from dsh_telegram.chat.replies import Button
from dsh_telegram.chat.services import Role, Services
from dsh_telegram.chat.timing import wait_for
from dsh_telegram.chat.work import Work
from dsh_telegram.config.jobs import JobSettings
from dsh_telegram.schedule.job import LATE_AFTER_SECONDS, MOST_MISSES_COUNTED, Job, due
from dsh_telegram.store import DAY_SECONDS
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.jobs import JobRecord, JobState

# Timers stand still while a laptop sleeps and ignore a clock that is set, so the clock is read this often.
LOOK_EVERY_SECONDS: float = 30
clock = time.time


class Scheduler:
    def __init__(self, services: Services, conversation: Callable[[Address], Conversation]) -> None:
        self._services, self._conversation = services, conversation
        self._store, self._zone = services.store, services.settings.zone
        self._changed = asyncio.Event()
        self._next: dict[str, float] = {}
        with self._store.transaction():
            self._adopt_settings()

    def _adopt_settings(self) -> None:
        jobs, now = self._store.jobs, self.now()
        jobs.prune(now - 30 * DAY_SECONDS)
        configured = {entry.id: self._job_of(entry) for entry in self._services.settings.jobs}
        known = {record.id: record for record in jobs.current()}
        for record in known.values():
            if record.id not in configured and not record.definition["from_chat"]:
                jobs.set_state(record.id, "ended", now)
        for job in configured.values():
            old = known.get(job.id)
            # A new schedule starts now. It has missed nothing.
            is_same = old and old.definition["cron"] == job.cron
            jobs.define(
                job.id,
                asdict(job),
                old.state if old else "active",
                old.checked_until if old and is_same else now,
            )

    def _job_of(self, entry: JobSettings) -> Job:
        access = self._services.access
        chat_id = access.lasting_id(entry.chat_id or access.users[0])
        return Job(
            entry.id,
            entry.label or entry.id,
            entry.prompt,
            entry.permission_preset,
            chat_id,
            cron=entry.cron_line,
        )

    @staticmethod
    def job(record: JobRecord) -> Job:
        return Job(**record.definition)

    def now(self) -> float:
        return clock()

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, self._zone)

    def in_words(self, job: Job) -> str:
        return job.describe_cron() or wording.once(self.local(job.once_at or 0))

    def next_run(self, job: Job) -> float | None:
        return next(job.slots_after(self.now(), self._zone), None)

    def is_running(self, job: Job) -> bool:
        conversation = self._conversation(job.address)
        return conversation.is_working or any(
            not work.has_expired for work in conversation.queue.of("waiting")
        )

    def add(self, job: Job) -> None:
        self._store.jobs.define(job.id, asdict(job), "active", self.now())
        self._changed.set()

    def set_state(self, job: Job, state: JobState) -> None:
        self._store.jobs.set_state(job.id, state, self.now())
        self._next.pop(job.id, None)
        self._changed.set()

    def role(self, job_id: str) -> Role:
        record = self._store.jobs.get(job_id)
        if not record:
            return Role("read-only", job_id)
        job = self.job(record)
        # The bridge's own permission may have been lowered since the job was made.
        permission = (
            job.permission if self._services.settings.permission_preset != "read-only" else "read-only"
        )
        return Role(permission, job.label, partial(self._on_outcome, job))

    def _on_outcome(self, job: Job, outcome: str) -> None:
        self._store.jobs.set_outcome(job.id, outcome, self.now())
        if outcome == "missed":
            self._tell_missed(job, wording.job_not_started(job.label))

    def _tell_missed(self, job: Job, text: str) -> None:
        self._conversation(job.address).replies.card(
            text, [[Button(wording.RUN_NOW, "job_run_missed", job.id)]]
        )

    def start(self, job: Job, slot: float | None = None) -> None:
        """Queue one run. Call it in a transaction."""
        lateness = self.now() - slot if slot else 0
        work = Work(
            "prompt",
            job.prompt,
            context=briefing.scheduled_run(job.label, self.local(slot) if slot else None),
            expires_at=time.time() + LATE_AFTER_SECONDS - lateness if slot and job.cron else None,
            due_at=time.time() - lateness if slot and not job.cron else None,
        )
        self._conversation(job.address).enqueue(self._store.inbox.add(None, {}), work)

    def stop(self, job: Job) -> None:
        self._conversation(job.address).stop()

    async def run(self) -> None:
        looked_at = -math.inf
        while True:
            self._changed.clear()
            now = self.now()
            if now < looked_at:
                self._next.clear()
            looked_at = now
            for record in self._store.jobs.current():
                if record.state == "active" and self._next.get(record.id, now) <= now:
                    self._look_at(record.id)
                    await asyncio.sleep(0)
            soonest = min(self._next.values(), default=math.inf)
            await wait_for(self._changed, min(LOOK_EVERY_SECONDS, soonest - self.now()))

    def _look_at(self, job_id: str) -> None:
        jobs, now = self._store.jobs, self.now()
        record = jobs.get(job_id)
        if not record or record.state != "active":
            return
        job = self.job(record)
        if not self._services.access.allows_chat(job.chat_id):
            self._next[job.id] = math.inf
            return
        found = due(job, record.checked_until, now, self._zone)
        if found.run or found.missed or record.checked_until > now:
            with self._store.transaction():
                jobs.set_state(job.id, "ended" if found.run and not job.cron else "active", now)
                if missed := [slot for slot in found.missed if not jobs.has_run(job.id, slot)]:
                    jobs.set_outcome(job.id, "missed", now)
                    more = len(found.missed) >= MOST_MISSES_COUNTED - 1
                    self._tell_missed(
                        job, wording.job_missed(job.label, self.local(missed[0]), len(missed), more)
                    )
                if found.run and jobs.claim_slot(job.id, found.run):
                    self._run_unless_running(job, record, found.run)
        following = None if found.run and not job.cron else next(job.slots_after(now, self._zone), None)
        self._next[job.id] = following or math.inf

    def _run_unless_running(self, job: Job, record: JobRecord, slot: float) -> None:
        if not (job.cron and self.is_running(job)):
            self.start(job, slot)
        elif record.outcome != "overlapped":
            self._store.jobs.set_outcome(job.id, "overlapped", self.now())
            self._conversation(job.address).replies.say(wording.job_overlapped(job.label, self.local(slot)))
