"""What came in, and how far each piece has got.

new ─▶ waiting ─▶ running ─▶ done        An update is `new` until it is routed. Work for the agent
         ▲ ▼                             then waits its turn, and is `running` from just before DSH
         held                            gets it. `held` work is old, and needs the user's word.
"""

import json
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from dsh_telegram.store.database import Database

State = Literal["new", "held", "waiting", "running", "done"]
_PRUNED_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    received_at: float
    state: State
    stored: str | None
    run_id: int | None
    message_id: int | None

    @property
    def payload(self) -> dict[str, Any]:
        """Parsed only here, so that one that cannot be read fails alone."""
        parsed: dict[str, Any] = json.loads(self.stored or "{}")
        return parsed


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


class Inbox:
    def __init__(self, database: Database) -> None:
        self._db = database

    def _select(self, condition: str, *values: object) -> list[Entry]:
        sql = f"SELECT id, received_at, state, payload, run_id, message_id FROM inbox WHERE {condition}"
        return [Entry(*row) for row in self._db.rows(sql, *values)]

    def add(self, update_id: int | None, payload: dict[str, Any]) -> int:
        """Store an update, unless its id is known. Work that the bridge makes up has no update id."""
        sql = "INSERT OR IGNORE INTO inbox (update_id, received_at, state, payload) VALUES (?, ?, 'new', ?)"
        return self._db.insert(sql, update_id, time.time(), json.dumps(payload))

    def unrouted(self, after_id: int, limit: int = -1) -> list[Entry]:
        # The plus keeps SQLite off the index by state, which would sort a whole backlog for each slice.
        return self._select("+state = 'new' AND id > ? ORDER BY id LIMIT ?", after_id, limit)

    def before_unrouted(self) -> int:
        """An id that every unrouted entry comes after."""
        first = self._db.value("SELECT min(id) - 1 FROM inbox INDEXED BY inbox_by_state WHERE state = 'new'")
        return int(self._db.value("SELECT coalesce(?, max(id), 0) FROM inbox", first))

    def unfinished(self, id: int) -> Entry | None:
        return next(iter(self._select("id = ? AND state != 'done'", id)), None)

    def assign(self, id: int, conversation_id: int, message_id: int | None, text: str) -> None:
        sql = "UPDATE inbox SET conversation_id = ?, message_id = ?, text_digest = ? WHERE id = ?"
        self._db.run(sql, conversation_id, message_id, _digest(text), id)

    def enqueue(self, id: int, conversation_id: int, payload: dict[str, Any]) -> None:
        sql = "UPDATE inbox SET state = 'waiting', conversation_id = ?, payload = ? WHERE id = ?"
        self._db.run(sql, conversation_id, json.dumps(payload), id)

    def set_payload(self, id: int, payload: dict[str, Any]) -> None:
        self._db.run("UPDATE inbox SET payload = ? WHERE id = ?", json.dumps(payload), id)

    def move(self, ids: Iterable[int], state: State, run_id: int | None = None) -> int:
        """Change the state of unfinished entries, and count them. A finished one keeps no text."""
        sql = """UPDATE inbox SET state = ?1, run_id = ?2, payload = CASE ?1 WHEN 'done' THEN NULL ELSE payload END
                 WHERE id = ?3 AND state != 'done'"""
        with self._db.transaction():
            return sum(self._db.run(sql, state, run_id, id).rowcount for id in ids)

    def of(self, conversation_id: int, state: State) -> list[Entry]:
        return self._select("state = ? AND conversation_id = ? ORDER BY id", state, conversation_id)

    def count(self, conversation_id: int, state: State) -> int:
        sql = "SELECT count(*) FROM inbox WHERE state = ? AND conversation_id = ?"
        return int(self._db.value(sql, state, conversation_id))

    def by_message(self, conversation_id: int, message_id: int) -> Entry | None:
        found = self._select(
            "conversation_id = ? AND message_id = ? ORDER BY id DESC", conversation_id, message_id
        )
        return found[0] if found else None

    def differs(self, id: int, text: str) -> bool:
        """Telegram also reports edits that change nothing."""
        return bool(
            self._db.value("SELECT 1 FROM inbox WHERE id = ? AND text_digest != ?", id, _digest(text))
        )

    def ignore_edits(self, id: int) -> None:
        self._db.run("UPDATE inbox SET text_digest = NULL WHERE id = ?", id)

    def files(self) -> set[str]:
        sql = """SELECT json_extract(image.value, '$[0]')
                 FROM inbox, json_each(payload, '$.files') AS file, json_each(file.value, '$.images') AS image
                 WHERE state IN ('held', 'waiting', 'running') AND json_valid(payload)"""
        return {file for (file,) in self._db.rows(sql)}

    def depths(self) -> dict[str, int]:
        sql = "SELECT count(*) FROM inbox WHERE state = ?"
        return {state: self._db.value(sql, state) for state in ("new", "held", "waiting", "running")}

    def prune(self, before: float) -> bool:
        sql = """DELETE FROM inbox WHERE id IN (SELECT id FROM inbox INDEXED BY inbox_by_age
                 WHERE received_at < ? AND state = 'done' LIMIT ?)"""
        deleted = self._db.run(sql, before, _PRUNED_AT_ONCE).rowcount
        self._db.run("UPDATE inbox SET update_id = NULL WHERE received_at < ? AND state != 'done'", before)
        return deleted == _PRUNED_AT_ONCE
