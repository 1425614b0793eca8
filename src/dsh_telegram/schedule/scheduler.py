"""Puts each due job into the inbox of its own conversation."""

import asyncio
import math
import time
from functools import partial
from zoneinfo import ZoneInfo

from dsh_telegram import wording
from dsh_telegram.containment import contained
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.conversation.state import Activity
from dsh_telegram.conversation.work import Prompt
from dsh_telegram.schedule.book import JobBook, job_of, tell_missed
from dsh_telegram.schedule.job import LATE_AFTER_SECONDS, MOST_MISSES_COUNTED, Job, due
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.jobs import JobRecord
from dsh_telegram.telegram.access import Access
from dsh_telegram.timing import wait_for

# Timers stand still while a laptop sleeps and ignore a clock that is set, so the clock is read this often.
LOOK_EVERY_SECONDS: float = 30


class Scheduler:
    def __init__(
        self, book: JobBook, store: Store, access: Access, conversations: Conversations, zone: ZoneInfo
    ) -> None:
        self._book, self._store, self._access, self._conversations = book, store, access, conversations
        self._zone = zone

    def is_running(self, job: Job) -> bool:
        return self._conversations.at(job.address).activity is not Activity.IDLE

    def start(self, job: Job, slot: float | None = None) -> None:
        """Queue one run. Call it in a transaction."""
        lateness = self._book.now() - slot if slot else 0
        work = Prompt(
            text=job.prompt,
            context=briefing.scheduled_run(job.label, self._book.local(slot) if slot else None),
            expires_at=time.time() + LATE_AFTER_SECONDS - lateness if slot and job.cron else None,
            due_at=time.time() - lateness if slot and not job.cron else None,
        )
        self._conversations.at(job.address).enqueue(self._store.inbox.add(None, {}), work)

    def stop(self, job: Job) -> None:
        self._conversations.at(job.address).stop()

    async def run(self) -> None:
        book, looked_at = self._book, -math.inf
        while True:
            book.changed.clear()
            now = book.now()
            if now < looked_at:
                book.next_looks.clear()
            looked_at = now
            for record in self._store.jobs.current():
                if record.state == "active" and book.next_looks.get(record.id, now) <= now:
                    with contained("Looking at a job", partial(self._set_aside, record)):
                        self._look_at(record.id)
                    await asyncio.sleep(0)
            soonest = min(book.next_looks.values(), default=math.inf)
            await wait_for(book.changed, min(LOOK_EVERY_SECONDS, soonest - book.now()))

    def _set_aside(self, record: JobRecord) -> None:
        self._book.set_state(record.id, "paused")
        self._store.jobs.set_outcome(record.id, "error", self._book.now())
        definition = record.definition
        replies = self._conversations.replies(Address(definition["chat_id"], definition["thread_id"]))
        replies.say(wording.jobs.failed_inside(definition["label"]), series="job failed")

    def _look_at(self, job_id: str) -> None:
        jobs, now = self._store.jobs, self._book.now()
        record = jobs.get(job_id)
        if not record or record.state != "active":
            return
        job = job_of(record)
        if not self._access.allows_chat(job.chat_id):
            self._book.next_looks[job.id] = math.inf
            return
        found = due(job, record.checked_until, now, self._zone)
        if found.run or found.missed or record.checked_until > now:
            with self._store.transaction():
                jobs.set_state(job.id, "ended" if found.run and not job.cron else "active", now)
                if missed := [slot for slot in found.missed if not jobs.has_run(job.id, slot)]:
                    jobs.set_outcome(job.id, "missed", now)
                    or_more = len(found.missed) >= MOST_MISSES_COUNTED - 1
                    text = wording.jobs.missed(job.label, self._book.local(missed[0]), len(missed), or_more)
                    tell_missed(self._conversations.replies(job.address), job.id, text)
                if found.run and jobs.claim_slot(job.id, found.run):
                    self._run_unless_running(job, record, found.run)
        following = None if found.run and not job.cron else next(job.slots_after(now, self._zone), None)
        self._book.next_looks[job.id] = following or math.inf

    def _run_unless_running(self, job: Job, record: JobRecord, slot: float) -> None:
        if not (job.cron and self.is_running(job)):
            self.start(job, slot)
        elif record.outcome != "overlapped":
            self._store.jobs.set_outcome(job.id, "overlapped", self._book.now())
            self._conversations.replies(job.address).say(
                wording.jobs.overlapped(job.label, self._book.local(slot))
            )
