"""Stopping, steering and continuing turns, and releasing held prompts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.work import DshCommand
from dsh_telegram.delivery.apologies import RESEND
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.models import Model
from dsh_telegram.store.conversations import Address
from dsh_telegram.view.replies import Button

RunningJobs = Callable[[Address], list[str]]

_JOBS_NAMED = 5
_SUBCOMMANDS = {"plan": ("off",), "goal": ("clear", "pause", "resume", "edit")}


async def stop(running_jobs: RunningJobs, request: Request) -> None:
    with request.settling() as replies:
        jobs = [wording.turns.job_goes_on(label) for label in running_jobs(replies.address)[:_JOBS_NAMED]]
        if stopped := request.conversation.stop():
            request.conversation.tell(stopped)
        elif files := replies.hold_back_files():
            retry = Button(wording.delivery.retry_button(), RESEND)
            replies.card(wording.delivery.files_held_back(files), [[retry]], rank=Rank.NOW)
        else:
            replies.say("\n".join(jobs) or wording.turns.nothing_runs(), rank=Rank.NOW)


async def interrupt(request: Request) -> None:
    with request.settling() as replies:
        if stopped := request.conversation.interrupt():
            request.conversation.tell(stopped)
        else:
            replies.say(wording.turns.no_turn(), rank=Rank.NOW)


async def steer(request: Request) -> None:
    if request.prompt.has_content or (request.message and request.message.quoted):
        request.enqueue(replace(request.prompt, kind="steer"))
    else:
        request.reply(wording.commands.steer_usage())


async def queue(request: Request) -> None:
    if request.prompt.has_content or (request.message and request.message.quoted):
        request.enqueue(replace(request.prompt, kind="queue"))
    else:
        request.reply(wording.commands.queue_usage())


async def continue_turn(request: Request) -> None:
    current = request.store.sessions.current(request.conversation.replies.conversation_id)
    if current and current.id == request.value:
        request.enqueue(
            replace(request.prompt, kind="queue", text=briefing.CONTINUE), outcome=wording.turns.continuing()
        )
    else:
        with request.settling():
            request.close_card(wording.turns.other_session())


async def pass_to_dsh(name: Literal["plan", "goal"], request: Request) -> None:
    """Only commands that the table names reach DSH. Others, such as /permission, could widen the sandbox."""
    prompt, word = request.prompt, request.prompt.text.lower()
    if prompt.has_content and word not in _SUBCOMMANDS[name]:
        request.enqueue(replace(prompt, command=name))
    else:
        request.leaves_out = bool(prompt.own_files)
        request.enqueue(DshCommand.of(prompt, text=f"/{name} {word}".strip(), files=()))


async def answer(request: Request) -> None:
    with request.settling():
        if request.card:
            request.conversation.asks.press(request.card, request.value)


def _release(request: Request, ids: list[int], run: bool) -> None:
    with request.settling():
        released = request.conversation.release(ids, run)
        outcome = wording.queue.running() if run else wording.queue.discarded()
        request.close_card(outcome if released else wording.queue.dropped_by_stop())


async def run_held(request: Request) -> None:
    _release(request, request.value, run=True)


async def discard_held(request: Request) -> None:
    _release(request, request.value, run=False)


async def run_held_with(request: Request) -> None:
    ids, provider, name = request.value
    request.conversation.session.choose_model(Model(provider, name))
    _release(request, ids, run=True)
