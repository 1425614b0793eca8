"""/get, and Retry on what could not be sent."""

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.delivery.order import Rank
from dsh_telegram.files.outgoing import Packer
from dsh_telegram.harness.errors import ProjectGone
from dsh_telegram.reasons import FileProblem


async def get(packer: Packer, request: Request) -> None:
    conversation = request.conversation
    if not (name := request.argument.strip("`\"'“”")):
        return request.reply(wording.commands.get_usage())
    if not (project := conversation.scope().project).is_dir():
        raise ProjectGone(project)
    try:
        thread_id = conversation.replies.address.thread_id
        session = request.store.sessions.current(conversation.replies.conversation_id)
        folder, path = conversation.confinement.place_of(name, project, session.id if session else "")
        writes = await packer.pack(folder, path, thread_id, as_photo=False)
    except FileProblem as problem:
        return request.reply(wording.files.not_sent(name, problem), series="not sent")
    with request.settling() as replies:
        return replies.post(writes, rank=Rank.REPLY)


async def resend(request: Request) -> None:
    with request.settling() as replies:
        request.close_card(
            wording.delivery.retrying() if replies.resend() else wording.delivery.nothing_to_retry()
        )
