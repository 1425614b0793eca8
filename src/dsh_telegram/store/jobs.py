"""Scheduled jobs: how far each has been looked after, and which slots have run."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from dsh_telegram.store.database import Database

JobState = Literal["active", "paused", "ended"]
_SLOTS_REMEMBERED = 2000


@dataclass(frozen=True, slots=True)
class JobRecord:
    id: str
    definition: dict[str, Any]
    state: JobState
    checked_until: float
    outcome: str | None
    outcome_at: float | None


class Jobs:
    def __init__(self, database: Database) -> None:
        self._db = database

    def _select(self, condition: str, *values: object) -> list[JobRecord]:
        sql = f"SELECT id, definition, state, checked_until, outcome, outcome_at FROM jobs WHERE {condition}"
        return [JobRecord(id, json.loads(text), *rest) for id, text, *rest in self._db.rows(sql, *values)]

    def current(self) -> list[JobRecord]:
        return self._select("state != 'ended' ORDER BY rowid")

    def get(self, id: str) -> JobRecord | None:
        return next(iter(self._select("id = ?", id)), None)

    def define(self, id: str, definition: dict[str, Any], state: JobState, checked_until: float) -> None:
        sql = """INSERT INTO jobs (id, definition, state, checked_until) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (id) DO UPDATE SET definition = ?2, state = ?3, checked_until = ?4"""
        self._db.run(sql, id, json.dumps(definition), state, checked_until)

    def set_state(self, id: str, state: JobState, checked_until: float) -> None:
        self._db.run("UPDATE jobs SET state = ?, checked_until = ? WHERE id = ?", state, checked_until, id)

    def set_outcome(self, id: str, outcome: str, at: float) -> None:
        self._db.run("UPDATE jobs SET outcome = ?, outcome_at = ? WHERE id = ?", outcome, at, id)

    def has_run(self, id: str, slot: float) -> bool:
        return bool(self._db.value("SELECT 1 FROM job_slots WHERE job_id = ? AND slot = ?", id, slot))

    def claim_slot(self, id: str, slot: float) -> bool:
        """True only the first time, whatever the clock has done since."""
        is_new = bool(self._db.run("INSERT OR IGNORE INTO job_slots VALUES (?, ?)", id, slot).rowcount)
        sql = """DELETE FROM job_slots WHERE job_id = ?1 AND slot < (
                 SELECT slot FROM job_slots WHERE job_id = ?1 ORDER BY slot DESC LIMIT 1 OFFSET ?2)"""
        self._db.run(sql, id, _SLOTS_REMEMBERED)
        return is_new

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM jobs WHERE state = 'ended' AND checked_until < ?", before)
