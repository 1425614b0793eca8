"""Stopping, steering and continuing turns, and releasing held prompts."""

from collections.abc import Callable

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.work import DshCommand, Prompt
from dsh_telegram.delivery.apologies import RESEND
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.models import Model
from dsh_telegram.store.conversations import Address
from dsh_telegram.view.replies import Button

RunningJobs = Callable[[Address], list[str]]

_JOBS_NAMED = 5


async def stop(running_jobs: RunningJobs, request: Request) -> None:
    with request.settling() as replies:
        jobs = [wording.turns.job_goes_on(label) for label in running_jobs(replies.address)[:_JOBS_NAMED]]
        if stopped := request.conversation.stop():
            replies.say(
                wording.turns.stopped(stopped.had_turn, stopped.background, stopped.dropped), rank=Rank.NOW
            )
        elif files := replies.hold_back_files():
            retry = Button(wording.delivery.retry_button(), RESEND)
            replies.card(wording.delivery.files_held_back(files), [[retry]], rank=Rank.NOW)
        else:
            replies.say("\n".join(jobs) or wording.turns.nothing_runs(), rank=Rank.NOW)


async def steer(request: Request) -> None:
    if request.argument:
        request.enqueue(Prompt(kind="steer", text=request.argument))
    else:
        request.reply(wording.commands.steer_usage())


async def continue_turn(request: Request) -> None:
    current = request.store.sessions.current(request.conversation.replies.conversation_id)
    if current and current.id == request.value:
        request.enqueue(Prompt(text=briefing.CONTINUE), outcome=wording.turns.continuing())
    else:
        with request.settling():
            request.close_card(wording.turns.other_session())


async def pass_to_dsh(name: str, request: Request) -> None:
    """Only commands that the table names reach DSH. Others, such as /permission, could widen the sandbox."""
    request.enqueue(DshCommand(text=f"/{name} {request.argument}".strip()))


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
