"""What the live message shows. Neither its length nor the work for it grows with the turn."""

from collections.abc import Sequence

from dsh_telegram import wording
from dsh_telegram.config.secrets import mask, mask_likely
from dsh_telegram.harness.events import Subagent
from dsh_telegram.render.terminal import as_shown
from dsh_telegram.render.text import Text, join, paragraphs, pre
from dsh_telegram.view.turn import Step, Turn, subject_of

_TODOS_SHOWN = 6
_SUBAGENTS_SHOWN = 5
_OUTPUT_LINES, _OUTPUT_COLUMNS = 5, 70
_REASONING_CHARACTERS = 140
_PASSAGE_CHARACTERS = 300


def masked(unfinished: str) -> str:
    return mask_likely(mask.unfinished(unfinished))


def last_lines(output: str) -> Text:
    lines = [line.rstrip() for line in masked(as_shown(output)).splitlines() if line.strip()]
    # Of a line that has not ended, such as a row of dots, it is the end that is news.
    cut = (
        line if len(line) <= _OUTPUT_COLUMNS else "…" + line[1 - _OUTPUT_COLUMNS :]
        for line in lines[-_OUTPUT_LINES:]
    )
    return pre("\n".join(cut))


def _last_thought(reasoning: str) -> str:
    line = masked(reasoning).strip().rpartition("\n")[2].strip()
    return line if len(line) <= _REASONING_CHARACTERS else "…" + line[1 - _REASONING_CHARACTERS :]


def _todo_lines(todos: Sequence[tuple[str, str]]) -> list[str]:
    unfinished = next((at for at, (status, _) in enumerate(todos) if status != "completed"), 0)
    ahead = todos[max(0, unfinished - 1) :]
    lines = [wording.activity.todo(status, mask_likely(text)) for status, text in ahead[:_TODOS_SHOWN]]
    more = [wording.queue.and_more(len(ahead) - _TODOS_SHOWN)] if ahead[_TODOS_SHOWN:] else []
    return [*lines, *more]


def _tool_lines(steps: Sequence[Step]) -> list[Text]:
    shown = [step for step in steps if step.tool != "ask_user_question"]
    if not shown:
        return []
    step = next((step for step in reversed(shown) if step.output), shown[-1])
    return [wording.activity.tool_at_work(step.tool, mask_likely(step.subject)), last_lines(step.output)]


def subagent_line(subagent: Subagent) -> Text:
    return wording.activity.subagent(
        mask_likely(subagent.label), subagent.tool, mask_likely(subject_of(subagent.input))
    )


def _subagent_lines(subagents: Sequence[Subagent]) -> list[Text | str]:
    more = [wording.queue.and_more(len(subagents) - _SUBAGENTS_SHOWN)] if subagents[_SUBAGENTS_SHOWN:] else []
    return [*map(subagent_line, subagents[:_SUBAGENTS_SHOWN]), *more]


def progress(turn: Turn, words: Text, subagents: Sequence[Subagent], clock_line: str) -> Text:
    """`words` is the latest passage, rendered. While it streams, there is no clock."""
    lines: list[Text | str] = [*_todo_lines(turn.todos)]
    if not (words and turn.is_speaking) or turn.retry:
        lines.append(clock_line)
        if thought := _last_thought(turn.reasoning):
            lines.append(wording.activity.thought(thought))
    if not turn.is_speaking and (size := len(words.value)) > _PASSAGE_CHARACTERS:
        words = Text("…") + words.cut(size - _PASSAGE_CHARACTERS, size)
    lines += _tool_lines(list(turn.at_work.values()))
    lines += _subagent_lines(subagents)
    if turn.retry:
        lines.append(wording.turns.retrying(turn.retry))
    return paragraphs(words, join("\n", filter(None, lines)))
