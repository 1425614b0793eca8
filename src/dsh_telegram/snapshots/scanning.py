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
                if listing := walk.changed.pop(path, None):
                    old, new = self._read_folder(root, path, listing)
                else:
                    (old, _), new = self._store.compare(self._project, path, {}), {}
                for name in old.keys() | new.keys():
                    if old.get(name) != new.get(name):
                        self._note(path, name, old.get(name), new.get(name))
        self._spare_files_moved_in()
        return self._update

    def _spare_files_moved_in(self) -> None:
        """An undo must not delete what came from a place where it cannot put it back."""
        last_scan, steps = self._store.last_scan(self._project), self._update.steps
        # Renaming a file keeps its size and time. Renaming its folder keeps its whole stamp.
        unkept = {step.before for step in steps.values() if is_a(step.before, Kind.NOT_KEPT)}
        contents_that_left = {step.before.digest for step in steps.values() if step.before}
        for path, stamp in self._added_files.items():
            is_folder_new, after = path.rpartition("/")[0] in steps, steps[path].after
            _, _, modified, _, changed = Stamp.unpack(stamp)
            if unkept and (state := _not_kept(stamp).state) in unkept:
                steps[path] = Step(None, state)
            elif is_folder_new and stamp not in self._stamps_that_left and _is_older(changed, last_scan):
                del steps[path]
            elif _is_older(modified, last_scan) and after and after.digest not in contents_that_left:
                self._update.doubtful.add(path)  # it was moved in, or unpacked with its old time

    def _read_folder(
        self, root: int, path: str, listing: Listing
    ) -> tuple[dict[str, Entry], dict[str, Entry]]:
        """The old and the new entries, without the files that are surely the same."""
        old, unread = self._store.compare(self._project, path, listing.stamps)
        new = {name: Entry(state) for name, state in listing.others.items()}
        for name in listing.too_large & unread.keys():
            new[name] = _not_kept(unread.pop(name))
        is_settled = True
        if unread:
            with contextlib.suppress(OSError), folder_at(root, path) as folder:
                while unread:
                    name, stamp = unread.popitem()
                    with contextlib.suppress(FileNotFoundError):
                        new[name] = self._read(folder, name, stamp, old.get(name))
                    is_settled &= name in new and new[name].is_settled
        # Some are left only if the folder could not be opened again.
        new |= {name: _not_kept(stamp) for name, stamp in unread.items()}
        self._update.signatures[path] = listing.signature() if is_settled and not unread else b""
        return old, new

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
            return _not_kept(packed)
        state = state_of(kind, stamp.mode, content)
        if not old or old.state.digest != state.digest:
            self._keep(state.digest, content)
        return Entry(state, packed, is_settled=_is_older(stamp.changed, self._update.started))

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


def _is_older(file_time: float, moment: float) -> bool:
    return file_time + (_COARSE_TICK_SECONDS if file_time.is_integer() else _FINE_TICK_SECONDS) < moment


def _covered(state: State | None) -> State | None:
    return None if is_a(state, Kind.UNCOVERED) else state


def _not_kept(packed: bytes) -> Entry:
    stamp = Stamp.unpack(packed)
    state = State(Kind.NOT_KEPT, stamp.mode & PERMISSIONS, digest=f"{stamp.size} {stamp.modified}".encode())
    # Another ignore rule can make it one to keep, with the same stamp.
    return Entry(state, packed, is_settled=False)
