"""The hosts and tools that the user has allowed from the chat: always, for one session, or for one job."""

from collections.abc import Iterable

from dsh_telegram.store.database import Database

ALWAYS = "always"
# In front of a tool's name, where a host's would stand. No host has a space.
TOOL = "tool "


def for_session(session_id: str) -> str:
    return f"session {session_id}"


def for_job(job_id: str) -> str:
    return f"job {job_id}"


class Grants:
    def __init__(self, database: Database) -> None:
        self._db = database

    def hosts(self, holders: Iterable[str]) -> list[str]:
        sql = "SELECT host FROM grants WHERE holder = ? ORDER BY host"
        return [host for holder in holders for (host,) in self._db.rows(sql, holder)]

    def add(self, holder: str, host: str) -> None:
        self._db.run("INSERT OR IGNORE INTO grants VALUES (?, ?)", holder, host)

    def remove(self, holder: str, host: str) -> None:
        self._db.run("DELETE FROM grants WHERE holder = ? AND host = ?", holder, host)

    def hand_on(self, holder: str, successor: str) -> None:
        self._db.run("UPDATE OR REPLACE grants SET holder = ? WHERE holder = ?", successor, holder)
