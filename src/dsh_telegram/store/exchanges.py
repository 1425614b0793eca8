"""What can be undone. An exchange is a turn that someone asked for, with the turns that it led to."""

import json
import time
from dataclasses import asdict, dataclass, field

from dsh_telegram.store.database import Database


@dataclass(frozen=True, slots=True)
class Exchange:
    session_id: str
    start: int  # of its first turn, in the session's log
    previous: str | None
    prompt_ids: list[int] = field(default_factory=list)
    message_ids: list[int] = field(default_factory=list)
    may_have_written: bool = False
    reached_outside: bool = False  # a command was approved to leave the sandbox
    was_refused: bool = False  # by the provider, for something that may lie in the history
    title: str = ""  # the start of its first prompt
    sender_id: int = 0

    @property
    def id(self) -> str:
        return f"{self.session_id}:{self.start}"


def origin_of(exchange_id: str) -> tuple[str, int]:
    """Its session, and where it starts in that one's log. It holds when the exchange itself is no longer kept."""
    session_id, _, start = exchange_id.rpartition(":")
    return session_id, int(start)


class Exchanges:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, id: str | None) -> Exchange | None:
        stored = self._db.value("SELECT facts FROM exchanges WHERE id = ?", id)
        return Exchange(**json.loads(stored)) if stored else None

    def put(self, exchange: Exchange, session_id: str) -> None:
        """It becomes that session's last."""
        with self._db.transaction():
            facts = json.dumps(asdict(exchange))
            self._db.run("INSERT OR REPLACE INTO exchanges VALUES (?, ?, ?)", exchange.id, time.time(), facts)
            self._db.run("UPDATE sessions SET last_exchange = ? WHERE id = ?", exchange.id, session_id)

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM exchanges WHERE changed_at < ?", before)
