"""Starting, resuming, compacting and exporting sessions."""

import asyncio
from datetime import datetime

from dsh_telegram import wording
from dsh_telegram.chat.replies import Button
from dsh_telegram.chat.request import Handler, Request
from dsh_telegram.chat.work import Kind, Work

_SESSIONS_LISTED = 20


def switch(kind: Kind) -> Handler:
    async def handle(request: Request) -> None:
        request.enqueue(Work(kind), outcome=wording.NEW)

    return handle


async def retry(request: Request) -> None:
    with request.settling():
        request.close_card(wording.TRY_AGAIN)
        request.conversation.try_again()


async def compact(request: Request) -> None:
    if request.conversation.is_working or request.conversation.queue.count("waiting"):
        request.reply(wording.COMPACT_BUSY)
    else:
        request.enqueue(Work("command", "/compact"))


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
    await request.session_open()
    transcript = await conversation.session.call("transcript")
    if not transcript:
        return request.reply(wording.NOTHING_TO_EXPORT)
    file = await asyncio.to_thread(
        lambda: conversation.replies.document(wording.EXPORT_FILE, wording.exported(transcript))
    )
    with request.settling() as replies:
        return replies.post([file])
