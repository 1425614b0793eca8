"""A plain reminder, which needs no model, and its buttons."""

import time

from dsh_telegram import wording
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.delivery.order import Rank
from dsh_telegram.schedule.book import JobBook
from dsh_telegram.schedule.job import Job, new_id
from dsh_telegram.store.cards import Card
from dsh_telegram.view.replies import Button, Replies

SNOOZE_MINUTES = (10, 60)
_SNOOZE_ACTION, _DONE_ACTION = "snooze", "reminder_done"


def send(replies: Replies, job: Job, lateness: float) -> Card:
    """Its buttons hold all that they need, since the job itself may be over."""
    snoozes = [
        Button(wording.jobs.snooze_button(minutes), _SNOOZE_ACTION, [minutes, job.label, job.prompt])
        for minutes in SNOOZE_MINUTES
    ]
    done = Button(wording.jobs.done_button(), _DONE_ACTION)
    return replies.card(
        wording.jobs.reminder(job.prompt), [snoozes, [done]], rank=Rank.ANSWER, due_at=time.time() - lateness
    )


def actions(book: JobBook) -> dict[str, Handler]:
    async def snooze(request: Request) -> None:
        minutes, label, text = request.value
        at = book.now() + minutes * 60
        with request.settling() as replies:
            chat_id, thread_id, _ = replies.address
            book.add(
                Job(
                    new_id(),
                    label,
                    text,
                    "read-only",
                    chat_id,
                    thread_id,
                    once_at=at,
                    from_chat=True,
                    is_reminder=True,
                )
            )
            request.close_card(wording.jobs.snoozed(book.local(at)))

    async def done(request: Request) -> None:
        with request.settling():
            request.close_card(wording.jobs.done())

    return {_SNOOZE_ACTION: snooze, _DONE_ACTION: done}
