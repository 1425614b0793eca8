"""How the bridge is doing, for /status and the diagnostics file."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

log = logging.getLogger(__name__)

MAX_BACKOFF_SECONDS = 10
_SAME_SPELL_SECONDS = 120


def backoff() -> Iterator[float]:
    """Seconds to wait between attempts. The cap is low, so that work resumes soon after an outage."""
    seconds = 0.25
    while True:
        yield seconds
        seconds = min(seconds * 2, MAX_BACKOFF_SECONDS)


@dataclass(frozen=True)
class Problem:
    at: float
    message: str


@dataclass
class Health:
    polls: int = 0
    last_poll_at: float | None = None
    poll_problem: Exception | None = None
    problems: deque[Problem] = field(default_factory=lambda: deque(maxlen=20))
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def polled(self) -> None:
        if self.poll_problem:
            log.info("Telegram answers again.")
        self.polls += 1
        self.last_poll_at = time.time()
        self.poll_problem = None
        self.changed.set()

    def report(self, message: str) -> None:
        """Record a problem. One that keeps coming is logged once. It must hold no message text."""
        earlier = next((problem for problem in self.problems if problem.message == message), None)
        if earlier:
            self.problems.remove(earlier)
        if not earlier or time.time() - earlier.at > _SAME_SPELL_SECONDS:
            log.warning(message)
        self.problems.append(Problem(time.time(), message))
        self.changed.set()
