"""Listing a project by `stat` alone, which is enough to tell whether it is within the limits."""

import errno
import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dsh_telegram.snapshots import ignoring, limits
from dsh_telegram.snapshots.changes import Gap, NotRecorded
from dsh_telegram.snapshots.descriptors import open_folder, read_if_there
from dsh_telegram.snapshots.ignoring import IgnoreFile, is_ignored
from dsh_telegram.snapshots.repositories import position_of
from dsh_telegram.snapshots.states import PERMISSIONS, Kind, State, child_of, digest_of, packed_stamp

# The name under which a restore prepares what it then renames into place.
DRAFT = ".dsh-telegram-restore.tmp"
_UNCOVERED = State(Kind.UNCOVERED)
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


@dataclass(slots=True)
class Listing:
    stamps: dict[str, bytes] = field(default_factory=dict)  # of files and links
    too_large: set[str] = field(default_factory=set)
    others: dict[str, State] = field(default_factory=dict)  # these have no content to read

    def signature(self) -> bytes:
        names = f"{'/'.join(self.stamps)}\0{sorted(self.too_large)}{self.others}"
        return digest_of(os.fsencode(names) + b"".join(self.stamps.values()))


class Walk:
    """Of the folders whose signature is the known one it keeps only the path."""

    def __init__(self, project: str, known: Mapping[str, bytes], store: Path) -> None:
        self.folders: set[str] = set()
        self.changed: dict[str, Listing] = {}
        self._project, self._known = project, known
        self._store_folder = store.parent.stat()
        self._store_files = re.compile(re.escape(store.name) + "(-wal|-shm|-journal)?")
        self._files = self._bytes = 0

    def visit(self, folder: int, path: str = "", rules: tuple[IgnoreFile, ...] = ()) -> State:
        status = os.fstat(folder)
        holds_store = os.path.samestat(status, self._store_folder)
        found = self._list(folder)
        if path and (holds_store or not found.keys().isdisjoint(ignoring.MARKS_OF_SKIPPED_FOLDERS)):
            return _UNCOVERED
        if holds_store:
            found = {name: each for name, each in found.items() if not self._store_files.fullmatch(name)}
        found.pop(DRAFT, None)
        self._files += len(found)
        if self._files > limits.MAX_FILES:
            raise NotRecorded(Gap.TOO_MANY_FILES)

        listing = Listing()
        if found.pop(".git", None):
            position = position_of(folder, f"{self._project}/{path}")
            listing.others[".git"] = State(Kind.REPOSITORY, digest=position)
            # As in git, an outer repository's rules end here.
            rules = _ignore_file(folder, path, ".git/info/exclude")
        if ".gitignore" in found:
            rules += _ignore_file(folder, path, ".gitignore")
        self._sort_into(listing, found, folder, path, rules)
        self.folders.add(path)
        if listing.signature() != self._known.get(path):
            self.changed[path] = listing
        return State(Kind.FOLDER, status.st_mode & PERMISSIONS)

    def _list(self, folder: int) -> dict[str, os.stat_result]:
        found: dict[str, os.stat_result] = {}
        with os.scandir(folder) as entries:
            for count, entry in enumerate(entries):
                if count > limits.MAX_FILES:
                    raise NotRecorded(Gap.TOO_MANY_FILES)
                try:
                    found[entry.name] = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
        return found

    def _sort_into(
        self,
        listing: Listing,
        found: Mapping[str, os.stat_result],
        folder: int,
        path: str,
        rules: tuple[IgnoreFile, ...],
    ) -> None:
        for name, status in found.items():
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                listing.stamps[name] = packed_stamp(status)
                size = status.st_size
                if size > limits.MAX_FILE_BYTES or (
                    size > limits.MAX_IGNORED_FILE_BYTES and is_ignored(rules, child_of(path, name))
                ):
                    listing.too_large.add(name)
                else:
                    self._bytes += size
            elif stat.S_ISDIR(status.st_mode):
                listing.others[name] = self._enter(folder, name, child_of(path, name), rules)
            else:
                listing.others[name] = _UNCOVERED
        if self._bytes > limits.MAX_PROJECT_BYTES:
            raise NotRecorded(Gap.TOO_MANY_BYTES)

    def _enter(self, parent: int, name: str, path: str, rules: tuple[IgnoreFile, ...]) -> State:
        too_deep = path.count("/") >= limits.MAX_DEPTH
        if too_deep or name in ignoring.SKIPPED_FOLDERS or is_ignored(rules, f"{path}/"):
            return _UNCOVERED
        try:
            folder = open_folder(parent, name)
            try:
                return self.visit(folder, path, rules)
            finally:
                os.close(folder)
        except OSError as error:
            if error.errno in _SHORTAGES:
                raise NotRecorded(Gap.FAILED, str(error)) from error
            return _UNCOVERED


def _ignore_file(folder: int, path: str, name: str) -> tuple[IgnoreFile, ...]:
    text = read_if_there(folder, name, ignoring.MAX_IGNORE_FILE_BYTES)
    return (IgnoreFile(path, text),) if text else ()
