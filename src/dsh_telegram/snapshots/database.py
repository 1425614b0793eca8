"""The SQLite file: opening it, sharing it between threads, and dropping it when it is damaged."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from dsh_telegram.posix import sync_to_disk
from dsh_telegram.snapshots.changes import Gap, NotRecorded

_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE projects (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, used REAL NOT NULL);
CREATE TABLE folders (
    project INTEGER REFERENCES projects ON DELETE CASCADE, path BLOB, signature BLOB NOT NULL,
    PRIMARY KEY (project, path)
) WITHOUT ROWID;
CREATE TABLE entries (
    project INTEGER REFERENCES projects ON DELETE CASCADE, folder BLOB, name BLOB,
    state BLOB NOT NULL, stamp BLOB NOT NULL, is_settled INTEGER NOT NULL,
    PRIMARY KEY (project, folder, name)
) WITHOUT ROWID;
CREATE TABLE turns (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, project BLOB NOT NULL, used REAL NOT NULL,
    is_open INTEGER NOT NULL, moved_git INTEGER NOT NULL DEFAULT 0, gap TEXT, detail TEXT,
    restoring TEXT
);
CREATE TABLE steps (
    turn INTEGER REFERENCES turns ON DELETE CASCADE, path BLOB, number INTEGER, before BLOB, after BLOB,
    PRIMARY KEY (turn, path, number)
) WITHOUT ROWID;
CREATE TABLE doubts (
    turn INTEGER REFERENCES turns ON DELETE CASCADE, path BLOB, PRIMARY KEY (turn, path)
) WITHOUT ROWID;
CREATE TABLE blobs (digest BLOB NOT NULL UNIQUE, packed BLOB NOT NULL);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
# A plain SQLITE_ERROR from these fixed statements means that the tables are not ours.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Damaged(sqlite3.DatabaseError):
    """A row makes no sense, though SQLite found nothing wrong."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class Database:
    """Once closed it stays closed, so that work begun on one file never ends in its successor."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._file: os.stat_result | None = None
        self._is_closed = False

    def is_usable(self) -> bool:
        with self._lock:
            if self._file and not self._is_in_place(self._file):
                self.close()
            return not self._is_closed

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute("BEGIN")
            with connection:
                yield connection

    def size(self) -> int:
        with self.transaction() as connection:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(connection.execute(query).fetchone()[0])

    def shrink(self) -> None:
        with self._connected() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._connection:
                with contextlib.suppress(sqlite3.Error):
                    self._connection.close()

    def discard(self) -> None:
        with self._lock:
            if not self._is_closed:
                self.close()
                for suffix in ("-wal", "-shm", "-journal", ""):
                    with contextlib.suppress(OSError):
                        Path(f"{self.path}{suffix}").unlink()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._is_closed:
                raise NotRecorded(Gap.EXPIRED, "the store was replaced")
            try:
                yield self._connection or self._connect()
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                    self.discard()
                    raise NotRecorded(Gap.EXPIRED, "the store was damaged") from error
                raise NotRecorded(Gap.FAILED, str(error)) from error

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
            sync_to_disk(self.path.parent)
        file = self.path.stat()
        if self.path.is_file() and file.st_mode & 0o077:
            self.path.chmod(0o600)
        connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        try:
            connection.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 4194304; PRAGMA secure_delete = FAST"
            )
            # On another version's tables this fails, and they are dropped as damaged.
            if connection.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
                connection.executescript(_SCHEMA)
        except BaseException:
            connection.close()
            raise
        self._connection, self._file = connection, file
        return connection

    def _is_in_place(self, file: os.stat_result) -> bool:
        try:
            return os.path.samestat(file, self.path.stat())
        except OSError:
            return False
