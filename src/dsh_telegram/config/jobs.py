"""A scheduled job, as the settings give it."""

from datetime import datetime
from typing import Annotated, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import BeforeValidator, Field, field_validator, model_validator

from dsh_telegram.config.hosts import Hosts
from dsh_telegram.config.parsing import Section, one_or_many

Permission = Literal["read-only", "workspace-write"]

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def capped(wanted: Permission, ceiling: Permission) -> Permission:
    """A job never has more permission than the bridge."""
    return "read-only" if ceiling == "read-only" else wanted


def check_cron(line: str) -> str:
    if len(line.split()) != 5:
        raise ValueError(f"{line!r} must have five fields: minute, hour, day, month and weekday")
    try:
        next(CronSim(line, datetime.now()))
    except CronSimError as error:
        raise ValueError(f"{line!r} never fires or cannot be read ({error})") from None
    except StopIteration:
        raise ValueError(f"{line!r} never fires") from None
    return " ".join(line.split())


def _weekdays(value: object) -> list[str]:
    days = []
    for typed in value.replace(",", " ").split() if isinstance(value, str) else one_or_many(value):
        name = str(typed).lower().rstrip(".").removesuffix("s")
        found = [day for day in WEEKDAYS if len(name) >= 3 and day.startswith(name)]
        if not found:
            raise ValueError(f"{typed!r} is not a weekday; write Mon, Tue, Wed, Thu, Fri, Sat or Sun")
        days.append(found[0][:3].upper())
    return days


class JobSettings(Section):
    id: str = Field(pattern=r"^\w[\w.-]*$", max_length=64)
    label: str | None = Field(None, max_length=100)
    prompt: str = Field(min_length=1, max_length=100_000)
    permission_preset: Permission = "read-only"
    allowed_hosts: Hosts = ()
    project: str | None = Field(None, pattern=r"[^./]")
    chat_id: int | None = None
    hour: int | None = Field(None, ge=0, le=23)
    minute: int | None = Field(None, ge=0, le=59)
    weekday: Annotated[tuple[str, ...], BeforeValidator(_weekdays)] = ()
    cron: str | None = None

    _cron = field_validator("cron")(check_cron)

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        has_time = self.hour is not None or self.minute is not None or bool(self.weekday)
        if has_time if self.cron else self.hour is None:
            raise ValueError("give either hour, with minute and weekday if you like, or cron")
        return self

    @property
    def cron_line(self) -> str:
        return self.cron or f"{self.minute or 0} {self.hour} * * {','.join(self.weekday) or '*'}"
