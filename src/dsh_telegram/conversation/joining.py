"""Which messages make one prompt, and which join the running turn. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from dsh_telegram.conversation.work import Prompt, Skill, Switch, Work

# A client cuts a long paste into parts with no marker. All but the last are at least this long.
_PASTE_PART_UNITS = 1990
_TELEGRAM_UNITS = 4096
# Telegram's dates are whole seconds, so a gap of just over one can read as two.
_SAME_BURST_SECONDS = 2
# Messages that were sent apart, and arrive closer than this, have been lying at Telegram.
_SAME_POLL_SECONDS = 0.5
WAIT_FOR_MORE_SECONDS = 1.3


def _is_paste_part(work: Work) -> bool:
    return work.typed_units >= _PASTE_PART_UNITS and not work.forwarded


def is_plain(work: Work) -> bool:
    return isinstance(work, Prompt) and work.kind in ("prompt", "follow_up") and not work.command


def follows(work: Work, earlier: Work | None) -> bool:
    """Whether one person sent both in one go."""
    if not (earlier and isinstance(work, Prompt) and work.kind == "prompt" and not work.command):
        return False
    takes_more = isinstance(earlier, Prompt | Skill) or (isinstance(earlier, Switch) and earlier.first_prompt)
    if not (takes_more and work.sender_id and work.sender_id == earlier.sender_id):
        return False
    if work.is_addition or (work.album and work.album == earlier.album):
        return True
    # A command says how its words are to be taken, which does not hold for the next line that is typed.
    is_more = is_plain(earlier) or _is_paste_part(earlier) or work.forwarded or bool(work.own_files)
    return is_more and abs(work.sent_at - earlier.sent_at) <= _SAME_BURST_SECONDS


def continues_paste(work: Work, earlier: Work | None) -> bool:
    return bool(earlier and _is_paste_part(earlier) and work.typed_units and follows(work, earlier))


def earlier_parts(work: Work, waiting: Sequence[Work]) -> list[Work]:
    """Of an album whose command is in a later caption, where a client puts that of some documents."""
    if is_plain(work) or not isinstance(work, Prompt | Skill | Switch):
        return []
    return [each for each in waiting if is_plain(each) and work.album and each.album == work.album]


def placed(work: Work, waiting: Work | None, turn_of: int | None, is_live: bool) -> Work:
    """New work, as it is queued.

    `waiting` is its sender's last message, if that still waits. `turn_of` is the person whose turn runs.
    Nothing `is_live` in an outage, or while a backlog is read.
    """
    if not (isinstance(work, Prompt) and work.kind == "prompt" and work.sender_id) or work.command == "goal":
        return work
    if waiting and follows(work, waiting):
        # Every part of an album repeats what it replies to.
        return replace(work, files=work.own_files) if work.context == waiting.context else work
    if turn_of == work.sender_id:
        return replace(work, kind="follow_up")
    is_being_prepared = waiting and is_plain(waiting) and not waiting.waited and turn_of is None
    if waiting and is_being_prepared and is_live and not work.command:
        return replace(work, is_addition=work.received_at - waiting.received_at > _SAME_POLL_SECONDS)
    return work


def batch_from(head: Prompt, waiting: Sequence[Work]) -> list[Prompt]:
    """The work that makes one prompt with this. What other people sent in between does not split it."""
    batch = [head]
    for work in waiting:
        if work.id <= head.id or (work.sender_id != head.sender_id and not isinstance(work, Switch)):
            continue
        if not (isinstance(work, Prompt) and follows(work, batch[-1])):
            break
        batch.append(work)
    return batch


def seconds_to_hold(last: Prompt, now: float, joins_turn: bool) -> float:
    """How long more of the same may still arrive. An ordinary short message is never held.

    Further forwards can join a turn as well as the first. Half a paste misleads, and an album may end in /queue.
    """
    if not (_is_paste_part(last) or last.album or (last.forwarded and not joins_turn)):
        return 0
    # One that seems to be from the future, since the clock was set back, has waited enough.
    return max(0, last.received_at + WAIT_FOR_MORE_SECONDS - now) if last.received_at <= now else 0


def prompt_text(batch: Sequence[Prompt]) -> str:
    pieces, contexts = [], {""}
    for work in batch:
        # Every part of an album or paste repeats the same context.
        context = [] if work.context in contexts else [work.context]
        contexts.add(work.context)
        before = context + [file.note for file in work.files if file.is_quoted]
        own = "\n".join(filter(None, [work.text, *(file.note for file in work.own_files)]))
        # DSH reads the first word after /goal, which may be "edit".
        parts = [own, "\n".join(before)] if work.command == "goal" else ["\n".join(before), own]
        pieces.append("\n\n".join(filter(None, parts)))
        # A part that fills a whole message was cut in mid-word; a shorter one, at a break that was dropped.
        pieces.append("" if _is_paste_part(work) and work.typed_units >= _TELEGRAM_UNITS else "\n")
    return "".join(pieces[:-1])
