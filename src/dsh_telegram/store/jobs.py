"""Scheduled jobs: how far each has been looked after, which slots have run, and how the runs have gone."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from dsh_telegram.store.database import Database

# An `unheard` job is paused until its chat can be reached again.
JobState = Literal["active", "paused", "unheard", "ended"]
_SLOTS_REMEMBERED_SECONDS = 30 * 86_400


@dataclass(frozen=True, slots=True)
class Standing:
    """What one run leaves for the next to know."""

    slot: float | None = None  # of the latest run, unless that was started by hand
    attempts: int = 0  # that failed before they did anything, and of which the chat has not heard
    retry_at: float | None = None
    told: list[str] = field(default_factory=list)  # the kinds of failure since it last worked
    failures: int = 0  # runs in a row
    overlap_is_told: bool = False
    card_id: int | None = None  # of a result that is not known to have arrived
    detail: str = ""  # for /jobs, on a run that the chat heard nothing of


@dataclass(frozen=True, slots=True)
class JobRecord:
    id: str
    state: JobState
    checked_until: float
    outcome: str | None
    outcome_at: float | None
    definition: dict[str, Any]
    standing: Standing


class Jobs:
    def __init__(self, database: Database) -> None:
        self._db = database

    def _select(self, condition: str, *values: object) -> list[JobRecord]:
        columns = "id, state, checked_until, outcome, outcome_at, definition, standing"
        return [
            JobRecord(
                id, state, checked, outcome, at, json.loads(definition), Standing(**json.loads(standing))
            )
            for id, state, checked, outcome, at, definition, standing in self._db.rows(
                f"SELECT {columns} FROM jobs WHERE {condition}", *values
            )
        ]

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

    def set_outcome(self, id: str, outcome: str | None, at: float | None) -> None:
        self._db.run("UPDATE jobs SET outcome = ?, outcome_at = ? WHERE id = ?", outcome, at, id)

    def set_standing(self, id: str, standing: Standing) -> None:
        self._db.run("UPDATE jobs SET standing = ? WHERE id = ?", json.dumps(asdict(standing)), id)

    def last_result(self, id: str) -> tuple[str, float] | None:
        rows = self._db.rows("SELECT result, result_at FROM jobs WHERE id = ? AND result IS NOT NULL", id)
        return (rows[0][0], rows[0][1]) if rows else None

    def set_result(self, id: str, text: str | None, at: float) -> None:
        self._db.run("UPDATE jobs SET result = ?, result_at = ? WHERE id = ?", text, at, id)

    def has_run(self, id: str, slot: float) -> bool:
        return bool(self._db.value("SELECT 1 FROM job_slots WHERE job_id = ? AND slot = ?", id, slot))

    def claim_slot(self, id: str, slot: float) -> bool:
        """True only the first time, even if the clock has been set back since."""
        is_new = bool(self._db.run("INSERT OR IGNORE INTO job_slots VALUES (?, ?)", id, slot).rowcount)
        self._db.run(
            "DELETE FROM job_slots WHERE job_id = ? AND slot < ?", id, slot - _SLOTS_REMEMBERED_SECONDS
        )
        return is_new

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM jobs WHERE state = 'ended' AND checked_until < ?", before)
