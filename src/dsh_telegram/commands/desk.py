"""Going between the phone and DSH's own interface at the computer."""

import asyncio
import time
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.conversation.state import Activity
from dsh_telegram.conversation.switching import COPY_ACTION, tell_it_is_the_desks
from dsh_telegram.conversation.work import Switch
from dsh_telegram.harness.client import PATIENCE_SECONDS
from dsh_telegram.harness.errors import HarnessError
from dsh_telegram.render.text import Text, as_text, mend_surrogates
from dsh_telegram.view.replies import Button

JOIN_ACTION, HAND_OVER_ACTION = "join_desk", "hand_over"
_SESSIONS_LISTED = 8
_LISTING_SECONDS = 10


async def listing(request: Request, current_id: str) -> tuple[Text | None, list[Button]]:
    """The desk's part of /sessions."""
    harness = request.conversation.surroundings.harness
    try:
        async with asyncio.timeout(_LISTING_SECONDS):
            await harness.started()
            found = await harness.desk_sessions(
                [*request.store.sessions.own_ids(), current_id], _SESSIONS_LISTED
            )
    except (HarnessError, TimeoutError) as error:
        return as_text(wording.desk.cannot_list(error)), []
    lines, buttons, now = [], [], time.time()
    for number, session in enumerate(found, 1):
        title = wording.brief(mend_surrogates(session.title))
        lines.append(
            wording.desk.entry(
                number, title, session.project.name, now - session.changed_at, session.is_running
            )
        )
        buttons.append(
            Button(
                wording.desk.join_button(number, title),
                JOIN_ACTION,
                [session.id, title, str(session.project)],
            )
        )
    return wording.desk.listing(lines) if lines else None, buttons


async def join(request: Request) -> None:
    session_id, title, project = request.value
    if not request.conversation.scope().sees_desk:
        return request.reply(wording.desk.turned_off())
    work = Switch(kind="desk", text=title, session_id=session_id, project=str(Path(project).resolve()))
    return request.enqueue(work, wording.asks.answered([title]))


async def copy(request: Request) -> None:
    current = request.store.sessions.current(request.conversation.replies.conversation_id)
    if current and current.id == request.value:
        request.enqueue(Switch(kind="copy", session_id=current.id), wording.desk.copy_button())
    else:
        with request.settling():
            request.close_card(wording.turns.other_session())


async def hand_over(request: Request) -> None:
    conversation = request.conversation
    record = request.store.sessions.current(conversation.replies.conversation_id)
    if not (record and record.title):
        return request.reply(wording.sessions.nothing_to_export())
    if conversation.scope().is_attached or not conversation.surroundings.harness.has_desk:
        return request.enqueue(Switch(kind="hand_over"))
    await asyncio.wait_for(conversation.session.opened(), PATIENCE_SECONDS)
    title = mend_surrogates(await conversation.session.call("showAtDesk") or record.title)
    # The host should hold it: a page needs reloading once the bridge closes the agent that it shows.
    if conversation.activity is Activity.IDLE and not conversation.follower.background.total:
        return request.enqueue(Switch(kind="hand_over", text=title))
    # The web host is this very DSH, and shares the live agent. So nothing need stop.
    return request.reply(
        wording.desk.handed_over(title, conversation.scope().project.name, is_running_there=True)
    )


def unless_attached(handler: Handler) -> Handler:
    """For what would change a session of the desk's, or needs the bridge's record of it."""

    async def guarded(request: Request) -> None:
        conversation = request.conversation
        if conversation.scope().is_attached and not conversation.is_switching:
            with request.settling() as replies:
                tell_it_is_the_desks(request.store, replies)
        else:
            await handler(request)

    return guarded


ACTIONS: dict[str, Handler] = {JOIN_ACTION: join, COPY_ACTION: copy, HAND_OVER_ACTION: hand_over}
