"""All lasting state, in one SQLite file for each bot."""

from datetime import date
from pathlib import Path

from dsh_telegram.store.cards import Cards
from dsh_telegram.store.conversations import Conversations, Sessions
from dsh_telegram.store.database import Database
from dsh_telegram.store.exchanges import Exchanges
from dsh_telegram.store.grants import Grants
from dsh_telegram.store.inbox import Inbox
from dsh_telegram.store.jobs import Jobs
from dsh_telegram.store.languages import Languages
from dsh_telegram.store.ledger import Ledger
from dsh_telegram.store.menus import Menus
from dsh_telegram.store.news import News
from dsh_telegram.store.notes import Notes
from dsh_telegram.store.outbox import Outbox
from dsh_telegram.store.retention import Retention

DAY_SECONDS = 86_400
LEDGER_DAYS = 30


def database_path(data_dir: Path, bot_id: int) -> Path:
    return data_dir / f"bot-{bot_id}.db"


class Store:
    def __init__(self, path: Path) -> None:
        database = Database(path)
        self.transaction = database.transaction
        self.sync = database.sync
        self.close = database.close
        self.inbox = Inbox(database)
        self.outbox = Outbox(database)
        self.conversations = Conversations(database)
        self.sessions = Sessions(database)
        self.cards = Cards(database)
        self.grants = Grants(database)
        self.jobs = Jobs(database)
        self.exchanges = Exchanges(database)
        self.ledger = Ledger(database)
        self.menus = Menus(database)
        self.languages = Languages(database)
        self.news = News(database)
        self.notes = Notes(database)
        self.retention = Retention(database)

    def prune(self, now: float) -> bool:
        """Delete some of what is no longer needed. Returns whether there may be more."""
        with self.transaction():
            self.outbox.prune(now - 30 * DAY_SECONDS)
            self.cards.prune(now - 30 * DAY_SECONDS)
            self.exchanges.prune(now - 30 * DAY_SECONDS)
            self.jobs.prune(now - 30 * DAY_SECONDS)
            self.news.prune(now - 30 * DAY_SECONDS)
            self.ledger.prune(date.fromtimestamp(now).toordinal() - LEDGER_DAYS - 1)  # whatever the zone
            # Telegram repeats an update for a day at most, and may reuse its id after a week.
            return self.inbox.prune(now - 3 * DAY_SECONDS)
