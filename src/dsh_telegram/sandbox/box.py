"""One open session's sandbox: its /tmp, its network, and the commands that run in it."""

import asyncio
import itertools
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.config.settings import Settings
from dsh_telegram.reasons import Flaw, SandboxProblem
from dsh_telegram.sandbox import bubblewrap, environment, refusals, seatbelt
from dsh_telegram.sandbox.git import moves_working_tree
from dsh_telegram.sandbox.judging import Spell
from dsh_telegram.sandbox.layout import Access, Layout
from dsh_telegram.sandbox.links import KnownLinks
from dsh_telegram.sandbox.network import Network
from dsh_telegram.sandbox.project import Project
from dsh_telegram.sandbox.proxy import Admit, Proxy

TellDisabled = Callable[[Path, dict[str, str]], None]  # the project, and each file's old and new path

IS_MAC = sys.platform == "darwin"
TEMPORARY = "tmp"

_MAX_NOTES = 10
# Commands of a runtime that has died take a moment to follow it.
_DYING_SECONDS = 1


@dataclass(frozen=True)
class Launch:
    """The command goes after `argv`. With bubblewrap, the folder to start in goes between them."""

    id: int
    argv: list[str]
    env: dict[str, str]


@dataclass(frozen=True)
class Programs:
    wall: str
    nsenter: str | None

    @classmethod
    def find(cls, project: Project, is_filtered: bool) -> "Programs":
        if IS_MAC:
            return cls("/usr/bin/sandbox-exec", None)
        if not (bwrap := project.program("bwrap")):
            raise SandboxProblem(Flaw.NO_BUBBLEWRAP)
        if not (nsenter := project.program("nsenter")) and is_filtered:
            raise SandboxProblem(Flaw.NO_NSENTER)
        return cls(bwrap, nsenter)


class Box:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        folder: Path,
        shown: Iterable[str],
        admit: Admit,
        tell: TellDisabled,
    ) -> None:
        self.project, self._settings, self._admit, self._tell = project, settings, admit, tell
        self.folder, self.temporary = folder, folder / TEMPORARY
        self._saved, self._staging = folder / "output", folder / "staging"
        for inner in (self.temporary, self._saved, self._staging):
            inner.mkdir(parents=True, exist_ok=True, mode=0o700)
        os.utime(folder)
        writing = project.layout.copy()
        for path in shown:
            writing.show(path)
        self._layouts = {"workspace-write": writing, "read-only": writing.read_only()}
        for layout in self._layouts.values():
            layout.places |= {str(self.temporary): Access.WRITE, str(self._saved): Access.READ}
        self.links = KnownLinks(folder / "links")
        self.is_filtered = settings.network == "filtered"
        self.network: Network | None = None
        self.host_ports = project.hosts.local_ports
        self._starting = asyncio.Lock()
        self._ids = itertools.count(1)
        self._spells: dict[int, Spell] = {}
        self._notes: dict[str, None] = {}
        self._has_own_cache = False

    def description(self) -> dict[str, object]:
        """What the plugin needs for the file tools."""
        return {
            "readable": {path: bool(access) for path, access in self._layouts["read-only"].places.items()},
            "tmp": None if IS_MAC else str(self.temporary),
            "saved": str(self._saved),
            "staging": str(self._staging),
            "refusal": refusals.private("{path}"),
            "suspect": refusals.SUSPECT_PATTERN,
        }

    def launch_search(self, programs: Programs) -> Launch:
        return self._launch(programs, self._layouts["read-only"], None, {}, is_online=False)

    async def launch(self, programs: Programs, mode: str, command: str = "") -> Launch:
        """Call `ended` when the command has."""
        project, can_write = self.project, mode == "workspace-write"
        network = await self._network(programs) if self.is_filtered else None
        if not can_write and not self._has_own_cache:
            self._has_own_cache = True
            await asyncio.to_thread(project.seed_cache, self.temporary)
        await project.refresh()
        layout = self._layouts[mode].copy()
        layout.stand_ins = {} if IS_MAC else await project.stand_ins(programs.wall)
        layout.places |= dict.fromkeys(layout.stand_ins, Access.READ)
        held = project.guard.held(with_editors=not moves_working_tree(command))
        for path, access in held.items():
            if layout.access(path) > access:
                layout.pin(path)
                layout.places[path] = access
        variables = project.variables | environment.for_caches(project.cache if can_write else self.temporary)
        launch = self._launch(programs, layout, network, variables, is_online=True)
        if can_write:
            self._spells[launch.id] = project.guard.begin(set(held), self._on_disabled)
        return launch

    def _launch(
        self,
        programs: Programs,
        layout: Layout,
        network: Network | None,
        variables: dict[str, str],
        is_online: bool,
    ) -> Launch:
        settings = self._settings
        env = variables | environment.inherited(os.environ, settings.pass_env, self.is_filtered)
        env["TMPDIR"] = str(self.temporary) if IS_MAC else "/tmp"
        if network:
            env |= environment.for_proxy(network.proxy_url)
        if IS_MAC:
            ports = [network.proxy_port, *self.host_ports, *settings.publish_ports] if network else []
            profile = seatbelt.profile(layout, None if is_online and not network else ports)
            return Launch(next(self._ids), [programs.wall, "-p", profile], env)
        argv = [programs.wall, *bubblewrap.options(layout, self.temporary, is_online)]
        if network:
            assert programs.nsenter and network.namespace
            argv = [programs.nsenter, *network.namespace.nsenter_options, "--", *argv]
        return Launch(next(self._ids), argv, env)

    async def _network(self, programs: Programs) -> Network:
        async with self._starting:
            if not self.network:
                proxy = Proxy(self._admit, self.note, self._settings.proxy)
                bwrap = None if IS_MAC else programs.wall
                network = Network(proxy, bwrap, self.host_ports, bool(self._settings.publish_ports))
                starting = asyncio.ensure_future(network.start())
                try:
                    await asyncio.shield(starting)
                except BaseException:
                    # Not at once: its thread goes on when this is cancelled.
                    starting.add_done_callback(lambda _: network.close())
                    raise
                self.network = network
            return self.network

    def ended(self, launch_id: int) -> None:
        if spell := self._spells.pop(launch_id, None):
            self.project.guard.end(spell)

    async def place(self, staged: str, path: str, mode: str) -> bool:
        """Put a file tool's private copy where it belongs. Returns whether that is allowed."""
        layout, guard = self._layouts[mode], self.project.guard
        await self.project.refresh()
        if layout.access(path) is not Access.WRITE or guard.protects(path) or path != os.path.normpath(path):
            self.note(refusals.read_only())
            return False
        spell = guard.begin(set(guard.held()), self._on_disabled)
        try:
            await asyncio.to_thread(
                _put, self._staging / staged, Path(str(layout.place_of(path))), Path(path)
            )
        finally:
            guard.end(spell)
        return True

    def note(self, text: str) -> None:
        """For the agent, with the result of its next call."""
        if len(self._notes) < _MAX_NOTES:
            self._notes[text] = None

    @property
    def has_notes(self) -> bool:
        return bool(self._notes)

    def take_notes(self, output: str) -> list[str]:
        notes, self._notes = list(self._notes), {}
        # Where the proxy has said why, a guess from the output would only mislead.
        guesses = refusals.explain(output, self._layouts["read-only"], self.is_filtered and not notes)
        return [note for note in notes + guesses if note not in output]

    def _on_disabled(self, renamed: dict[str, str]) -> None:
        self.note(refusals.disabled(list(renamed)))
        self._tell(self.project.path, renamed)

    def close(self) -> None:
        while self._spells:
            self.project.guard.end(self._spells.popitem()[1], _DYING_SECONDS)
        if self.network:
            self.network.close()
            self.network = None


def _put(staged: Path, root: Path, path: Path) -> None:
    with staged.open("rb") as content:
        posix.replace_inside(root, path, content, staged.stat().st_mode & 0o777)
