"""A turn's events, folded into what the agent has said, done and spent."""

from dataclasses import dataclass, field, replace
from typing import Any

from dsh_telegram.harness import events
from dsh_telegram.harness.events import Said, Tokens
from dsh_telegram.render.tail import Tail
from dsh_telegram.view.thinking import Thinking, without_thinking

# More than is ever shown, so that a secret is masked whole before it is cut.
_REASONING_CHARACTERS = 1000
_SUBJECT_KEYS = (
    "command",
    "file_path",
    "pattern",
    "path",
    "url",
    "query",
    "description",
    "name",
    "job_id",
    "action",
)


def subject_of(tool_input: dict[str, Any]) -> str:
    """The one argument that says most about a call."""
    return next((str(tool_input[key]) for key in _SUBJECT_KEYS if key in tool_input), "")


@dataclass(eq=False)
class Step:
    tool: str
    subject: str
    output: str = ""  # its end, while it runs
    failed: bool = False
    exit_status: int | None = None


@dataclass(eq=False)
class Turn:
    started_at: float = 0
    start: int = 0  # in the session's log
    starts_exchange: bool = False  # it does not merely go on with earlier work
    prompt_ids: set[int] = field(default_factory=set)
    desk_prompt: str | None = None  # the first that was sent at the computer
    is_desks: bool = False  # the chat has no part in it
    has_chats_part: bool = False
    has_dropped_history: bool = False
    record: list[Step | Said] = field(default_factory=list)
    tokens: Tokens = field(default_factory=Tokens)
    began_work: bool = False
    used_tools: bool = False
    retries: int = 0
    lead_up: str = ""  # what the agent said just before the tools that it is calling now
    # What goes on at this moment.
    reasoning: str = ""
    at_work: dict[str, Step] = field(default_factory=dict)  # by the id of the call
    retry: events.Retrying | None = None
    todos: list[tuple[str, str]] = field(default_factory=list)
    _words: list[str] = field(default_factory=list)
    _words_are_stale: bool = False
    _thinking: Thinking = field(default_factory=Thinking)
    _tail: Tail = field(default_factory=Tail)

    def apply(self, event: events.Event) -> None:
        match event:
            case events.PromptTaken():
                self.prompt_ids.add(event.id)
                self.starts_exchange |= not self.record
            case events.DeskPrompt() if self.desk_prompt is None:
                self.desk_prompt = event.text
                self.starts_exchange |= not self.record
            case events.AttemptStarted():
                # A failed attempt's words are kept until others come, in case none do.
                self.began_work, self._words_are_stale = True, True
                self._thinking, self.reasoning = Thinking(), ""
            case events.Reasoned():
                self._add_reasoning(event.text)
            case events.Words():
                thought, spoken = self._thinking.add(event.text)
                self._add_reasoning(thought)
                self._add_words(spoken)
            case Said():
                self._end_passage(replace(event, text=without_thinking(event.text)))
            case events.Used() if not event.is_in_log:
                self.tokens += event.tokens
            case events.ToolCalled():
                self.used_tools = True
                self.record.append(step := Step(event.name, subject_of(event.input)))
                self.at_work[event.id] = step
            case events.Output() if event.id in self.at_work:
                self.at_work[event.id].output = event.text
            case events.ToolFinished() if event.id in self.at_work:
                step = self.at_work.pop(event.id)
                step.output, step.exit_status = "", event.exit_status if step.tool == "bash" else None
                step.failed = event.is_error or step.exit_status is not None
            case events.Retrying():
                self.retry, self.retries = event, event.attempt
            case events.Todos():
                self.todos = event.items

    def _add_reasoning(self, text: str) -> None:
        if text:
            self.reasoning, self.retry = (self.reasoning + text)[-_REASONING_CHARACTERS:], None

    def _add_words(self, text: str) -> None:
        if not text:
            return
        if self._words_are_stale or not self._words:
            self._words, self._tail = [], Tail()
        self._words_are_stale, self.retry = False, None
        self._words.append(text)
        self._tail.add(text)

    def _end_passage(self, said: Said) -> None:
        self._words, self.retry, self.reasoning, self.lead_up = [], None, "", said.text
        self.tokens += said.tokens
        if said.text.strip():
            self.record.append(said)

    def recall(self, earlier: "Turn") -> None:
        """Add what was seen of this turn before a crash, and did not reach DSH's log."""
        logged = [said.text.lstrip() for said in self.passages()]
        unlogged = (
            s for s in earlier.passages() if not any(text.startswith(s.text.lstrip()) for text in logged)
        )
        self.record += unlogged

    def passages(self) -> list[Said]:
        said, unfinished = [each for each in self.record if isinstance(each, Said)], "".join(self._words)
        return [*said, Said(unfinished, False)] if unfinished.strip() else said

    @property
    def is_speaking(self) -> bool:
        return bool(self._words)

    @property
    def latest_words(self) -> str:
        """The end of the latest passage, as Markdown."""
        return self._tail.markdown
