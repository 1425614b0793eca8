"""What happens in a session."""

from dataclasses import dataclass, field, replace
from typing import Any

from dsh_telegram.harness.errors import DISK_FULL_CODES


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0  # without what was cached
    cached: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.cached + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self.input + other.input, self.cached + other.cached, self.output + other.output)


@dataclass(frozen=True, slots=True)
class TurnStarted:
    at: float
    seq: int


@dataclass(frozen=True, slots=True)
class PromptTaken:
    id: int


@dataclass(frozen=True, slots=True)
class HistoryDropped:
    """The model could not summarise what no longer fitted."""


@dataclass(frozen=True, slots=True)
class ChatsNews:
    """The turn has taken the news of background work that the chat began."""


@dataclass(frozen=True, slots=True)
class DeskPrompt:
    """The start of one that was sent in DSH's own interface."""

    text: str


@dataclass(frozen=True, slots=True)
class Entered:
    """The chat is new to this session, and its replay is only the last exchange."""

    cursor: int
    end: int  # of the log, at that moment


@dataclass(frozen=True, slots=True)
class Standing:
    """What the desk has set for a session of its own."""

    permission: str
    provider: str
    model: str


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
class Reasoned:
    text: str


@dataclass(frozen=True, slots=True)
class Used:
    """By one model call, a subagent's or a compaction too. It is never replayed."""

    model: str
    tokens: Tokens
    is_in_log: bool  # and so in a `Said` as well


@dataclass(frozen=True, slots=True)
class Said:
    """The whole of what `Words` spelled out."""

    text: str
    calls_tools: bool
    tokens: Tokens = field(default_factory=Tokens)


@dataclass(frozen=True, slots=True)
class ToolCalled:
    id: str
    name: str
    input: dict[str, str]  # the start of each text argument


@dataclass(frozen=True, slots=True)
class Output:
    """The end of what a call's command has printed so far."""

    id: str
    text: str


@dataclass(frozen=True, slots=True)
class ToolFinished:
    id: str
    is_error: bool = False
    exit_status: int | None = None  # if its result ends like that of a command that failed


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
class GoalSet:
    pass


@dataclass(frozen=True, slots=True)
class Subagent:
    id: str
    label: str
    tool: str  # empty while it thinks
    input: dict[str, str]


@dataclass(frozen=True, slots=True)
class BackgroundCommand:
    id: str
    label: str
    is_agents_own: bool  # not a subagent's or a workflow's, which end with them


@dataclass(frozen=True, slots=True)
class Background:
    subagents: tuple[Subagent, ...] = ()
    commands: tuple[BackgroundCommand, ...] = ()
    goals: int = 0

    @property
    def total(self) -> int:
        return len(self.subagents) + len(self.commands) + self.goals

    @property
    def leads_to_turn(self) -> bool:
        """The agent's work is not over. A command that runs on may be only a server."""
        return bool(self.subagents or self.goals)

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
    at: float = 0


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
    | ChatsNews
    | HistoryDropped
    | DeskPrompt
    | Entered
    | Standing
    | PromptReturned
    | AttemptStarted
    | Words
    | Reasoned
    | Used
    | Said
    | ToolCalled
    | Output
    | ToolFinished
    | Retrying
    | Todos
    | GoalSet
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
        case "reasoning":
            return Reasoned(event["text"])
        case "output":
            return Output(event["id"], event["text"])
        case "usage":
            return Used(event["model"], Tokens(**event["tokens"]), event["isInLog"])
        case "turn/start":
            return TurnStarted(event["time"] / 1000, event["seq"])
        case "prompt":
            return PromptTaken(event["id"])
        case "historyDropped":
            return HistoryDropped()
        case "chatsNews":
            return ChatsNews()
        case "deskPrompt":
            return DeskPrompt(event["text"])
        case "entered":
            return Entered(event["cursor"], event["end"])
        case "standing":
            return Standing(event["permission"], event["provider"], event["model"])
        case "returned":
            return PromptReturned(event["id"])
        case "attempt":
            return AttemptStarted()
        case "assistant/message":
            return Said(event["text"], event["callsTools"], Tokens(**event["tokens"]))
        case "tool/call":
            return ToolCalled(event["id"], event["name"], event["input"])
        case "tool/result":
            return ToolFinished(event["id"], event["isError"], event["exitStatus"])
        case "llm/retry":
            return Retrying(event["retry"], event.get("maxRetries"), parse_failure(event["failure"]))
        case "todo/write":
            return Todos([(todo["status"], todo["content"]) for todo in event["todos"]])
        case "goal/set":
            return GoalSet()
        case "background":
            commands = tuple(
                BackgroundCommand(each["id"], each["label"], each["isOwn"]) for each in event["commands"]
            )
            return Background(
                tuple(Subagent(**each) for each in event["subagents"]), commands, event["goals"]
            )
        case "directory":
            return Moved(event["cwd"])
        case "goal/blocked":
            return GoalBlocked(event["seq"] + 1, event["code"], event["rounds"], event["message"])
        case "turn/end":
            reason = event["reason"]
            # A turn that is cancelled because its host shuts down, or is copied halfway, was not stopped by anybody.
            is_cut_off = reason.get("reason") == {"kind": "disposed"} or reason["kind"] == "forked"
            kind = "interrupted" if is_cut_off else reason["kind"]
            failure = parse_failure(reason["error"]) if "error" in reason else None
            return TurnEnded(event["seq"] + 1, kind, failure, event["time"] / 1000)
    raise ValueError(f"unknown event {event['type']}")


def unreadable(event: dict[str, Any]) -> Unreadable:
    return Unreadable(event["seq"] + 1 if event.get("type") == "turn/end" else None)


def parse_failure(failure: dict[str, Any]) -> Failure:
    code, message = failure.get("code", ""), failure.get("message", "")
    # DSH keeps no code for a system error, but Node starts its message with one.
    if code == "UNKNOWN" and message.startswith(DISK_FULL_CODES):
        code = "DISK_FULL"
    if "Content Exists Risk" in message:
        code = "CONTENT_FILTER"
    # The words of the client library for OpenAI-compatible servers.
    if code == "TRANSPORT" and message.startswith("Connection error"):
        code = "SERVER_DOWN"
    if code == "PI_AI_ERROR" and message.startswith("404"):
        code = "NOT_ON_SERVER"
    return Failure(code, failure.get("status"), message)
