"""Finding what changed in a project since its last snapshot, and keeping the new contents."""

import contextlib
import stat
import time
from collections.abc import Callable

from dsh_telegram.snapshots import limits
from dsh_telegram.snapshots.descriptors import folder_at, read_file, read_link, real_folder
from dsh_telegram.snapshots.states import PERMISSIONS, Kind, Stamp, State, Step, child_of, is_a, state_of
from dsh_telegram.snapshots.store import Entry, Store, Update
from dsh_telegram.snapshots.walking import Listing, Walk

# A file written twice within one tick of the file system's clock keeps its stamp.
_FINE_TICK_SECONDS = 0.1
_COARSE_TICK_SECONDS = 2.1


def scan(store: Store, project: str, keep: Callable[[bytes, bytes], None]) -> Update:
    """`keep` is given the digest and the content of each file that is new or changed."""
    return _Scan(store, project, keep).run()


class _Scan:
    def __init__(self, store: Store, project: str, keep: Callable[[bytes, bytes], None]) -> None:
        self._store, self._project, self._keep = store, project, keep
        self._update = Update(started=time.time())
        # What is in these may have been there before, or may be there still.
        self._uncovered: set[str] = set()
        self._stamps_that_left: set[bytes] = set()
        self._added_files: dict[str, bytes] = {}  # with their stamps

    def run(self) -> Update:
        known = self._store.signatures(self._project)
        if not known:
            self._uncovered.add("")
        walk = Walk(self._project, known, self._store.path)
        with real_folder(self._project) as root:
            walk.visit(root)
            self._update.gone = known.keys() - walk.folders
            # Sorted, a folder comes before those in it.
            for path in sorted(walk.changed.keys() | self._update.gone):
                if path.rpartition("/")[0] in self._uncovered:
                    self._uncovered.add(path)
                old = self._store.entries(self._project, path) if path in known else {}
                listing = walk.changed.pop(path, None)
                new = self._read_folder(root, path, listing, old) if listing else {}
                for name in old.keys() | new.keys():
                    if old.get(name) != new.get(name):
                        self._note(path, name, old.get(name), new.get(name))
        self._disown_files_moved_in()
        return self._update

    def _disown_files_moved_in(self) -> None:
        """An old file in a new folder came with it, from where no undo could put it back."""
        last_scan, steps = self._store.last_scan(self._project), self._update.steps
        for path, stamp in self._added_files.items():
            is_folder_new = path.rpartition("/")[0] in steps
            if is_folder_new and stamp not in self._stamps_that_left and _is_older(stamp, last_scan):
                del steps[path]

    def _read_folder(self, root: int, path: str, listing: Listing, old: dict[str, Entry]) -> dict[str, Entry]:
        new = {name: Entry(state) for name, state in listing.others.items()}
        unread = []
        for name, stamp in listing.stamps.items():
            entry = old.get(name)
            if name in listing.too_large:
                new[name] = Entry(_not_kept(stamp), stamp)
            elif entry and entry.is_settled and entry.stamp == stamp and entry.state.kind != Kind.NOT_KEPT:
                new[name] = entry
            else:
                unread.append(name)
        if unread:
            with contextlib.suppress(OSError), folder_at(root, path) as folder:
                while unread:
                    name = unread.pop()
                    with contextlib.suppress(FileNotFoundError):
                        new[name] = self._read(folder, name, listing.stamps[name], old.get(name))
            # The folder went away since the walk.
            for name in unread:
                new[name] = Entry(_not_kept(listing.stamps[name]), listing.stamps[name], is_settled=False)
        is_complete = len(new) == len(listing.stamps) + len(listing.others)
        is_settled = is_complete and all(entry.is_settled for entry in new.values())
        self._update.signatures[path] = listing.signature() if is_settled else b""
        return new

    def _read(self, folder: int, name: str, packed: bytes, old: Entry | None) -> Entry:
        stamp = Stamp.unpack(packed)
        kind = Kind.LINK if stat.S_ISLNK(stamp.mode) else Kind.FILE
        limit = limits.MAX_FILE_BYTES
        try:
            content = read_link(folder, name) if kind is Kind.LINK else read_file(folder, name, limit + 1)
        except FileNotFoundError:
            raise
        except OSError:
            content = None
        if content is None or len(content) > limit:
            return Entry(_not_kept(packed), packed, is_settled=False)
        state = state_of(kind, stamp.mode, content)
        if not old or old.state.digest != state.digest:
            self._keep(state.digest, content)
        return Entry(state, packed, is_settled=_is_older(packed, self._update.started))

    def _note(self, folder: str, name: str, old: Entry | None, new: Entry | None) -> None:
        path = child_of(folder, name)
        self._update.entries.append((folder, name, new))
        before, after = old.state if old else None, new.state if new else None
        if before == after or folder in self._uncovered:
            return
        kinds = {state.kind for state in (before, after) if state}
        if Kind.REPOSITORY in kinds:
            self._update.moved_git = True
        elif kinds == {Kind.UNCOVERED, Kind.FOLDER}:
            self._uncovered.add(path)
        elif old and new and Kind.NOT_KEPT in kinds and old.stamp == new.stamp:
            return  # only the limit that applies to it changed
        elif kinds != {Kind.UNCOVERED}:
            self._update.steps[path] = Step(_covered(before), _covered(after))
            if old:
                self._stamps_that_left.add(old.stamp)
            elif new and new.stamp:
                self._added_files[path] = new.stamp


def _is_older(stamp: bytes, moment: float) -> bool:
    changed = Stamp.unpack(stamp).changed
    return changed + (_COARSE_TICK_SECONDS if changed.is_integer() else _FINE_TICK_SECONDS) < moment


def _covered(state: State | None) -> State | None:
    return None if is_a(state, Kind.UNCOVERED) else state


def _not_kept(packed: bytes) -> State:
    stamp = Stamp.unpack(packed)
    return State(Kind.NOT_KEPT, stamp.mode & PERMISSIONS, digest=f"{stamp.size} {stamp.modified}".encode())
