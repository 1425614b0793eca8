"""What waits in a conversation's queue, and how it is stored."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, Self, get_args

from dsh_telegram.telegram.content import Attachment

_OF_THE_ENTRY = ("id", "received_at", "run_id")


@dataclass(frozen=True)
class File:
    """An attachment, and what became of it."""

    attachment: Attachment
    is_quoted: bool = False  # it is that of the message which was replied to
    note: str = ""  # what the agent is told, once it has been fetched
    images: tuple[tuple[str, str], ...] = ()  # each a name in the spool, and a media type
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class _Queued:
    """Every message becomes this first. Each kind of work starts from it, so none can drop a part."""

    text: str = ""
    context: str = ""  # who speaks, and what they reply to
    files: tuple[File, ...] = ()
    typed_units: int = 0
    album: str | None = None
    forwarded: bool = False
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

    @classmethod
    def of(cls, other: "_Queued", **changes: Any) -> Self:
        """The same message as another kind of work."""
        return cls(**{field.name: getattr(other, field.name) for field in fields(_Queued)} | changes)

    @property
    def own_files(self) -> tuple[File, ...]:
        return tuple(file for file in self.files if not file.is_quoted)

    @property
    def has_content(self) -> bool:
        return bool(self.text or self.files)

    @property
    def command_word(self) -> str:
        """The command that was typed before `text`."""
        return ""

    @property
    def summary(self) -> str:
        """For the user to know it by."""
        content = self.text or ", ".join(file.attachment.name for file in self.own_files)
        return f"/{self.command_word} {content}".strip() if self.command_word else content


@dataclass(frozen=True, kw_only=True)
class Prompt(_Queued):
    """A `follow_up` joins its sender's turn, a `steer` anyone's, and a `queue` none."""

    kind: Literal["prompt", "follow_up", "steer", "queue"] = "prompt"
    command: Literal["", "plan", "goal"] = ""  # DSH's own, which takes the prompt as its argument
    is_addition: bool = False  # to its sender's last message, which was still being got ready
    replies_to_question: bool = False
    again: str = ""  # an exchange, whose prompts come before this one's words
    replaces_turn: bool = False  # one that was just undone for it
    images_checked: bool = False
    expires_at: float | None = None  # a repeating job is skipped after this
    due_at: float | None = None  # a one-off job runs anyway, and says that it is late

    @property
    def command_word(self) -> str:
        return self.command

    @property
    def unfetched(self) -> list[File]:
        return [file for file in self.files if not file.note]

    @property
    def images(self) -> list[tuple[str, str]]:
        return [image for file in self.files for image in file.images]

    @property
    def failed(self) -> bool:
        """None of the files that it was sent for could be had."""
        return bool(self.own_files) and all(file.failed for file in self.own_files)


@dataclass(frozen=True, kw_only=True)
class Skill(_Queued):
    """A command that the bridge does not know, with its argument as `text`. Only an open session can tell more."""

    kind: Literal["skill"] = "skill"
    name: str
    nearest_command: str = ""
    is_for_us: bool = True  # in a group, it may be another bot's

    @property
    def command_word(self) -> str:
        return self.name

    def as_prompt(self, skill_name: str) -> Prompt:
        return Prompt.of(self, kind="queue", text=f"/{skill_name} {self.text}".strip())


@dataclass(frozen=True, kw_only=True)
class DshCommand(_Queued):
    """One of DSH's own, with its whole line as `text`."""

    kind: Literal["command"] = "command"


@dataclass(frozen=True, kw_only=True)
class ModelChoice(_Queued):
    """A model's name as it was typed, in `text`. Only DSH can tell which is meant."""

    kind: Literal["model"] = "model"

    @property
    def command_word(self) -> str:
        return "model"


@dataclass(frozen=True, kw_only=True)
class ShellCommand(_Queued):
    kind: Literal["sh"] = "sh"

    @property
    def command_word(self) -> str:
        return "sh"


SwitchKind = Literal[
    "new",
    "reset",
    "resume",
    "project",
    "undo",
    "redo",
    "retry",
    "edit",
    "rewind",
    "run",
    "desk",
    "copy",
    "hand_over",
]


@dataclass(frozen=True, kw_only=True)
class Switch(_Queued):
    """To another session.

    One that is resumed has its title as `text`, and a project its name. A new one has its first prompt, and
    so has an edit. Those that go back name their `exchange`: a rewind leaves the files as they are.
    A job's run begins with one, of which nothing is said. Handing over to the desk stays in the same session.
    """

    kind: SwitchKind
    session_id: str = ""
    project: str = ""
    exchange: str = ""
    despite_doubt: bool = False  # files are taken back that may not be the exchange's alone
    model: list[Any] | None = None  # to go on with: its provider, name and effort

    @property
    def first_prompt(self) -> Prompt | None:
        if self.kind == "retry":
            return Prompt.of(self, kind="queue", again=self.exchange, replaces_turn=True)
        has_prompt = self.kind in ("new", "reset", "edit") and self.has_content
        return Prompt.of(self, replaces_turn=self.kind == "edit") if has_prompt else None

    def without_prompt(self) -> "Switch":
        return replace(self, kind="undo" if self.exchange else self.kind, text="", files=())


Work = Prompt | Skill | DshCommand | ModelChoice | ShellCommand | Switch

_TYPES: dict[str, type[Work]] = {
    **dict.fromkeys(("prompt", "follow_up", "steer", "queue"), Prompt),
    "skill": Skill,
    "command": DshCommand,
    "model": ModelChoice,
    "sh": ShellCommand,
    **dict.fromkeys(get_args(SwitchKind), Switch),
}


def goes_first(work: Work) -> bool:
    """What waits must not run on top of a turn that is being taken back."""
    return (
        bool(work.exchange) if isinstance(work, Switch) else isinstance(work, Prompt) and work.replaces_turn
    )


def dump(work: Work) -> dict[str, Any]:
    values = asdict(work)
    stored = (field for field in fields(work) if field.name not in _OF_THE_ENTRY)
    return {"kind": work.kind} | {f.name: values[f.name] for f in stored if values[f.name] != f.default}


def load(payload: dict[str, Any], id: int, received_at: float, run_id: int | None) -> Work:
    values: dict[str, Any] = payload | {"files": tuple(map(_load_file, payload.get("files", ())))}
    return _TYPES[payload["kind"]](**values, id=id, received_at=received_at, run_id=run_id)


def _load_file(stored: dict[str, Any]) -> File:
    attachment, images = Attachment(**stored["attachment"]), tuple(map(tuple, stored.get("images", ())))
    return replace(File(**stored), attachment=attachment, images=images)


def edited(old: Work, new: Work) -> Work:
    """What an edited message makes, in the place of what it made before. No file is fetched twice."""
    fetched = {file.attachment.identity: file for file in old.files}
    files = tuple(fetched.get(file.attachment.identity, file) for file in new.files)
    new = replace(new, id=old.id, files=files, waited=old.waited, confirmed=old.confirmed)
    if isinstance(old, Prompt) and isinstance(new, Prompt):
        kind = old.kind if (old.kind, new.kind) == ("follow_up", "prompt") else new.kind
        is_checked = old.images_checked and files == old.files
        return replace(new, kind=kind, is_addition=old.is_addition, images_checked=is_checked)
    return new
