"""/jobs and its buttons."""

from dsh_telegram import wording
from dsh_telegram.chat.replies import Button
from dsh_telegram.chat.request import Handler, Request
from dsh_telegram.chat.services import Services
from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.schedule.job import Job
from dsh_telegram.schedule.scheduler import Scheduler
from dsh_telegram.store.jobs import JobRecord

_JOBS_A_PAGE = 8


class JobCommands:
    def __init__(self, services: Services, scheduler: Scheduler) -> None:
        self._jobs, self._scheduler = services.store.jobs, scheduler
        self.actions: dict[str, Handler] = {
            "jobs": self.list_jobs,
            "job_change": self._change,
            "job_run_missed": self._run_missed,
        }

    async def list_jobs(self, request: Request) -> None:
        self._show(request, request.value or 0)

    def _show(self, request: Request, start: int) -> None:
        records = [
            r for r in self._jobs.current() if r.definition["chat_id"] == request.conversation.address.chat_id
        ]
        start = start if start < len(records) else 0
        page = [
            self._entry(record, number, start)
            for number, record in enumerate(records, 1)
            if 0 < number - start <= _JOBS_A_PAGE
        ]
        more = [Button(wording.MORE, "jobs", start + _JOBS_A_PAGE)] * (len(records) > _JOBS_A_PAGE)
        request.show(
            paragraphs(*(text for text, _ in page)) or wording.NO_JOBS,
            [*(row for _, row in page), more] if page else (),
        )

    def _entry(self, record: JobRecord, number: int, start: int) -> tuple[Text, list[Button]]:
        scheduler = self._scheduler
        job = scheduler.job(record)
        is_paused, is_running = record.state == "paused", scheduler.is_running(job)
        upcoming = None if is_paused else scheduler.next_run(job)
        last = (
            (record.outcome, scheduler.local(record.outcome_at))
            if record.outcome and record.outcome_at
            else None
        )
        text = wording.job_entry(
            number,
            job.label,
            scheduler.in_words(job),
            scheduler.local(upcoming) if upcoming else None,
            is_running,
            last,
        )
        changes = [
            "stop" if is_running else "run",
            "resume" if is_paused else "pause",
            *["delete"] * job.from_chat,
        ]
        return text, [
            Button(wording.job_button(change, number), "job_change", [change, job.id, start])
            for change in changes
        ]

    def _find(self, request: Request, job_id: str) -> Job | None:
        record = self._jobs.get(job_id)
        job = self._scheduler.job(record) if record and record.state != "ended" else None
        return job if job and job.chat_id == request.conversation.address.chat_id else None

    async def _change(self, request: Request) -> None:
        change, job_id, start = request.value
        scheduler = self._scheduler
        with request.settling():
            if job := self._find(request, job_id):
                match change:
                    case "run" if not scheduler.is_running(job):
                        scheduler.start(job)
                    case "stop":
                        scheduler.stop(job)
                    case "pause":
                        scheduler.set_state(job, "paused")
                    case "resume":
                        scheduler.set_state(job, "active")
                    case "delete":
                        scheduler.set_state(job, "ended")
                        scheduler.stop(job)
            self._show(request, start)

    async def _run_missed(self, request: Request) -> None:
        with request.settling():
            job = self._find(request, request.value)
            if job and not self._scheduler.is_running(job):
                self._scheduler.start(job)
            request.close_card(wording.RUNNING_HELD if job else wording.JOB_GONE)
