"""What follows from the end of a run: another attempt, a notice, or nothing. Pure."""

from dataclasses import replace
from enum import Enum, auto

from dsh_telegram.conversation.runs import RunEnd
from dsh_telegram.store.jobs import Standing

# Before each further attempt at a run that has done nothing.
RETRY_SECONDS = (30, 30, 60, 120)


class Sequel(Enum):
    NOTHING = auto()
    RETRY = auto()
    TELL_FAILURE = auto()
    TELL_RECOVERY = auto()


def after_run(standing: Standing, end: RunEnd, now: float, is_active: bool) -> tuple[Standing, Sequel]:
    """The next slot takes over the count of attempts, so the failure of a frequent job is told too."""
    settled = replace(standing, attempts=0, retry_at=None)
    if end.outcome == "aborted":
        return settled, Sequel.NOTHING
    if not end.failure:
        return replace(
            settled, told=[], failures=0
        ), Sequel.TELL_RECOVERY if standing.told else Sequel.NOTHING
    if end.may_be_repeated and is_active and not end.is_by_hand and standing.attempts < len(RETRY_SECONDS):
        retry_at = now + RETRY_SECONDS[standing.attempts]
        return replace(standing, attempts=standing.attempts + 1, retry_at=retry_at), Sequel.RETRY
    # Someone who has just tapped Run waits to hear.
    is_news = end.is_by_hand or end.failure not in standing.told
    failed = replace(settled, told=sorted({*standing.told, end.failure}), failures=standing.failures + 1)
    return failed, Sequel.TELL_FAILURE if is_news else Sequel.NOTHING


def retry_is_due(standing: Standing, now: float) -> bool:
    """Also if the clock has been set back."""
    return standing.retry_at is not None and not 0 < standing.retry_at - now <= max(RETRY_SECONDS) + 1
