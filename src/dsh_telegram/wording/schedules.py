"""A cron line, in words."""

from datetime import datetime
from itertools import pairwise

from cronsim import CronSim

from dsh_telegram.wording.language import _, listed, ngettext, weekday

_MOST_TIMES = 4


def _step(values: set[int], size: int) -> int | None:
    """If they start at 0, and go round the clock evenly."""
    steps = {after - before for before, after in pairwise([*sorted(values), size])}
    return steps.pop() if len(steps) == 1 and 0 in values else None


def _interval(cron: CronSim) -> str | None:
    if len(cron.hours) == 24 and (minutes := _step(cron.minutes, 60)) and minutes < 60:
        return (
            _("Every minute") if minutes == 1 else ngettext("Every {n} minute", "Every {n} minutes", minutes)
        )
    if cron.minutes == {0} and (hours := _step(cron.hours, 24)) and hours < 24:
        return _("Every hour") if hours == 1 else ngettext("Every {n} hour", "Every {n} hours", hours)
    return None


def _at_times(cron: CronSim, is_any_day: bool, is_any_weekday: bool) -> str | None:
    times = [f"{hour:02}:{minute:02}" for hour in sorted(cron.hours) for minute in sorted(cron.minutes)]
    weekdays = sorted({(day - 1) % 7 for day in cron.weekdays if isinstance(day, int)})
    if len(times) > _MOST_TIMES:
        return None
    if is_any_day and is_any_weekday:
        return _("At {times} every day").format(times=listed(times))
    if is_any_day and all(isinstance(day, int) for day in cron.weekdays):
        if weekdays == [0, 1, 2, 3, 4]:
            return _("At {times} from Monday to Friday").format(times=listed(times))
        return _("At {times} on {days}").format(times=listed(times), days=listed(map(weekday, weekdays)))
    if is_any_weekday and len(cron.days) == 1 and (day := min(cron.days)) > 0:
        return _("At {times} on day {day} of each month").format(times=listed(times), day=day)
    return None


def in_words(line: str) -> str:
    """Beyond the usual shapes there is only the library's English."""
    cron = CronSim(line, datetime.now())
    _minute, _hour, day, month, days_of_week = line.split()
    is_any_day, is_any_weekday = day == "*", days_of_week == "*"
    words = _interval(cron) if is_any_day and is_any_weekday else None
    words = words or _at_times(cron, is_any_day, is_any_weekday)
    return words if words and month == "*" else f"{cron.explain()} ({line})"
