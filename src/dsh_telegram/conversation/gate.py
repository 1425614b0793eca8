"""Whether the agent may reach a host, or use an MCP server's tool. Where only the user can say, it asks, and waits."""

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
from dsh_telegram.render.text import Text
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
            self._tell_of_job(
                str(target), wording.sandbox.job_refused(str(self._scope().job_label), str(target))
            )
            raise Refused(refusals.unattended(target))
        if not (
            question := self._question(str(target), wording.sandbox.wants_host(str(target), url, command))
        ):
            raise Refused(refusals.too_many(target))
        await self._wait(question, lambda: is_waited_for() and self.reach(target) is Reach.UNKNOWN)
        if (reach := self.reach(target)) is Reach.UNKNOWN:
            raise Refused(refusals.denied(target) if question.is_denied else refusals.unanswered(target))
        return reach

    def may_use(self, tool: str) -> bool:
        """A job acts with nobody looking, so it has only what was allowed for itself."""
        holders = [grants.ALWAYS, self.holder] if self._scope().is_watched else [self.holder]
        return grants.TOOL + tool in self._grants.hosts(holders)

    async def admit_tool(self, tool: str, arguments: str, is_waited_for: Callable[[], bool]) -> bool:
        if self.may_use(tool):
            return True
        if not self._scope().is_watched:
            self._tell_of_job(
                grants.TOOL + tool, wording.sandbox.job_refused_tool(str(self._scope().job_label), tool)
            )
        elif question := self._question(grants.TOOL + tool, wording.sandbox.wants_tool(tool, arguments)):
            await self._wait(question, lambda: is_waited_for() and not self.may_use(tool))
        return self.may_use(tool)

    def _question(self, host: str, text: Text) -> _Question | None:
        """None if this prompt has had its share of cards."""
        question = self._asked.get(host)
        # One that was allowed has since been taken back.
        if question and (question.is_denied or not question.answered.is_set()):
            return question
        if not self._cards_left:
            return None
        self._cards_left -= 1
        words = wording.sandbox
        if earlier := self._earlier.pop(host, None):
            self._replies.withdraw_card(earlier)
        buttons = [
            Button(words.allow_button(), HOST_ACTION, [host, self.holder]),
            Button(words.always_button(), HOST_ACTION, [host, grants.ALWAYS]),
            Button(wording.asks.deny_button(), HOST_ACTION, [host, None]),
        ]
        self._asked[host] = _Question(self._replies.card(text, [buttons]))
        return self._asked[host]

    async def _wait(self, question: _Question, is_waited_for: Callable[[], bool]) -> None:
        give_up_at = time.monotonic() + asks.CONFIRM_SECONDS
        self.waiting += 1
        self._bell.ring()
        try:
            # Another chat's Always may settle it too.
            while is_waited_for() and time.monotonic() < give_up_at:
                if question.answered.is_set():
                    return
                await wait_for(question.answered, _RECHECK_SECONDS)
        finally:
            self.waiting -= 1
            self._bell.ring()

    def _tell_of_job(self, host: str, text: Text) -> None:
        """Once, however often the job runs."""
        if host not in self._told and self._cards_left:
            self._told.add(host)
            self._cards_left -= 1
            button = Button(wording.sandbox.allow_for_job_button(), HOST_ACTION, [host, self.holder])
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
