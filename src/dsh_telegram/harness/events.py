"""What happens in a session."""

from dataclasses import dataclass, replace
from typing import Any

from dsh_telegram.harness.errors import DISK_FULL_CODES


@dataclass(frozen=True, slots=True)
class TurnStarted:
    pass


@dataclass(frozen=True, slots=True)
class PromptTaken:
    id: int


@dataclass(frozen=True, slots=True)
class PromptReturned:
    """No turn took it, so the model has not seen it."""

    id: int


@dataclass(frozen=True, slots=True)
class AttemptStarted:
    """A model request began. After a failed one, the text starts again."""


@dataclass(frozen=True, slots=True)
class Words:
    text: str


@dataclass(frozen=True, slots=True)
class Said:
    """The whole of what `Words` spelled out."""

    text: str
    calls_tools: bool


@dataclass(frozen=True, slots=True)
class ToolCalled:
    name: str
    input: dict[str, str]  # the start of each text argument


@dataclass(frozen=True, slots=True)
class ToolFinished:
    pass


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    status: int | None
    message: str


@dataclass(frozen=True, slots=True)
class Retrying:
    attempt: int
    of: int | None
    failure: Failure


@dataclass(frozen=True, slots=True)
class Todos:
    items: list[tuple[str, str]]  # status and text


@dataclass(frozen=True, slots=True)
class Titled:
    title: str


@dataclass(frozen=True, slots=True)
class BackgroundCommand:
    label: str
    is_agents_own: bool  # not a subagent's or a workflow's, which end with them


@dataclass(frozen=True, slots=True)
class Background:
    subagents: int = 0
    commands: tuple[BackgroundCommand, ...] = ()
    goals: int = 0

    @property
    def total(self) -> int:
        return self.subagents + len(self.commands) + self.goals

    @property
    def lasting(self) -> "Background":
        """What outlives an interruption."""
        return Background(commands=tuple(each for each in self.commands if each.is_agents_own))

    @property
    def passing(self) -> "Background":
        return replace(self, commands=tuple(each for each in self.commands if not each.is_agents_own))


@dataclass(frozen=True, slots=True)
class Moved:
    """Where the agent's commands and relative paths start."""

    directory: str


@dataclass(frozen=True, slots=True)
class TurnEnded:
    """On disk by the time it arrives."""

    cursor: int
    kind: str  # completed, aborted, interrupted, error, max-tokens or blocked
    failure: Failure | None


@dataclass(frozen=True, slots=True)
class GoalBlocked:
    """On disk by the time it arrives."""

    cursor: int
    code: str  # round-limit, or model-reported, among others
    rounds: int
    message: str


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands for an event that could not be parsed. It has a cursor if that was the end of a turn."""

    cursor: int | None


@dataclass(frozen=True, slots=True)
class Lost:
    """The runtime went away, and the session with it."""


Event = (
    TurnStarted
    | PromptTaken
    | PromptReturned
    | AttemptStarted
    | Words
    | Said
    | ToolCalled
    | ToolFinished
    | Retrying
    | Todos
    | Titled
    | Background
    | Moved
    | TurnEnded
    | GoalBlocked
    | Unreadable
    | Lost
)


def parse(event: dict[str, Any]) -> Event:
    match event["type"]:
        case "delta":
            return Words(event["text"])
        case "turn/start":
            return TurnStarted()
        case "prompt":
            return PromptTaken(event["id"])
        case "returned":
            return PromptReturned(event["id"])
        case "attempt":
            return AttemptStarted()
        case "assistant/message":
            return Said(event["text"], event["callsTools"])
        case "tool/call":
            return ToolCalled(event["name"], event["input"])
        case "tool/result":
            return ToolFinished()
        case "llm/retry":
            return Retrying(event["retry"], event.get("maxRetries"), parse_failure(event["failure"]))
        case "todo/write":
            return Todos([(todo["status"], todo["content"]) for todo in event["todos"]])
        case "session/title":
            return Titled(event["title"])
        case "background":
            commands = tuple(BackgroundCommand(each["label"], each["isOwn"]) for each in event["commands"])
            return Background(event["subagents"], commands, event["goals"])
        case "directory":
            return Moved(event["cwd"])
        case "goal/blocked":
            return GoalBlocked(event["seq"] + 1, event["code"], event["rounds"], event["message"])
        case "turn/end":
            reason = event["reason"]
            # A turn that is cancelled because its host shuts down was not stopped by anybody.
            kind = "interrupted" if reason.get("reason") == {"kind": "disposed"} else reason["kind"]
            return TurnEnded(
                event["seq"] + 1, kind, parse_failure(reason["error"]) if "error" in reason else None
            )
    raise ValueError(f"unknown event {event['type']}")


def unreadable(event: dict[str, Any]) -> Unreadable:
    return Unreadable(event["seq"] + 1 if event.get("type") == "turn/end" else None)


def parse_failure(failure: dict[str, Any]) -> Failure:
    code, message = failure.get("code", ""), failure.get("message", "")
    # DSH keeps no code for a system error, but Node starts its message with one.
    if code == "UNKNOWN" and message.startswith(DISK_FULL_CODES):
        code = "DISK_FULL"
    return Failure(code, failure.get("status"), message)
