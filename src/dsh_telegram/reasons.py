"""Why a file could not be sent or taken in, or the sandbox not be used. `wording` has the sentences."""

from enum import Enum, auto


class Reason(Enum):
    MISSING = auto()
    OUTSIDE_PROJECT = auto()
    FOLDER = auto()
    EMPTY = auto()
    TOO_BIG = auto()
    TOO_BIG_FOR_SERVER = auto()
    OUT_OF_REACH = auto()
    FORBIDDEN_IN_CHAT = auto()
    KEEPS_FAILING = auto()
    NOT_A_FOLDER = auto()
    NOT_AN_IMAGE = auto()
    DAMAGED_IMAGE = auto()
    TOO_MANY_PIXELS = auto()
    NO_TRANSCRIBER = auto()
    NO_SPEECH = auto()
    ENDPOINT_REFUSED = auto()
    ENDPOINT_FAILED = auto()
    WHISPER_FAILED = auto()
    OTHER = auto()


class FileProblem(Exception):
    """`detail` is a name, or the words of whatever failed. `limit` is in bytes or pixels."""

    def __init__(self, reason: Reason, detail: str = "", limit: int = 0) -> None:
        super().__init__(f"{reason.name} {detail}".strip())
        self.reason, self.detail, self.limit = reason, detail, limit

    @classmethod
    def of(cls, error: Exception) -> "FileProblem":
        # A system error's whole text would name our own paths.
        return cls(Reason.OTHER, getattr(error, "strerror", None) or str(error))


class Flaw(Enum):
    """Why the sandbox cannot be trusted."""

    NO_BUBBLEWRAP = auto()
    NO_NSENTER = auto()
    APPARMOR = auto()
    CANNOT_START = auto()
    LEAKS = auto()


class SandboxProblem(Exception):
    def __init__(self, flaw: Flaw, detail: str = "") -> None:
        super().__init__(f"{flaw.name} {detail}".strip())
        self.flaw, self.detail = flaw, detail
