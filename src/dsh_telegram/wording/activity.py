"""What the agent is doing, what it did, and commands that the user runs or ends."""

from dsh_telegram.harness.events import Tokens
from dsh_telegram.render.text import Text, code, fill, italic
from dsh_telegram.wording.language import _, brief, duration, megabytes, ngettext, phrase
from dsh_telegram.wording.usage import spent

STEPS_FILE = "steps.txt"
OUTPUT_FILE = "output.txt"
_TODO_MARKS = {"completed": "☑", "in_progress": "▸"}
_RECEIPT_MARKS = {"completed": "✓", "aborted": "⏹", "timeout": "⏹"}

no_output = phrase("No output.")
task_is_over = phrase("That has already ended.")
sh_usage = phrase("Write the command after /sh, like this: /sh git status")
sh_stopped = phrase("⏹ Stopped before it finished.")
sh_timed_out = phrase("⏱ Stopped at the time limit (the turnTimeoutMinutes setting).")


def todo(status: str, text: str) -> str:
    return f"{_TODO_MARKS.get(status, '☐')} {brief(text)}"


def thought(line: str) -> Text:
    return Text("💭 ") + italic(line)


def tool_at_work(name: str, subject: str) -> Text:
    return Text("🔧 ") + brief(name) + " " + code(brief(subject, 80))


def subagent(label: str, tool: str, subject: str) -> Text:
    form = _("🤖 {label}: {call}") if tool else _("🤖 {label}: thinking")
    return fill(form, label=brief(label, 40) or _("Subagent"), call=code(brief(f"{tool} {subject}")))


def receipt(ending: str, seconds: float, steps: int, failed: int, tokens: Tokens) -> str:
    count = ngettext("{n} step", "{n} steps", steps)
    if failed:
        count = ngettext("{steps} ({n} failed)", "{steps} ({n} failed)", failed).format(steps=count)
    facts = [duration(max(0, round(seconds))), count, *([spent(tokens)] if tokens.total else [])]
    return f"{_RECEIPT_MARKS.get(ending, '✗')} {' · '.join(facts)}"


def step(tool: str, subject: str, limit: int, failed: bool, exit_status: int | None) -> str:
    call = f"{'✗' if failed else '✓'} {brief(tool, 30)} {brief(subject, limit)}".rstrip()
    return _("{call} (exit {status})").format(call=call, status=exit_status) if exit_status else call


def more_steps_in_file(number: int) -> str:
    return ngettext("… {n} more line is in {file}", "… {n} more lines are in {file}", number).format(
        file=STEPS_FILE
    )


def output_button(number: int) -> str:
    return _("📄 Output of {number}").format(number=number)


def end_button(number: int) -> str:
    return _("⏹ End {number}").format(number=number)


def task_ended(label: str) -> Text:
    return fill(_("⏹ Ended {task}."), task=code(brief(label)))


def exit_status(status: int) -> str:
    return (_("✗ Exit status {status}") if status else _("✓ Exit status {status}")).format(status=status)


def output_in_file(is_whole: bool) -> str:
    form = (
        _("These are the last lines. All of it is in {file}.")
        if is_whole
        else _("These are the last lines. Its start and its end are in {file}.")
    )
    return form.format(file=OUTPUT_FILE)


def output_left_out(size: int) -> str:
    return _("[… about {size} are left out here …]").format(size=megabytes(size))


def sh_interrupted(command: str) -> Text:
    form = _("⚠️ {command} was cut off by a restart, and may have been partly carried out. I won't repeat it.")
    return fill(form, command=code(brief(command)))
