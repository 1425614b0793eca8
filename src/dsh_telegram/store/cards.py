"""Cards: messages that the bridge may change later, and the meaning of their buttons."""

import json
import secrets
import time
from dataclasses import dataclass
from typing import Any

from dsh_telegram.store.database import Database


@dataclass(frozen=True, slots=True)
class Card:
    id: int
    conversation_id: int
    kind: str
    data: Any


@dataclass(frozen=True, slots=True)
class Choice:
    """What a pressed button stands for."""

    card: Card
    action: str
    value: Any


class Cards:
    def __init__(self, database: Database) -> None:
        self._db = database

    def _select(self, condition: str, *values: object) -> list[Card]:
        rows = self._db.rows(f"SELECT id, conversation_id, kind, data FROM cards WHERE {condition}", *values)
        return [Card(id, conversation_id, kind, json.loads(data)) for id, conversation_id, kind, data in rows]

    def add(self, conversation_id: int, kind: str, data: object = None) -> Card:
        sql = "INSERT INTO cards (conversation_id, created_at, kind, data) VALUES (?, ?, ?, ?)"
        id = self._db.insert(sql, conversation_id, time.time(), kind, json.dumps(data))
        return Card(id, conversation_id, kind, data)

    def set_buttons(self, card_id: int, meanings: list[tuple[str, object]]) -> list[str]:
        """Replace a card's buttons, and return their callback data: keys that mean nothing elsewhere.

        A button that stays keeps its key, so that a tap counts even if it beats the card's redrawing.
        """
        rows = self._db.rows("SELECT key, action, value FROM buttons WHERE card_id = ?", card_id)
        known = {(action, value): key for key, action, value in rows}
        wanted = [(action, json.dumps(value)) for action, value in meanings]
        keys = {meaning: known.get(meaning) or secrets.token_urlsafe(12) for meaning in wanted}
        with self._db.transaction():
            self._db.run("DELETE FROM buttons WHERE card_id = ?", card_id)
            for meaning, key in keys.items():
                self._db.run("INSERT INTO buttons VALUES (?, ?, ?, ?)", key, card_id, *meaning)
        return [keys[meaning] for meaning in wanted]

    def choice(self, key: str) -> Choice | None:
        sql = "SELECT card_id, action, value FROM buttons WHERE key = ?"
        for card_id, action, value in self._db.rows(sql, key.encode(errors="replace").decode()):
            return Choice(self._select("id = ?", card_id)[0], action, json.loads(value))
        return None

    def if_open(self, card_id: int) -> Card | None:
        return next(iter(self._select("id = ? AND open", card_id)), None)

    def set_data(self, card_id: int, data: object) -> None:
        self._db.run("UPDATE cards SET data = ? WHERE id = ?", json.dumps(data), card_id)

    def set_kind(self, card_id: int, kind: str) -> None:
        self._db.run("UPDATE cards SET kind = ? WHERE id = ?", kind, card_id)

    def close(self, card_id: int) -> None:
        self._db.run("UPDATE cards SET open = 0, data = 'null' WHERE id = ?", card_id)
        self.set_buttons(card_id, [])

    def remove(self, card_id: int) -> None:
        self._db.run("DELETE FROM cards WHERE id = ?", card_id)

    def still_open(self, kind: str) -> list[Card]:
        return self._select("open AND kind = ?", kind)

    def add_message(self, card_id: int, message_id: int) -> None:
        self._db.run("INSERT INTO card_messages SELECT id, ? FROM cards WHERE id = ?", message_id, card_id)

    def last_message(self, card_id: int) -> int | None:
        found: int | None = self._db.value(
            "SELECT max(message_id) FROM card_messages WHERE card_id = ?", card_id
        )
        return found

    def by_message(self, message_id: int) -> list[Card]:
        """Message ids count from one in every chat, so the caller must check the card's conversation."""
        return self._select("id IN (SELECT card_id FROM card_messages WHERE message_id = ?)", message_id)

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM cards WHERE created_at < ?", before)
