"""Conversations, and the DSH sessions that each has had."""

import json
import time
import uuid
from dataclasses import dataclass
from typing import Any, NamedTuple

from dsh_telegram.store.database import Database


class Address(NamedTuple):
    """A chat, or a topic in it. A scheduled job is a conversation of its own that speaks there."""

    chat_id: int
    thread_id: int = 0
    job_id: str = ""


class Conversations:
    def __init__(self, database: Database) -> None:
        self._db = database

    def id_of(self, address: Address) -> int:
        sql = "SELECT id FROM conversations WHERE chat_id = ? AND thread_id = ? AND job_id = ?"
        add = "INSERT INTO conversations (chat_id, thread_id, job_id) VALUES (?, ?, ?)"
        return self._db.value(sql, *address) or self._db.insert(add, *address)

    def address_of(self, id: int) -> Address:
        return Address(
            *self._db.rows("SELECT chat_id, thread_id, job_id FROM conversations WHERE id = ?", id)[0]
        )

    def unfinished(self) -> list[Address]:
        """Those with work in the inbox, or a session that was not closed in good order."""
        sql = """SELECT chat_id, thread_id, job_id FROM conversations
                 WHERE session_id IN (SELECT id FROM sessions WHERE open)
                    OR id IN (SELECT conversation_id FROM inbox WHERE state IN ('waiting', 'running'))"""
        return [Address(*row) for row in self._db.rows(sql)]

    def model(self, id: int) -> Any:
        return json.loads(self._db.value("SELECT model FROM conversations WHERE id = ?", id) or "null")

    def set_model(self, id: int, model: object) -> None:
        self._db.run("UPDATE conversations SET model = ? WHERE id = ?", json.dumps(model), id)

    def move_chat(self, old_id: int, new_id: int) -> None:
        """A group became a supergroup. Everything else goes on using the old id."""
        self._db.run("INSERT OR IGNORE INTO moved_chats VALUES (?, ?)", old_id, new_id)

    def moved_chats(self) -> dict[int, int]:
        return dict(self._db.rows("SELECT old_id, new_id FROM moved_chats"))


@dataclass(frozen=True, slots=True)
class SessionRecord:
    id: str
    title: str | None
    used_at: float
    created: bool  # DSH has it on disk, so that "not found" means a loss
    open: bool  # its log may hold turns past the cursor
    cursor: int  # every turn before this event has reached the outbox
    background: int  # subagents and commands at work


class Sessions:
    _COLUMNS = "id, title, used_at, created, open, cursor, background"

    def __init__(self, database: Database) -> None:
        self._db = database

    def current(self, conversation_id: int) -> SessionRecord | None:
        sql = f"SELECT {self._COLUMNS} FROM sessions WHERE id = (SELECT session_id FROM conversations WHERE id = ?)"
        return next((SessionRecord(*row) for row in self._db.rows(sql, conversation_id)), None)

    def all_current(self) -> set[str]:
        return {
            id for (id,) in self._db.rows("SELECT session_id FROM conversations WHERE session_id IS NOT NULL")
        }

    def used(self, conversation_id: int, limit: int) -> list[SessionRecord]:
        sql = f"""SELECT {self._COLUMNS} FROM sessions WHERE conversation_id = ? AND title IS NOT NULL
                  ORDER BY used_at DESC LIMIT ?"""
        return [SessionRecord(*row) for row in self._db.rows(sql, conversation_id, limit)]

    def start(self, conversation_id: int) -> SessionRecord:
        record = SessionRecord(f"session-{uuid.uuid4()}", None, time.time(), False, False, 0, 0)
        with self._db.transaction():
            sql = "INSERT INTO sessions (id, conversation_id, used_at) VALUES (?, ?, ?)"
            self._db.run(sql, record.id, conversation_id, record.used_at)
            self.select(conversation_id, record.id)
        return record

    def select(self, conversation_id: int, session_id: str) -> None:
        self._db.run("UPDATE conversations SET session_id = ? WHERE id = ?", session_id, conversation_id)

    def opened(self, id: str, cursor: int) -> None:
        self._db.run(
            "UPDATE sessions SET created = 1, open = 1, background = 0, cursor = ? WHERE id = ?", cursor, id
        )

    def closed(self, id: str, cursor: int) -> None:
        self._db.run("UPDATE sessions SET open = 0, background = 0, cursor = ? WHERE id = ?", cursor, id)

    def advance(self, id: str, cursor: int) -> None:
        self._db.run("UPDATE sessions SET cursor = ?, used_at = ? WHERE id = ?", cursor, time.time(), id)

    def set_title(self, id: str, title: str) -> None:
        self._db.run("UPDATE sessions SET title = ? WHERE id = ?", title, id)

    def set_background(self, id: str, count: int) -> None:
        self._db.run("UPDATE sessions SET background = ? WHERE id = ?", count, id)
