"""What a conversation works under."""

from dataclasses import dataclass
from pathlib import Path

from dsh_telegram.config.jobs import Permission


@dataclass(frozen=True, slots=True)
class Scope:
    project: Path
    permission: Permission
    job_label: str | None = None
    hosts: tuple[str, ...] = ()  # allowed beside those of the settings
    model: str | None = None  # a job's own

    @property
    def is_watched(self) -> bool:
        """Whether somebody is there to see a live message, or to answer a card."""
        return self.job_label is None
