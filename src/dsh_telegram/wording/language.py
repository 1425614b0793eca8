"""How sentences are looked up, and how values are written inside them."""

import gettext
import re
from collections.abc import Callable
from datetime import datetime

from dsh_telegram.config.secrets import mask

_LONGEST_SECRET = 500
_ENGLISH = gettext.NullTranslations()
_SESSION_ID = re.compile(r' ?"?session-[0-9a-f-]{36}"?')


def _(sentence: str) -> str:
    return _ENGLISH.gettext(sentence)


def ngettext(singular: str, plural: str, number: int) -> str:
    """`{n}` is filled in. Other fields are left for the caller."""
    return _ENGLISH.ngettext(singular, plural, number).replace("{n}", f"{number:,}")


def phrase(sentence: str) -> Callable[[], str]:
    """A sentence or label with nothing to fill in."""
    return lambda: _(sentence)


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def brief(text: str, limit: int = 60) -> str:
    # Masked first, since half a secret is no longer known as one.
    line = " ".join(mask(text[: limit * 4 + _LONGEST_SECRET])[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def quoted(detail: object) -> str:
    """What another program said, fit to stand in one of our sentences."""
    return brief(_SESSION_ID.sub("", str(detail)[:3000]), 600).rstrip(".")


def duration(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    form = _("{h}h {m}m") if hours else _("{m}m {s}s") if minutes else _("{s}s")
    return form.format(h=hours, m=minutes, s=seconds)


def megabytes(size: int) -> str:
    return _("{size} MB").format(size=f"{size // 2**20:,}")


def day(date: datetime) -> str:
    return f"{date.day} {date:%b}"


def moment(date: datetime) -> str:
    return f"{date:%a} {date.day} {date:%b %Y, %H:%M}"
