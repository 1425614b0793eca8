"""How a finished turn reaches the chat."""

import time

from dsh_telegram import wording
from dsh_telegram.chat.queue import Queue
from dsh_telegram.chat.replies import Button, Replies
from dsh_telegram.chat.services import Role, Services
from dsh_telegram.chat.turn import Turn
from dsh_telegram.chat.work import Work
from dsh_telegram.harness.events import TurnEnded
from dsh_telegram.render.text import Text, paragraphs

RESULT_CARD = "result"
_CAN_CONTINUE = ("interrupted", "max-tokens", "timeout")


async def deliver(
    services: Services,
    replies: Replies,
    queue: Queue,
    role: Role,
    session_id: str,
    turn: Turn,
    end: TurnEnded,
) -> None:
    """The answer, the cursor and the end of its prompts are stored in one step, or not at all."""
    store = services.store
    source = turn.answer_source()
    prompts = [work for work in queue.of("running") if work.run_id in turn.prompt_ids]
    prompt = prompts[0] if prompts else Work("prompt")
    lateness = time.time() - prompt.due_at if prompt.due_at else 0
    heading = wording.job_heading(role.label, lateness) if role.label else None
    answer = await replies.long_text(source, turn.answer, wording.ANSWER_FILE, heading) if source else []
    ending = _ending(services, turn, end, said=bool(answer), asked=bool(prompts))
    if end.failure:
        services.health.report(f"A turn failed: {end.failure.code} {end.failure.status or ''}".strip())
    with store.transaction(synced=False):
        store.sessions.advance(session_id, end.cursor)
        queue.move(prompts, "done")
        if answer:
            # Where other messages lie between, say which one this answers.
            needs_pointer = prompt.waited or replies.address.chat_id < 0 or queue.count("waiting")
            card = store.cards.add(replies.conversation_id, RESULT_CARD, source) if role.unattended else None
            replies.post(answer, prompt.message_id if needs_pointer else None, card.id if card else None)
        if ending and end.kind in _CAN_CONTINUE:
            button = Button(wording.CONTINUE, "continue", session_id)
            replies.card(paragraphs(heading, ending), [[button]], reply_to=prompt.message_id)
        elif ending:
            replies.say(paragraphs(heading, ending), prompt.message_id)
        if prompts:
            role.on_outcome(end.kind)


def _ending(services: Services, turn: Turn, end: TurnEnded, said: bool, asked: bool) -> Text | str | None:
    if end.failure:
        return wording.model_failed(end.failure, turn.retries)
    match end.kind:
        case "interrupted" if asked or turn.began_work:
            return wording.INTERRUPTED
        case "max-tokens":
            return wording.OUTPUT_LIMIT
        case "timeout":
            return wording.timed_out(services.settings.turn_timeout_minutes)
        # /stop ends the prompt and says so itself. This stop came from elsewhere, such as DSH's interface.
        case "aborted" if asked:
            return wording.STOPPED_HERE
        case "blocked" if asked:
            return wording.BLOCKED
        case "completed" if asked and not said:
            return wording.EMPTY_ANSWER
    return None
