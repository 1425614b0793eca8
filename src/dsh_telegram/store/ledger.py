"""The tokens of every model call. They are added up as they come, so a report does not grow with their number."""

from typing import NamedTuple

from dsh_telegram.store.database import Database

_SUMS = "sum(calls), sum(input), sum(cached), sum(output)"


class Spending(NamedTuple):
    calls: int = 0
    input: int = 0  # without what was cached
    cached: int = 0
    output: int = 0


class Ledger:
    """A day is the ordinal of its date, in the user's zone."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, day: int, conversation_id: int, session_id: str, model: str, spending: Spending) -> None:
        adding = "calls = calls + ?1, input = input + ?2, cached = cached + ?3, output = output + ?4"
        # Not synced: a power cut may cost the last few calls, but no answer waits for the disk because of them.
        with self._db.transaction(synced=False):
            sql = (
                f"INSERT INTO spending VALUES (?5, ?6, ?7, ?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET {adding}"
            )
            self._db.run(sql, *spending, day, conversation_id, model)
            self._db.run(f"UPDATE sessions SET {adding} WHERE id = ?5", *spending, session_id)

    def of_session(self, session_id: str) -> Spending:
        rows = self._db.rows("SELECT calls, input, cached, output FROM sessions WHERE id = ?", session_id)
        return Spending(*rows[0]) if rows else Spending()

    def since(self, day: int) -> list[tuple[int, str, str, Spending]]:
        """By chat, job and model."""
        sql = f"""SELECT chat_id, job_id, spending.model, {_SUMS}
                  FROM spending JOIN conversations ON id = conversation_id WHERE day >= ? GROUP BY 1, 2, 3"""
        return [(chat, job, model, Spending(*sums)) for chat, job, model, *sums in self._db.rows(sql, day)]

    def tokens_on(self, day: int) -> int:
        return int(self._db.value("SELECT total(input + cached + output) FROM spending WHERE day = ?", day))

    def ceiling(self, day: int) -> int:
        """What the user has allowed for that day by going on past the limit, or 0."""
        return int(self._db.value("SELECT tokens FROM ceilings WHERE day = ?", day) or 0)

    def set_ceiling(self, day: int, tokens: int) -> None:
        self._db.run("INSERT OR REPLACE INTO ceilings VALUES (?, ?)", day, tokens)

    def prune(self, before_day: int) -> None:
        for table in ("spending", "ceilings"):
            self._db.run(f"DELETE FROM {table} WHERE day < ?", before_day)
