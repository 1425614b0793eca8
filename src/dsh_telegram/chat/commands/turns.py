"""Stopping, steering and continuing turns, and releasing held prompts."""

from dsh_telegram import wording
from dsh_telegram.chat import briefing
from dsh_telegram.chat.request import Handler, Request
from dsh_telegram.chat.work import Work
from dsh_telegram.harness.models import Model


async def stop(request: Request) -> None:
    with request.settling() as replies:
        stopped = request.conversation.stop()
        replies.say(wording.stopped(*stopped) if stopped else wording.NOTHING_RUNS)


async def steer(request: Request) -> None:
    if request.argument:
        request.enqueue(Work("steer", request.argument))
    else:
        request.reply(wording.STEER_USAGE)


async def continue_turn(request: Request) -> None:
    conversation = request.conversation
    current = conversation.services.store.sessions.current(conversation.id)
    if current and current.id == request.value:
        request.enqueue(Work("prompt", briefing.CONTINUE), outcome=wording.CONTINUING)
    else:
        with request.settling():
            request.close_card(wording.OTHER_SESSION)


def dsh_command(name: str) -> Handler:
    """Only commands that are named here reach DSH. Others, such as /permission, could widen the sandbox."""

    async def handle(request: Request) -> None:
        request.enqueue(Work("command", f"/{name} {request.argument}".strip()))

    return handle


async def answer(request: Request) -> None:
    with request.settling():
        if request.card:
            request.conversation.session.asks.press(request.card, request.value)


def _release(request: Request, ids: list[int], run: bool) -> None:
    with request.settling():
        released = request.conversation.queue.release(ids, run)
        request.close_card(wording.RUNNING_HELD if run and released else wording.DISCARDED)
    request.conversation.wake()


async def run_held(request: Request) -> None:
    _release(request, request.value, run=True)


async def discard_held(request: Request) -> None:
    _release(request, request.value, run=False)


async def run_held_with(request: Request) -> None:
    ids, provider, name = request.value
    request.conversation.session.choose_model(Model(provider, name))
    _release(request, ids, run=True)
