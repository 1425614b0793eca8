"""The sandbox as a whole: whether it can be trusted, its projects, and its open sessions."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable, Container, Iterable
from functools import partial
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import Tasks
from dsh_telegram.reasons import Flaw, SandboxProblem
from dsh_telegram.sandbox import proof
from dsh_telegram.sandbox.box import IS_MAC, TEMPORARY, Box, Programs, TellDisabled
from dsh_telegram.sandbox.namespace import Namespace
from dsh_telegram.sandbox.network import Listeners, publish
from dsh_telegram.sandbox.project import Project
from dsh_telegram.sandbox.proxy import Admit

KEPT_SECONDS = 7 * 86_400


class Sandbox:
    def __init__(self, settings: Settings, root: Path, tasks: Tasks, tell: TellDisabled) -> None:
        """`tell` hears of what a crash left behind."""
        self._settings, self._root, self.tasks, self._tell = settings, root, tasks, tell
        self._projects: dict[Path, Project] = {}
        self._making = asyncio.Lock()
        self._boxes: dict[str, Box] = {}
        self._published = Listeners()
        self._proved = asyncio.Event()
        self._programs: Programs | None = None
        self.problem: SandboxProblem | None = None

    @property
    def back_end(self) -> str | None:
        return Path(self._programs.wall).name if self._programs else None

    @property
    def is_open(self) -> bool:
        return self._settings.network == "open"

    async def project(self, path: Path) -> Project:
        async with self._making:
            if path not in self._projects:
                self._projects[path] = await asyncio.to_thread(
                    Project, path, self._settings, self._root, self.tasks, partial(self._tell, path)
                )
                if path != self._settings.cwd:
                    self.tasks.start(self._projects[path].guard.settle)  # for what a crash left behind
            return self._projects[path]

    async def prove(self) -> None:
        """Until this has passed, no command runs."""
        name = f"proof-{secrets.token_hex(4)}"
        self.problem = None
        try:
            await (await self.project(self._settings.cwd)).guard.settle()
            box = await self.open(name, self._settings.cwd, [], proof.refuse_all, self._tell)
            self._programs = await proof.prove(box)
        except SandboxProblem as problem:
            self.problem = problem
        finally:
            if not self._programs:
                self.problem = self.problem or SandboxProblem(Flaw.CANNOT_START, "the proof itself failed")
            self._proved.set()
            self.close(name)
            posix.remove_tree(self._folder_of(name))

    async def programs(self) -> Programs:
        await self._proved.wait()
        if self.problem:
            raise self.problem.with_traceback(None)
        assert self._programs
        return self._programs

    async def publish_ports(self) -> list[str]:
        """Returns what went wrong."""

        def namespaces() -> list[Namespace]:
            networks = (box.network for box in reversed(self._boxes.values()))
            return [network.namespace for network in networks if network and network.namespace]

        if self.is_open or IS_MAC:
            return []
        return await publish(self._published, self._settings.publish_ports, namespaces)

    async def open(
        self, name: str, project: Path, shown: Iterable[str], admit: Admit, tell: TellDisabled
    ) -> Box:
        """`name` is the session's, whose /tmp outlasts this box."""
        folder = self._folder_of(name)
        self._boxes[name] = box = Box(await self.project(project), self._settings, folder, shown, admit, tell)
        return box

    def _folder_of(self, name: str) -> Path:
        return self._root / "sessions" / name

    def temporary(self, name: str) -> Path:
        return self._folder_of(name) / TEMPORARY

    def close(self, name: str) -> None:
        if box := self._boxes.pop(name, None):
            box.close()

    def hand_on(self, name: str, successor: str) -> None:
        """A closed session's /tmp becomes another's."""
        with contextlib.suppress(OSError):
            self._folder_of(name).rename(self._folder_of(successor))

    def forget_soon(self, name: str) -> None:
        self.tasks.start(partial(self._forget, name))

    async def _forget(self, name: str) -> None:
        """Delete a closed session's /tmp."""
        if name not in self._boxes:
            await asyncio.to_thread(posix.remove_tree, self._folder_of(name))

    async def prune(self, current: Callable[[], Container[str]]) -> None:
        for folder in await asyncio.to_thread(lambda: list(self._root.glob("sessions/*"))):
            with contextlib.suppress(FileNotFoundError):
                if folder.name not in current() or folder.stat().st_mtime < time.time() - KEPT_SECONDS:
                    await self._forget(folder.name)

    async def shut(self) -> None:
        """Call it once the agent's commands have ended."""
        self._published.close()
        for name in list(self._boxes):
            self.close(name)
        for project in self._projects.values():
            await project.guard.settle_unheard()
