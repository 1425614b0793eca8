"""What the snapshots tell of a turn, as plain values. A path is relative to the project, with `/`."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal


class Gap(Enum):
    """Why a turn cannot be seen or undone."""

    TOO_MANY_FILES = auto()
    TOO_MANY_BYTES = auto()
    EXPIRED = auto()  # by age, or to make room
    FAILED = auto()


class NotRecorded(Exception):
    def __init__(self, gap: Gap, detail: str = "") -> None:
        super().__init__(f"{gap.name} {detail}".strip())
        self.gap, self.detail = gap, detail


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    kind: Literal["added", "changed", "deleted"]
    # A link's lines are its target. One that was `too large` to keep is known only to have been there.
    form: Literal["text", "binary", "link", "too large"] = "text"
    added: int = 0  # lines
    removed: int = 0
    modes: tuple[int, int] | None = None  # the permission bits before and after, if they differ


@dataclass(frozen=True, slots=True)
class Changes:
    files: tuple[FileChange, ...] = ()  # by path
    moved_git: bool = False  # a repository got a commit, or another HEAD


@dataclass(frozen=True, slots=True)
class Hunk:
    old_start: int  # counted from 1
    new_start: int
    # Each starts with " ", "+", "-", or "\\" for a missing last line end; none has its "\n".
    lines: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FileDiff:
    change: FileChange
    hunks: tuple[Hunk, ...] = ()
    is_cut: bool = False  # some or all of its hunks are left out, for their size


@dataclass(frozen=True, slots=True)
class Plan:
    """What an undo or a redo would do, or did."""

    written: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    # These are left alone.
    changed_since: tuple[str, ...] = ()
    not_kept: tuple[str, ...] = ()  # too large
    failed: tuple[str, ...] = ()  # the system refused
    doubtful: tuple[str, ...] = ()  # it may be someone else's work, or an only copy
