"""/get."""

from dsh_telegram import wording
from dsh_telegram.chat import files_out
from dsh_telegram.chat.request import Request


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
