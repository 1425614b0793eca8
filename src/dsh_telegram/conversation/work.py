"""What waits in a conversation's queue, and which messages belong together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from dsh_telegram.telegram.content import Attachment

# A client cuts a long paste into parts with no marker. All but the last are at least this long.
_PASTE_PART_UNITS = 1990
_TELEGRAM_UNITS = 4096
# Telegram's dates are whole seconds, so a gap of just over one can read as two.
_SAME_BURST_SECONDS = 2
_WAIT_FOR_MORE_SECONDS = 1.3
_OF_THE_ENTRY = ("id", "received_at", "run_id")


@dataclass(frozen=True, kw_only=True)
class _Queued:
    text: str = ""
    message_id: int | None = None
    sender_id: int = 0
    sent_at: float = 0
    waited: bool = False
    confirmed: bool = False  # the user was asked whether it is still wanted
    tries: int = 0

    # Not stored in the payload: they are the inbox entry's.
    id: int = 0
    received_at: float = 0
    run_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class Prompt(_Queued):
    kind: Literal["prompt", "steer"] = "prompt"
    context: str = ""  # who speaks, and what they reply to
    typed_units: int = 0
    album: str | None = None
    forwarded: bool = False
    expires_at: float | None = None  # a repeating job is skipped after this
    due_at: float | None = None  # a one-off job runs anyway, and says that it is late
    # The attachment, until it is fetched; then what became of it.
    attachment: Attachment | None = None
    note: str = ""
    image: str | None = None
    image_type: str = ""
    image_checked: bool = False
    failed: bool = False

    @property
    def is_paste_part(self) -> bool:
        return self.typed_units >= _PASTE_PART_UNITS and not self.forwarded

    def follows(self, earlier: "Work | None") -> bool:
        """Whether the user sent both in one go."""
        if isinstance(earlier, Skill):
            earlier = earlier.as_prompt(earlier.name)
        if not (isinstance(earlier, Prompt) and self.kind == earlier.kind == "prompt"):
            return False
        if not self.sender_id or self.sender_id != earlier.sender_id:
            return False
        if self.album and self.album == earlier.album:
            return True
        is_text = self.typed_units and not (self.attachment or self.note)
        in_one_burst = abs(self.sent_at - earlier.sent_at) <= _SAME_BURST_SECONDS
        return in_one_burst and (self.forwarded or bool(earlier.is_paste_part and is_text))


@dataclass(frozen=True, kw_only=True)
class Skill(_Queued):
    """A command that the bridge does not know, with its argument as `text`. Only an open session can tell more."""

    kind: Literal["skill"] = "skill"
    name: str
    context: str = ""
    typed_units: int = 0
    nearest_command: str = ""
    is_for_us: bool = True  # in a group, it may be another bot's

    def as_prompt(self, skill_name: str) -> Prompt:
        shared = {field.name: getattr(self, field.name) for field in fields(_Queued)}
        shared["text"] = f"/{skill_name} {self.text}".strip()
        return Prompt(**shared, context=self.context, typed_units=self.typed_units)


@dataclass(frozen=True, kw_only=True)
class DshCommand(_Queued):
    """One of DSH's own, with its whole line as `text`."""

    kind: Literal["command"] = "command"


@dataclass(frozen=True, kw_only=True)
class Switch(_Queued):
    """To another session. One that is resumed has its title as `text`."""

    kind: Literal["new", "reset", "resume"]
    session_id: str = ""


Work = Prompt | Skill | DshCommand | Switch

_TYPES: dict[str, type[Work]] = {
    "prompt": Prompt,
    "steer": Prompt,
    "skill": Skill,
    "command": DshCommand,
    "new": Switch,
    "reset": Switch,
    "resume": Switch,
}


def dump(work: Work) -> dict[str, Any]:
    values = asdict(work)
    stored = (field for field in fields(work) if field.name not in _OF_THE_ENTRY)
    return {"kind": work.kind} | {f.name: values[f.name] for f in stored if values[f.name] != f.default}


def load(payload: dict[str, Any], id: int, received_at: float, run_id: int | None) -> Work:
    if attachment := payload.get("attachment"):
        payload = payload | {"attachment": Attachment(**attachment)}
    return _TYPES[payload["kind"]](**payload, id=id, received_at=received_at, run_id=run_id)


def first_batch(head: Prompt, rest: Sequence[Work]) -> list[Prompt]:
    """The work at the head of a queue that makes one prompt."""
    batch = [head]
    for work in rest:
        if not (isinstance(work, Prompt) and work.follows(batch[-1])):
            break
        batch.append(work)
    return batch


def seconds_to_hold(last: Prompt, now: float) -> float:
    """How long more of the same may still arrive. An ordinary short message is never held."""
    if last.kind != "prompt" or not (last.album or last.forwarded or last.is_paste_part):
        return 0
    # One that seems to be from the future, since the clock was set back, has waited enough.
    return max(0, last.received_at + _WAIT_FOR_MORE_SECONDS - now) if last.received_at <= now else 0


def prompt_text(batch: Sequence[Prompt]) -> str:
    # Every part of an album or paste repeats the same context.
    pieces = [context + "\n\n" for context in dict.fromkeys(work.context for work in batch) if context]
    for work in batch:
        pieces.append("\n".join(filter(None, [work.text, work.note])))
        # A part that fills a whole message was cut in mid-word; a shorter one, at a break that was dropped.
        pieces.append("" if work.is_paste_part and work.typed_units >= _TELEGRAM_UNITS else "\n")
    return "".join(pieces[:-1])
