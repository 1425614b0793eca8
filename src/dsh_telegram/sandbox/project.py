"""What all of a project's sessions share: its layout, its cache, its generated settings and its guard."""

import asyncio
import contextlib
import hashlib
import io
import logging
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.config import projects
from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import Tasks
from dsh_telegram.sandbox import environment, toolchains
from dsh_telegram.sandbox.git import Entry, Git, write_config
from dsh_telegram.sandbox.guard import Guard, Tell
from dsh_telegram.sandbox.hosts import HostRules
from dsh_telegram.sandbox.layout import Access, Layout, is_within
from dsh_telegram.sandbox.mirrors import read_mirrors
from dsh_telegram.sandbox.repository import find_repository
from dsh_telegram.sandbox.siblings import Siblings
from dsh_telegram.sandbox.survey import DISABLED_PATTERNS

log = logging.getLogger(__name__)

_GIT_KEYS = ("user.name", "user.email", "init.defaultbranch", "core.autocrlf", "pull.rebase")
# The user's other worktrees seem to be missing, and their records are read-only.
_KEEP_WORKTREES = [
    (f"gc.{key}", "never") for key in ("worktreePruneExpire", "reflogExpire", "reflogExpireUnreachable")
]
_SETTINGS_FILES = {"pip": "pip/pip.conf", "uv": "uv/uv.toml", "npm": "npmrc", "mise": "mise/config.toml"}
_FOR_AGENTS = (
    "AGENTS.md",
    "CLAUDE.md",
    "AGENTS.local.md",
    "CLAUDE.local.md",
    ".dsh/skills",
    ".agents/skills",
)
_HEAD_START_SECONDS = 0.2  # for the turn, in case it is over at once


def private_paths(settings: Settings) -> list[Path]:
    """Hidden even where the settings show the folder that holds them."""
    homes = (settings.home, Path.home() / ".dsh")
    # Named one by one as well, since each may be a link to somewhere else.
    inner = [home / name for home in homes for name in (".credentials.yaml", "sessions")]
    paths = [
        settings.data_dir,
        *homes,
        settings.credentials_path,
        settings.secrets_path,
        settings.file,
        *inner,
    ]
    # Through the sockets there, a command could have systemd run another one outside the sandbox.
    return [Path(path) for path in (*paths, os.environ.get("XDG_RUNTIME_DIR")) if path]


class Project:
    """Making one reads the disk and runs git."""

    def __init__(self, path: Path, settings: Settings, root: Path, tasks: Tasks, tell: Tell) -> None:
        self.path, self._home = path, Path.home().resolve()
        self._folder = root / "projects" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        self.cache, self._config = self._folder / "cache", self._folder / "config"
        for folder in (self.cache, self._config):
            posix.make_private_folder(folder)
        # What the agent can write comes first, so that nothing is found by way of it.
        others = tuple(
            str(offer.path) for offer in projects.offers(settings) if offer.path != path and not offer.unfit
        )
        self.layout = layout = Layout(other_projects=others)
        for extra in sorted(settings.writable_paths, key=lambda extra: len(extra.parts)):
            layout.show(extra, Access.WRITE)
        layout.places[str(path)] = Access.WRITE
        layout.pin(str(path))
        self._git = git = Git(self.program("git"), os.environ)
        self._repository = repository = find_repository(path, self._home, git, root)
        if repository:
            # A worktree's may lie in another project, whose own guard keeps it in its place.
            replace(layout, other_projects=()).show(repository.git_folder, Access.WRITE)
        writable = [place for place, _ in layout.in_order()]
        roots = [
            place
            for place in writable
            if not any(is_within(place, other) for other in writable if other != place)
        ]
        self._mirrors = read_mirrors(self._home, os.environ, lambda file: bool(layout.locate(file)))
        self._show_the_rest(settings)
        self._write_settings()
        self.hosts = HostRules.of(settings.allowed_hosts, settings.host_ports, self._mirrors.targets)
        self.guard = Guard(roots, root, self._folder, git, self._write_git_settings(), tasks, tell)
        self.variables = self._mirrors.variables | environment.for_settings(self._config, path)
        self._siblings: Siblings | None = None
        if repository and not layout.access(str(repository.top)):
            self._siblings = Siblings(repository.top, path, git, self._folder / "siblings")
        self._stand_ins: dict[str, str] | None = None
        self._tasks, self._refreshing, self._is_fresh = tasks, asyncio.Lock(), False

    def program(self, name: str) -> str | None:
        """One that the bridge will run, so never from a folder that the agent can write."""
        for folder in os.get_exec_path():
            found = shutil.which(name, path=folder) if Path(folder).is_absolute() else None
            if found and self.layout.locate(found):
                return found
        return None

    def _show_the_rest(self, settings: Settings) -> None:
        layout, home = self.layout, self._home
        toolchains.show_system(layout, home)
        toolchains.show_toolchains(layout, home, os.environ)
        certificates = [
            Path(os.environ[name]) for name in environment.CERTIFICATE_VARIABLES if os.environ.get(name)
        ]
        for path in (*certificates, *self._mirrors.certificates, Path("/etc/resolv.conf")):
            if path.is_absolute() and not home.is_relative_to(path):
                layout.show(path)
        layout.hide(self._mirrors.with_credentials)
        layout.hide(other for other in layout.other_projects if layout.access(other) is Access.READ)
        for path in settings.readable_paths:
            layout.show(path)
        for path in (*settings.readable_paths, *settings.writable_paths):
            if not layout.access(os.path.realpath(path)):
                log.warning(
                    "The agent is not shown %s: it is missing, or reached by a link that it can change.", path
                )
        layout.hide(private_paths(settings))
        for path in self._meant_for_agents(settings):
            layout.show(path)
        layout.places |= {str(self._config): Access.READ, str(self.cache): Access.WRITE}

    def _meant_for_agents(self, settings: Settings) -> Iterator[Path]:
        yield settings.home / "AGENTS.md"
        for skills in (settings.home / "skills", self._home / ".agents/skills"):
            yield skills
            yield from skills.glob("*")  # each may be a link
        top = self._repository.top if self._repository else self.path
        # A checkout could make one of these a link to anything.
        above = (
            folder / name
            for folder in self.path.parents
            if folder.is_relative_to(top)
            for name in _FOR_AGENTS
        )
        yield from (path for path in (*above, top / ".git") if path.resolve() == path)

    def _write_settings(self) -> None:
        for tool, name in _SETTINGS_FILES.items():
            self._write(name, os.fsencode(self._mirrors.files[tool]))
        self.seed_cache(self.cache)

    def _write(self, name: str, content: bytes) -> None:
        if not (path := self._config / name).exists() or path.read_bytes() != content:
            posix.replace_inside(self._config, path, io.BytesIO(content), 0o600)

    def _write_git_settings(self) -> list[Entry]:
        """Returns all of the user's own."""
        users = self._git.users_config(self.path)
        entries = [(key, value) for key, value in users if key in _GIT_KEYS]
        self._write("git/config", os.fsencode(write_config([*entries, *_KEEP_WORKTREES])))
        default = Path(os.environ.get("XDG_CONFIG_HOME") or self._home / ".config", "git/ignore")
        source = Path(os.path.expanduser(dict(users).get("core.excludesfile", default)))
        ignored = source.read_bytes() if self.layout.locate(source) and source.is_file() else b""
        self._write("git/ignore", ignored + "".join(f"\n{pattern}" for pattern in DISABLED_PATTERNS).encode())
        return users

    def seed_cache(self, cache: Path) -> None:
        """Cargo reads its settings only from its cache, where the agent may have left a link."""
        if text := self._mirrors.files["cargo"]:
            with contextlib.suppress(OSError):
                posix.replace_inside(cache, cache / "cargo/config.toml", io.BytesIO(text.encode()), 0o600)

    def expect_work(self) -> None:
        """A turn has begun. While the model thinks, there is time to look at the project."""

        async def refresh_soon() -> None:
            await asyncio.sleep(_HEAD_START_SECONDS)
            await self.refresh()

        self._is_fresh, self._stand_ins = False, None
        self._tasks.start(refresh_soon)

    async def refresh(self) -> None:
        """Once in each turn, before the agent first runs or writes anything."""
        async with self._refreshing:
            if not self._is_fresh:
                await asyncio.gather(self.guard.refresh(), asyncio.to_thread(self._write_git_settings))
                self._is_fresh = True

    async def stand_ins(self, bwrap: str) -> dict[str, str]:
        """For the rest of the working tree, if the project is a repository's subfolder."""
        if not (siblings := self._siblings):
            return {}
        async with self._refreshing:
            if self._stand_ins is None:
                env = self.variables | environment.inherited(os.environ, (), is_filtered=True)
                copy = await asyncio.to_thread(siblings.copy, bwrap, self.layout, env)
                if self.guard.is_quiet:
                    await asyncio.to_thread(siblings.prune)
                self._stand_ins = {str(siblings.top): str(copy)} if copy else {}
            return self._stand_ins
