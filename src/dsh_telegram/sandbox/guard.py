"""Sees to it that the user's own git or editor runs nothing that the agent wrote.

What exists is read-only to commands. A name that does not exist cannot be mounted, so the project is also
surveyed after the agent's every spell of writing, and what it made is renamed.
"""

import asyncio
import contextlib
import io
import itertools
import json
import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.containment import Tasks
from dsh_telegram.sandbox import judging
from dsh_telegram.sandbox.git import Entry, Git, write_config
from dsh_telegram.sandbox.judging import Spell
from dsh_telegram.sandbox.layout import Access, is_within
from dsh_telegram.sandbox.survey import DISABLED, EDITORS, GIT_SETTINGS, Finding, Findings, Kind, Survey
from dsh_telegram.timing import wait_for

log = logging.getLogger(__name__)

# Each is told the files that were renamed, with their new paths.
Tell = Callable[[dict[str, str]], None]

_LOOK_EVERY_SECONDS = 0.5
_REST_FOR_EACH_SECOND_OF_WORK = 20
_LEAST_REST_SECONDS = 0.05  # so that a command's result goes first
# Every mount costs each command some time. The survey covers the rest.
_MAX_HELD = 24
_MAX_VERSIONS = 1000
# After a crash: how much longer than our last sign of life a command may have run.
_AFTERLIFE_SECONDS = 30


@dataclass
class _Record:
    """What is known to be the user's, or harmless. It is stored, for the survey after a crash."""

    digests: dict[str, str] = field(default_factory=dict)
    configs: dict[str, list[Entry]] = field(default_factory=dict)
    # Repositories and sockets, which it may go on changing.
    agents_own: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    # Editors' files of the user's, which a checkout or a clone may bring back.
    versions: list[str] = field(default_factory=list)
    looked_at: float = 0


class Guard:
    def __init__(
        self,
        roots: Sequence[str],
        scratch: Path,
        folder: Path,
        git: Git,
        users_config: list[Entry],
        tasks: Tasks,
        tell: Tell,
    ) -> None:
        """`tell` hears of what a crash left behind."""
        self._roots, self._users_config, self._tasks = roots, users_config, tasks
        self._survey = Survey(roots, str(scratch))
        self._parse = lru_cache(256)(git.parse_config)
        self._file, self._busy_mark = folder / "guard.json", folder / "busy"
        self._record, self._found = _Record(), Findings()
        self._spells: list[Spell] = []
        self._restored: set[str] = set()
        # Their folders cannot be seen in the sandbox, so git there would prune their records.
        self._other_worktrees: set[str] = set()
        self._looking = asyncio.Lock()
        self._watching: asyncio.Task[None] | None = None
        self._ended = asyncio.Event()
        self._rested_at = 0.0
        self._saved: object = None
        self._load(tell)

    def _load(self, tell: Tell) -> None:
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._record = record = _Record(**json.loads(self._file.read_bytes()))
            record.configs = {path: [(k, v) for k, v in entries] for path, entries in record.configs.items()}
            end = min(self._busy_mark.stat().st_mtime + _AFTERLIFE_SECONDS, time.time() + 1)
            self._spells.append(Spell(record.looked_at, end, tell=tell))

    @property
    def is_quiet(self) -> bool:
        return not self._spells

    def held(self, with_editors: bool = True) -> dict[str, Access]:
        """What a command that starts now must not write, or for a socket not even see.

        A checkout that cannot replace an editor's file stops halfway, so that is left to the survey.
        """
        own, wanted = self._record.agents_own, {}
        for path, finding in self._found.by_path.items():
            top = next(
                (f"{root}/{n}" for root in self._roots for n in EDITORS if is_within(path, f"{root}/{n}")),
                None,
            )
            if finding.kind is Kind.SOCKET:
                wanted[path] = Access.NONE
            elif finding.kind in (Kind.GIT_CONFIG, Kind.POINTER) or (top and with_editors):
                wanted[top or path] = Access.READ
        programs = [f"{folder}/hooks" for folder in self._found.git_folders] + self._record.programs
        wanted = {p: a for p, a in wanted.items() if os.path.dirname(p) not in self._other_worktrees}
        wanted |= dict.fromkeys([*programs, *self._other_worktrees], Access.READ)
        running = [spell for spell in self._spells if spell.end == math.inf]
        paths = (
            path
            for path in sorted(
                wanted, key=lambda path: (path not in self._other_worktrees, path.count("/"), path)
            )
            if not any(is_within(path, mine) for mine in own)
            # A command that can swap it for a link just as it is mounted could have anything mounted.
            and all(path in spell.held for spell in running)
            and os.path.exists(path)
            and os.path.realpath(path) == path
        )
        return {
            path: wanted[path] for path in itertools.islice(paths, _MAX_HELD + len(self._other_worktrees))
        }

    def protects(self, path: str) -> bool:
        """Whether a file tool must leave it alone."""
        root = self._survey.root_of(path)
        is_known = path in self._found.by_path or any(is_within(path, each) for each in self._record.programs)
        return bool(root) and (
            is_known or judging.is_named_like_one(Path(path).relative_to(Path(str(root)).parent))
        )

    def begin(self, held: set[str], tell: Tell) -> Spell:
        self._busy_mark.touch()
        self._spells.append(spell := Spell(time.time(), held=held, tell=tell))
        self._watching = self._watching or self._tasks.start(self._watch)
        return spell

    def end(self, spell: Spell, lingers_seconds: float = 0) -> None:
        spell.end = min(spell.end, time.time() + lingers_seconds)
        self._ended.set()

    async def refresh(self) -> None:
        """Learn what the user has changed, before the agent can write."""
        async with self._looking:
            await self._look()

    async def settle(self) -> None:
        """Deal with all that the agent may have written by now."""
        async with self._looking:
            if self._spells:
                await self._look()

    async def settle_unheard(self) -> None:
        """When the bridge stops, and only its log can be told."""
        for spell in self._spells:
            spell.tell = _only_log
        await self.settle()

    async def _watch(self) -> None:
        try:
            while self._spells:
                await wait_for(self._ended, _LOOK_EVERY_SECONDS)
                await asyncio.sleep(max(_LEAST_REST_SECONDS, self._rested_at - time.monotonic()))
                self._ended.clear()
                start = time.monotonic()
                await self.settle()
                self._rested_at = start + (time.monotonic() - start) * _REST_FOR_EACH_SECOND_OF_WORK
        finally:
            self._watching = None

    async def _look(self) -> None:
        started = time.time()
        while True:
            found = await asyncio.to_thread(self._walk)
            # Judged here, and not in the thread: a command may have begun meanwhile.
            guilty = self._judge(found)
            renamed = await asyncio.to_thread(self._disarm_all, guilty, found) if guilty else {}
            for tell in {spell.tell for path in renamed for spell in guilty[path]}:
                tell(renamed)
            # What lay in a closed folder shows only now.
            if not any(
                found.by_path[path].kind is Kind.CLOSED and os.access(path, os.R_OK) for path in guilty
            ):
                break
        self._found, self._record.looked_at = found, started
        self._other_worktrees = {
            folder
            for folder, tree in found.worktrees.items()
            if f"{folder}/commondir" not in self._record.agents_own
            and not any(is_within(tree, root) or is_within(root, tree) for root in self._roots)
        }
        self._spells = [spell for spell in self._spells if spell.end >= started]
        self._save()

    def _walk(self) -> Findings:
        found = self._survey.walk(self._record.programs)
        for path, finding in found.by_path.items():
            if finding.kind is Kind.GIT_CONFIG and finding.digest != self._record.digests.get(path):
                self._entries(finding)  # starts git now, and not on the event loop
        return found

    def _entries(self, finding: Finding) -> list[Entry] | None:
        return None if finding.content is None else self._parse(finding.content)

    def _judge(self, found: Findings) -> dict[str, list[Spell]]:
        """Trust what is the user's or harmless, and return the rest, each with the spells that may have made it."""
        record, guilty = self._record, {}
        for path, finding in found.by_path.items():
            if record.digests.get(path) == finding.digest:
                continue
            spells = judging.suspects(path, finding, self._spells, record.looked_at)
            if not spells or path in self._restored:
                # The user's own rename over a file takes the mount away from commands that are running.
                for spell in self._spells:
                    spell.held.discard(path)
            elif not self._is_harmless(path, finding, found):
                guilty[path] = spells
                continue
            elif path not in record.digests and finding.kind is not Kind.EDITOR:
                record.agents_own.append(path.removesuffix("/config"))
            record.digests[path] = finding.digest
            if (version := judging.version_of(path, finding)) and version not in record.versions:
                record.versions = [*record.versions[-_MAX_VERSIONS:], version]
            if finding.kind is Kind.GIT_CONFIG:
                record.configs[path] = self._entries(finding) or []
        self._restored -= found.by_path.keys()
        record.digests = {path: digest for path, digest in record.digests.items() if path in found.by_path}
        record.configs = {path: entries for path, entries in record.configs.items() if path in found.by_path}
        record.agents_own = [p for p in record.agents_own if p in found.by_path or p in found.git_folders]
        self._follow_configs(found)
        return guilty

    def _is_harmless(self, path: str, finding: Finding, found: Findings) -> bool:
        if finding.kind is not Kind.GIT_CONFIG:
            is_copy = judging.version_of(path, finding) in self._record.versions
            return is_copy or judging.runs_nothing(path, finding, found.git_folders)
        entries = self._entries(finding)
        return entries is not None and entries == self._safe_entries(path, entries)

    def _safe_entries(self, path: str, entries: list[Entry]) -> list[Entry]:
        return judging.safe_entries(path, entries, self._record.configs.get(path, []), self._roots)

    def _follow_configs(self, found: Findings) -> None:
        """What the user's configuration newly names is trusted as it is now, and watched from here on."""
        record = self._record
        named = {
            os.path.normpath(program)
            for path, entries in record.configs.items()
            for program in judging.named_programs(Path(path).parent, self._users_config + entries)
        }
        links = (
            p for p, f in found.by_path.items() if f.kind is Kind.PROGRAM and f.digest.startswith("link")
        )
        named |= {os.path.realpath(path) for path in links if path in record.digests}
        programs = sorted(path for path in named if self._survey.root_of(path) and path not in self._roots)
        for path, finding in self._survey.programs(set(programs) - set(record.programs)).by_path.items():
            record.digests.setdefault(path, finding.digest)
        record.programs = programs

    def _disarm_all(self, guilty: dict[str, list[Spell]], found: Findings) -> dict[str, str]:
        renamed = {}
        for path in guilty:
            try:
                if new_path := self._disarm(Path(path), found.by_path[path]):
                    renamed[path] = new_path
            except OSError as error:
                log.warning("Could not disable a file of the agent's that runs by itself: %s", error)
        return renamed

    def _disarm(self, path: Path, finding: Finding) -> str | None:
        root = self._survey.root_of(str(path))
        assert root
        if path == root:
            root.chmod(root.stat().st_mode | 0o700)
            return None
        with posix.folder_inside(root, path.relative_to(root).parts[:-1]) as folder:
            os.fchmod(folder, os.fstat(folder).st_mode | 0o700)
            if finding.kind is Kind.CLOSED:
                mode = os.lstat(path.name, dir_fd=folder).st_mode
                os.chmod(path.name, mode | 0o700, dir_fd=folder, follow_symlinks=False)
                return None
            taken = set(os.listdir(folder))
            names = (f"{path.name[:200]}{f'.{n}' if n > 1 else ''}{DISABLED}" for n in itertools.count(1))
            name = next(name for name in names if name not in taken)
            if finding.digest.startswith("link") and finding.kind is Kind.POINTER:
                os.unlink(path.name, dir_fd=folder)  # under any name it would lead to the same place
            else:
                os.rename(path.name, name, src_dir_fd=folder, dst_dir_fd=folder)
        if finding.kind is Kind.GIT_CONFIG:
            entries = self._entries(finding) or self._record.configs.get(str(path), [])
            content = os.fsencode(write_config(self._safe_entries(str(path), entries)))
            posix.replace_inside(root, path, io.BytesIO(content), 0o644)
        return str(path.with_name(name))

    def restore(self, path: str, renamed: str) -> bool:
        """The user vouches for it. Returns whether it was still there, and nothing newer had its place."""
        if not (root := self._survey.root_of(path)):
            return False
        try:
            with posix.folder_inside(root, Path(path).relative_to(root).parts[:-1]) as folder:
                disabled_at = os.lstat(Path(renamed).name, dir_fd=folder).st_ctime
                with contextlib.suppress(FileNotFoundError):
                    # We write git's cleaned configuration at once.
                    grace = 1 if Path(path).name in GIT_SETTINGS else 0
                    if os.lstat(Path(path).name, dir_fd=folder).st_ctime > disabled_at + grace:
                        return False
                os.rename(Path(renamed).name, Path(path).name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            return False
        self._restored.add(path)
        return True

    def _save(self) -> None:
        state = asdict(self._record)
        if state | {"looked_at": 0} != self._saved:
            posix.write_private(self._file, json.dumps(state))
            self._saved = state | {"looked_at": 0}
        if self._spells:
            self._busy_mark.touch()
        else:
            self._busy_mark.unlink(missing_ok=True)


def _only_log(renamed: dict[str, str]) -> None:
    log.warning("Disabled files of the agent's that run by themselves: %s", ", ".join(map(ascii, renamed)))
