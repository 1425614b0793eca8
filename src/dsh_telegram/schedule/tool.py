"""The agent's tool for jobs. What it returns or raises is for the model."""

import json
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from dsh_telegram import wording
from dsh_telegram.config.jobs import MAX_REMINDER_CHARACTERS, Permission, capped, check_cron
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation import quiet
from dsh_telegram.conversation.agent import AgentTool, ToolCall
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import Declined
from dsh_telegram.render.text import mend_surrogates
from dsh_telegram.schedule.book import JobBook, job_of
from dsh_telegram.schedule.job import Job, new_id
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address

MAX_JOBS = 200
MAX_PROMPT_CHARACTERS = 10_000
_FURTHEST_SECONDS = 10 * 366 * 86_400

_DESCRIPTION = (
    "Create, list or delete this chat's reminders and scheduled jobs. The user must confirm a new one. "
    "Give reminder or prompt, and one of at, in_minutes and cron."
)
_PARAMETERS = {
    "action": {"type": "string", "required": True, "enum": ["create", "list", "delete"]},
    "reminder": {"type": "string", "description": "Sent to the user as it is. Prefer this."},
    "prompt": {
        "type": "string",
        "description": f"For an agent that has not seen this chat. Its answer is sent, unless it is {quiet.WORD}.",
    },
    "label": {"type": "string", "description": "A short name."},
    "at": {"type": "string", "description": "ISO 8601, in the user's zone."},
    "in_minutes": {"type": "number"},
    "cron": {"type": "string", "description": "Five fields, in the user's zone."},
    "permission": {
        "type": "string",
        "enum": ["read-only", "workspace-write"],
        "description": "Default: read-only.",
    },
    "model": {"type": "string", "description": "Only if the user names one."},
    "id": {"type": "string", "description": "To delete."},
}


def job_tool(book: JobBook, store: Store, harness: Harness, settings: Settings) -> AgentTool:
    def jobs_of(address: Address) -> dict[str, Job]:
        jobs = map(job_of, store.jobs.current())
        return {job.id: job for job in jobs if job.chat_id == address.chat_id}

    async def route_of(name: str) -> str:
        if model := await harness.model_named(name, harness.rules.default):
            return model.route
        raise Declined(
            f"Give one of these models: {', '.join(each.route for each in await harness.models())}."
        )

    async def create(call: ToolCall) -> str:
        if len(jobs_of(call.replies.address)) >= MAX_JOBS:
            raise Declined(f"This chat already has {MAX_JOBS} jobs.")
        try:
            job = _draft(book, settings, call.replies.address, call.input)
        except (ValueError, OverflowError) as error:
            raise Declined(str(error)) from None
        job = job if call.project == settings.cwd else replace(job, project=str(call.project))
        if (model := call.input.get("model", "").strip()) and not job.is_reminder:
            job = replace(job, model=await route_of(model))
        words, first = wording.jobs, book.local(book.next_run(job) or 0)
        when = words.when(book.in_words(job) if job.cron else None, first)
        card = (
            partial(words.reminder_proposal, job.prompt, when)
            if job.is_reminder
            else partial(words.proposal, job.label, job.prompt, when, job.permission, job.model)
        )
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
            {
                "id": job.id,
                "label": job.label,
                "reminder" if job.is_reminder else "prompt": job.prompt,
                "schedule": book.in_words(job),
            }
            for job in jobs_of(call.replies.address).values()
        ]
        return json.dumps(listed, ensure_ascii=False)

    return AgentTool("scheduled_jobs", _DESCRIPTION, _PARAMETERS, run)


def _draft(book: JobBook, settings: Settings, address: Address, given: dict[str, Any]) -> Job:
    prompt, reminder = given.get("prompt", "").strip(), given.get("reminder", "").strip()
    permission: Permission = given.get("permission", "read-only") if prompt else "read-only"
    if bool(prompt) == bool(reminder):
        raise ValueError("Give either reminder or prompt.")
    if len(prompt) > MAX_PROMPT_CHARACTERS or len(reminder) > MAX_REMINDER_CHARACTERS:
        raise ValueError(
            f"A prompt may have {MAX_PROMPT_CHARACTERS} characters, and a reminder {MAX_REMINDER_CHARACTERS}."
        )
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
    text = mend_surrogates(prompt or reminder)
    label = wording.brief(mend_surrogates(given.get("label", "")).strip() or text)
    return Job(
        new_id(),
        label,
        text,
        permission,
        address.chat_id,
        address.thread_id,
        cron,
        once_at,
        from_chat=True,
        is_reminder=bool(reminder),
    )
