"""Starting, resuming, compacting and exporting sessions."""

import asyncio
from datetime import datetime

from dsh_telegram import wording
from dsh_telegram.commands import desk
from dsh_telegram.commands.request import Request
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.state import Activity
from dsh_telegram.conversation.work import DshCommand, Switch
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.client import PATIENCE_SECONDS
from dsh_telegram.render.text import paragraphs
from dsh_telegram.store.retention import SESSIONS_LISTED
from dsh_telegram.view.replies import Button


async def new(request: Request) -> None:
    request.enqueue(Switch.of(request.prompt, kind="new"), outcome=wording.sessions.new_button())


async def reset(request: Request) -> None:
    request.enqueue(Switch.of(request.prompt, kind="reset"))


async def resume(request: Request) -> None:
    session_id, title = request.value
    request.enqueue(Switch(kind="resume", text=title, session_id=session_id), wording.asks.answered([title]))


async def try_again(request: Request) -> None:
    with request.settling():
        request.close_card(wording.sessions.try_again_button())
        request.conversation.session.unblock()


async def compact(request: Request) -> None:
    if request.conversation.activity is Activity.IDLE:
        request.enqueue(DshCommand.of(request.prompt, text="/compact", files=()))
    else:
        request.reply(wording.sessions.compact_busy())


async def offer(settings: Settings, request: Request) -> None:
    await request.after_switches()
    scope = request.conversation.scope()
    sessions, conversation_id = request.store.sessions, request.conversation.replies.conversation_id
    current = sessions.current(conversation_id)
    buttons = [
        Button(
            wording.sessions.label(record.title or "", datetime.fromtimestamp(record.used_at, settings.zone)),
            "resume",
            [record.id, record.title],
        )
        for record in sessions.used(conversation_id, scope.chosen_project, settings.cwd, SESSIONS_LISTED)
        if not current or record.id != current.id
    ]
    at_desk, more = (
        await desk.listing(request, current.id if current else "") if scope.sees_desk else (None, [])
    )
    text = wording.sessions.which() if buttons or more else wording.sessions.none_earlier()
    request.show(paragraphs(text, at_desk), [[button] for button in more + buttons], "sessions")


async def export(request: Request) -> None:
    session, replies = request.conversation.session, request.conversation.replies
    await request.conversation.surroundings.harness.started()
    await asyncio.wait_for(session.opened(), PATIENCE_SECONDS)
    transcript: list[tuple[str, str]] = []
    cursor = 0
    while cursor is not None:
        page = await session.call("transcript", cursor=cursor)
        transcript += page["passages"]
        cursor = page["next"]
    if not transcript:
        return request.reply(wording.sessions.nothing_to_export())
    file = await asyncio.to_thread(
        lambda: replies.document(wording.sessions.EXPORT_FILE, wording.sessions.exported(transcript))
    )
    with request.settling():
        return replies.post([file], rank=Rank.REPLY)
