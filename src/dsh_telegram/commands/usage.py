"""/usage, and going on past the daily limit."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.conversation.allowance import Allowance
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import HarnessError
from dsh_telegram.harness.events import Tokens
from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.store import LEDGER_DAYS, Store
from dsh_telegram.store.ledger import Spending

_SHARES_LISTED = 6
_BALANCE_SECONDS = 10


def _tokens(spendings: Iterable[Spending]) -> Tokens:
    return sum((Tokens(each.input, each.cached, each.output) for each in spendings), Tokens())


def largest_shares(labelled: Iterable[tuple[str, Spending]]) -> list[tuple[str, Tokens]]:
    by_label: dict[str, list[Spending]] = defaultdict(list)
    for label, spending in labelled:
        by_label[label].append(spending)
    shares = sorted(((label, _tokens(each)) for label, each in by_label.items()), key=lambda s: -s[1].total)
    if len(shares) <= _SHARES_LISTED:
        return shares
    rest = sum((tokens for _, tokens in shares[_SHARES_LISTED - 1 :]), Tokens())
    return [*shares[: _SHARES_LISTED - 1], (wording.usage.others(), rest)]


class UsageCommands:
    def __init__(
        self, store: Store, harness: Harness, allowance: Allowance, conversations: Conversations
    ) -> None:
        self._store, self._harness, self._allowance, self._conversations = (
            store,
            harness,
            allowance,
            conversations,
        )

    async def show(self, request: Request) -> None:
        replies, allowance, words = request.conversation.replies, self._allowance, wording.usage
        chat_id, session = replies.address.chat_id, self._store.sessions.current(replies.conversation_id)
        own = self._store.ledger.of_session(session.id) if session else Spending()
        report = paragraphs(
            words.period(words.this_session(), own.calls, _tokens([own])),
            self._period(words.today(), allowance.today, chat_id),
            self._period(words.last_30_days(), allowance.today - LEDGER_DAYS + 1, chat_id),
            words.limit(allowance.used, allowance.allowed) if allowance.limit and chat_id > 0 else None,
        )
        with request.settling():
            card = replies.card(report, [], series="usage")
        # The report does not wait for the provider. A group may have readers who are not allowed users.
        if chat_id > 0 and (balance := await self._balance(request)):
            replies.update_card(card, paragraphs(report, balance), [])

    def _period(self, name: str, first_day: int, here: int) -> Text:
        rows = [row for row in self._store.ledger.since(first_day) if here > 0 or row[0] == here]
        spendings = [spending for *_, spending in rows]
        by_place = largest_shares((self._place(chat, job, here), spending) for chat, job, _, spending in rows)
        by_model = largest_shares((wording.usage.model(model), spending) for _, _, model, spending in rows)
        calls = sum(spending.calls for spending in spendings)
        return wording.usage.period(name, calls, _tokens(spendings), by_place + by_model)

    def _place(self, chat_id: int, job_id: str, here: int) -> str:
        if chat_id != here:
            return wording.usage.chat(chat_id)  # with its jobs, whose names are that chat's business
        if not job_id:
            return wording.usage.this_chat()
        record = self._store.jobs.get(job_id)
        return wording.usage.job(record.definition["label"] if record else job_id)

    async def _balance(self, request: Request) -> Text | None:
        try:
            async with asyncio.timeout(_BALANCE_SECONDS):
                await self._harness.started()
                if request.conversation.session.model.provider != "deepseek-official":
                    return None
                return wording.usage.balance(await self._harness.balance())
        except (HarnessError, TimeoutError) as error:
            return wording.usage.no_balance(error)

    async def decide(self, request: Request) -> None:
        with request.settling():
            if request.value:
                self._allowance.extend()
                self._conversations.ring_all()
            request.close_card(wording.usage.going_on() if request.value else wording.usage.staying_paused())
