"""What must reach Telegram, in order for each chat. A delivered item is deleted.

An item is `pending`, `parked` while its chat is closed to the bot, or `failed` for good.
"""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from dsh_telegram.store.database import Database


@dataclass(frozen=True, slots=True)
class Item:
    id: int
    chat_id: int
    position: int
    body: dict[str, Any]
    maybe_sent: bool


class Outbox:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, chat_id: int, body: dict[str, Any]) -> None:
        sql = "INSERT INTO outbox (chat_id, created_at, body) VALUES (?, ?, ?)"
        self._db.run(sql, chat_id, time.time(), json.dumps(body))

    def next(self, chat_id: int) -> Item | None:
        sql = """SELECT id, coalesce(stands_for, id), body, maybe_sent FROM outbox
                 WHERE state = 'pending' AND chat_id = ? ORDER BY coalesce(stands_for, id), id DESC LIMIT 1"""
        for id, position, body, maybe_sent in self._db.rows(sql, chat_id):
            return Item(id, chat_id, position, json.loads(body), bool(maybe_sent))
        return None

    def pending_chats(self) -> list[int]:
        return [
            chat for (chat,) in self._db.rows("SELECT DISTINCT chat_id FROM outbox WHERE state = 'pending'")
        ]

    def set_maybe_sent(self, item: Item, maybe_sent: bool) -> None:
        self._db.run("UPDATE outbox SET maybe_sent = ? WHERE id = ?", maybe_sent, item.id)

    def remove(self, item: Item) -> None:
        self._db.run("DELETE FROM outbox WHERE id = ?", item.id)

    def put_first(self, item: Item, bodies: Iterable[dict[str, Any]], maybe_sent: bool) -> None:
        """Add items at the place of this one. Within a place the newest goes first, hence the reversal."""
        sql = "INSERT INTO outbox (chat_id, stands_for, created_at, body, maybe_sent) VALUES (?, ?, ?, ?, ?)"
        for body in reversed(list(bodies)):
            self._db.run(sql, item.chat_id, item.position, time.time(), json.dumps(body), maybe_sent)

    def set_aside(self, item: Item, state: Literal["parked", "failed"], failure: str) -> None:
        self._db.run("UPDATE outbox SET state = ?, failure = ? WHERE id = ?", state, failure, item.id)

    def unpark(self, chat_id: int) -> bool:
        if not self._db.value("SELECT 1 FROM outbox WHERE state = 'parked' AND chat_id = ?", chat_id):
            return False
        self._db.run("UPDATE outbox SET state = 'pending' WHERE state = 'parked' AND chat_id = ?", chat_id)
        return True

    def files(self) -> set[str]:
        return {file for (file,) in self._db.rows("SELECT json_extract(body, '$.file') FROM outbox") if file}

    def depths(self) -> dict[str, int]:
        counts = dict(self._db.rows("SELECT state, count(*) FROM outbox GROUP BY state"))
        return {state: counts.get(state, 0) for state in ("pending", "parked", "failed")}

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM outbox WHERE state != 'pending' AND created_at < ?", before)
