"""Stopping, steering and continuing turns, and releasing held prompts."""

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.work import DshCommand, Prompt
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.models import Model


async def stop(request: Request) -> None:
    with request.settling() as replies:
        if stopped := request.conversation.stop():
            text = wording.turns.stopped(stopped.had_turn, stopped.background, stopped.dropped)
        else:
            text = wording.turns.nothing_runs()
        replies.say(text, rank=Rank.NOW)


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
        request.close_card(wording.queue.running() if run and released else wording.queue.discarded())


async def run_held(request: Request) -> None:
    _release(request, request.value, run=True)


async def discard_held(request: Request) -> None:
    _release(request, request.value, run=False)


async def run_held_with(request: Request) -> None:
    ids, provider, name = request.value
    request.conversation.session.choose_model(Model(provider, name))
    _release(request, ids, run=True)
