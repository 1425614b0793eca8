"""What the agent has been asked to remember, for each chat."""

from typing import NamedTuple

from dsh_telegram.store.database import Database


class Note(NamedTuple):
    id: int
    text: str


class Notes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, chat_id: int) -> list[Note]:
        return [
            Note(*row)
            for row in self._db.rows("SELECT id, text FROM notes WHERE chat_id = ? ORDER BY id", chat_id)
        ]

    def add(self, chat_id: int, text: str) -> Note:
        return Note(self._db.insert("INSERT INTO notes (chat_id, text) VALUES (?, ?)", chat_id, text), text)

    def remove(self, chat_id: int, id: int) -> bool:
        return bool(self._db.run("DELETE FROM notes WHERE chat_id = ? AND id = ?", chat_id, id).rowcount)

    def fix_for(self, session_id: str) -> None:
        """At a session's first prompt. A later note would change how its requests begin, and so miss the cache."""
        sql = """UPDATE sessions SET notes_until = (SELECT coalesce(max(id), 0) FROM notes)
                 WHERE id = ? AND notes_until IS NULL"""
        self._db.run(sql, session_id)

    def for_session(self, session_id: str) -> list[Note]:
        sql = """SELECT notes.id, text FROM sessions JOIN conversations ON conversations.id = conversation_id
                 JOIN notes USING (chat_id)
                 WHERE sessions.id = ? AND notes.id <= coalesce(notes_until, notes.id) ORDER BY notes.id"""
        return [Note(*row) for row in self._db.rows(sql, session_id)]
