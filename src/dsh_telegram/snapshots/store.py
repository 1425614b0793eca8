"""What is stored: each project's last snapshot, each turn's steps, and contents by their digest."""

import contextlib
import os
import struct
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from dsh_telegram.snapshots.changes import Gap, NotRecorded
from dsh_telegram.snapshots.database import Damaged, Database
from dsh_telegram.snapshots.states import Kind, Record, State, Step, digest_of, followed_by

Direction = Literal["undo", "redo"]

_STATE = struct.Struct("<BHi")  # the digest follows
_KINDS = {kind.value: kind for kind in Kind}
_PROJECT = "(SELECT id FROM projects WHERE path = ?)"
_TURN = "(SELECT id FROM turns WHERE name = ?)"
_BATCH_BYTES = 4 * 2**20
_BATCH_BLOBS = 2000


class Entry(NamedTuple):
    state: State
    stamp: bytes = b""
    is_settled: bool = True  # while the stamp stays the same, so does the state


@dataclass(slots=True)
class Update:
    """From one snapshot of a project to the next."""

    started: float
    signatures: dict[str, bytes] = field(default_factory=dict)  # by folder
    gone: set[str] = field(default_factory=set)  # folders
    entries: list[tuple[str, str, Entry | None]] = field(default_factory=list)  # with folder and name
    steps: dict[str, Step] = field(default_factory=dict)
    doubtful: set[str] = field(default_factory=set)  # paths whose steps are not safe to take back
    moved_git: bool = False


class Turn(NamedTuple):
    project: str
    is_open: bool
    moved_git: bool
    failure: NotRecorded | None
    restoring: Direction | None  # a restore began and has not ended


class Store(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._awaited: dict[object, set[bytes]] = {}  # blobs that a running scan is about to refer to

    def signatures(self, project: str) -> dict[str, bytes]:
        with self.transaction() as db:
            query = f"SELECT path, signature FROM folders WHERE project = {_PROJECT}"
            return {os.fsdecode(path): each for path, each in db.execute(query, [os.fsencode(project)])}

    def last_scan(self, project: str) -> float:
        """When it started."""
        with self.transaction() as db:
            row = db.execute("SELECT used FROM projects WHERE path = ?", [os.fsencode(project)]).fetchone()
            return float(row[0]) if row else 0.0

    def compare(
        self, project: str, folder: str, stamps: Mapping[str, bytes]
    ) -> tuple[dict[str, Entry], dict[str, bytes]]:
        """A folder's entries and the given stamps, both without the files that are surely the same."""
        entries, unmatched = {}, dict(stamps)
        with self.transaction() as db:
            for raw_name, state, stamp, is_settled in db.execute(
                f"SELECT name, state, stamp, is_settled FROM entries WHERE project = {_PROJECT} AND folder = ?",
                [os.fsencode(project), os.fsencode(folder)],
            ):
                name = os.fsdecode(raw_name)
                if is_settled and stamps.get(name) == stamp:
                    del unmatched[name]
                else:
                    entries[name] = Entry(_unpack(state), stamp, is_settled)
        return entries, unmatched

    def advance(self, project: str, update: Update) -> None:
        """Move the snapshot on, and count the difference for each turn that is open in the project."""
        key = os.fsencode(project)
        with self.transaction() as db:
            db.execute(
                "INSERT INTO projects (path, used) VALUES (?, ?) "
                "ON CONFLICT (path) DO UPDATE SET used = excluded.used",
                [key, update.started],
            )
            (number,) = db.execute(f"SELECT {_PROJECT}", [key]).fetchone()
            db.executemany(
                "DELETE FROM folders WHERE project = ? AND path = ?",
                ((number, os.fsencode(path)) for path in update.gone),
            )
            db.executemany(
                "REPLACE INTO folders VALUES (?, ?, ?)",
                ((number, os.fsencode(path), each) for path, each in update.signatures.items()),
            )
            for folder, name, entry in update.entries:
                place = (number, os.fsencode(folder), os.fsencode(name))
                if entry:
                    values = (*place, _pack(entry.state), entry.stamp, entry.is_settled)
                    db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)", values)
                else:
                    db.execute("DELETE FROM entries WHERE project = ? AND folder = ? AND name = ?", place)
            if (update.steps or update.moved_git) and (turns := self.open_turns(project)):
                steps = self._without_restores(project, update.steps)
                doubtful = steps.keys() if len(turns) > 1 else steps.keys() & update.doubtful
                for turn in turns:
                    self._extend(turn, steps, update.moved_git)
                    rows = ((turn, os.fsencode(path)) for path in doubtful)
                    db.executemany(f"REPLACE INTO doubts VALUES ({_TURN}, ?)", rows)

    def doubts(self, turn: str) -> set[str]:
        with self.transaction() as db:
            rows = db.execute(f"SELECT path FROM doubts WHERE turn = {_TURN}", [turn])
            return {os.fsdecode(path) for (path,) in rows}

    def _without_restores(self, project: str, steps: dict[str, Step]) -> dict[str, Step]:
        with self.transaction() as db:
            query = "SELECT name, restoring FROM turns WHERE project = ? AND restoring IS NOT NULL"
            restored = {
                (path, each[-1].after if direction == "redo" else each[0].before)
                for turn, direction in db.execute(query, [os.fsencode(project)]).fetchall()
                for path, each in self.record(turn).items()
            }
        return {path: step for path, step in steps.items() if (path, step.after) not in restored}

    def _extend(self, turn: str, steps: dict[str, Step], moved_git: bool) -> None:
        with self.transaction() as db:
            record = self.record(turn)
            db.execute("UPDATE turns SET moved_git = moved_git OR ? WHERE name = ?", [moved_git, turn])
            for path, step in steps.items():
                place = (turn, os.fsencode(path))
                if path in record:
                    db.execute(f"DELETE FROM steps WHERE turn = {_TURN} AND path = ?", place)
                for number, (before, after) in enumerate(followed_by(record.get(path, []), step)):
                    values = (*place, number, _pack(before), _pack(after))
                    db.execute(f"INSERT INTO steps VALUES ({_TURN}, ?, ?, ?, ?)", values)

    def turn(self, name: str) -> Turn | None:
        with self.transaction() as db:
            query = "SELECT project, is_open, moved_git, gap, detail, restoring FROM turns WHERE name = ?"
            row = db.execute(query, [name]).fetchone()
        if not row:
            return None
        project, is_open, moved_git, gap, detail, restoring = row
        failure = NotRecorded(Gap[gap], detail) if gap else None
        return Turn(os.fsdecode(project), bool(is_open), bool(moved_git), failure, restoring)

    def open_turns(self, project: str | None = None) -> list[str]:
        with self.transaction() as db:
            rows = db.execute("SELECT name, project FROM turns WHERE is_open ORDER BY id")
            return [name for name, path in rows if project in (None, os.fsdecode(path))]

    def set_open(self, turn: str, project: str, is_open: bool) -> None:
        with self.transaction() as db:
            db.execute(
                "INSERT INTO turns (name, project, used, is_open) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (name) DO UPDATE SET used = excluded.used, is_open = excluded.is_open",
                [turn, os.fsencode(project), time.time(), is_open],
            )

    def set_failed(self, turn: str, project: str, failure: NotRecorded) -> None:
        with self.transaction() as db:
            self.set_open(turn, project, False)
            values = [failure.gap.name, failure.detail.encode(errors="replace").decode(), turn]
            db.execute("UPDATE turns SET gap = ?, detail = ? WHERE name = ?", values)
            db.execute(f"DELETE FROM steps WHERE turn = {_TURN}", [turn])

    def set_restoring(self, turn: str, direction: Direction | None) -> None:
        with self.transaction() as db:
            db.execute("UPDATE turns SET restoring = ? WHERE name = ?", [direction, turn])

    def record(self, turn: str) -> Record:
        record: Record = {}
        with self.transaction() as db:
            query = f"SELECT path, before, after FROM steps WHERE turn = {_TURN} ORDER BY path, number"
            for path, *states in db.execute(query, [turn]):
                step = Step(*(_unpack(state) if state else None for state in states))
                record.setdefault(os.fsdecode(path), []).append(step)
        return record

    @contextlib.contextmanager
    def intake(self) -> Iterator[tuple[Callable[[bytes, bytes], None], Callable[[], None]]]:
        """Functions to keep a content and to write out the last batch. Until the end, no sweep takes them."""
        digests: set[bytes] = set()
        batch: list[tuple[bytes, bytes]] = []
        size = 0

        def flush() -> None:
            nonlocal size
            with self.transaction() as db:
                # Replacing also mends a damaged copy.
                db.executemany(
                    "INSERT INTO blobs VALUES (?, ?) "
                    "ON CONFLICT (digest) DO UPDATE SET packed = excluded.packed WHERE packed != excluded.packed",
                    batch,
                )
            batch.clear()
            size = 0

        def keep(digest: bytes, content: bytes) -> None:
            nonlocal size
            if digest not in digests:
                digests.add(digest)
                batch.append((digest, zlib.compress(content, 3)))
                size += len(content)
                if size > _BATCH_BYTES or len(batch) > _BATCH_BLOBS:
                    flush()

        with self._lock:
            self._awaited[keep] = digests
        try:
            yield keep, flush
        finally:
            with self._lock:
                del self._awaited[keep]

    def content(self, digest: bytes) -> bytes | None:
        """None if it is lost or damaged."""
        with contextlib.suppress(NotRecorded, zlib.error, TypeError):
            with self.transaction() as db:
                row = db.execute("SELECT packed FROM blobs WHERE digest = ?", [digest]).fetchone()
            if row and digest_of(content := zlib.decompress(row[0])) == digest:
                return content
        return None

    def by_age(self) -> list[tuple[float, str, str | None, bool]]:
        """Last use, project, turn (None for the project's snapshot), and whether it is in use."""
        with self.transaction() as db:
            rows = db.execute(
                "SELECT used, project, name, is_open FROM turns UNION ALL "
                "SELECT used, path, NULL, path IN (SELECT project FROM turns WHERE is_open) FROM projects "
                "ORDER BY used"
            )
            return [(used, os.fsdecode(path), turn, bool(in_use)) for used, path, turn, in_use in rows]

    def forget(self, project: str, turn: str | None, last_used: float) -> None:
        """Unless it has been used since."""
        with self.transaction() as db:
            if turn is not None:
                db.execute("DELETE FROM turns WHERE name = ? AND used = ?", [turn, last_used])
            elif not self.open_turns(project):
                db.execute(
                    "DELETE FROM projects WHERE path = ? AND used = ?", [os.fsencode(project), last_used]
                )

    def sweep(self) -> None:
        """Remove the blobs that nothing refers to."""
        start = _STATE.size + 1
        with self.transaction() as db:
            unused = db.execute(
                f"SELECT digest FROM blobs EXCEPT SELECT substr(state, {start}) FROM entries "
                f"EXCEPT SELECT substr(before, {start}) FROM steps EXCEPT SELECT substr(after, {start}) FROM steps"
            ).fetchall()
            db.executemany(
                "DELETE FROM blobs WHERE digest = ?",
                (row for row in unused if not any(row[0] in each for each in self._awaited.values())),
            )


def _unpack(packed: bytes) -> State:
    try:
        kind, mode, lines = _STATE.unpack_from(packed)
        return State(_KINDS[kind], mode, lines, packed[_STATE.size :])
    except (struct.error, KeyError, TypeError) as error:
        raise Damaged(str(error)) from error


def _pack(state: State | None) -> bytes | None:
    return _STATE.pack(state.kind, state.mode, state.lines) + state.digest if state else None
