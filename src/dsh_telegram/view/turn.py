"""A turn's events, folded into what the agent has said and is doing."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from dsh_telegram import wording
from dsh_telegram.harness import events
from dsh_telegram.render.tail import Tail
from dsh_telegram.render.text import Text, join, paragraphs, styled
from dsh_telegram.view.replies import render_markdown
from dsh_telegram.view.thinking import WithoutThinking, without_thinking

_NARRATION_CHARACTERS = 200
_TODOS_SHOWN = 10
_SUBJECT_KEYS = ("command", "file_path", "path", "pattern", "url", "description", "name")


def subject_of(tool_input: dict[str, Any]) -> str:
    """The one argument that says most about a call."""
    return next((str(tool_input[key]) for key in _SUBJECT_KEYS if key in tool_input), "")


@dataclass(eq=False)
class Turn:
    prompt_ids: set[int] = field(default_factory=set)
    began_work: bool = False
    used_tools: bool = False
    retries: int = 0
    lead_up: str = ""  # what the agent said just before the tools that it is calling now
    _said: list[events.Said] = field(default_factory=list)
    _words: list[str] = field(default_factory=list)
    _words_are_stale: bool = False
    _spoken: WithoutThinking = field(default_factory=WithoutThinking)
    _tail: Tail = field(default_factory=Tail)
    _tools: list[events.ToolCalled] = field(default_factory=list)
    _retry: events.Retrying | None = None
    _todos: list[tuple[str, str]] = field(default_factory=list)

    def apply(self, event: events.Event) -> None:
        match event:
            case events.PromptTaken():
                self.prompt_ids.add(event.id)
            case events.AttemptStarted():
                # A failed attempt's words are kept until others come, in case none do.
                self.began_work, self._words_are_stale = True, True
                self._spoken = WithoutThinking()
            case events.Words():
                if words := self._spoken.add(event.text):
                    self._add_words(words)
            case events.Said():
                event = replace(event, text=without_thinking(event.text))
                self._words, self._retry, self.lead_up = [], None, event.text
                if event.text.strip():
                    self._said.append(event)
                    self._tail.add("\n\n")
            case events.ToolCalled():
                self.used_tools = True
                self._tools.append(event)
            case events.ToolFinished():
                del self._tools[:1]
            case events.Retrying():
                self._retry, self.retries = event, event.attempt
            case events.Todos():
                self._todos = event.items

    def _add_words(self, text: str) -> None:
        if self._words_are_stale and self._words:
            self._words, self._tail = [], Tail()
            self._tail.add("".join(f"{said.text}\n\n" for said in self._said[-3:]))
        self._words_are_stale, self._retry = False, None
        self._words.append(text)
        self._tail.add(text)

    def recall(self, earlier: "Turn") -> None:
        """Add what was seen of this turn before a crash, and did not reach DSH's log."""
        for said in earlier.passages():
            if not any(known.text.lstrip().startswith(said.text.lstrip()) for known in self._said):
                self._said.append(said)

    def passages(self) -> list[events.Said]:
        unfinished = "".join(self._words)
        return [*self._said, events.Said(unfinished, False)] if unfinished.strip() else self._said

    @property
    def latest_words(self) -> str:
        """The end of what has been said, as Markdown."""
        return self._tail.markdown

    def answer_source(self) -> str:
        return "\n\n".join(said.text for said in self.passages())

    def answer(self) -> Text:
        """Everything that was said, with one-line narration between tools folded away."""
        passages = self.passages()

        def is_narration(said: events.Said) -> bool:
            text = said.text.strip()
            is_short = "\n" not in text and len(text) <= _NARRATION_CHARACTERS
            return said.calls_tools and is_short and said is not passages[-1]

        blocks = []
        for folded, group in groupby(passages, is_narration):
            texts = [render_markdown(said.text) for said in group]
            blocks += [styled("expandable_blockquote", join("\n", texts))] if folded else texts
        return paragraphs(*blocks)

    def progress(self, words: Text, clock_line: str) -> Text:
        """The live view, with the latest words rendered. While they stream, they are all that it shows."""
        unfinished = next((i for i, (status, _) in enumerate(self._todos) if status != "completed"), 0)
        todos = self._todos[max(0, unfinished - 2) :]
        lines: list[Text | str] = [
            f"{wording.turns.TODO_MARKS.get(status, '☐')} {wording.brief(text)}"
            for status, text in todos[:_TODOS_SHOWN]
        ]
        if len(todos) > _TODOS_SHOWN:
            lines.append(wording.queue.and_more(len(todos) - _TODOS_SHOWN))
        if not (words and self._words) or self._retry:
            lines.append(clock_line)
        if self._tools and self._tools[-1].name != "ask_user_question":
            lines.append(wording.turns.tool_at_work(self._tools[-1].name, subject_of(self._tools[-1].input)))
        if self._retry:
            lines.append(wording.turns.retrying(self._retry))
        return paragraphs(words, join("\n", lines))
