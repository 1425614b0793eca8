"""What has been spent today, by all chats and jobs together, and whether more may be."""

import time
from datetime import datetime

from dsh_telegram.config.settings import Settings
from dsh_telegram.harness.events import Used
from dsh_telegram.store.ledger import Ledger, Spending

clock = time.time


class Allowance:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._zone, self.limit = ledger, settings.zone, settings.daily_token_limit

    @property
    def today(self) -> int:
        return datetime.fromtimestamp(clock(), self._zone).toordinal()

    def record(self, conversation_id: int, session_id: str, used: Used) -> None:
        tokens = used.tokens
        spending = Spending(1, tokens.input, tokens.cached, tokens.output)
        self._ledger.add(self.today, conversation_id, session_id, used.model, spending)

    @property
    def used(self) -> int:
        return self._ledger.tokens_on(self.today)

    @property
    def allowed(self) -> int:
        return max(self.limit or 0, self._ledger.ceiling(self.today))

    @property
    def is_used_up(self) -> bool:
        return bool(self.limit) and self.used >= self.allowed

    def extend(self) -> None:
        """By the limit once more, so that work which runs away is still caught."""
        if self.limit and self.is_used_up:
            self._ledger.set_ceiling(self.today, self.used + self.limit)
