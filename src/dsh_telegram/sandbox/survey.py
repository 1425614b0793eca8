"""Finds what runs by itself when the user opens a project: git's settings and hooks, and editors' files."""

import contextlib
import hashlib
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.sandbox.layout import is_within
from dsh_telegram.sandbox.repository import working_tree_of

DISABLED = ".disabled"
EDITORS = frozenset([".vscode", ".idea", ".claude", ".cursor", ".zed", ".envrc", ".mcp.json"])
DISABLED_PATTERNS = [f"{start}*{DISABLED}" for name in sorted(EDITORS) for start in (name, f"**/{name}/**/")]
GIT_SETTINGS = ("config", "config.worktree")

# Nobody opens these in an editor, and packages ship such files by the hundred.
_DEPENDENCIES = frozenset(["node_modules", "site-packages"])
_NOTED = EDITORS | {".git", "head", "objects", "refs", "commondir", "hooks", *GIT_SETTINGS}
_MAX_CONTENT_BYTES = 2**20
# A change in the same tick of the file system's clock as our look would go unseen.
_SETTLED_NANOSECONDS = 50_000_000
_COARSEST_CLOCK_NANOSECONDS = 2_000_000_000


class Kind(Enum):
    GIT_CONFIG = auto()
    POINTER = auto()  # leads git to another folder's configuration
    PROGRAM = auto()  # a hook, or a file that the user's configuration names
    EDITOR = auto()
    SOCKET = auto()
    CLOSED = auto()  # a folder that we cannot list, though git could enter it


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    digest: str
    changed_at: float
    content: bytes | None  # None for all but a regular file of a sensible size


@dataclass
class Findings:
    by_path: dict[str, Finding] = field(default_factory=dict)
    git_folders: set[str] = field(default_factory=set)
    worktrees: dict[str, str] = field(default_factory=dict)  # linked ones, by their git folders


@dataclass(frozen=True, slots=True)
class _Listing:
    folders: tuple[str, ...]
    noted: dict[str, str]  # by the name in lower case, as a Mac would match it
    odd: tuple[tuple[str, Kind], ...]


def _stamp(status: os.stat_result, now: int) -> tuple[int, int] | None:
    """Unlike the time of the last write, that of the last change cannot be set. None if it is too fresh to trust."""
    is_coarse = status.st_ctime_ns % 1_000_000 == 0
    settled = _COARSEST_CLOCK_NANOSECONDS if is_coarse else _SETTLED_NANOSECONDS
    return (status.st_ino, status.st_ctime_ns) if status.st_ctime_ns < now - settled else None


class Survey:
    """It reads again only what has changed, so a later walk costs one system call for each folder."""

    def __init__(self, roots: Sequence[str], scratch: str) -> None:
        self._roots, self._scratch = roots, scratch
        self._listings: dict[str, tuple[object, _Listing]] = {}
        self._findings: dict[str, tuple[object, Finding]] = {}

    def root_of(self, path: str) -> Path | None:
        return next((Path(root) for root in self._roots if is_within(path, root)), None)

    def walk(self, named_programs: Iterable[str]) -> Findings:
        found, now = Findings(), time.time_ns()
        listings: dict[str, tuple[object, _Listing]] = {}
        pending = [(root, True) for root in self._roots]
        while pending:
            folder, has_editors = pending.pop()
            try:
                stamp = _stamp(os.lstat(folder), now)
                known, listing = self._listings.get(folder, (None, None))
                listing = listing if listing and stamp and stamp == known else self._list(folder)
            except PermissionError:
                self._note(found, folder, Kind.CLOSED)
                continue
            except OSError:
                continue
            listings[folder] = stamp, listing
            if listing.noted or listing.odd:
                self._look_into(found, folder, listing, has_editors)
            for name in listing.folders:
                # No working tree can lie there, and a pointer to it would lead to no folder that we know.
                if name not in ("objects", "refs", "logs", "lfs") or not folder.endswith("/.git"):
                    pending.append((f"{folder}/{name}", has_editors and name not in _DEPENDENCIES))
        self._listings = listings
        found.by_path |= self.programs(named_programs).by_path
        self._findings = {path: entry for path, entry in self._findings.items() if path in found.by_path}
        return found

    def programs(self, paths: Iterable[str]) -> Findings:
        found = Findings()
        for path in paths:
            self._note_all(found, path, Kind.PROGRAM, depth=2)
        return found

    def _list(self, folder: str) -> _Listing:
        folders, noted, odd = [], {}, []
        with os.scandir(folder) as entries:
            for entry in entries:
                # Where both spellings exist, case matters, and programs read the usual one.
                if (name := entry.name.lower()) in _NOTED and (
                    name not in noted or entry.name in (name, "HEAD")
                ):
                    noted[name] = entry.name
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif entry.is_symlink():
                    # The agent could keep a repository in its cache, where we do not look.
                    if self._leads_to_scratch(entry.path):
                        odd.append((entry.path, Kind.POINTER))
                elif not entry.is_file(follow_symlinks=False) and stat.S_ISSOCK(entry.stat().st_mode):
                    odd.append((entry.path, Kind.SOCKET))
        return _Listing(tuple(folders), noted, tuple(odd))

    def _leads_to_scratch(self, link: str) -> bool:
        return not os.path.isfile(link) and is_within(os.path.realpath(link), self._scratch)

    def _look_into(self, found: Findings, folder: str, listing: _Listing, has_editors: bool) -> None:
        paths = {name: f"{folder}/{spelling}" for name, spelling in listing.noted.items()}
        for path, kind in listing.odd:
            self._note(found, path, kind)
        if ".git" in paths and listing.noted[".git"] not in listing.folders:
            self._note(found, paths[".git"], Kind.POINTER)
        for name in EDITORS & paths.keys() if has_editors else ():
            self._note_all(found, paths[name], Kind.EDITOR, depth=2)
        has_store = "commondir" in paths or {"objects", "refs"} <= paths.keys()
        if folder.lower().endswith("/.git") or ("head" in paths and has_store):
            found.git_folders.add(folder)
            for name in paths.keys() & GIT_SETTINGS:
                self._note(found, paths[name], Kind.GIT_CONFIG)
            if "commondir" in paths:
                self._note(found, paths["commondir"], Kind.POINTER)
                if Path(folder).parent.name == "worktrees":
                    found.worktrees[folder] = str(working_tree_of(Path(folder)))
            if "hooks" in paths:
                self._note_all(found, paths["hooks"], Kind.PROGRAM, depth=1)

    def _note_all(self, found: Findings, path: str, kind: Kind, depth: int) -> None:
        for file in _files_in(path, depth):
            if not file.endswith((".sample", DISABLED)):
                self._note(found, file, kind)

    def _note(self, found: Findings, path: str, kind: Kind) -> None:
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            stamp = _stamp(status, time.time_ns())
            known, finding = self._findings.get(path, (None, None))
            if not (finding and finding.kind is kind and stamp and stamp == known):
                finding = self._read(path, kind, status)
                self._findings[path] = stamp, finding
            found.by_path[path] = finding

    def _read(self, path: str, kind: Kind, status: os.stat_result) -> Finding:
        content, root = None, self.root_of(path)
        if root and stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_CONTENT_BYTES:
            with contextlib.suppress(OSError):
                if file := posix.open_inside(root, Path(path)):
                    with file:
                        content = file.read(_MAX_CONTENT_BYTES + 1)
        if stat.S_ISLNK(status.st_mode):
            digest = f"link {Path(path).readlink()}"
        elif content is None:
            digest = f"other {status.st_ino} {status.st_ctime_ns}"
        else:
            digest = f"{status.st_mode & 0o100} {hashlib.sha256(content).hexdigest()}"
        return Finding(kind, digest, status.st_ctime, content)


def _files_in(path: str, depth: int) -> Iterator[str]:
    """The path itself, unless it is a folder that can be listed."""
    if os.path.islink(path) or not os.path.isdir(path):
        yield path
    elif depth:
        try:
            names = [entry.name for entry in Path(path).iterdir()]
        except OSError:
            yield path
            return
        for name in names:
            yield from _files_in(f"{path}/{name}", depth - 1)
