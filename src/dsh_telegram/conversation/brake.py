"""A conversation at the daily token limit: its card, and the model calls that wait."""

import asyncio

from dsh_telegram import wording
from dsh_telegram.conversation.allowance import Allowance
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.delivery.order import Rank
from dsh_telegram.store.cards import Card
from dsh_telegram.view.replies import Button, Replies

LIMIT_ACTION = "limit"
LIMIT_CARD = "limit"


class Brake:
    def __init__(self, allowance: Allowance, replies: Replies, bell: Bell) -> None:
        self._allowance, self._replies, self._bell = allowance, replies, bell
        self._card: Card | None = None
        self._calls: set[asyncio.Future[bool]] = set()
        self.has_asked = False

    @property
    def is_on(self) -> bool:
        return self._allowance.is_used_up

    @property
    def holds_calls(self) -> bool:
        return any(not verdict.done() for verdict in self._calls)

    def follow(self, is_paused: bool) -> None:
        if not is_paused:
            self.let_go(may_call=True)
        elif not self.has_asked:
            self._ask()

    def ask_again(self) -> None:
        """For a new message. A card that is still open says it already."""
        if not (self._card and self._replies.is_open(self._card)):
            self.has_asked = False

    def _ask(self) -> None:
        buttons = [
            Button(wording.usage.go_on_button(), LIMIT_ACTION, True),
            Button(wording.usage.not_now_button(), LIMIT_ACTION, False),
        ]
        text = wording.usage.limit_reached(self._allowance.used, self._allowance.limit or 0)
        self._card, self.has_asked = (
            self._replies.card(text, [buttons], kind=LIMIT_CARD, rank=Rank.ANSWER),
            True,
        )

    async def pass_call(self) -> bool:
        """Wait until a model call may be made. False if its turn has been stopped meanwhile."""
        if not self.is_on:
            return True
        self._calls.add(verdict := asyncio.Future[bool]())
        self._bell.ring()
        try:
            return await verdict
        finally:
            self._calls.remove(verdict)
            self._bell.ring()

    def let_go(self, may_call: bool) -> None:
        for verdict in self._calls:
            if not verdict.done():
                verdict.set_result(may_call)
        if self._card:
            self._replies.withdraw_card(self._card)
        self._card, self.has_asked = None, False
