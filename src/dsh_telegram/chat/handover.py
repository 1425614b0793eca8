"""Giving work to DSH. It is marked as running first, so that it never runs twice."""

from dsh_telegram import wording
from dsh_telegram.chat.queue import Queue
from dsh_telegram.chat.replies import Replies
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.session import Session
from dsh_telegram.chat.work import Work, prompt_text

MAX_PROMPT_CHARACTERS = 200_000


async def prompt(
    services: Services, replies: Replies, queue: Queue, session: Session, batch: list[Work], steer: bool
) -> None:
    head, typed = batch[0], prompt_text(batch)
    queue.clear_reactions(batch)
    if all(work.failed for work in batch):
        queue.move(batch, "done")  # each has had its notice
        return
    if len(typed) > MAX_PROMPT_CHARACTERS:
        queue.finish(batch, wording.prompt_too_long(MAX_PROMPT_CHARACTERS))
        return
    text = services.api.without_token(typed)
    images = [
        {"path": str(services.spool.path(w.image)), "mediaType": w.image_type} for w in batch if w.image
    ]
    with services.store.transaction():
        queue.move(batch, "running", run_id=head.id)
        if text != typed and not head.tries:
            replies.say(wording.TOKEN_WITHHELD, head.message_id)
    for reason in await session.call("prompt", id=head.id, text=text, images=images, steer=steer):
        replies.say(wording.image_refused(reason), head.message_id)


async def command(services: Services, queue: Queue, session: Session, work: Work) -> None:
    """One of DSH's own commands."""
    queue.move([work], "running")
    queue.clear_reactions([work])
    if compacts := work.text == "/compact":
        session.show_activity()
    before = await session.call("contextTokens") if compacts else 0
    result = await session.call("command", line=services.api.without_token(work.text))
    after = await session.call("contextTokens") if compacts else 0
    if result is None:
        notice = wording.command_missing(work.text)
    elif result["kind"] == "error":
        notice = wording.command_failed(result["text"])
    else:
        notice = wording.compacted(before, after) if after < before else result.get("text") or wording.DONE
    queue.finish([work], notice)
