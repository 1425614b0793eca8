"""What must reach Telegram. Each item is in a lane of its chat, and a lane goes strictly in order.

A delivered item is deleted. Until then it is `pending`, `parked` while its chat is closed to the bot,
`aside` until the user asks for another try, or `failed` for good.
"""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from dsh_telegram.store.database import Database

_COLUMNS = "id, chat_id, coalesce(stands_for, id), thread_id, lane, rank, kind, tries, maybe_sent"
_IN_LANE = "state = 'pending' AND chat_id = ? AND lane = ?"
_IS_FILE = "kind IN ('photo', 'video', 'document')"
_IN_ORDER = "ORDER BY coalesce(stands_for, id), id DESC"


class Place(NamedTuple):
    thread_id: int
    lane: str
    rank: int


@dataclass(frozen=True, slots=True)
class Item:
    id: int
    chat_id: int
    position: int
    thread_id: int
    lane: str
    rank: int
    kind: str
    tries: int  # those that failed
    maybe_sent: bool


class Outbox:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, chat_id: int, place: Place, body: dict[str, Any]) -> None:
        self._insert(chat_id, place, body, None, False)

    def put_first(self, item: Item, bodies: Iterable[dict[str, Any]], maybe_sent: bool) -> None:
        """Add items at the position of this one. Within a position the newest goes first, hence the reversal."""
        for body in reversed(list(bodies)):
            self._insert(
                item.chat_id, Place(item.thread_id, item.lane, item.rank), body, item.position, maybe_sent
            )

    def _insert(
        self, chat_id: int, place: Place, body: dict[str, Any], position: int | None, maybe_sent: bool
    ) -> None:
        sql = """INSERT INTO outbox (chat_id, thread_id, lane, rank, kind, body, stands_for, maybe_sent, created_at)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        self._db.run(sql, chat_id, *place, body["kind"], json.dumps(body), position, maybe_sent, time.time())

    def heads(self, chat_id: int) -> list[Item]:
        """The first item of each of a chat's lanes."""
        sql = f"SELECT {_COLUMNS} FROM outbox WHERE state = 'pending' AND chat_id = ? AND lane > ?"
        sql += " ORDER BY lane, coalesce(stands_for, id), id DESC LIMIT 1"
        heads: list[Item] = []
        # From lane to lane by the index, so that a long one costs no more than a short one.
        while rows := self._db.rows(sql, chat_id, heads[-1].lane if heads else ""):
            heads.append(Item(*rows[0]))
        return heads

    def lane(self, chat_id: int, lane: str, limit: int) -> list[Item]:
        sql = f"SELECT {_COLUMNS} FROM outbox WHERE {_IN_LANE} {_IN_ORDER} LIMIT ?"
        return [Item(*row) for row in self._db.rows(sql, chat_id, lane, limit)]

    def body(self, item: Item) -> dict[str, Any] | None:
        """None if the item has been withdrawn, or set aside."""
        stored = self._db.value("SELECT body FROM outbox WHERE id = ? AND state = 'pending'", item.id)
        return json.loads(stored) if stored else None

    def pending_chats(self) -> list[int]:
        return [
            chat for (chat,) in self._db.rows("SELECT DISTINCT chat_id FROM outbox WHERE state = 'pending'")
        ]

    def set_maybe_sent(self, item: Item, maybe_sent: bool) -> None:
        self._db.run("UPDATE outbox SET maybe_sent = ? WHERE id = ?", maybe_sent, item.id)

    def count_failure(self, item: Item) -> None:
        self._db.run("UPDATE outbox SET tries = tries + 1 WHERE id = ?", item.id)

    def remove(self, item: Item) -> None:
        self._db.run("DELETE FROM outbox WHERE id = ?", item.id)

    def withdraw(self, chat_id: int, lane: str, kind: str, keep: int) -> None:
        """Remove all but the newest few of a kind from a lane."""
        sql = f"""DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE {_IN_LANE}
                  AND kind = ? AND NOT maybe_sent ORDER BY id DESC LIMIT -1 OFFSET ?)"""
        self._db.run(sql, chat_id, lane, kind, keep)

    def move_lane(self, chat_id: int, lane: str, place: Place) -> None:
        """Put what has not been tried yet at the end of another lane."""
        sql = f"SELECT id, body FROM outbox WHERE {_IN_LANE} AND NOT maybe_sent {_IN_ORDER}"
        with self._db.transaction():
            for id, body in self._db.rows(sql, chat_id, lane):
                self._db.run("DELETE FROM outbox WHERE id = ?", id)
                self.add(chat_id, place, json.loads(body))

    def set_aside(self, item: Item, state: Literal["parked", "aside", "failed"], failure: str) -> None:
        with self._db.transaction():
            self._db.run("UPDATE outbox SET state = ?, failure = ? WHERE id = ?", state, failure, item.id)
            if state == "parked":
                self.close_chat(item.chat_id)

    def close_chat(self, chat_id: int) -> None:
        """This outlasts the parked items themselves."""
        self._db.run("INSERT OR IGNORE INTO closed_chats VALUES (?)", chat_id)

    def is_closed(self, chat_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM closed_chats WHERE chat_id = ?", chat_id))

    def states_of_card(self, chat_id: int, card_id: int) -> set[str]:
        """Of its messages and files that have not arrived."""
        sql = """SELECT state FROM outbox WHERE chat_id = ? AND kind NOT IN ('edit', 'delete')
                 AND json_valid(body) AND json_extract(body, '$.card_id') = ?"""
        return {state for (state,) in self._db.rows(sql, chat_id, card_id)}

    def waiting(self, chat_id: int, thread_id: int) -> int:
        sql = """SELECT count(*) FROM outbox WHERE state = 'pending' AND chat_id = ? AND thread_id = ?
                 AND rank > 0 AND kind NOT IN ('edit', 'delete')"""
        return int(self._db.value(sql, chat_id, thread_id))

    def set_files_aside(self, chat_id: int, thread_id: int) -> int:
        sql = f"""UPDATE outbox SET state = 'aside' WHERE state = 'pending' AND chat_id = ? AND thread_id = ?
                 AND {_IS_FILE} AND NOT maybe_sent"""
        return self._db.run(sql, chat_id, thread_id).rowcount

    def unpark(self, chat_id: int) -> bool:
        if not self.is_closed(chat_id):
            return False
        with self._db.transaction():
            self._db.run("DELETE FROM closed_chats WHERE chat_id = ?", chat_id)
            self._db.run(
                "UPDATE outbox SET state = 'pending' WHERE state = 'parked' AND chat_id = ?", chat_id
            )
        return True

    def take_up_again(self, chat_id: int, thread_id: int) -> int:
        sql = """UPDATE outbox SET state = 'pending', tries = 0
                 WHERE state = 'aside' AND chat_id = ? AND thread_id = ?"""
        return self._db.run(sql, chat_id, thread_id).rowcount

    def files(self) -> set[str]:
        sql = f"""SELECT json_extract(body, '$.file') FROM outbox
                 WHERE {_IS_FILE} AND json_valid(body)"""
        return {file for (file,) in self._db.rows(sql)}

    def depths(self) -> dict[str, int]:
        counts = dict(self._db.rows("SELECT state, count(*) FROM outbox GROUP BY state"))
        return {state: counts.get(state, 0) for state in ("pending", "parked", "aside", "failed")}

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM outbox WHERE state != 'pending' AND created_at < ?", before)
