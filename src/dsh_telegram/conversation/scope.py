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
    sees_desk: bool = False  # it may open the sessions that the bridge did not start
    is_attached: bool = False  # to one of those, which the web host runs under its own rules
    own_project: Path | None = None  # to go back to, while `project` is that of a session from the desk

    @property
    def chosen_project(self) -> Path:
        return self.own_project or self.project

    @property
    def is_watched(self) -> bool:
        """Whether somebody is there to see a live message, or to answer a card."""
        return self.job_label is None
