"""Keeps track of a conversation's exchanges, and has the snapshots record what each does to the project."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from functools import partial

from dsh_telegram.containment import Tasks
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.work import Prompt, Work
from dsh_telegram.snapshots.changes import Changes, Gap, NotRecorded
from dsh_telegram.snapshots.keeper import Keeper
from dsh_telegram.store import Store
from dsh_telegram.store.exchanges import Exchange
from dsh_telegram.view.turn import Turn

# An answer waits no longer than this for its receipt's count of files.
_COUNT_SECONDS = 0.5
_WARM_AFTER_SECONDS = 0.2  # a turn that is over at once needs no snapshot

# None: they are still being counted.
Recorded = Changes | Gap | None


class Recorder:
    def __init__(
        self, store: Store, keeper: Keeper, conversation_id: int, scope: Callable[[], Scope], tasks: Tasks
    ) -> None:
        self._store, self._keeper, self._conversation_id = store, keeper, conversation_id
        self._scope, self._tasks = scope, tasks
        self._in_order = asyncio.Lock()
        self._open: str | None = None  # the exchange whose changes are being recorded
        self._warmed: object = None
        self.has_new_goal = False

    def turn_started(self, turn: Turn) -> None:
        turn.starts_exchange, self.has_new_goal = self.has_new_goal, False
        scope = self._scope()
        if scope.project != self._warmed and scope.permission != "read-only" and not scope.is_attached:
            self._warmed = scope.project
            self._tasks.start(partial(self._warm, scope))

    async def _warm(self, scope: Scope) -> None:
        await asyncio.sleep(_WARM_AFTER_SECONDS)
        await asyncio.to_thread(self._keeper.warm, scope.project)

    def exchange_of(self, turn: Turn | None, running: Sequence[Work] = ()) -> Exchange | None:
        """The one that this turn belongs to, as it stands now; with no turn, the last. It is not stored."""
        if self._scope().is_attached or not (session := self._store.sessions.current(self._conversation_id)):
            return None
        exchange = self._store.exchanges.get(session.last_exchange)
        if not turn:
            return exchange
        own = Exchange(session.id, turn.start, session.last_exchange)
        if not exchange or (turn.starts_exchange and exchange.id != own.id):
            exchange = own
        exchange = replace(exchange, prompt_ids=sorted({*exchange.prompt_ids, *turn.prompt_ids}))
        if turn.desk_prompt is not None:
            # The bridge may not have been there to see whether its tools wrote.
            title = exchange.title or f"💻 {briefing.title_of(turn.desk_prompt)}"
            exchange = replace(
                exchange, title=title, may_have_written=exchange.may_have_written or turn.used_tools
            )
        for work in running:
            if isinstance(work, Prompt) and work.run_id in turn.prompt_ids:
                exchange = self._with_prompt(exchange, work)
        return exchange

    def _with_prompt(self, exchange: Exchange, work: Prompt) -> Exchange:
        earlier = self._store.exchanges.get(work.again) if work.again else None
        messages = earlier.message_ids if earlier else filter(None, [work.message_id])
        return replace(
            exchange,
            message_ids=sorted({*exchange.message_ids, *messages}),
            title=exchange.title or (earlier.title if earlier else briefing.title_of(work.summary)),
            sender_id=exchange.sender_id or work.sender_id,
        )

    def keep(self, exchange: Exchange) -> None:
        if (session := self._store.sessions.current(self._conversation_id)) and (
            exchange != self._store.exchanges.get(exchange.id)
        ):
            self._store.exchanges.put(exchange, session.id)

    async def before_writing(self, turn: Turn | None, leaves_sandbox: bool) -> None:
        if not (exchange := self.exchange_of(turn)):
            return
        self.keep(
            replace(
                exchange, may_have_written=True, reached_outside=exchange.reached_outside or leaves_sandbox
            )
        )
        async with self._in_order:
            if self._open != exchange.id:
                await self._end()
                await asyncio.to_thread(self._keeper.begin, self._scope().project, exchange.id)
                self._open = exchange.id

    async def _end(self) -> None:
        ended, self._open = self._open, None
        if ended:
            with contextlib.suppress(NotRecorded):
                await asyncio.to_thread(self._keeper.end, ended)

    async def end(self) -> None:
        """What changes from here on is not the agent's doing."""
        async with self._in_order:
            await self._end()

    @contextlib.asynccontextmanager
    async def users_own_writing(self) -> AsyncIterator[None]:
        """What changes meanwhile cannot be told from the work of a turn that is being recorded."""
        if not self._open:
            yield
            return
        name = f"sh:{uuid.uuid4()}"
        try:
            await asyncio.to_thread(self._keeper.begin, self._scope().project, name)
            yield
        finally:
            with contextlib.suppress(NotRecorded):
                await asyncio.to_thread(self._keeper.end, name)

    def end_soon(self) -> None:
        if self._open:
            self._tasks.start(self.end)

    async def changes(self, exchange: Exchange, goes_on: bool) -> Changes | Gap:
        """What it has changed so far. Unless it `goes_on`, that is all."""
        async with self._in_order:
            if not goes_on:
                await self._end()
            if not exchange.may_have_written:
                return Changes()
            try:
                look = self._keeper.look if self._open == exchange.id else self._keeper.end
                return await asyncio.to_thread(look, exchange.id)
            except NotRecorded as missing:
                return missing.gap

    async def for_receipt(self, exchange: Exchange, goes_on: bool) -> Recorded:
        if not (exchange.may_have_written or self._open):
            return Changes()
        found: list[Changes | Gap] = []

        async def count() -> None:
            found.append(await self.changes(exchange, goes_on))

        await asyncio.wait([self._tasks.start(count)], timeout=_COUNT_SECONDS)
        return found[0] if found else None
