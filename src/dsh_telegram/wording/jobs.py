"""Scheduled jobs."""

from collections.abc import Sequence
from datetime import datetime

from dsh_telegram.harness.errors import HarnessError, ProjectUnfit
from dsh_telegram.harness.events import Failure
from dsh_telegram.render.text import Text, bold, fill, italic, join, paragraphs, pre
from dsh_telegram.wording import problems, projects, turns
from dsh_telegram.wording.asks import visible
from dsh_telegram.wording.language import _, brief, duration, moment, ngettext, phrase, quoted, sentences

_NOTICEABLY_LATE_SECONDS = 120

run_now_button = phrase("▶️ Run now")
run_again_button = phrase("🔁 Run again")
dismiss_button = phrase("🗑 Dismiss")
delete_all_button = phrase("🗑 Delete those made in that chat")
done_button = phrase("✅ Done")
done = phrase("✅ Done.")
next_is_paused = phrase("Next: paused")
running_now = phrase("Last: running now")
never_run = phrase("Last: never run")
held_up = phrase(
    "⚠️ It has met the daily token limit. Its runs are cut short or skipped until there are tokens again."
)
goal_not_reached = phrase("⚠️ The agent set itself a goal, and did not reach it.")
unheard_here = phrase("⏰ I could not write to you, so your jobs were paused until now. /jobs lists them.")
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


def reminder(text: str) -> str:
    return f"⏰ {text}"


def late(seconds: float) -> Text | None:
    return (
        italic(_("Late by {time}.").format(time=duration(seconds)))
        if seconds > _NOTICEABLY_LATE_SECONDS
        else None
    )


def snooze_button(minutes: int) -> str:
    return _("💤 Snooze {minutes} min").format(minutes=minutes)


def snoozed(until: datetime) -> str:
    return _("💤 Snoozed until {time}.").format(time=f"{until:%H:%M}")


def failed(label: str, notice: Text | str, is_repeating: bool) -> Text:
    sequel = (
        _("If it fails like this again, only /jobs will show it. I'll tell you when it works.")
        if is_repeating
        else _("I'll keep it in /jobs until it has worked, or you dismiss it.")
    )
    return paragraphs(heading(label, 0), notice, sequel)


def model_failed(failure: Failure) -> Text:
    """The cures that a chat has, such as /compact, are none for a job."""
    own = {
        "CONTENT_FILTER": _("The provider's content filter refused something that this run read or said."),
        "CONTEXT_WINDOW_EXCEEDED": _("This run read more than fits the model."),
    }
    cause = own.get(failure.code) or turns.cause_and_cure(failure, _("The model failed ({cause})."))
    detail = None if failure.code == "MISSING_CREDENTIAL" else italic(quoted(failure.message))
    return paragraphs(problems.warning(cause), detail)


def cannot_run(error: HarnessError) -> str:
    if isinstance(error, ProjectUnfit):
        cure = _("Put that right on the computer, or change the job's project.")
        return problems.warning(sentences(projects.unfit(str(error.project), error.reason), cure))
    return problems.warning(problems.cause(error))


def interrupted(used_tools: bool) -> str:
    if used_tools:
        return _(
            "⚠️ This run was cut off by a restart. Some of its work may be done; I won't run it again unasked."
        )
    return _("⚠️ This run was cut off by a restart.")


def not_started(cause: str) -> str:
    return sentences(
        _("⚠️ It missed a run, which could not be started within two minutes of its time."), cause
    )


def recovered(label: str, failures: int) -> str:
    return ngettext(
        "✅ {job} works again, after {n} failed run.",
        "✅ {job} works again, after {n} failed runs.",
        failures,
    ).format(job=label)


def nothing_to_report(label: str) -> str:
    return _("⏰ {job} ran, and has nothing to report.").format(job=label)


def unheard(chat_id: int, jobs: int, is_allowed: bool) -> str:
    paused = ngettext(
        "⏰ I paused {n} job for the chat {id}, since nobody can receive it.",
        "⏰ I paused {n} jobs for the chat {id}, since nobody can receive them.",
        jobs,
    )
    cause = (
        _(
            "The bot is blocked there, or no longer a member. The pause ends when an allowed person writes there."
        )
        if is_allowed
        else _("That chat is no longer allowed. The pause ends if you allow it again.")
    )
    return sentences(paused.format(id=chat_id), cause)


def dismissed(jobs: int) -> str:
    return (
        ngettext("Deleted {n} job.", "Deleted {n} jobs.", jobs)
        if jobs
        else _("There was nothing left to delete.")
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


def next_run(at: datetime) -> str:
    return _("Next: {time}").format(time=moment(at))


def next_attempt(at: datetime) -> str:
    return _("Next: another attempt at {time}").format(time=f"{at:%H:%M}")


def last_run(outcome: str, at: datetime, failures: int, detail: str) -> Text:
    forms = {
        "delivered": _("Last: delivered ({time})"),
        "sending": _("Last: finished, and on its way ({time})"),
        "undelivered": _("Last: finished, but not delivered ({time})"),
        "completed": _("Last: finished ({time})"),
        "quiet": _("Last: nothing to report ({time})"),
        "aborted": _("Last: stopped ({time})"),
        "interrupted": _("Last: interrupted ({time})"),
        "missed": _("Last: missed ({time})"),
        "limited": _("Last: skipped at the daily token limit ({time})"),
        "timeout": _("Last: timed out ({time})"),
        "max-tokens": _("Last: reached the output limit ({time})"),
        "overlapped": _("Last: skipped, as the run before was still going ({time})"),
    }
    line = forms.get(outcome, _("Last: failed ({time})")).format(time=moment(at))
    streak = ngettext("{n} run in a row has failed.", "{n} runs in a row have failed.", failures)
    return join("\n", filter(None, [line, streak if failures > 1 else "", italic(detail)]))


def entry(number: int, label: str, schedule: str, lines: Sequence[Text | str]) -> Text:
    return join("\n", [bold(f"{number}. {label}"), brief(schedule, 150), *filter(None, lines)])


def unreadable_entry(number: int, label: str) -> Text:
    return join("\n", [bold(f"{number}. {label}"), _("Its schedule cannot be read.")])


def when(repetition: str | None, first: datetime) -> Text:
    start = f" {moment(first)} ({first.tzinfo})"
    if not repetition:
        return bold(_("When:")) + start
    return join("\n", [bold(_("When:")) + f" {repetition}", bold(_("First run:")) + start])


def proposal(label: str, prompt: str, times: Text, permission: str, model: str | None) -> Text:
    facts = [times, bold(_("Permission:")) + f" {permission}"]
    if model:
        facts.append(bold(_("Model:")) + f" {model}")
    title = bold(_("⏰ Schedule “{job}”?").format(job=label))
    return paragraphs(title, pre(visible(prompt)), join("\n", facts))


def reminder_proposal(text: str, times: Text) -> Text:
    return paragraphs(bold(_("⏰ Set this reminder?")), visible(text), times)
