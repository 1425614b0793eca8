"""Which sessions nothing needs any more, and forgetting them."""

from dsh_telegram.store import grants
from dsh_telegram.store.database import Database

SESSIONS_LISTED = 20

_UNNEEDED = """
WITH ranked AS (
    SELECT sessions.*, job_id, sessions.id IS session_id AS is_current, row_number() OVER (
        PARTITION BY conversation_id, sessions.project, title IS NULL OR superseded ORDER BY used_at DESC
    ) AS place
    FROM sessions JOIN conversations ON conversations.id = conversation_id
)
SELECT id FROM ranked
WHERE may_prune
    AND used_at < iif(job_id = '', ?1, ?2)
    AND NOT (is_current AND (job_id = '' OR job_id IN (SELECT id FROM jobs)))
    AND NOT (job_id = '' AND title IS NOT NULL AND NOT superseded AND place <= ?3)
    -- A fork is made from its origin's log when it is first opened.
    AND id NOT IN (
        SELECT rtrim(rtrim(undid, '0123456789'), ':') FROM ranked
        WHERE undid IS NOT NULL AND NOT created
    )
"""


class Retention:
    def __init__(self, database: Database) -> None:
        self._db = database

    def unneeded_sessions(self, chats_before: float, runs_before: float) -> list[str]:
        # One more than is listed, since the list leaves out the current one.
        return [id for (id,) in self._db.rows(_UNNEEDED, chats_before, runs_before, SESSIONS_LISTED + 1)]

    def keep_for_good(self, session_id: str) -> None:
        self._db.run("UPDATE sessions SET may_prune = 0 WHERE id = ?", session_id)

    def forget(self, session_id: str) -> None:
        self._db.run("DELETE FROM sessions WHERE id = ?", session_id)
        self._db.run("DELETE FROM grants WHERE holder = ?", grants.for_session(session_id))

    def forget_ended_jobs(self) -> None:
        """Their conversations, once nothing refers to them."""
        users = ("sessions", "cards", "inbox", "spending")
        unused = " AND ".join(
            f"id NOT IN (SELECT conversation_id FROM {table} WHERE conversation_id IS NOT NULL)"
            for table in users
        )
        self._db.run(
            f"DELETE FROM conversations WHERE job_id != '' AND job_id NOT IN (SELECT id FROM jobs) AND {unused}"
        )
