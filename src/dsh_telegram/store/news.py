"""What jobs have said in a conversation, for its agent to be told."""

import json
from typing import NamedTuple

from dsh_telegram.store.database import Database

MOST_ITEMS = 20


class Item(NamedTuple):
    label: str
    at: float
    text: str


class News:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, conversation_id: int, item: Item) -> None:
        self._db.run(
            "INSERT INTO news (conversation_id, label, at, text) VALUES (?, ?, ?, ?)", conversation_id, *item
        )
        sql = """DELETE FROM news WHERE id IN (
                 SELECT id FROM news WHERE conversation_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)"""
        self._db.run(sql, conversation_id, MOST_ITEMS)

    def take(self, conversation_id: int, prompt_id: int) -> list[Item]:
        """A prompt that has to be sent again gets the same."""
        unheard = "conversation_id = ?1 AND coalesce(taken_by, ?2) = ?2"
        rows = self._db.rows(
            f"SELECT label, at, text FROM news WHERE {unheard} ORDER BY id", conversation_id, prompt_id
        )
        if rows:
            self._db.run(f"UPDATE news SET taken_by = ?2 WHERE {unheard}", conversation_id, prompt_id)
        return [Item(*row) for row in rows]

    def give_back(self, prompt_ids: list[int]) -> None:
        """The agent has forgotten these prompts."""
        sql = "UPDATE news SET taken_by = NULL WHERE taken_by IN (SELECT value FROM json_each(?))"
        self._db.run(sql, json.dumps(prompt_ids))

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM news WHERE at < ?", before)
