"""The handlers of commands and buttons."""

import asyncio
import contextlib
import time
from datetime import datetime

from dsh_telegram import wording
from dsh_telegram.chat import briefing, files_out
from dsh_telegram.chat.replies import Button
from dsh_telegram.chat.request import Handler, Request
from dsh_telegram.chat.work import Kind, Work
from dsh_telegram.harness.link import HarnessError, LinkClosed
from dsh_telegram.harness.models import Model

_STATUS_SECONDS = 1
_OPEN_SECONDS = 20
_SESSIONS_LISTED = 20
_MODELS_A_PAGE = 20


async def status(request: Request) -> None:
    conversation = request.conversation
    services, session = conversation.services, conversation.session
    harness, health = services.harness, services.health
    is_up = harness.ready.is_set()
    model = session.model if is_up else None
    context = None
    if model:
        with contextlib.suppress(TimeoutError, HarnessError):
            async with asyncio.timeout(_STATUS_SECONDS):
                await conversation.opened()
                context = (
                    await session.call("contextTokens"),
                    (await harness.model_info(model)).context_window,
                )
    is_busy = conversation.is_working
    if is_up:
        state = wording.WORKING if is_busy else wording.READY
    else:
        state = wording.runtime_state(harness.failure) if harness.failure else wording.STARTING
    last = health.problems[-1] if health.problems else None
    text = wording.status(
        state=state,
        model=model,
        waiting=conversation.waiting_count,
        background=session.background,
        context=context,
        permission=session.role.permission,
        has_sandbox=bool(harness.sandbox) or not is_up,
        poll_problem=health.poll_problem,
        last_error=(time.time() - last.at, last.message) if last else None,
    )
    action = Button(wording.STOP, "stop") if is_busy else Button(wording.COMPACT, "compact")
    top = [Button(wording.REFRESH, "status"), Button(wording.CHOOSE_MODEL_BUTTON, "model")]
    request.show(text, [top, [action, Button(wording.NEW, "new")]])


async def stop(request: Request) -> None:
    with request.settling() as replies:
        stopped = request.conversation.stop()
        replies.say(wording.stopped(*stopped) if stopped else wording.NOTHING_RUNS)


def switch(kind: Kind) -> Handler:
    async def handle(request: Request) -> None:
        request.enqueue(Work(kind), outcome=wording.NEW)

    return handle


async def retry(request: Request) -> None:
    with request.settling():
        request.close_card(wording.TRY_AGAIN)
        request.conversation.try_again()


async def compact(request: Request) -> None:
    if request.conversation.is_working or request.conversation.waiting_count:
        request.reply(wording.COMPACT_BUSY)
    else:
        request.enqueue(Work("command", "/compact"))


def dsh_command(name: str) -> Handler:
    """Only commands that are named here reach DSH. Others, such as /permission, could widen the sandbox."""

    async def handle(request: Request) -> None:
        request.enqueue(Work("command", f"/{name} {request.argument}".strip()))

    return handle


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


async def runtime_ready(request: Request) -> None:
    """Wait for DSH if it is only starting."""
    harness = request.conversation.services.harness
    if harness.failure:
        raise HarnessError(harness.failure)
    try:
        await asyncio.wait_for(harness.ready.wait(), _OPEN_SECONDS)
    except TimeoutError:
        raise LinkClosed from None


async def list_models(request: Request) -> None:
    await runtime_ready(request)
    harness, current = request.conversation.services.harness, request.conversation.session.model
    models = await harness.models()
    if len(harness.rules.allowed or []) == 1:
        return await _offer_efforts(request, current)
    names = [model.name for model in models]
    start = request.value or 0
    buttons = [
        [
            Button(
                wording.chosen(m.route if names.count(m.name) > 1 else m.name, m.route == current.route),
                "pick_model",
                [m.provider, m.name],
            )
        ]
        for m in models[start : start + _MODELS_A_PAGE]
    ]
    if len(models) > _MODELS_A_PAGE:
        following = start + _MODELS_A_PAGE
        buttons.append([Button(wording.MORE, "model", following if following < len(models) else 0)])
    return request.show(wording.CHOOSE_MODEL if models else wording.NO_MODELS, buttons)


async def pick_model(request: Request) -> None:
    session, harness = request.conversation.session, request.conversation.services.harness
    model = Model(*request.value)
    # Stored before anything is awaited, for a prompt that follows at once. It is checked at each use.
    session.choose_model(model)
    await runtime_ready(request)
    if not harness.rules.allows(model):
        request.show(wording.MODEL_NOT_ALLOWED)
    elif model.effort:
        request.show(wording.model_set(model, pinned=False, more=False))
    else:
        await _offer_efforts(request, model)


async def _offer_efforts(request: Request, model: Model) -> None:
    harness = request.conversation.services.harness
    efforts = (await harness.model_info(model)).efforts
    buttons = [
        Button(wording.chosen(e, e == model.effort), "pick_model", [model.provider, model.name, e])
        for e in efforts
    ]
    text = wording.model_set(model, pinned=len(harness.rules.allowed or []) == 1, more=bool(efforts))
    request.show(text, [buttons[at : at + 4] for at in range(0, len(buttons), 4)])


async def list_sessions(request: Request) -> None:
    conversation = request.conversation
    sessions, zone = conversation.services.store.sessions, conversation.services.settings.zone
    current = sessions.current(conversation.id)
    buttons = [
        [
            Button(
                wording.session_label(record.title or "", datetime.fromtimestamp(record.used_at, zone)),
                "resume",
                [record.id, record.title],
            )
        ]
        for record in sessions.used(conversation.id, _SESSIONS_LISTED)
        if not current or record.id != current.id
    ]
    request.show(wording.CHOOSE_SESSION if buttons else wording.NO_SESSIONS, buttons)


async def resume(request: Request) -> None:
    session_id, title = request.value
    request.enqueue(Work("resume", title, session_id=session_id), outcome=wording.answered([title]))


async def export(request: Request) -> None:
    conversation = request.conversation
    await runtime_ready(request)
    try:
        await asyncio.wait_for(conversation.opened(), _OPEN_SECONDS)
    except TimeoutError:
        raise HarnessError(wording.SESSION_NOT_OPEN) from None
    transcript = await conversation.session.call("transcript")
    if not transcript:
        return request.reply(wording.NOTHING_TO_EXPORT)
    file = await asyncio.to_thread(
        lambda: conversation.replies.document(wording.EXPORT_FILE, wording.exported(transcript))
    )
    with request.settling() as replies:
        return replies.post([file])


async def get(request: Request) -> None:
    conversation = request.conversation
    if not (name := request.argument.strip("`\"'“”")):
        return request.reply(wording.GET_USAGE)
    try:
        writes = await files_out.snapshot(conversation.services, conversation.replies, name, as_photo=False)
    except files_out.CannotSend as refusal:
        return request.reply(str(refusal))
    with request.settling() as replies:
        return replies.post(writes)


async def answer(request: Request) -> None:
    with request.settling():
        if request.card:
            request.conversation.session.asks.press(request.card, request.value)


def _release(request: Request, ids: list[int], run: bool) -> None:
    conversation = request.conversation
    inbox = conversation.services.store.inbox
    held = [work.id for work in conversation.work("held") if work.id in ids]
    with request.settling():
        for id in held:
            inbox.amend(id, confirmed=True, waited=True)
        inbox.move(held, "waiting" if run else "done")
        request.close_card(wording.RUNNING_HELD if run and held else wording.DISCARDED)
    conversation.wake()


async def run_held(request: Request) -> None:
    _release(request, request.value, run=True)


async def discard_held(request: Request) -> None:
    _release(request, request.value, run=False)


async def run_held_with(request: Request) -> None:
    ids, provider, name = request.value
    request.conversation.session.choose_model(Model(provider, name))
    _release(request, ids, run=True)


COMMANDS: dict[str, Handler] = {
    "status": status,
    "stop": stop,
    "steer": steer,
    "new": switch("new"),
    "reset": switch("reset"),
    "model": list_models,
    "sessions": list_sessions,
    "compact": compact,
    "plan": dsh_command("plan"),
    "goal": dsh_command("goal"),
    "get": get,
    "export": export,
}
ACTIONS: dict[str, Handler] = {
    name: COMMANDS[name] for name in ("status", "stop", "new", "model", "compact")
} | {
    "retry": retry,
    "continue": continue_turn,
    "pick_model": pick_model,
    "resume": resume,
    "answer": answer,
    "run_held": run_held,
    "run_held_with": run_held_with,
    "discard_held": discard_held,
}
