"""/get, and Retry on what could not be sent."""

import asyncio
import contextlib

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.errors import HarnessError
from dsh_telegram.reasons import FileProblem

_OPENING_SECONDS = 3


async def get(request: Request) -> None:
    conversation, name = request.conversation, request.prompt.text
    if not name:
        return request.reply(wording.commands.get_usage())
    await request.after_switches()
    conversation.checked_project()
    session = request.store.sessions.current(conversation.replies.conversation_id)
    if session and session.created and not conversation.surroundings.harness.outage:
        # Only the session knows where the agent has moved to. A file can be had without it too.
        with contextlib.suppress(TimeoutError, HarnessError):
            await asyncio.wait_for(conversation.session.opened(), _OPENING_SECONDS)
    try:
        writes = await conversation.handouts.named(name, session.id if session else "")
    except FileProblem as problem:
        return request.reply(wording.files.not_sent(name, problem), series="not sent")
    with request.settling() as replies:
        return replies.post(writes, rank=Rank.REPLY)


async def resend(request: Request) -> None:
    with request.settling() as replies:
        request.close_card(
            wording.delivery.retrying() if replies.resend() else wording.delivery.nothing_to_retry()
        )
