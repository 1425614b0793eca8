"""What can go wrong with DSH. `wording` has the sentences.

HarnessError            a request failed, and the message is DSH's own
├── LinkClosed          DSH is not running
├── DiskFull            under its logs
├── SessionInUse        another process holds it
├── SessionMissing
├── OtherProject        the session was made in another folder
├── ProjectUnfit        it is gone, or may not be worked in
├── ModelNotAllowed     a job's, which the settings no longer offer
├── DeskClosed          the session is the desk's, and the chat may no longer open those
└── BridgeFailed        a bug of ours

Declined                our answer to a request of DSH's; the message is for the agent
"""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from dsh_telegram.config.projects import Unfit

DISK_FULL_CODES = ("ENOSPC", "EDQUOT")


class HarnessError(Exception):
    pass


class LinkClosed(HarnessError):
    pass


class DiskFull(HarnessError):
    pass


class SessionInUse(HarnessError):
    pass


class SessionMissing(HarnessError):
    pass


class OtherProject(HarnessError):
    def __init__(self, was: Path, now: Path) -> None:
        super().__init__(was, now)
        self.was, self.now = was, now


class ProjectUnfit(HarnessError):
    def __init__(self, project: Path, reason: Unfit = Unfit.GONE) -> None:
        super().__init__(project, reason)
        self.project, self.reason = project, reason


class ModelNotAllowed(HarnessError):
    pass


class DeskClosed(HarnessError):
    pass


class BridgeFailed(HarnessError):
    pass


class Declined(Exception):
    pass


_BY_CODE: dict[str, type[HarnessError]] = {
    "SessionAlreadyOwnedError": SessionInUse,
    "session/writer-held": SessionInUse,
    "session/not-found": SessionMissing,
    "SessionPersistenceNotFoundError": SessionMissing,
    **dict.fromkeys(DISK_FULL_CODES, DiskFull),
}


def classify(message: str) -> HarnessError:
    """The plugin puts the error's code or class in front of its message."""
    code, _, detail = message.partition(": ")
    return _BY_CODE.get(code, HarnessError)(detail or message)


class Ending(Enum):
    NOT_STARTED = auto()
    SLOW_TO_START = auto()
    EXITED = auto()
    HUNG = auto()
    STUCK_IN_TURN = auto()


@dataclass(frozen=True)
class Outage:
    """Why the runtime is not running. `detail` is what it or the system last said."""

    ending: Ending
    detail: str = ""
    status: int | None = None
