"""The connection: durable transactions, migrations, and failures that say what to do."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dsh_telegram.errors import Fatal
from dsh_telegram.store.schema import MIGRATIONS


class StoreError(Fatal):
    """Nothing can be promised without the database, so the bridge stops."""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        with _explained(self._path):
            path.touch(mode=0o600)
            self._connection = sqlite3.connect(path, isolation_level=None)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def _migrate(self) -> None:
        version = self.value("PRAGMA user_version")
        _refuse_newer(self._path, version)
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            self.rows(f"PRAGMA {pragma}")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            with _explained(self._path):
                self._connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        with _explained(self._path):
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        with self.transaction(), _explained(self._path):
            return self._connection.execute(sql, values)

    def insert(self, sql: str, *values: object) -> int:
        return self.run(sql, *values).lastrowid or 0

    @contextlib.contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[None]:
        """All or nothing, and on disk when the outermost block ends. Never await inside one.

        One that is not `synced` survives a crash, but a power cut only once a later one is synced. That
        suits a step which can be done again, and which a synced one follows before anything leaves us.
        """
        if self._connection.in_transaction:
            yield
            return
        self.rows(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self._commit()
        except BaseException:
            with contextlib.suppress(sqlite3.Error):
                self._connection.rollback()
            raise

    def sync(self) -> None:
        """Make every earlier transaction proof against a power cut."""
        with self.transaction():
            # It changes nothing, but always writes a page, and so makes the commit sync the log.
            self.rows(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _commit(self) -> None:
        self.rows("COMMIT")


def inspect(path: Path) -> None:
    """Check a database without changing it."""
    with (
        _explained(path),
        contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection,
    ):
        _refuse_newer(path, connection.execute("PRAGMA user_version").fetchone()[0])
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _damaged(path, " ".join(verdict.split()))


def _refuse_newer(path: Path, version: int) -> None:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} was written by a newer dsh-telegram-bridge (format {version}; this one reads "
            f"up to {len(MIGRATIONS)}). Upgrade the bridge. The file is unchanged."
        )


def _damaged(path: Path, detail: object) -> StoreError:
    return StoreError(
        f"{path} is damaged ({detail}). Restore it from a backup, or move it and its -wal file aside "
        "to start afresh. DSH's session logs are not affected."
    )


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError, sqlite3.DataError):
        raise  # a fault of the statement or its values, not of the store
    except (sqlite3.DatabaseError, OSError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise _damaged(path, error) from None
        raise StoreError(
            f"Cannot write to {path} ({error}). Free some disk space or mend the folder's "
            "permissions, then start the bridge again. Telegram keeps new messages for 24 hours."
        ) from None
