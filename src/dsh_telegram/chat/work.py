"""What waits in a conversation's queue, and which messages belong together."""

import time
from dataclasses import dataclass, fields
from typing import Any, Literal

from dsh_telegram.store.inbox import Entry

# A client cuts a long paste into parts with no marker. All but the last are at least this long.
_PASTE_PART_UNITS = 1990
_TELEGRAM_UNITS = 4096
# Telegram's dates are whole seconds, so a gap of just over one can read as two.
_SAME_BURST_SECONDS = 2
_WAIT_FOR_MORE_SECONDS = 1.3

Kind = Literal["prompt", "steer", "command", "new", "reset", "resume"]
SWITCHES = ("new", "reset", "resume")


@dataclass(frozen=True)
class Work:
    kind: Kind
    text: str = ""
    context: str = ""  # who speaks, and what they reply to
    message_id: int | None = None
    sender_id: int = 0
    sent_at: float = 0
    typed_units: int = 0
    album: str | None = None
    forwarded: bool = False
    session_id: str = ""  # the one to resume
    expires_at: float | None = None  # a repeating job is skipped after this
    due_at: float | None = None  # a one-off job runs anyway, and says that it is late
    waited: bool = False
    confirmed: bool = False  # the user was asked whether it is still wanted
    tries: int = 0
    # The attachment, until it is fetched; then what became of it.
    attachment: dict[str, str] | None = None
    note: str = ""
    image: str | None = None
    image_type: str = ""
    image_checked: bool = False
    failed: bool = False

    # Not stored in the payload: they are the inbox entry's.
    id: int = 0
    received_at: float = 0
    run_id: int | None = None

    def dump(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}

    @classmethod
    def load(cls, entry: Entry) -> "Work":
        return cls(**entry.payload, id=entry.id, received_at=entry.received_at, run_id=entry.run_id)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time()

    @property
    def is_paste_part(self) -> bool:
        return self.typed_units >= _PASTE_PART_UNITS and not self.forwarded

    def follows(self, earlier: "Work") -> bool:
        """Whether the user sent both in one go."""
        if not (
            self.kind == earlier.kind == "prompt" and self.sender_id and self.sender_id == earlier.sender_id
        ):
            return False
        if self.album and self.album == earlier.album:
            return True
        is_text = self.typed_units and not (self.attachment or self.note)
        in_one_burst = abs(self.sent_at - earlier.sent_at) <= _SAME_BURST_SECONDS
        return in_one_burst and (self.forwarded or bool(earlier.is_paste_part and is_text))


def first_batch(queue: list[Work]) -> list[Work]:
    """The work at the head of a queue that makes one prompt."""
    size = 1
    while size < len(queue) and queue[size].follows(queue[size - 1]):
        size += 1
    return queue[:size]


def seconds_to_hold(last: Work, now: float) -> float:
    """How long more of the same may still arrive. An ordinary short message is never held."""
    if last.kind != "prompt" or not (last.album or last.forwarded or last.is_paste_part):
        return 0
    return max(0, min(_WAIT_FOR_MORE_SECONDS, last.received_at + _WAIT_FOR_MORE_SECONDS - now))


def prompt_text(batch: list[Work]) -> str:
    # Every part of an album or paste repeats the same context.
    pieces = [context + "\n\n" for context in dict.fromkeys(work.context for work in batch) if context]
    for work in batch:
        pieces.append("\n".join(filter(None, [work.text, work.note])))
        # A part that fills a whole message was cut in mid-word; a shorter one, at a break that was dropped.
        pieces.append("" if work.is_paste_part and work.typed_units >= _TELEGRAM_UNITS else "\n")
    return "".join(pieces[:-1])
