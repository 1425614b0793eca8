"""What happens in a session."""

import json
from dataclasses import dataclass
from typing import Any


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
    input: dict[str, Any]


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
class Background:
    subagents: int = 0
    jobs: int = 0
    goals: int = 0

    @property
    def total(self) -> int:
        return self.subagents + self.jobs + self.goals


@dataclass(frozen=True, slots=True)
class TurnEnded:
    """On disk by the time it arrives."""

    cursor: int
    kind: str  # completed, aborted, interrupted, error, max-tokens or blocked
    failure: Failure | None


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
    | TurnEnded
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
            return ToolCalled(event["name"], _tool_input(event["arguments"]))
        case "tool/result":
            return ToolFinished()
        case "llm/retry":
            return Retrying(event["retry"], event.get("maxRetries"), parse_failure(event["failure"]))
        case "todo/write":
            return Todos([(todo["status"], todo["content"]) for todo in event["todos"]])
        case "session/title":
            return Titled(event["title"])
        case "background":
            return Background(event["subagents"], event["jobs"], event["goals"])
        case "turn/end":
            reason = event["reason"]
            # A turn that is cancelled because its host shuts down was not stopped by anybody.
            kind = "interrupted" if reason.get("reason") == {"kind": "disposed"} else reason["kind"]
            return TurnEnded(
                event["seq"] + 1, kind, parse_failure(reason["error"]) if "error" in reason else None
            )
    raise ValueError(f"unknown event {event['type']}")


def parse_failure(failure: dict[str, Any]) -> Failure:
    return Failure(failure.get("code", ""), failure.get("status"), failure.get("message", ""))


def _tool_input(arguments: str) -> dict[str, Any]:
    try:
        parsed = json.loads(arguments)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}
