"""Records what each turn changes in a project, and takes it back. Any thread may call it."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from dsh_telegram.snapshots import limits
from dsh_telegram.snapshots.changes import Changes, FileDiff, Gap, NotRecorded, Plan
from dsh_telegram.snapshots.comparing import changes_of, diffs_of
from dsh_telegram.snapshots.descriptors import real_folder
from dsh_telegram.snapshots.planning import Task, possible_only_copies, summary_of, tasks_for
from dsh_telegram.snapshots.restoring import carry_out
from dsh_telegram.snapshots.scanning import scan
from dsh_telegram.snapshots.store import Store, Turn

log = logging.getLogger(__name__)

_EVICTION_ROUNDS = 20  # each ends with a sweep, which reads every reference


class Keeper:
    def __init__(self, path: Path, uploads: str | None = None) -> None:
        """What appears in a project's folder named `uploads` is no turn's doing."""
        self._path, self._uploads = path, uploads
        self._lock = threading.Lock()
        self._store: Store | None = None
        self._project_locks: dict[str, threading.Lock] = {}
        self._opened_here: set[str] = set()
        self._unstored_failures: dict[str, tuple[str, NotRecorded]] = {}  # with their projects

    def warm(self, project: Path) -> None:
        """Take the first snapshot ahead of need."""
        with contextlib.suppress(NotRecorded), _only_not_recorded():
            root = os.path.realpath(project)
            with self._lock_of(root):
                for _ in range(2):
                    store = self._current_store()
                    with _again_if_replaced(store):
                        if not store.signatures(root):
                            self._catch_up(store, root)
                        return

    def begin(self, project: Path, turn: str) -> None:
        """From now, changes count for the turn. One that has ended is resumed."""
        with contextlib.suppress(NotRecorded):
            if self._current_store().size() > limits.MAX_STORE_BYTES:
                self.prune(time.time())
        root = str(project)
        try:
            with _only_not_recorded():
                root = os.path.realpath(project)
                with self._lock_of(root):
                    self._begin(root, turn)
        except NotRecorded as failure:
            self._remember(turn, root, failure)

    def end(self, turn: str) -> Changes:
        return self._changes(turn, closing=turn)

    def look(self, turn: str) -> Changes:
        """What the turn has changed so far. If it is open, it stays so."""
        return self._changes(turn, closing=None)

    def end_all(self) -> None:
        for turn in self.open_turns():
            with contextlib.suppress(NotRecorded):
                self.end(turn)

    def _changes(self, turn: str, closing: str | None) -> Changes:
        with _only_not_recorded():
            with self._holding(turn) as (store, known):
                if known.is_open:
                    try:
                        with _only_not_recorded():
                            self._catch_up(store, known.project, closing=closing)
                    except NotRecorded as failure:
                        self._remember(turn, known.project, failure)
                        raise
                record, moved_git = store.record(turn), self._recorded(store, turn).moved_git
            return Changes(changes_of(record, store.content), moved_git)

    def open_turns(self) -> list[str]:
        """A turn that could not be recorded is not open."""
        with contextlib.suppress(NotRecorded), _only_not_recorded():
            return [
                turn for turn in self._current_store().open_turns() if turn not in self._unstored_failures
            ]
        return []

    def diff(self, turn: str) -> list[FileDiff]:
        with _only_not_recorded():
            with self._holding(turn) as (store, known):
                if known.is_open:
                    self._catch_up(store, known.project)
                record = store.record(turn)
            return diffs_of(record, store.content)

    def plan(self, turn: str, redo: bool) -> Plan:
        with _only_not_recorded(), self._holding(turn) as (store, known), real_folder(known.project) as root:
            if known.is_open:
                self._catch_up(store, known.project)
            return summary_of(_tasks(store, root, turn, known, redo, despite_doubt=False))

    def restore(self, turn: str, redo: bool, despite_doubt: bool = False) -> Plan:
        with _only_not_recorded(), self._holding(turn) as (store, known), real_folder(known.project) as root:
            # Scans on either side tell the open turns' changes from the restore's.
            is_watched = bool(store.open_turns(known.project))
            if is_watched:
                with contextlib.nullcontext() if known.is_open else contextlib.suppress(NotRecorded):
                    self._catch_up(store, known.project)
            tasks = _tasks(store, root, turn, known, redo, despite_doubt)
            store.set_restoring(turn, "redo" if redo else "undo")
            carry_out(root, tasks, store.content)
            if is_watched:
                with contextlib.suppress(NotRecorded), _only_not_recorded():
                    self._catch_up(store, known.project)
            with contextlib.suppress(NotRecorded):
                store.set_restoring(turn, None)
            return summary_of(tasks)

    def prune(self, now: float) -> None:
        """Forget what is too old, and then the oldest until the store is within its size."""
        with contextlib.suppress(NotRecorded), _only_not_recorded():
            store = self._current_store()
            for used, project, turn, _ in store.by_age():
                if used < now - limits.MAX_AGE_SECONDS:
                    self._forget(store, project, turn, used)
            store.sweep()
            idle = [each for each in store.by_age() if not each[-1]]
            count = len(idle) // _EVICTION_ROUNDS + 1
            while idle and store.size() > limits.MAX_STORE_BYTES:
                for used, project, turn, _ in idle[:count]:
                    self._forget(store, project, turn, used)
                del idle[:count]
                store.sweep()
            store.shrink()
            for turn, (project, failure) in self._unstored_failures.copy().items():
                store.set_failed(turn, project, failure)
                self._unstored_failures.pop(turn, None)

    def close(self) -> None:
        with self._lock:
            if self._store:
                self._store.close()

    def _begin(self, root: str, turn: str) -> None:
        if turn in self._unstored_failures:
            return
        for _ in range(2):
            store = self._current_store()
            with _again_if_replaced(store):
                known = store.turn(turn)
                if known and (known.is_open or known.failure):
                    return
                if known and known.project != root:
                    raise NotRecorded(Gap.FAILED, "the turn went on in another project")
                self._catch_up(store, root, opening=turn)
                return
        raise NotRecorded(Gap.FAILED, "the store cannot be replaced")

    def _catch_up(
        self,
        store: Store,
        project: str,
        *,
        opening: str | None = None,
        closing: str | None = None,
    ) -> None:
        """Take a snapshot, and open or close a turn in the same transaction."""
        with store.intake() as (keep, flush):
            update = scan(store, project, keep)
            update.steps = {
                path: step
                for path, step in update.steps.items()
                if step.before or path.partition("/")[0] != self._uploads
            }
            # If a crash left one open, nobody knows who has been writing since.
            if not self._opened_here.issuperset(store.open_turns(project)):
                update.doubtful = set(update.steps)
            with store.transaction():
                flush()
                store.advance(project, update)
                if opening is not None:
                    store.set_open(opening, project, True)
                    self._opened_here.add(opening)
                if closing is not None:
                    store.set_open(closing, project, False)
                    self._opened_here.discard(closing)

    def _current_store(self) -> Store:
        with self._lock:
            if not self._store or not self._store.is_usable():
                self._store = Store(self._path)
            return self._store

    def _lock_of(self, project: str) -> threading.Lock:
        return self._project_locks.setdefault(project, threading.Lock())

    @contextlib.contextmanager
    def _holding(self, turn: str) -> Iterator[tuple[Store, Turn]]:
        """The turn, while nothing else works on its project."""
        store = self._current_store()
        with self._lock_of(self._recorded(store, turn).project):
            yield store, self._recorded(store, turn)

    def _recorded(self, store: Store, turn: str) -> Turn:
        if unstored := self._unstored_failures.get(turn):
            _, failure = unstored
            raise NotRecorded(failure.gap, failure.detail)
        known = store.turn(turn)
        if not known:
            raise NotRecorded(Gap.EXPIRED)
        if known.failure:
            raise known.failure
        return known

    def _remember(self, turn: str, project: str, failure: NotRecorded) -> None:
        try:
            with _only_not_recorded():
                self._current_store().set_failed(turn, project, failure)
        except NotRecorded:
            # A copy, as the traceback holds on to the whole scan.
            self._unstored_failures[turn] = (project, NotRecorded(failure.gap, failure.detail))

    def _forget(self, store: Store, project: str, turn: str | None, last_used: float) -> None:
        lock = self._lock_of(project)
        if lock.acquire(blocking=False):
            try:
                store.forget(project, turn, last_used)
            finally:
                lock.release()


def _tasks(store: Store, root: int, turn: str, known: Turn, redo: bool, despite_doubt: bool) -> list[Task]:
    record = store.record(turn)
    doubts = set() if redo or despite_doubt else store.doubts(turn) | possible_only_copies(record)
    return tasks_for(root, record, doubts, redo=redo, was_interrupted=bool(known.restoring))


@contextlib.contextmanager
def _again_if_replaced(store: Store) -> Iterator[None]:
    try:
        yield
    except NotRecorded:
        if store.is_usable():
            raise


@contextlib.contextmanager
def _only_not_recorded() -> Iterator[None]:
    try:
        yield
    except NotRecorded:
        raise
    except Exception as error:
        if not isinstance(error, OSError):
            log.exception("A snapshot failed")
        raise NotRecorded(Gap.FAILED, str(error)) from error
