"""The agent's tool for jobs. What it returns or raises is for the model."""

import json
import secrets
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from dsh_telegram import wording
from dsh_telegram.config.jobs import capped, check_cron
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.agent import AgentTool, ToolCall
from dsh_telegram.harness.errors import Declined
from dsh_telegram.schedule.book import JobBook, job_of
from dsh_telegram.schedule.job import Job
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address

MAX_JOBS = 200
MAX_PROMPT_CHARACTERS = 10_000
_FURTHEST_SECONDS = 10 * 366 * 86_400

_DESCRIPTION = (
    "Create, list or delete this conversation's scheduled jobs and reminders. At its time, a job's prompt is given "
    "to a separate agent that has not seen this conversation, and that agent's answer is sent to this chat. So "
    "write a prompt that stands alone, such as 'Remind the user to call the dentist'. The user is shown each new "
    "job and must confirm it. To create one, give exactly one of at, in_minutes and cron."
)
_PARAMETERS = {
    "action": {"type": "string", "required": True, "enum": ["create", "list", "delete"]},
    "label": {"type": "string", "description": "A short name, shown above each result."},
    "prompt": {"type": "string"},
    "at": {
        "type": "string",
        "description": "Once, at this ISO 8601 time, in the user's zone unless it has an offset.",
    },
    "in_minutes": {"type": "number", "description": "Once, this long from now."},
    "cron": {"type": "string", "description": "Repeating: five cron fields, in the user's zone."},
    "permission": {
        "type": "string",
        "enum": ["read-only", "workspace-write"],
        "description": "Default: read-only.",
    },
    "id": {"type": "string", "description": "The job to delete."},
}


def job_tool(book: JobBook, store: Store, settings: Settings) -> AgentTool:
    def jobs_of(address: Address) -> dict[str, Job]:
        jobs = map(job_of, store.jobs.current())
        return {job.id: job for job in jobs if Address(job.chat_id, job.thread_id) == address}

    async def create(call: ToolCall) -> str:
        if len(jobs_of(call.replies.address)) >= MAX_JOBS:
            raise Declined(f"This conversation already has {MAX_JOBS} jobs.")
        try:
            job = _draft(book, settings, call.replies.address, call.input)
        except (ValueError, OverflowError) as error:
            raise Declined(str(error)) from None
        job = job if call.project == settings.cwd else replace(job, project=str(call.project))
        words, first = wording.jobs, book.local(book.next_run(job) or 0)
        card = partial(words.proposal, job.label, job.prompt, book.in_words(job), first, job.permission)
        choices = (words.schedule_button(), words.scheduled()), (words.cancel_button(), words.not_scheduled())
        if await call.asks.confirm(card, *choices, on_yes=lambda: book.add(job)):
            return f"Job {job.id} is scheduled. First run: {first.isoformat()}."
        return "The user did not confirm it, so there is no such job."

    def delete(call: ToolCall) -> str:
        if not (job := jobs_of(call.replies.address).get(call.input.get("id", ""))):
            raise Declined("No such job here.")
        if not job.from_chat:
            raise Declined("That job is in the settings file, and only the user can remove it.")
        with store.transaction():
            book.set_state(job.id, "ended")
            call.replies.say(wording.jobs.deleted(job.label), series="job deleted")
        return "Deleted."

    async def run(call: ToolCall) -> str:
        if call.input["action"] == "create":
            return await create(call)
        if call.input["action"] == "delete":
            return delete(call)
        listed = [
            {"id": job.id, "label": job.label, "prompt": job.prompt, "schedule": book.in_words(job)}
            for job in jobs_of(call.replies.address).values()
        ]
        return json.dumps(listed, ensure_ascii=False)

    return AgentTool("scheduled_jobs", _DESCRIPTION, _PARAMETERS, run)


def _draft(book: JobBook, settings: Settings, address: Address, given: dict[str, Any]) -> Job:
    prompt, permission = given.get("prompt", "").strip(), given.get("permission", "read-only")
    if not 0 < len(prompt) <= MAX_PROMPT_CHARACTERS:
        raise ValueError(f"Give a prompt of at most {MAX_PROMPT_CHARACTERS} characters.")
    if capped(permission, settings.permission_preset) != permission:
        raise ValueError("A job cannot have more permission than this conversation, which is read-only.")
    if sum(bool(given.get(key)) for key in ("at", "in_minutes", "cron")) != 1:
        raise ValueError("Give exactly one of at, in_minutes and cron.")
    now, cron, once_at = book.now(), None, None
    if given.get("cron"):
        cron = check_cron(given["cron"])
    else:
        at = datetime.fromisoformat(given["at"]) if given.get("at") else None
        once_at = (
            at.replace(tzinfo=at.tzinfo or settings.zone).timestamp()
            if at
            else now + given["in_minutes"] * 60
        )
        if not now < once_at < now + _FURTHEST_SECONDS:
            raise ValueError(
                f"The time must be within the next ten years. It is now {book.local(now):%FT%R%z}."
            )
    label = wording.brief(given.get("label", "").strip() or prompt)
    # The colon keeps these apart from ids in the settings.
    return Job(
        f"chat:{secrets.token_hex(4)}",
        label,
        prompt,
        permission,
        address.chat_id,
        address.thread_id,
        cron,
        once_at,
        True,
    )
