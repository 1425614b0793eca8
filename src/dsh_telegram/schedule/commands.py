"""/jobs and its buttons."""

from dsh_telegram import wording
from dsh_telegram.commands.paging import page_of
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.containment import contained
from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.schedule.book import JobBook, job_of
from dsh_telegram.schedule.job import Job
from dsh_telegram.schedule.scheduler import Scheduler
from dsh_telegram.store.jobs import JobRecord
from dsh_telegram.view.replies import Button

_JOBS_A_PAGE = 8


class JobCommands:
    def __init__(self, book: JobBook, scheduler: Scheduler) -> None:
        self._book, self._scheduler = book, scheduler
        self.actions: dict[str, Handler] = {
            "jobs": self.list_jobs,
            "job_change": self._change,
            "job_run_missed": self._run_missed,
        }

    async def list_jobs(self, request: Request) -> None:
        self._show(request, request.value or 0)

    def _show(self, request: Request, start: int) -> None:
        chat_id = request.conversation.replies.address.chat_id
        records = [
            record for record in request.store.jobs.current() if record.definition["chat_id"] == chat_id
        ]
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
        book, job = self._book, job_of(record)
        is_paused, is_running = record.state == "paused", self._scheduler.is_running(job)
        upcoming = None if is_paused else book.next_run(job)
        last = (
            (record.outcome, book.local(record.outcome_at)) if record.outcome and record.outcome_at else None
        )
        following = book.local(upcoming) if upcoming else None
        text = wording.jobs.entry(number, job.label, book.in_words(job), following, is_running, last)
        return text, ["stop" if is_running else "run", "resume" if is_paused else "pause"]

    def _find(self, request: Request, job_id: str) -> Job | None:
        record = request.store.jobs.get(job_id)
        job = job_of(record) if record and record.state != "ended" else None
        return job if job and job.chat_id == request.conversation.replies.address.chat_id else None

    async def _change(self, request: Request) -> None:
        change, job_id, start = request.value
        with request.settling():
            if job := self._find(request, job_id):
                match change:
                    case "run" if not self._scheduler.is_running(job):
                        self._scheduler.start(job)
                    case "stop":
                        self._scheduler.stop(job)
                    case "pause":
                        self._book.set_state(job.id, "paused")
                    case "resume":
                        self._book.set_state(job.id, "active")
                    case "delete":
                        self._book.set_state(job.id, "ended")
                        self._scheduler.stop(job)
            self._show(request, start)

    async def _run_missed(self, request: Request) -> None:
        with request.settling():
            job = self._find(request, request.value)
            if job and not self._scheduler.is_running(job):
                self._scheduler.start(job)
            request.close_card(wording.queue.running() if job else wording.jobs.gone())
