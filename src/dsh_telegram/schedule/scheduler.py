"""Sends each due reminder, and puts each due job into the inbox of its own conversation."""

import asyncio
import math
import time
from dataclasses import replace
from functools import partial
from zoneinfo import ZoneInfo

from dsh_telegram import wording
from dsh_telegram.containment import contained
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.conversation.state import Activity
from dsh_telegram.conversation.work import Prompt, Switch
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.schedule import reminders
from dsh_telegram.schedule.book import JobBook, job_of
from dsh_telegram.schedule.job import LATE_AFTER_SECONDS, MOST_MISSES_COUNTED, Due, Job, due
from dsh_telegram.schedule.reports import KEPT_CHARACTERS, RUN_ACTION, Reports
from dsh_telegram.schedule.standing import retry_is_due
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.jobs import JobRecord
from dsh_telegram.timing import wait_for
from dsh_telegram.view.replies import Button

# Timers stand still while a laptop sleeps and ignore a clock that is set, so the clock is read this often.
LOOK_EVERY_SECONDS: float = 30
_SOON_SECONDS = 3600


class Scheduler:
    def __init__(
        self, book: JobBook, reports: Reports, store: Store, conversations: Conversations, zone: ZoneInfo
    ) -> None:
        self._book, self._reports, self._store, self._conversations = book, reports, store, conversations
        self._jobs, self._zone = store.jobs, zone

    def is_running(self, job: Job) -> bool:
        conversation = self._conversations.find(job.address)
        return bool(conversation and conversation.activity is not Activity.IDLE)

    def stop(self, job: Job) -> None:
        if conversation := self._conversations.find(job.address):
            conversation.stop()

    def start(self, record: JobRecord, slot: float | None = None, begins_at: float | None = None) -> None:
        """One run: by hand, for a slot, or as a further attempt that `begins_at`. Call it in a transaction."""
        book, job, now = self._book, job_of(record), self._book.now()
        self._jobs.set_standing(job.id, replace(record.standing, slot=slot, retry_at=None))
        if job.is_reminder:
            card = reminders.send(self._conversations.replies(job.chat), job, now - (slot or now))
            self._jobs.set_outcome(job.id, "sending", now)
            self._reports.note_words(job, job.prompt, card.id)
            return
        if not job.cron:
            self._jobs.set_outcome(job.id, None, None)  # or that of an earlier run by hand would end it
        attempt = record.standing.attempts + 1 if begins_at else 1
        context = [briefing.scheduled_run(job.label, book.local(slot) if slot else None, attempt)]
        if last := self._jobs.last_result(job.id):
            context.append(briefing.last_result(last[0], book.local(last[1]), KEPT_CHARACTERS))
        ahead = time.time() - now
        work = Prompt(
            text=job.prompt,
            context="\n".join(context),
            expires_at=(begins_at or slot) + LATE_AFTER_SECONDS + ahead if slot and job.cron else None,
            due_at=slot + ahead if slot and not job.cron else None,
        )
        for each in (Switch(kind="run"), work):
            self._conversations.at(job.address).enqueue(self._store.inbox.add(None, {}), each)

    async def run(self) -> None:
        book, looked_at = self._book, -math.inf
        while True:
            book.changed.clear()
            now = book.now()
            if now < looked_at:
                book.next_looks.clear()
            looked_at = now
            records = self._reports.tend()
            for record in records:
                if record.state == "active" and book.next_looks.get(record.id, now) <= now:
                    with (
                        speaking_to(self._store, record.definition["chat_id"]),
                        contained("Looking at a job", partial(self._set_aside, record)),
                    ):
                        self._look_at(record.id)
                    await asyncio.sleep(0)
            if not book.changed.is_set():  # or there may be a job that these lack
                self._conversations.retire_jobs(but={record.id for record in records})
            soonest = min(book.next_looks.values(), default=math.inf)
            await wait_for(book.changed, min(LOOK_EVERY_SECONDS, soonest - book.now()))

    def _set_aside(self, record: JobRecord) -> None:
        self._book.set_state(record.id, "paused")
        self._jobs.set_outcome(record.id, "error", self._book.now())
        definition = record.definition
        replies = self._conversations.replies(Address(definition["chat_id"], definition["thread_id"]))
        replies.say(wording.jobs.failed_inside(definition["label"]), series="job failed")

    def _look_at(self, job_id: str) -> None:
        now, record = self._book.now(), self._jobs.get(job_id)
        if not record or record.state != "active":
            return
        job, standing = job_of(record), record.standing
        found = due(job, record.checked_until, now, self._zone)
        if found.run and not job.cron and self.is_running(job):
            self._book.next_looks[job.id] = now + LOOK_EVERY_SECONDS  # perhaps by hand, which comes first
            return
        with self._store.transaction():
            if found.run or found.missed or record.checked_until > now:
                self._jobs.set_state(job.id, "active", now)
            if not self._take_up(record, job, found) and retry_is_due(standing, now):
                self.start(record, standing.slot, min(standing.retry_at or now, now))
        following = None if found.run and not job.cron else next(job.slots_after(now, self._zone), None)
        retry_at = standing.retry_at if standing.retry_at and standing.retry_at > now else None
        self._book.next_looks[job.id] = min(filter(None, [following, retry_at]), default=math.inf)

    def _take_up(self, record: JobRecord, job: Job, found: Due) -> bool:
        """Returns whether a slot's time had come."""
        missed = [slot for slot in found.missed if not self._jobs.has_run(job.id, slot)]
        # A reminder costs nothing, and is better late than never.
        slot = found.run or (
            job.last_slot(self._book.now(), self._zone) if job.is_reminder and missed else None
        )
        if missed and not job.is_reminder:
            self._tell_missed(job, missed, or_more=len(found.missed) >= MOST_MISSES_COUNTED - 1)
        if not (slot and self._jobs.claim_slot(job.id, slot)):
            return False
        if job.is_reminder and job.cron and record.outcome == "sending":
            return True  # the last one has yet to arrive, and says the same
        if not (job.cron and self.is_running(job)):
            self.start(record, slot)
        else:
            self._jobs.set_outcome(job.id, "overlapped", self._book.now())
            if record.outcome != "overlapped" and not record.standing.overlap_is_told:
                notice = wording.jobs.overlapped(job.label, self._book.local(slot))
                self._conversations.replies(job.address).say(notice)
        return True

    def _tell_missed(self, job: Job, missed: list[float], or_more: bool) -> None:
        book = self._book
        self._jobs.set_outcome(job.id, "missed", book.now())
        text = wording.jobs.missed(job.label, book.local(missed[0]), len(missed), or_more)
        button = Button(wording.jobs.run_now_button(), RUN_ACTION, job.id)
        runs_soon = (book.next_run(job) or math.inf) - book.now() <= _SOON_SECONDS
        self._conversations.replies(job.address).card(text, [[button]], rank=Rank.ANSWER, silent=runs_soon)
