"""The agent's tool for jobs. What it returns or raises is for the model."""

import json
import secrets
from collections.abc import Callable
from datetime import datetime
from typing import Any

from dsh_telegram import wording
from dsh_telegram.chat.conversation import Conversation
from dsh_telegram.chat.services import AgentTool, Services
from dsh_telegram.config.jobs import check_cron
from dsh_telegram.harness.link import HarnessError
from dsh_telegram.schedule.job import Job
from dsh_telegram.schedule.scheduler import Scheduler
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


def job_tool(
    services: Services, scheduler: Scheduler, conversation: Callable[[Address], Conversation]
) -> AgentTool:
    def jobs_of(address: Address) -> dict[str, Job]:
        jobs = map(scheduler.job, services.store.jobs.current())
        return {
            job.id: job
            for job in jobs
            if (job.chat_id, job.thread_id) == (address.chat_id, address.thread_id)
        }

    async def create(address: Address, given: dict[str, Any]) -> str:
        if len(jobs_of(address)) >= MAX_JOBS:
            raise HarnessError(f"This conversation already has {MAX_JOBS} jobs.")
        try:
            job = _draft(services, scheduler, address, given)
        except ValueError as error:
            raise HarnessError(str(error)) from None
        first = scheduler.local(scheduler.next_run(job) or 0)
        card = wording.job_proposal(job.label, job.prompt, scheduler.in_words(job), first, job.permission)
        choices = (wording.SCHEDULE_IT, wording.SCHEDULED), (wording.CANCEL, wording.NOT_SCHEDULED)
        if await conversation(address).session.asks.confirm(
            card, *choices, on_yes=lambda: scheduler.add(job)
        ):
            return f"Job {job.id} is scheduled. First run: {first.isoformat()}."
        return "The user did not confirm it, so there is no such job."

    def delete(address: Address, job_id: str) -> str:
        job = jobs_of(address).get(job_id)
        if not job or not job.from_chat:
            raise HarnessError(
                "That job is in the settings file, and only the user can remove it."
                if job
                else "No such job here."
            )
        with services.store.transaction():
            scheduler.set_state(job, "ended")
            conversation(address).replies.say(wording.job_deleted(job.label))
        return "Deleted."

    async def run(address: Address, given: dict[str, Any]) -> str:
        if given["action"] == "create":
            return await create(address, given)
        if given["action"] == "delete":
            return delete(address, given.get("id", ""))
        listed = [
            {"id": job.id, "label": job.label, "prompt": job.prompt, "schedule": scheduler.in_words(job)}
            for job in jobs_of(address).values()
        ]
        return json.dumps(listed, ensure_ascii=False)

    return AgentTool("scheduled_jobs", _DESCRIPTION, _PARAMETERS, run)


def _draft(services: Services, scheduler: Scheduler, address: Address, given: dict[str, Any]) -> Job:
    prompt, permission = given.get("prompt", "").strip(), given.get("permission", "read-only")
    if not 0 < len(prompt) <= MAX_PROMPT_CHARACTERS:
        raise ValueError(f"Give a prompt of at most {MAX_PROMPT_CHARACTERS} characters.")
    if permission not in ("read-only", services.settings.permission_preset):
        raise ValueError("A job cannot have more permission than this conversation, which is read-only.")
    if sum(bool(given.get(key)) for key in ("at", "in_minutes", "cron")) != 1:
        raise ValueError("Give exactly one of at, in_minutes and cron.")
    now, cron, once_at = scheduler.now(), None, None
    if given.get("cron"):
        cron = check_cron(given["cron"])
    else:
        at = datetime.fromisoformat(given["at"]) if given.get("at") else None
        once_at = (
            at.replace(tzinfo=at.tzinfo or services.settings.zone).timestamp()
            if at
            else now + given["in_minutes"] * 60
        )
        if not now < once_at < now + _FURTHEST_SECONDS:
            raise ValueError(
                f"The time must be within the next ten years. It is now {scheduler.local(now):%FT%R%z}."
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
