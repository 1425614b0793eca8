"""Which command menu each chat has. Telegram punishes a bot that sets them often."""

from dsh_telegram.store.database import Database


class Menus:
    def __init__(self, database: Database) -> None:
        self._db = database

    def digests(self) -> dict[int, str]:
        return dict(self._db.rows("SELECT chat_id, digest FROM menus"))

    def set_digest(self, chat_id: int, digest: str) -> None:
        self._db.run("INSERT OR REPLACE INTO menus VALUES (?, ?)", chat_id, digest)
