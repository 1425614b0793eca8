"""A cron line, in words."""

from datetime import datetime
from itertools import pairwise

from cronsim import CronSim

from dsh_telegram.wording.language import ENGLISH, _, current, listed, ngettext, weekday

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


def _plain_weekdays(cron: CronSim) -> list[int]:
    """From Monday. One such as the second Friday is left out."""
    return sorted({(day - 1) % 7 for day in cron.weekdays if isinstance(day, int)})


def _at_times(cron: CronSim, is_any_day: bool, is_any_weekday: bool) -> str | None:
    times = [f"{hour:02}:{minute:02}" for hour in sorted(cron.hours) for minute in sorted(cron.minutes)]
    weekdays = _plain_weekdays(cron)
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


def _runs(values: set[int]) -> str:
    """Such as 1, 9–17 and 20."""
    starts, ends = (sorted(value for value in values if value + step not in values) for step in (-1, 1))
    return listed(
        str(start) if start == end else f"{start}–{end}" for start, end in zip(starts, ends, strict=True)
    )


def _field_by_field(cron: CronSim, is_any_day: bool, is_any_weekday: bool) -> str:
    weekdays = _plain_weekdays(cron)
    # Such as the last day, the second Friday, or either of a date and a weekday.
    is_odd = min(cron.days) < 0 or not all(isinstance(day, int) for day in cron.weekdays)
    if is_odd or not (is_any_day or is_any_weekday):
        return _("By its cron line")
    fields = [
        _("Minutes: {list}").format(list=_runs(cron.minutes)),
        _("hours: {list}").format(list=_runs(cron.hours)),
        None if is_any_day else _("days of the month: {list}").format(list=_runs(cron.days)),
        None if is_any_weekday else listed(map(weekday, weekdays)),
        _("months: {list}").format(list=_runs(cron.months)) if len(cron.months) < 12 else None,
    ]
    return " · ".join(filter(None, fields))


def in_words(line: str) -> str:
    cron = CronSim(line, datetime.now())
    _minute, _hour, day, month, days_of_week = line.split()
    is_any_day, is_any_weekday = day == "*", days_of_week == "*"
    words = _interval(cron) if is_any_day and is_any_weekday else None
    words = words or _at_times(cron, is_any_day, is_any_weekday)
    if words and month == "*":
        return words
    # The library explains any line, but only in English.
    words = cron.explain() if current() == ENGLISH else _field_by_field(cron, is_any_day, is_any_weekday)
    return f"{words} ({line})"
