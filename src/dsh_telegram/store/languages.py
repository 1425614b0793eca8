"""The language of each chat: that of the allowed person who last spoke there. It is read for every sentence."""

from dsh_telegram.store.database import Database


class Languages:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._by_chat: dict[int, str] = dict(database.rows("SELECT chat_id, code FROM languages"))
        self.for_all: str | None = None  # from the settings

    def of(self, chat_id: int) -> str:
        """Any thread may ask."""
        return self.for_all or self._by_chat.get(chat_id, "en")

    def in_use(self) -> set[str]:
        return {self.of(chat_id) for chat_id in (0, *self._by_chat)}

    def note(self, chat_id: int, code: str) -> bool:
        """Returns whether that changes anything."""
        if code == self._by_chat.get(chat_id, "en"):
            return False
        self._db.run("INSERT OR REPLACE INTO languages VALUES (?, ?)", chat_id, code)
        self._by_chat[chat_id] = code
        return True
