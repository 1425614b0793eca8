"""The buttons under /status for a background command or subagent. None of them costs a model call."""

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.config.secrets import mask_likely
from dsh_telegram.conversation.state import Phase
from dsh_telegram.harness.events import Background
from dsh_telegram.render.terminal import as_shown
from dsh_telegram.render.text import Text, code, join, pre
from dsh_telegram.view.progress import masked, subagent_line
from dsh_telegram.view.replies import Button

OUTPUT_ACTION, END_ACTION = "task_output", "task_end"
_TASKS_LISTED = 20
_OUTPUT_CHARACTERS = 3000


def listing(background: Background) -> tuple[list[Text | str], list[list[Button]]]:
    """A numbered line and a row of buttons for each."""
    words = wording.activity
    tasks = [
        (each.id, each.label, code(wording.brief(mask_likely(each.label)))) for each in background.commands
    ]
    tasks += [(each.id, each.label, subagent_line(each)) for each in background.subagents]
    shown = list(enumerate(tasks[:_TASKS_LISTED], 1))
    lines: list[Text | str] = [Text(f"{number}. ") + line for number, (_, _, line) in shown]
    if len(tasks) > _TASKS_LISTED:
        lines.append(wording.queue.and_more(len(tasks) - _TASKS_LISTED))
    rows = [
        [
            Button(words.output_button(n), OUTPUT_ACTION, [id, label]),
            Button(words.end_button(n), END_ACTION, [id, label]),
        ]
        for n, (id, label, _) in shown
    ]
    return lines, rows


async def _ask_dsh(request: Request, method: str) -> object:
    session = request.conversation.session
    return await session.call(method, id=request.value[0]) if session.phase is Phase.OPEN else None


async def show_output(request: Request) -> None:
    output = await _ask_dsh(request, "taskOutput")
    if not isinstance(output, str):
        return request.reply(wording.activity.task_is_over())
    shown = masked(as_shown(output))[-_OUTPUT_CHARACTERS:].rstrip()
    title = code(wording.brief(mask_likely(request.value[1])))
    return request.reply(join("\n", [title, pre(shown) or wording.activity.no_output()]))


async def end(request: Request) -> None:
    has_ended = await _ask_dsh(request, "endTask")
    label = mask_likely(request.value[1])
    request.reply(wording.activity.task_ended(label) if has_ended else wording.activity.task_is_over())
