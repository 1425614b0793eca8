"""A scheduled job, as the settings give it."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import BeforeValidator, Field, field_validator, model_validator

from dsh_telegram.config.hosts import Hosts
from dsh_telegram.config.parsing import Section, one_of, one_or_many

Permission = Literal["read-only", "workspace-write"]

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MAX_REMINDER_CHARACTERS = 1000
_DAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_CRON_DAYS = {spelling: day for day, name in enumerate(_DAY_NAMES) for spelling in (name, str(day))}
_FIELD_SIZES = {"minute": 60, "hour": 24, "day": 31, "month": 12, "weekday": 7}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * SUN",
    "@monthly": "0 0 1 * *",
}
_TIME = re.compile(r"([0-9]{1,2})(?::([0-9]{2})(?::00)?)? ?([ap]m)?", re.IGNORECASE)
_RANGE = re.compile(r"\s*[-\u2013\u2014]\s*|\s+to\s+")


def capped(wanted: Permission, ceiling: Permission) -> Permission:
    """A job never has more permission than the bridge."""
    return "read-only" if ceiling == "read-only" else wanted


def check_cron(line: str) -> str:
    """Returns it as the library can read it."""
    if len(fields := _NICKNAMES.get(line.lower(), line).split()) != len(_FIELD_SIZES):
        raise ValueError(f"{line!r} must have five fields: minute, hour, day, month and weekday")
    for field, (name, size) in zip(fields, _FIELD_SIZES.items(), strict=True):
        if any(int(step) > size for step in re.findall(r"/([0-9]{1,9})", field)):
            raise ValueError(
                f"{line!r}: the {name} field has only {size} values, so it cannot step by more. "
                "For every 90 minutes, use two jobs: '0 0-21/3 * * *' and '30 1-22/3 * * *'"
            )
    fields[-1] = ",".join(_over_the_weekend(part) for part in fields[-1].split(","))
    try:
        next(CronSim(" ".join(fields), datetime.now()))
    except CronSimError as error:
        raise ValueError(f"{line!r} never fires or cannot be read ({error})") from None
    except StopIteration:
        raise ValueError(f"{line!r} never fires") from None
    return " ".join(fields)


def _over_the_weekend(part: str) -> str:
    """To cron the week starts on Sunday, so SAT-SUN and 5-1 run backwards, and must be spelled out."""
    ends = [_CRON_DAYS.get(end.upper()) for end in part.split("-")]
    match ends:
        case [int(first), int(last)] if first > last:
            return ",".join(_DAY_NAMES[day % 7] for day in range(first, last + 8))
    return part


def _weekday(typed: str) -> str:
    name = typed.lower().rstrip(".").removesuffix("s")
    if not (found := [day for day in WEEKDAYS if len(name) >= 3 and day.startswith(name)]):
        raise ValueError(f"{typed!r} is not a weekday; write Mon, Tue, Wed, Thu, Fri, Sat or Sun")
    return found[0][:3].upper()


def _weekdays(value: object) -> list[str]:
    typed = _RANGE.sub("-", " ".join(map(str, one_or_many(value))).lower())
    typed = re.sub(r"weekends?", "sat-sun", re.sub(r"weekdays?", "mon-fri", typed))
    words = re.findall(r"[^\s,;&]+", re.sub(r"\band\b", "", re.sub(r"daily|every ?day", "mon-sun", typed)))
    return [_over_the_weekend("-".join(map(_weekday, word.split("-", 1)))) for word in words]


class JobSettings(Section):
    id: str = Field(pattern=r"^\w[\w.-]*$", max_length=64)
    label: str | None = Field(None, max_length=100)
    prompt: str | None = Field(None, min_length=1, max_length=100_000)
    reminder: str | None = Field(None, min_length=1, max_length=MAX_REMINDER_CHARACTERS)
    model: str | None = None
    permission_preset: Annotated[Permission, one_of()] = "read-only"
    allowed_hosts: Hosts = ()
    project: str | None = Field(None, pattern=r"[^./]")
    chat_id: int | None = None
    hour: int | None = Field(None, ge=0, le=23)
    minute: int | None = Field(None, ge=0, le=59)
    weekday: Annotated[tuple[str, ...], BeforeValidator(_weekdays)] = ()
    cron: str | None = None

    _cron = field_validator("cron")(check_cron)

    @model_validator(mode="before")
    @classmethod
    def _time_of_day(cls, data: object) -> object:
        """`hour: 07:30` gives the minute too."""
        if not isinstance(data, dict) or data.get("hour") in (None, ""):
            return data
        if not (time := _TIME.fullmatch(str(data["hour"]).strip())):
            raise ValueError("hour: write it as 7, 07:30 or 7:30pm")
        hour, minute, half = int(time[1]), time[2], (time[3] or "").lower()
        if minute and data.get("minute") not in (None, ""):
            raise ValueError(f"hour: {time[0]} has its minute already, so leave minute out")
        if half and hour <= 12:
            hour = hour % 12 + (12 if half == "pm" else 0)
        return data | {"hour": hour} | ({"minute": minute} if minute else {})

    @model_validator(mode="after")
    def _one_thing_to_do(self) -> Self:
        if bool(self.prompt) == bool(self.reminder):
            raise ValueError("give either prompt, for the agent, or reminder, which is sent as it is")
        return self

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        has_time = self.hour is not None or self.minute is not None or bool(self.weekday)
        if has_time if self.cron else self.hour is None:
            raise ValueError("give either hour, with minute and weekday if you like, or cron")
        return self

    @property
    def cron_line(self) -> str:
        return self.cron or f"{self.minute or 0} {self.hour} * * {','.join(self.weekday) or '*'}"
