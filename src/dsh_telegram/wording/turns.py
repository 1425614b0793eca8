"""A turn, while it runs and when it ends."""

from dataclasses import replace

from dsh_telegram.config.secrets import mask_likely
from dsh_telegram.harness.events import Background, Failure, GoalBlocked, Retrying
from dsh_telegram.render.text import Text, code, italic, join, paragraphs
from dsh_telegram.wording import problems
from dsh_telegram.wording.language import _, brief, duration, ngettext, phrase, quoted, sentences

ANSWER_FILE = "answer.md"
_COMMANDS_NAMED = 5

stop_button = phrase("⏹ Stop")
continue_button = phrase("▶️ Continue")
continuing = phrase("Continuing.")
other_session = phrase("That was in another session.")
stopped_here = phrase("⏹ Stopped here.")
empty_answer = phrase("The agent finished without saying anything.")
refused = phrase("⚠️ DSH refused to run this turn.")
interrupted = phrase(
    "⚠️ This turn was cut off by a restart. Some of its work may be done; I won't run it again unasked."
)
output_limit = phrase("⚠️ The model reached its output limit before it finished.")
waiting_for_user = phrase("💬 Waiting for your answer")
answer_continues = phrase("… This is the start. The whole answer is in the file below.")
partial = phrase("✂️ Partial answer:")
said_earlier = phrase("Said on the way:")
no_turn = phrase("No turn is running.")
nothing_runs = phrase("Nothing is running.")
history_dropped = phrase(
    "⚠️ The model's window was full, and it could not write a summary. So it has forgotten the earlier messages."
)
incomplete = phrase(
    "⚠️ Part of this turn failed inside the bridge, and may be missing here. /export has all that was said."
)


def processing(seconds: float) -> str:
    return _("⏳ Processing… {time}").format(time=duration(seconds))


def _cause(failure: Failure) -> str:
    return f"HTTP {failure.status}" if failure.status else failure.code


def retrying(retry: Retrying) -> str:
    form = (
        _("🔁 The model failed ({cause}). Retry {attempt} of {of}")
        if retry.of
        else _("🔁 The model failed ({cause}). Retry {attempt}")
    )
    return form.format(cause=_cause(retry.failure), attempt=retry.attempt, of=retry.of)


def cause_and_cure(failure: Failure, otherwise: str = "") -> str:
    known = {
        "MISSING_CREDENTIAL": _(
            "There is no API key for the model. Run dsh-telegram setup on the computer, or set the "
            "provider's key, such as DEEPSEEK_API_KEY."
        ),
        "AUTH": _(
            "The provider refused the API key ({cause}). Run dsh-telegram setup on the computer to store a "
            "valid one."
        ),
        "QUOTA": _("The provider account is out of credit ({cause}). Top it up, then try again."),
        "RATE_LIMIT": _("The provider is limiting requests ({cause}). Wait a little, then try again."),
        "CONTEXT_WINDOW_EXCEEDED": _(
            "The session no longer fits the model. Try /compact, or start a /new one."
        ),
        "CONTENT_FILTER": _(
            "The provider's content filter refuses something that this turn read or said. It would refuse every "
            "later message too, unless the conversation goes on from before it."
        ),
        "TRANSPORT": _("The provider cannot be reached. Check the computer's connection, then try again."),
        "SERVER_DOWN": _("The model's server cannot be reached. Check that it is running, then try again."),
        "NOT_ON_SERVER": _(
            "The server does not have this model. Load it there, or run dsh-telegram setup to choose another."
        ),
        "TIMEOUT": _("The provider did not answer in time. Try again."),
        "DISK_FULL": problems.disk_full(),
        "UNKNOWN": _("DSH could not finish this turn. Try again."),
    }
    other = otherwise or _("The model failed ({cause}). Try again, or choose another /model.")
    return known.get(failure.code, other).format(cause=_cause(failure))


def failed(failure: Failure, retries: int, suspects_session: bool) -> Text:
    gave_up = ngettext("I gave up after {n} retry.", "I gave up after {n} retries.", retries)
    suspicion = _("If every message fails like this, the cause may lie in this session's history.")
    text = sentences(
        cause_and_cure(failure),
        gave_up if retries else None,
        suspicion if suspects_session and failure.code != "CONTENT_FILTER" else None,
    )
    detail = None if failure.code == "MISSING_CREDENTIAL" else italic(quoted(failure.message))
    return paragraphs(problems.warning(text), detail)


def timed_out(minutes: float, background: Background) -> Text:
    limit = _("⏱ I stopped this turn at its time limit of {minutes} min (the turnTimeoutMinutes setting).")
    beside = _("That also ended {work}.").format(work=", ".join(background_work(background)))
    line = sentences(limit.format(minutes=f"{minutes:g}"), beside if background.total else None)
    return _with_commands(line, background)


def job_goes_on(label: str) -> str:
    return _("The job “{job}” is running by itself; /jobs can stop it.").format(job=label)


def goal_blocked(goal: GoalBlocked) -> str:
    if goal.code != "round-limit":
        return _("🎯 The goal is on hold: {reason}. See /goal.").format(reason=quoted(goal.message))
    return ngettext(
        "🎯 The goal used up its {n} round without being reached. Tell me how to go on, or see /goal.",
        "🎯 The goal used up its {n} rounds without being reached. Tell me how to go on, or see /goal.",
        goal.rounds,
    )


def background_work(background: Background) -> list[str]:
    kinds = [
        (len(background.subagents), ngettext("{n} subagent", "{n} subagents", len(background.subagents))),
        (len(background.commands), ngettext("{n} command", "{n} commands", len(background.commands))),
        (background.goals, ngettext("{n} goal", "{n} goals", background.goals)),
    ]
    return [words for number, words in kinds if number]


def _with_commands(line: str, background: Background) -> Text:
    named = [
        Text("• ") + code(brief(mask_likely(each.label))) for each in background.commands[:_COMMANDS_NAMED]
    ]
    return join("\n", [line, *named])


def stopped(had_turn: bool, ended: Background, dropped: int) -> Text:
    beside = ", ".join(background_work(replace(ended, goals=0)))
    if had_turn:
        form = _("⏹ Stopped the turn, and with it {work}.") if beside else _("⏹ Stopped the turn.")
    else:
        form = _("⏹ Stopped {work}.") if beside else _("⏹ Stopped.")
    lines = [form.format(work=beside)]
    if dropped:
        lines.append(ngettext("Dropped {n} waiting message.", "Dropped {n} waiting messages.", dropped))
    if ended.goals:
        lines.append(_("The goal is paused; /goal resume takes it up again."))
    return _with_commands(sentences(*lines), ended)


def goes_on(left: Background, waiting: int) -> Text:
    running = ngettext(
        "{n} command is still running; /stop ends it.",
        "{n} commands are still running; /stop ends them.",
        len(left.commands),
    )
    next_up = ngettext(
        "{n} waiting message runs next; /stop drops it.",
        "{n} waiting messages run next; /stop drops them.",
        waiting,
    )
    return paragraphs(_with_commands(running, left) if left.commands else None, next_up if waiting else None)


def background_lost(number: int) -> str:
    return ngettext(
        "⚠️ The restart also ended work in progress: {n} task (a subagent, a command or a goal).",
        "⚠️ The restart also ended work in progress: {n} tasks (subagents, commands or a goal).",
        number,
    )
