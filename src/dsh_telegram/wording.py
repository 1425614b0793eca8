"""Everything that the bridge itself says in a chat."""

import re
from datetime import datetime

from dsh_telegram.harness.events import Background, Failure, Retrying
from dsh_telegram.harness.models import Model
from dsh_telegram.render.text import Text, bold, code, italic, join, paragraphs, pre


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes}m" if hours else f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


def brief(text: str, limit: int = 60) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _without_ids(reason: str) -> str:
    return brief(re.sub(r' ?"?session-[0-9a-f-]{36}"?', "", reason), 600).rstrip(".")


def _megabytes(size: int) -> str:
    return f"{size // 2**20:,} MB"


# Commands

COMMANDS = {
    "status": "What the agent is doing",
    "stop": "Stop all work and drop waiting prompts",
    "steer": "Add to the running turn: /steer TEXT",
    "new": "Start a fresh session",
    "model": "Choose the model and reasoning effort",
    "sessions": "Go back to an earlier session",
    "compact": "Shrink the session's history",
    "plan": "Plan first: /plan [TEXT], /plan off",
    "goal": "Work towards a goal: /goal TEXT, /goal clear",
    "get": "Send me a workspace file: /get PATH",
    "export": "Send me this session as a file",
    "jobs": "Scheduled jobs",
    "reset": "Start afresh, with the default model",
    "help": "How to use this bot",
}
PAIRED = "✅ Paired. Once the bridge is running, send me anything."
SKILL = "Skill"
STEER_USAGE = "Write what to add after the command, like this: /steer use the staging database"
GET_USAGE = "Write a path in the workspace after the command, like this: /get notes/todo.md"
NOT_SUPPORTED = "I can't read this kind of message. Send text, a photo, a file or a voice note."
FAILED_INSIDE = "⚠️ That failed inside the bridge. Its log has the details."
EDIT_TOO_LATE = (
    "✏️ That message has already been handled, so the edit changes nothing. Send it as a new message."
)
BUTTON_EXPIRED = "This button has expired."


def help_text(menu: dict[str, str]) -> Text:
    commands = "\n".join(f"/{name} – {description}" for name, description in menu.items())
    return paragraphs(
        "Send me a message, a photo, a file or a voice note, and your agent gets to work.", commands
    )


def unknown_command(name: str, nearest: str) -> str:
    return f"There is no command /{name}. Did you mean /{nearest}? To send it to the agent, put a word before it."


def command_failed(reason: str) -> str:
    return f"⚠️ {_without_ids(reason)}."


def command_interrupted(line: str) -> str:
    return (
        f"⚠️ {brief(line)} was interrupted, and may have been partly carried out. I won't repeat it unasked."
    )


def command_missing(line: str) -> str:
    return f"This agent's preset has no {line.split()[0]}."


# The queue

WAITING_REACTION = "👀"
RUN, DISCARD = "▶️ Run", "🗑 Discard"
RUNNING_HELD, DISCARDED = "Running.", "Discarded."
TOKEN_WITHHELD = "🔑 That message holds this bot's token. I took it out before the model saw it."
KEEPS_FAILING = "⚠️ DSH failed every time it was given this message, so I gave up. The model has not seen it."


def queue_full(limit: int) -> str:
    return f"⚠️ Not taken: {limit} messages are already waiting. Send it again later, or /stop to drop them."


def prompt_too_long(limit: int) -> str:
    return f"⚠️ Not taken: a prompt can have {limit:,} characters at most. Send it as a file instead."


def stale_prompts(texts: list[str]) -> Text:
    listed = [f"• {brief(text)}" for text in texts[:20]] + [f"… and {len(texts) - 20} more"] * (
        len(texts) > 20
    )
    return paragraphs(
        f"🕰 {count(len(texts), 'message')} from over an hour ago. Still wanted?", "\n".join(listed)
    )


# A turn

STOP, CONTINUE = "⏹ Stop", "▶️ Continue"
CONTINUING = "Continuing."
OTHER_SESSION = "That was in another session."
STOPPED_HERE = italic("⏹ Stopped here.")
EMPTY_ANSWER = "The agent finished without saying anything."
BLOCKED = "⚠️ DSH refused to run this turn."
INTERRUPTED = (
    "⚠️ This turn was cut off by a restart. Some of its work may be done; I won't run it again unasked."
)
OUTPUT_LIMIT = "⚠️ The model reached its output limit before it finished."
WAITING_FOR_USER = "💬 Waiting for your answer"
ANSWER_FILE = "answer.md"
ANSWER_CONTINUES = italic("… This is the start. The whole answer is in the file below.")
NOTHING_RUNS = "Nothing is running."
TODO_MARKS = {"completed": "☑", "in_progress": "▸", "pending": "☐"}


def processing(seconds: float) -> str:
    return f"⏳ Processing… {duration(seconds)}"


def tool_at_work(name: str, subject: str) -> Text:
    return Text("🔧 ") + brief(name) + " " + code(brief(subject, 80))


def more_todos(number: int) -> str:
    return f"… and {number} more"


def _cause(failure: Failure) -> str:
    return f"HTTP {failure.status}" if failure.status else failure.code


def retrying(retry: Retrying) -> str:
    return f"🔁 The model failed ({_cause(retry.failure)}). Retry {retry.attempt}" + f" of {retry.of}" * bool(
        retry.of
    )


def model_failed(failure: Failure, retries: int) -> Text:
    what, cure = {
        "MISSING_CREDENTIAL": (
            "There is no API key for the model",
            "Run dsh-telegram setup on the computer, or set the provider's key, such as DEEPSEEK_API_KEY.",
        ),
        "AUTH": (
            "The provider refused the API key",
            "Run dsh-telegram setup on the computer to store a valid one.",
        ),
        "QUOTA": ("The provider account is out of credit", "Top it up, then send your message again."),
        "RATE_LIMIT": ("The provider is limiting requests", "Wait a little, then send your message again."),
        "CONTEXT_WINDOW_EXCEEDED": (
            "The session no longer fits the model",
            "Try /compact, or start a /new one.",
        ),
        "TRANSPORT": ("The provider cannot be reached", "Check the computer's connection, then try again."),
        "TIMEOUT": ("The provider did not answer in time", "Send your message again."),
    }.get(failure.code, ("The model failed", "Send your message again, or try another /model."))
    after = f", after {retries} {'retry' if retries == 1 else 'retries'}" if retries else ""
    detail = None if failure.code == "MISSING_CREDENTIAL" else italic(_without_ids(failure.message))
    return paragraphs(f"⚠️ {what} ({_cause(failure)}){after}. {cure}", detail)


def timed_out(minutes: float) -> str:
    return f"⏱ I stopped this turn at its time limit of {minutes:g} min (the turnTimeoutMinutes setting)."


def _kinds_of(background: Background) -> list[str]:
    numbers = {"subagent": background.subagents, "command": background.jobs, "goal": background.goals}
    return [count(number, noun) for noun, number in numbers.items() if number]


def stopped(turn: bool, background: Background, dropped: int) -> str:
    ended = ", ".join(["the turn"] * turn + _kinds_of(background))
    return f"⏹ Stopped{' ' * bool(ended)}{ended}. Dropped {count(dropped, 'waiting message')}."


def background_lost(number: int) -> str:
    return (
        f"⚠️ The restart also ended work in progress: {count(number, 'task')} (subagents, commands or a goal)."
    )


# Sessions

NEW, TRY_AGAIN = "🆕 New session", "🔄 Try again"
NEW_SESSION = "🆕 New session."
RESET_SESSION = "🆕 New session, with the default model."
NO_SESSIONS = "There are no earlier sessions here."
CHOOSE_SESSION = "Which session?"
NOTHING_TO_EXPORT = "This session is still empty."
COMPACT_BUSY = "I can compact only when the agent is idle. Wait for it, or /stop it."
EXPORT_FILE = "session.md"
SESSION_NOT_OPEN = "This chat's session cannot be opened"


def session_label(title: str, used: datetime) -> str:
    return f"{brief(title, 40)} · {used.day} {used:%b}"


def exported(transcript: list[list[str]]) -> str:
    blocks, last_speaker = [], ""
    for role, text in transcript:
        if (speaker := "You" if role == "user" else "Agent") != last_speaker:
            blocks.append(f"## {speaker}")
        last_speaker = speaker
        blocks.append(f"    🔧 {brief(text, 300)}" if role == "tool" else text)
    return "\n\n".join(filter(None, blocks)) + "\n"


def resumed(title: str) -> str:
    return f"↩️ Back in “{title}”."


def compacted(before: int, after: int) -> str:
    return f"🗜 Compacted: about {before - after:,} tokens saved ({before:,} → {after:,})."


def cannot_open(reason: str) -> str:
    return f"⚠️ I can't open this chat's session: {_without_ids(reason)}. Your messages are kept until you choose."


def other_workspace(was: str, now: str) -> str:
    return f"it belongs to the workspace {was}, and the bridge now uses {now}"


def runtime_down(reason: str) -> str:
    return f"⚠️ {_without_ids(reason)}. I keep trying to start it, and your messages are kept."


# Status and models

REFRESH, CHOOSE_MODEL_BUTTON, COMPACT = "🔄 Refresh", "🧠 Model", "🗜 Compact"
MORE = "More…"
CHOOSE_MODEL = "Which model?"
NO_MODELS = "DSH offers no models. Is the provider's API key set? Run dsh-telegram setup on the computer."
MODEL_NOT_ALLOWED = "The settings no longer allow that model."
NO_SANDBOX = "no sandbox was found, so shell commands are refused. Install bubblewrap"
READY, WORKING, STARTING = "🟢 Ready", "⏳ Working", "🟡 Starting"


def runtime_state(reason: str) -> str:
    return f"🔴 {_without_ids(reason)}"


def model_name(model: Model) -> str:
    return model.name + (f" ({model.effort})" if model.effort else "")


def chosen(label: str, is_chosen: bool) -> str:
    return f"✓ {label}" if is_chosen else label


def model_set(model: Model, pinned: bool, more: bool) -> str:
    return (
        f"🧠 Model: {model_name(model)}{', pinned by the settings' * pinned}." + " Reasoning effort?" * more
    )


def status(
    state: str,
    model: Model | None,
    waiting: int,
    background: Background,
    context: tuple[int, int | None] | None,
    permission: str,
    has_sandbox: bool,
    poll_problem: str | None,
    last_error: tuple[float, str] | None,
) -> Text:
    used = f"{context[0]:,} tokens" if context else "not known"
    if context and context[1]:
        used += f" of {context[1]:,} ({context[0] / context[1]:.0%})"
    fields = {
        "Model": model_name(model) if model else "not known",
        "Queue": f"{waiting} waiting",
        "Background": ", ".join(_kinds_of(background)),
        "Context": used,
        "Sandbox": permission if has_sandbox else f"{permission}; {NO_SANDBOX}",
        "Polling": poll_problem or "healthy",
        "Last error": f"{_without_ids(last_error[1])} ({duration(last_error[0])} ago)"
        if last_error
        else "none",
    }
    return join(
        "\n", [bold(state), *(bold(f"{name}:") + f" {value}" for name, value in fields.items() if value)]
    )


# Approvals and questions

ALLOW, DENY, DONE, SKIP = "✅ Allow once", "🚫 Deny", "Done", "Skip"
ALLOWED, DENIED, SKIPPED = "✅ Allowed once.", "🚫 Denied.", "Skipped."
UNANSWERED = "🚫 Expired unanswered, so it was denied."
ENDED_BY_STOP = "🚫 Expired: the turn was stopped, so this was denied."
ENDED_BY_RESTART = "🚫 Expired: there was a restart, so this was denied."
REQUEST_FILE = "request.md"
SEE_FILE_ABOVE = bold("… This is too long to show. Read all of it in the file above before you answer. …")
_ACCESS = {
    "danger-full-access": "everything that your account can do, with no sandbox. It could read the bot's token",
    "workspace-write": "writing in the workspace",
}


def _visible(text: str) -> str:
    """Telegram drops or hides some characters, and what is approved must be what was shown."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def approval(tool: str, reason: str, access: str | None, fields: dict[str, str]) -> Text:
    shown = (join("\n", [bold(f"{_visible(name)}:"), pre(_visible(value))]) for name, value in fields.items())
    return paragraphs(
        bold("🔐 The agent asks for permission: ") + code(tool),
        *shown,
        bold("Reason: ") + (_visible(reason) or "none given"),
        bold("Access: ") + _ACCESS.get(access or "", access or "this one call") + ".",
    )


def approval_rejected(tool: str, subject: str, unattended: bool) -> Text:
    why = "Nobody watches a scheduled job." if unattended else "Set approvals: ask to decide for yourself."
    return (
        Text("🚫 I refused the agent more access for ") + code(brief(f"{tool} {subject}", 200)) + f". {why}"
    )


def question(
    number: int, total: int, header: str, body: Text, options: list[tuple[str, str]], many: bool
) -> Text:
    title = (
        "❓ The agent asks" + f" ({number} of {total})" * (total > 1) + f": {brief(header)}" * bool(header)
    )
    listed = (
        bold(f"{n}. {label}") + f" – {about}" * bool(about) for n, (label, about) in enumerate(options, 1)
    )
    hint = "Pick any, then Done; or type an answer." if many else "Pick one, or type an answer."
    return paragraphs(bold(title), body, join("\n", listed), italic(hint if options else "Type your answer."))


def option(number: int, label: str, is_chosen: bool) -> str:
    return chosen(f"{number}. {brief(label, 40)}", is_chosen)


def answered(answers: list[str]) -> str:
    return f"➡️ {brief(', '.join(answers), 80)}" if answers else SKIPPED


# Files and voice

WITHOUT_IMAGE = "Go on without it"
NO_TRANSCRIBER = (
    "🎙 Voice notes are not turned on. On the computer, install the bridge with its voice extra, "
    "or set transcriptionUrl. Until then, please type."
)
NO_SPEECH = "🎙 I heard no words in that."


def transcript(text: str) -> Text:
    return Text("🎙 ") + italic(text)


def download_too_big(name: str, limit: int) -> str:
    return f"⚠️ {brief(name)} is too big: Telegram lets a bot download {_megabytes(limit)} at most."


def download_failed(name: str, reason: str) -> str:
    return f"⚠️ I couldn't take in {brief(name)}: {brief(reason, 300)}. Please send it again."


def model_is_blind(model: Model, can_switch: bool) -> str:
    rest = "Switch to a model that can?" if can_switch else "The agent gets only the file's path."
    return f"🖼 {model.name} cannot see images. {rest}"


def not_a_real_folder(name: str) -> str:
    return f"{name} in the workspace is a link or a file, where a folder belongs. Remove it"


def image_refused(reason: str) -> str:
    return f"🖼 The model can't be shown an image ({brief(reason, 200)}). The agent gets only the file's path."


def use_model(model: Model) -> str:
    return f"Use {model.name}"


NOT_IN_WORKSPACE = "only regular files inside the workspace can be sent"
EMPTY_FILE = "it is empty, and Telegram takes no empty files"


def over_upload_limit(limit: int) -> str:
    return f"it is over Telegram's limit of {_megabytes(limit)}"


def not_sent(name: str, reason: str) -> str:
    return f"⚠️ I can't send {brief(name, 200)}: {reason}."


# Scheduled jobs

RUN_NOW, SCHEDULE_IT, CANCEL = "▶️ Run now", "✅ Schedule it", "🚫 Cancel"
SCHEDULED, NOT_SCHEDULED = "✅ Scheduled. See /jobs.", "🚫 Not scheduled."
NO_JOBS = "There are no jobs here. Ask the agent for one, such as “remind me on Friday at 9”."
JOB_GONE = "That job no longer exists."
SCHEDULES_OFF = "Scheduled jobs are off. Set enableSchedules: true in the settings to turn them on."
_NOTICEABLY_LATE_SECONDS = 120
_JOB_BUTTONS = {
    "run": "▶️ Run",
    "stop": "⏹ Stop",
    "pause": "⏸ Pause",
    "resume": "⏯ Resume",
    "delete": "🗑 Delete",
}
_JOB_OUTCOMES = {
    "completed": "finished",
    "aborted": "stopped",
    "error": "failed",
    "timeout": "timed out",
    "max-tokens": "reached the output limit",
    "overlapped": "skipped, as the run before was still going",
}


def _when(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M}"


def once(moment: datetime) -> str:
    return f"Once, on {_when(moment)}"


def job_heading(label: str, lateness: float) -> Text:
    return bold(f"⏰ {label}") + f" (late by {duration(lateness)})" * (lateness > _NOTICEABLY_LATE_SECONDS)


def job_missed(label: str, first: datetime, times: int, more: bool) -> str:
    what = f"its run on {_when(first)}" if times == 1 else f"{times}{'+' * more} runs since {_when(first)}"
    return f"⏰ {label} missed {what}: the bridge was off or the computer asleep."


def job_not_started(label: str) -> str:
    return f"⏰ {label} missed a run: it could not be started within two minutes of its time."


def job_overlapped(label: str, slot: datetime) -> str:
    return f"⏰ {label} skipped its run on {_when(slot)}, as the one before is still going. See /jobs."


def job_deleted(label: str) -> str:
    return f"🗑 The agent deleted the job “{label}”."


def job_button(change: str, number: int) -> str:
    return f"{_JOB_BUTTONS[change]} {number}"


def job_entry(
    number: int,
    label: str,
    schedule: str,
    upcoming: datetime | None,
    running: bool,
    last: tuple[str, datetime] | None,
) -> Text:
    outcome = f"{_JOB_OUTCOMES.get(last[0], last[0])} ({_when(last[1])})" if last else "never run"
    lines = [
        brief(schedule, 150),
        f"Next: {_when(upcoming) if upcoming else 'paused'}",
        f"Last: {'running now' if running else outcome}",
    ]
    return join("\n", [bold(f"{number}. {label}"), *lines])


def job_proposal(label: str, prompt: str, schedule: str, first: datetime, permission: str) -> Text:
    facts = [
        bold("When: ") + schedule,
        bold("First run: ") + f"{_when(first)} ({first.tzinfo})",
        bold("Permission: ") + permission,
    ]
    return paragraphs(bold(f"⏰ Schedule “{label}”?"), pre(_visible(prompt)), join("\n", facts))


# Delivery

POSSIBLE_REPEAT = italic("↻ Possible repeat")
TOPIC_GONE = italic("This is from a topic that no longer takes messages.")


def undeliverable(reason: str) -> str:
    return f"⚠️ Telegram refused a message from me ({brief(reason, 200)}). /export has the session's text."


def bridge_stopped(reason: str) -> str:
    return f"🛑 The bridge has stopped. {reason}"
