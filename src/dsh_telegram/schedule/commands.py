"""/jobs and its buttons."""

from dsh_telegram import wording
from dsh_telegram.commands.paging import page_of
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.containment import contained
from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.schedule import reminders
from dsh_telegram.schedule.book import JobBook, job_of
from dsh_telegram.schedule.reports import DISMISS_ACTION, RUN_ACTION, Reports
from dsh_telegram.schedule.scheduler import Scheduler
from dsh_telegram.store.jobs import JobRecord
from dsh_telegram.view.replies import Button

_JOBS_A_PAGE = 8


class JobCommands:
    def __init__(self, book: JobBook, reports: Reports, scheduler: Scheduler) -> None:
        self._book, self._reports, self._scheduler = book, reports, scheduler
        self.actions: dict[str, Handler] = reminders.actions(book) | {
            "jobs": self.list_jobs,
            "job_change": self._change,
            RUN_ACTION: self._run_now,
            DISMISS_ACTION: self._dismiss,
        }

    async def list_jobs(self, request: Request) -> None:
        self._show(request, request.value or 0)

    def _show(self, request: Request, start: int) -> None:
        chat_id = request.conversation.replies.address.chat_id
        records = [record for record in self._reports.tend() if record.definition["chat_id"] == chat_id]
        if not records:
            return request.show(wording.jobs.none_here())
        page, texts, rows = page_of(records, start, _JOBS_A_PAGE, "jobs"), [], []
        for number, record in enumerate(page.items, page.start + 1):
            text = wording.jobs.unreadable_entry(number, record.definition["label"])
            changes: list[str] = []
            with contained("Describing a job"):
                text, changes = self._entry(record, number)
            if record.definition["from_chat"]:
                changes.append("delete")
            texts.append(text)
            rows.append(
                [
                    Button(wording.jobs.button(c, number), "job_change", [c, record.id, page.start])
                    for c in changes
                ]
            )
        return request.show(paragraphs(*texts), [*rows, page.more], "jobs")

    def _entry(self, record: JobRecord, number: int) -> tuple[Text, list[str]]:
        book, job, standing, words = self._book, job_of(record), record.standing, wording.jobs
        is_paused, is_running = record.state != "active", self._scheduler.is_running(job)
        upcoming = book.next_run(job)
        if is_paused:
            following = words.next_is_paused()
        elif standing.retry_at:
            following = words.next_attempt(book.local(standing.retry_at))
        else:
            following = words.next_run(book.local(upcoming)) if upcoming else ""
        last: Text | str
        if is_running:
            last = words.running_now()
        elif record.outcome and record.outcome_at:
            last = words.last_run(
                record.outcome, book.local(record.outcome_at), standing.failures, standing.detail
            )
        else:
            last = words.never_run() if job.cron else ""
        changes = ["stop" if is_running else "run"] if not (job.is_reminder and upcoming) else []
        if job.cron or is_paused:
            changes.append("resume" if is_paused else "pause")
        lines = [following if job.cron or is_paused or standing.retry_at else "", last]
        return words.entry(number, job.label, book.in_words(job), lines), changes

    def _find(self, request: Request, job_id: str) -> JobRecord | None:
        record, chat_id = request.store.jobs.get(job_id), request.conversation.replies.address.chat_id
        return (
            record if record and record.state != "ended" and record.definition["chat_id"] == chat_id else None
        )

    def _run(self, record: JobRecord) -> None:
        if not self._scheduler.is_running(job_of(record)):
            self._scheduler.start(record)

    async def _change(self, request: Request) -> None:
        change, job_id, start = request.value
        with request.settling():
            if record := self._find(request, job_id):
                match change:
                    case "run":
                        self._run(record)
                    case "stop":
                        self._scheduler.stop(job_of(record))
                    case "pause":
                        self._book.set_state(record.id, "paused")
                    case "resume":
                        self._book.set_state(record.id, "active")
                    case "delete":
                        self._book.set_state(record.id, "ended")
            self._show(request, start)

    async def _run_now(self, request: Request) -> None:
        with request.settling():
            if record := self._find(request, request.value):
                self._run(record)
            request.close_card(wording.queue.running() if record else wording.jobs.gone())

    async def _dismiss(self, request: Request) -> None:
        """On the owner's card these are another chat's, and that chat may have come back since."""
        records = (request.store.jobs.get(job_id) for job_id in request.value)
        with request.settling():
            meant = [
                each for each in records if each and (each.state == "unheard" or self._find(request, each.id))
            ]
            for record in meant:
                self._book.set_state(record.id, "ended")
            request.close_card(wording.jobs.dismissed(len(meant)))
