"""Each project's skills, as DSH last listed them."""

import asyncio
import contextlib
from pathlib import Path

from dsh_telegram.harness.client import Harness, Skill
from dsh_telegram.harness.errors import HarnessError

_SHORT_WORD = 4


def _command_name(name: str) -> str:
    # Telegram's commands cannot hold a hyphen, and DSH's skills no underscore.
    return name.replace("-", "_")


def nearest(typed: str, names: list[str]) -> str:
    """The name that is within two typos, if any. In a short word, two make another word."""
    from rapidfuzz.distance import OSA  # slow to import, and rarely needed

    distances = {name: OSA.distance(_command_name(typed), name) for name in names if name}
    meant = min(distances, key=distances.__getitem__, default="")
    return meant if meant and distances[meant] <= (1 if len(typed) <= _SHORT_WORD else 2) else ""


class Skills:
    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._known: dict[Path, dict[str, Skill]] = {}
        self._stale: dict[Path, str] = {}
        self._has_stale = asyncio.Event()
        self.changed = asyncio.Event()

    def of(self, project: Path) -> dict[str, Skill] | None:
        """By their names as commands. None until a session there has been open."""
        return self._known.get(project)

    def find(self, project: Path, command: str) -> Skill | None:
        return self._known.get(project, {}).get(_command_name(command))

    def may_differ(self, project: Path, session_id: str) -> None:
        self._stale[project] = session_id
        self._has_stale.set()

    async def refresh(self, project: Path, session_id: str) -> None:
        found = {
            _command_name(skill.name): skill for skill in await self._harness.skills(project, session_id)
        }
        if found != self._known.get(project):
            self._known[project] = found
            self.changed.set()

    async def run(self) -> None:
        while True:
            await self._has_stale.wait()
            self._has_stale.clear()
            while self._stale:
                with contextlib.suppress(HarnessError):  # the session has closed; the next to open asks again
                    await self.refresh(*self._stale.popitem())
