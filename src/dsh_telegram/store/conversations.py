"""Conversations, and the DSH sessions that each has had."""

import json
import time
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dsh_telegram.store.database import Database
from dsh_telegram.store.exchanges import Exchange

# A shorter title, such as "hi", says too little, and gets the next prompt's words too.
_TELLING_TITLE = 16

# A session that the bridge did not start; or one of its own that goes on from such a one.
Origin = Literal["", "desk", "copy"]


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

    def project(self, address: Address) -> Path | None:
        """None: the one that the settings call cwd."""
        sql = "SELECT project FROM conversations WHERE chat_id = ? AND thread_id = ? AND job_id = ?"
        return Path(stored) if (stored := self._db.value(sql, *address)) else None

    def from_desk(self, address: Address) -> tuple[Origin, Path] | None:
        """The origin and folder of its session, if that began at the desk."""
        sql = """SELECT origin, sessions.project FROM conversations JOIN sessions ON sessions.id = session_id
                 WHERE chat_id = ? AND thread_id = ? AND job_id = ? AND origin != ''"""
        return next(((origin, Path(project)) for origin, project in self._db.rows(sql, *address)), None)

    def set_project(self, id: int, project: Path | None) -> None:
        self._db.run("UPDATE conversations SET project = ? WHERE id = ?", project and str(project), id)

    def all_projects(self) -> list[Path]:
        sql = """SELECT project FROM conversations UNION SELECT project FROM sessions WHERE origin != 'desk'
                 UNION SELECT json_extract(definition, '$.project') FROM jobs"""
        return [Path(path) for (path,) in self._db.rows(sql) if path]

    def move_project(self, was: Path, now: Path) -> None:
        with self._db.transaction():
            for sql in (
                "UPDATE conversations SET project = ?2 WHERE project = ?1",
                "UPDATE sessions SET project = ?2 WHERE project = ?1 AND origin != 'desk'",
                """UPDATE jobs SET definition = json_set(definition, '$.project', ?2)
                   WHERE json_extract(definition, '$.project') = ?1""",
            ):
                self._db.run(sql, str(was), str(now))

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
    project: str | None = None  # not known of one from before there were projects
    last_exchange: str | None = None
    undid: str | None = None  # the exchange from before which it goes on; one that starts at 0 is a whole log
    came_from: str | None = None  # the session that was left for it then
    origin: Origin = ""


@dataclass(frozen=True, slots=True)
class DeskState:
    entered_at: int = 0  # the length of the log when the chat came in
    permission: str = ""  # that the chat was last told of
    is_handed_over: bool = False
    # The desk's prompts that the chat has not heard of, and the start of the last with its answer.
    untold: int = 0
    prompt: str = ""
    answer: str = ""


_ORIGIN_OF_FORK = "iif(origin = '', '', 'copy')"


def _new_id() -> str:
    return f"session-{uuid.uuid4()}"


class Sessions:
    _COLUMNS = "id, title, used_at, created, open, cursor, background, project, last_exchange, undid, came_from, origin"

    def __init__(self, database: Database) -> None:
        self._db = database

    def current(self, conversation_id: int) -> SessionRecord | None:
        sql = f"SELECT {self._COLUMNS} FROM sessions WHERE id = (SELECT session_id FROM conversations WHERE id = ?)"
        return next((SessionRecord(*row) for row in self._db.rows(sql, conversation_id)), None)

    def get(self, id: str) -> SessionRecord | None:
        rows = self._db.rows(f"SELECT {self._COLUMNS} FROM sessions WHERE id = ?", id)
        return SessionRecord(*rows[0]) if rows else None

    def all_current(self) -> set[str]:
        return {
            id for (id,) in self._db.rows("SELECT session_id FROM conversations WHERE session_id IS NOT NULL")
        }

    def _in_project(self, conversation_id: int, project: Path, cwd: Path, rest: str) -> list[SessionRecord]:
        sql = f"""SELECT {self._COLUMNS} FROM sessions
                  WHERE conversation_id = ? AND (coalesce(project, ?) = ? OR origin = 'copy')
                      AND origin != 'desk' AND NOT superseded {rest}"""
        return [SessionRecord(*row) for row in self._db.rows(sql, conversation_id, str(cwd), str(project))]

    def used(self, conversation_id: int, project: Path, cwd: Path, limit: int) -> list[SessionRecord]:
        rest = f"AND title IS NOT NULL ORDER BY used_at DESC LIMIT {limit:d}"
        return self._in_project(conversation_id, project, cwd, rest)

    def latest(self, conversation_id: int, project: Path, cwd: Path) -> SessionRecord | None:
        rest = "AND origin = '' ORDER BY used_at DESC LIMIT 1"
        return next(iter(self._in_project(conversation_id, project, cwd, rest)), None)

    def start(self, conversation_id: int, project: Path) -> SessionRecord:
        record = SessionRecord(_new_id(), None, time.time(), False, False, 0, 0, str(project))
        with self._db.transaction():
            sql = "INSERT INTO sessions (id, conversation_id, used_at, project, may_prune) VALUES (?, ?, ?, ?, 1)"
            self._db.run(sql, record.id, conversation_id, record.used_at, record.project)
            self.select(conversation_id, record.id)
        return record

    def fork(self, conversation_id: int, left: SessionRecord, undone: Exchange) -> str:
        """Put a session in its place that goes on from before an exchange. DSH makes it when it is first opened."""
        kept = "conversation_id, used_at, project, calls, input, cached, output, notes_until"
        sql = f"""INSERT INTO sessions (id, may_prune, origin, title, last_exchange, undid, came_from, {kept})
                  SELECT ?, 1, {_ORIGIN_OF_FORK}, iif(?, title, NULL), ?, ?, id, {kept} FROM sessions WHERE id = ?"""
        has_history = bool(undone.previous)
        self._db.run(sql, id := _new_id(), has_history, undone.previous, undone.id, left.id)
        return self._supersede(conversation_id, left.id, id)

    def copy(self, conversation_id: int, original_id: str) -> str:
        """Its log is numbered as the original's is, so it is read on from the same place."""
        kept = "conversation_id, title, project, last_exchange, open, cursor, notes_until, desk"
        sql = f"""INSERT INTO sessions (id, used_at, may_prune, origin, undid, {kept})
                  SELECT ?, ?, 1, {_ORIGIN_OF_FORK}, id || ':0', {kept} FROM sessions WHERE id = ?"""
        self._db.run(sql, id := _new_id(), time.time(), original_id)
        self.select(conversation_id, id)
        return id

    def move(self, conversation_id: int, id: str, project: Path) -> None:
        """DSH ties a session to its folder, so it goes on in a copy."""
        with self._db.transaction():
            self._db.run("UPDATE sessions SET project = ? WHERE id = ?", str(project), id)
            self._supersede(conversation_id, id, self.copy(conversation_id, id))

    def adopt(self, conversation_id: int, id: str, title: str, project: Path) -> None:
        """One of the desk's, as if the chat had never seen it."""
        sql = """INSERT INTO sessions (id, conversation_id, title, project, used_at, created, origin)
                 VALUES (?1, ?2, ?3, ?4, ?5, 1, 'desk') ON CONFLICT (id) DO UPDATE
                 SET conversation_id = ?2, title = ?3, used_at = ?5, open = 0, cursor = 0, superseded = 0,
                     desk = '{}'"""
        self._db.run(sql, id, conversation_id, title, str(project), time.time())
        self.select(conversation_id, id)

    def own_ids(self) -> list[str]:
        return [id for (id,) in self._db.rows("SELECT id FROM sessions WHERE origin != 'desk'")]

    def desk(self, id: str) -> DeskState:
        return DeskState(**json.loads(self._db.value("SELECT desk FROM sessions WHERE id = ?", id) or "{}"))

    def set_desk(self, id: str, state: DeskState) -> None:
        self._db.run("UPDATE sessions SET desk = ? WHERE id = ?", json.dumps(asdict(state)), id)

    def entered(self, id: str, cursor: int) -> None:
        self._db.run("UPDATE sessions SET open = 1, cursor = ? WHERE id = ?", cursor, id)

    def go_back(self, conversation_id: int, fork: SessionRecord) -> str:
        return self._supersede(conversation_id, fork.id, str(fork.came_from))

    def _supersede(self, conversation_id: int, old_id: str, new_id: str) -> str:
        self._db.run("UPDATE sessions SET superseded = (id = ?1) WHERE id IN (?1, ?2)", old_id, new_id)
        self.select(conversation_id, new_id)
        return new_id

    def select(self, conversation_id: int, session_id: str) -> None:
        self._db.run("UPDATE conversations SET session_id = ? WHERE id = ?", session_id, conversation_id)

    def opened(self, id: str, cursor: int, project: str) -> None:
        sql = (
            "UPDATE sessions SET created = 1, open = 1, background = 0, cursor = ?, project = ? WHERE id = ?"
        )
        self._db.run(sql, cursor, project, id)

    def closed(self, id: str, cursor: int) -> None:
        self._db.run("UPDATE sessions SET open = 0, background = 0, cursor = ? WHERE id = ?", cursor, id)

    def advance(self, id: str, cursor: int) -> None:
        self._db.run("UPDATE sessions SET cursor = ?, used_at = ? WHERE id = ?", cursor, time.time(), id)

    def add_to_title(self, id: str, words: str) -> None:
        sql = (
            "UPDATE sessions SET title = coalesce(title || ' · ', '') || ? "
            "WHERE id = ? AND length(coalesce(title, '')) < ?"
        )
        self._db.run(sql, words, id, _TELLING_TITLE)

    def set_background(self, id: str, count: int) -> None:
        self._db.run("UPDATE sessions SET background = ? WHERE id = ?", count, id)
