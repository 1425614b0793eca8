"""How sentences are looked up, and how values are written inside them."""

import contextlib
import functools
import gettext
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path

from dsh_telegram import advice
from dsh_telegram.config.secrets import mask
from dsh_telegram.render.text import Text, bold

ENGLISH, TRANSLATED = "en", ("zh", "ru")
CATALOGUES = Path(__file__).with_name("catalogues")
_LONGEST_SECRET = 500
_SESSION_ID = re.compile(r' ?"?session-[0-9a-f-]{36}"?')
_A_MONDAY = 1  # of January 2024

# It is asked each time, since a chat's tasks last longer than its language may.
_speaker: ContextVar[Callable[[], str]] = ContextVar("speaker", default=lambda: ENGLISH)


@contextlib.contextmanager
def speaking(language: Callable[[], str]) -> Iterator[None]:
    """For what is worded inside, and by the tasks and threads that are started there."""
    token = _speaker.set(language)
    try:
        yield
    finally:
        _speaker.reset(token)


def for_the_log() -> contextlib.AbstractContextManager[None]:
    return speaking(lambda: ENGLISH)


def current() -> str:
    return _speaker.get()()


def nearest(tag: str) -> str:
    """To an IETF tag, such as Telegram's zh-hans."""
    return code if (code := tag.lower().partition("-")[0]) in TRANSLATED else ENGLISH


@functools.cache
def catalogue(language: str) -> gettext.NullTranslations:
    """Compiled here, so that no built file can be out of date. English needs none of Babel."""
    if language == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    with (CATALOGUES / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled := io.BytesIO(), pofile.read_po(source))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


def _(sentence: str) -> str:
    return advice.as_typed(catalogue(current()).gettext(sentence), in_template=True)


def ngettext(singular: str, plural: str, count: int) -> str:
    """`{n}` is filled in. Other fields are left for the caller."""
    return catalogue(current()).ngettext(singular, plural, count).replace("{n}", number(count))


def phrase(sentence: str) -> Callable[[], str]:
    """A sentence or label with nothing to fill in."""
    return lambda: _(sentence)


def sentences(*parts: str | None) -> str:
    return ("" if current() == "zh" else " ").join(filter(None, parts))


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
    return _("{size} MB").format(size=number(size // 2**20))


def number(value: int) -> str:
    if current() == ENGLISH:
        return f"{value:,}"  # the usual case need not load Babel
    from babel.numbers import format_decimal

    return format_decimal(value, locale=current())


def listed(items: Iterable[str]) -> str:
    from babel.lists import format_list

    return format_list(list(items), locale=current())


def _date(date: datetime, pattern: str) -> str:
    from babel.dates import format_datetime

    return format_datetime(date, pattern, locale=current())


def weekday(from_monday: int) -> str:
    return _date(datetime(2024, 1, _A_MONDAY + from_monday), "EEE")


def day(date: datetime) -> str:
    # Translators: a date pattern of Unicode's CLDR.
    return _date(date, _("d MMM"))


def moment(date: datetime) -> str:
    # Translators: a date pattern of Unicode's CLDR.
    return _date(date, _("EEE d MMM y, HH:mm"))


def labelled(label: str, value: Text | str) -> Text:
    """The label ends with its colon. A wide one brings its own space."""
    return bold(label) + ("" if label.endswith("：") else " ") + value


def as_label(name: str) -> str:
    return _("{name}:").format(name=name)


def in_quotes(text: str) -> str:
    return _("“{text}”").format(text=text)


def decimal(value: float, places: int) -> str:
    if current() == ENGLISH:
        return f"{value:.{places}f}"
    from babel.numbers import format_decimal

    return format_decimal(value, f"0.{'0' * places}" if places else "0", locale=current())
