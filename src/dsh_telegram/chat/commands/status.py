"""/status."""

import asyncio
import contextlib
import time

from dsh_telegram import wording
from dsh_telegram.chat.replies import Button
from dsh_telegram.chat.request import Request
from dsh_telegram.harness.link import HarnessError

_STATUS_SECONDS = 1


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
        waiting=conversation.queue.count("waiting"),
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
