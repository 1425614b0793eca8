"""Scheduled jobs."""

from datetime import datetime

from dsh_telegram.render.text import Text, bold, fill, join, paragraphs, pre
from dsh_telegram.wording.asks import visible
from dsh_telegram.wording.language import _, brief, duration, moment, ngettext, phrase

_NOTICEABLY_LATE_SECONDS = 120

run_now_button = phrase("▶️ Run now")
schedule_button = phrase("✅ Schedule it")
cancel_button = phrase("🚫 Cancel")
scheduled = phrase("✅ Scheduled. See /jobs.")
not_scheduled = phrase("🚫 Not scheduled.")
none_here = phrase("There are no jobs here. Ask the agent for one, such as “remind me on Friday at 9”.")
gone = phrase("That job no longer exists.")
turned_off = phrase("Scheduled jobs are off. Set enableSchedules: true in the settings to turn them on.")


def once(at: datetime) -> str:
    return _("Once, on {time}").format(time=moment(at))


def heading(label: str, lateness: float) -> Text:
    title = bold(f"⏰ {label}")
    if lateness <= _NOTICEABLY_LATE_SECONDS:
        return title
    return fill(_("{title} (late by {time})"), title=title, time=duration(lateness))


def missed(label: str, first: datetime, times: int, or_more: bool) -> str:
    if or_more:
        form = ngettext(
            "⏰ {job} missed at least {n} run since {time}: the bridge was off or the computer asleep.",
            "⏰ {job} missed at least {n} runs since {time}: the bridge was off or the computer asleep.",
            times,
        )
    else:
        form = ngettext(
            "⏰ {job} missed its run on {time}: the bridge was off or the computer asleep.",
            "⏰ {job} missed {n} runs since {time}: the bridge was off or the computer asleep.",
            times,
        )
    return form.format(job=label, time=moment(first))


def not_started(label: str) -> str:
    return _("⏰ {job} missed a run: it could not be started within two minutes of its time.").format(
        job=label
    )


def overlapped(label: str, slot: datetime) -> str:
    return _("⏰ {job} skipped its run on {time}, as the one before is still going. See /jobs.").format(
        job=label, time=moment(slot)
    )


def failed_inside(label: str) -> str:
    return _("⚠️ The job “{job}” failed inside the bridge, so I paused it. The log has the details.").format(
        job=label
    )


def deleted(label: str) -> str:
    return _("🗑 The agent deleted the job “{job}”.").format(job=label)


def button(change: str, number: int) -> str:
    labels = {
        "run": _("▶️ Run {number}"),
        "stop": _("⏹ Stop {number}"),
        "pause": _("⏸ Pause {number}"),
        "resume": _("⏯ Resume {number}"),
        "delete": _("🗑 Delete {number}"),
    }
    return labels[change].format(number=number)


def _last_run(outcome: str, at: datetime) -> str:
    forms = {
        "completed": _("Last: finished ({time})"),
        "aborted": _("Last: stopped ({time})"),
        "interrupted": _("Last: interrupted ({time})"),
        "missed": _("Last: missed ({time})"),
        "limited": _("Last: skipped at the daily token limit ({time})"),
        "timeout": _("Last: timed out ({time})"),
        "max-tokens": _("Last: reached the output limit ({time})"),
        "overlapped": _("Last: skipped, as the run before was still going ({time})"),
    }
    return forms.get(outcome, _("Last: failed ({time})")).format(time=moment(at))


def entry(
    number: int,
    label: str,
    schedule: str,
    upcoming: datetime | None,
    is_running: bool,
    last: tuple[str, datetime] | None,
) -> Text:
    following = _("Next: {time}").format(time=moment(upcoming)) if upcoming else _("Next: paused")
    before = _last_run(*last) if last else _("Last: never run")
    lines = [brief(schedule, 150), following, _("Last: running now") if is_running else before]
    return join("\n", [bold(f"{number}. {label}"), *lines])


def unreadable_entry(number: int, label: str) -> Text:
    return join("\n", [bold(f"{number}. {label}"), _("Its schedule cannot be read.")])


def proposal(label: str, prompt: str, schedule: str, first: datetime, permission: str) -> Text:
    facts = [
        bold(_("When:")) + f" {schedule}",
        bold(_("First run:")) + f" {moment(first)} ({first.tzinfo})",
        bold(_("Permission:")) + f" {permission}",
    ]
    title = bold(_("⏰ Schedule “{job}”?").format(job=label))
    return paragraphs(title, pre(visible(prompt)), join("\n", facts))
