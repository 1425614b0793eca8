"""Whether a conversation's agent may reach a host. Where only the user can say, it asks, and waits."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from dsh_telegram import wording
from dsh_telegram.config.hosts import Target
from dsh_telegram.conversation import asks
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.delivery.order import Rank
from dsh_telegram.sandbox import refusals
from dsh_telegram.sandbox.hosts import HostRules, Reach
from dsh_telegram.sandbox.proxy import Refused
from dsh_telegram.store import grants
from dsh_telegram.store.cards import Card
from dsh_telegram.timing import wait_for
from dsh_telegram.view.replies import Button, Replies

HOST_ACTION = "host"
MAX_CARDS_A_PROMPT = 5
_RECHECK_SECONDS = 0.25


@dataclass
class _Question:
    card: Card
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    is_denied: bool = False


class Gate:
    """Its cards outlast the turn, since a command often gives up sooner than a person answers."""

    def __init__(
        self, given: grants.Grants, replies: Replies, scope: Callable[[], Scope], bell: Bell
    ) -> None:
        self._grants, self._replies, self._scope, self._bell = given, replies, scope, bell
        self._asked: dict[str, _Question] = {}
        self._earlier: dict[str, Card] = {}
        self._told: set[str] = set()
        self._cards_left = MAX_CARDS_A_PROMPT
        self.rules = HostRules([])
        self.holder = ""
        self.waiting = 0

    def open(self, rules: HostRules, session_id: str) -> None:
        job_id = self._replies.address.job_id
        self.rules = rules.with_more(self._scope().hosts)
        holder = grants.for_job(job_id) if job_id else grants.for_session(session_id)
        if holder != self.holder:
            self.holder = holder
            self.start_afresh()

    def start_afresh(self) -> None:
        """With a new prompt the user may have changed their mind."""
        self._earlier = {host: question.card for host, question in self._asked.items()}
        self._asked, self._cards_left = {}, MAX_CARDS_A_PROMPT

    def reach(self, target: Target) -> Reach:
        return self.rules.reach(target, self._grants.hosts([grants.ALWAYS, self.holder]))

    async def admit(
        self, target: Target, is_waited_for: Callable[[], bool], url: str = "", command: str = ""
    ) -> Reach:
        reach = self.reach(target)
        if reach is Reach.LOCAL:
            raise Refused(refusals.local(target))
        if reach is not Reach.UNKNOWN:
            return reach
        if not self._scope().is_watched:
            self._tell_of_job(str(target))
            raise Refused(refusals.unattended(target))
        question = self._asked.get(str(target))
        # One that was allowed has since been taken back.
        if not question or (question.answered.is_set() and not question.is_denied):
            question = self._ask(target, url, command)
        await self._wait(question, target, is_waited_for)
        if (reach := self.reach(target)) is Reach.UNKNOWN:
            raise Refused(refusals.denied(target) if question.is_denied else refusals.unanswered(target))
        return reach

    def _ask(self, target: Target, url: str, command: str) -> _Question:
        if not self._cards_left:
            raise Refused(refusals.too_many(target))
        self._cards_left -= 1
        host, words = str(target), wording.sandbox
        if earlier := self._earlier.pop(host, None):
            self._replies.withdraw_card(earlier)
        buttons = [
            Button(words.allow_button(), HOST_ACTION, [host, self.holder]),
            Button(words.always_button(), HOST_ACTION, [host, grants.ALWAYS]),
            Button(wording.asks.deny_button(), HOST_ACTION, [host, None]),
        ]
        self._asked[host] = _Question(self._replies.card(words.wants_host(host, url, command), [buttons]))
        return self._asked[host]

    async def _wait(self, question: _Question, target: Target, is_waited_for: Callable[[], bool]) -> None:
        give_up_at = time.monotonic() + asks.CONFIRM_SECONDS
        self.waiting += 1
        self._bell.ring()
        try:
            # Another chat's Always may settle it too.
            while self.reach(target) is Reach.UNKNOWN and is_waited_for() and time.monotonic() < give_up_at:
                if question.answered.is_set():
                    return
                await wait_for(question.answered, _RECHECK_SECONDS)
        finally:
            self.waiting -= 1
            self._bell.ring()

    def _tell_of_job(self, host: str) -> None:
        """Once, however often the job runs."""
        if host not in self._told and self._cards_left:
            self._told.add(host)
            self._cards_left -= 1
            button = Button(wording.sandbox.allow_for_job_button(), HOST_ACTION, [host, self.holder])
            text = wording.sandbox.job_refused(str(self._scope().job_label), host)
            self._replies.card(text, [[button]], rank=Rank.ANSWER)

    def decide(self, host: str, holder: str | None) -> None:
        """With no holder, it is denied."""
        if holder:
            self._grants.add(holder, host)
        self._told.discard(host)
        if question := self._asked.get(host):
            question.is_denied = not holder
            question.answered.set()
            self._cards_left += bool(holder)
