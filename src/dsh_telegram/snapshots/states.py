"""What a path can be, and how one state follows another."""

import hashlib
import os
import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

PERMISSIONS = 0o777
BINARY = -1  # in place of a number of lines


class Kind(IntEnum):
    """The numbers are stored."""

    FILE = 1
    LINK = 2
    FOLDER = 3
    NOT_KEPT = 4  # a file that is too large, or unreadable
    UNCOVERED = 5  # an ignored or unreadable folder, a socket, a pipe or a device
    REPOSITORY = 6  # a `.git`


class State(NamedTuple):
    kind: Kind
    mode: int = 0
    lines: int = 0
    digest: bytes = b""  # of the content, or of what stands in for content that is not kept


class Step(NamedTuple):
    before: State | None
    after: State | None


# A path has several steps only if someone else changed it between them.
Record = dict[str, list[Step]]


class Stamp(NamedTuple):
    """What `stat` tells of a file. While it stays the same, the content need not be read again."""

    mode: int
    size: int
    modified: float
    inode: int
    changed: float

    @classmethod
    def unpack(cls, packed: bytes) -> "Stamp":
        return cls(*_STAMP.unpack(packed))


_STAMP = struct.Struct("<IQdQd")


def packed_stamp(status: os.stat_result) -> bytes:
    return _STAMP.pack(status.st_mode, status.st_size, status.st_mtime, status.st_ino, status.st_ctime)


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def state_of(kind: Kind, mode: int, content: bytes) -> State:
    unended_line = bool(content) and not content.endswith(b"\n")
    lines = BINARY if b"\0" in content[:8000] else content.count(b"\n") + unended_line
    return State(kind, mode & PERMISSIONS if kind is Kind.FILE else 0, lines, digest_of(content))


def is_a(state: State | None, *kinds: Kind) -> bool:
    return state is not None and state.kind in kinds


def followed_by(steps: Sequence[Step], step: Step) -> list[Step]:
    if steps and steps[-1].after == step.before:
        joined = [*steps[:-1], Step(steps[-1].before, step.after)]
    elif steps and steps[0].before == step.before:
        joined = [step]  # the earlier ones were taken back
    else:
        joined = [*steps, step]
    return [each for each in joined if each.before != each.after]


def child_of(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def displayable(path: str) -> str:
    text = os.fsencode(path).decode(errors="backslashreplace")
    return text.translate(_ESCAPES)


_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
