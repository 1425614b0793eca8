"""/diff, /undo and /retry, their buttons, and an edit of the last prompt."""

import asyncio
from dataclasses import astuple, replace
from typing import Literal

from dsh_telegram import wording
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.conversation import briefing, outcome
from dsh_telegram.conversation.state import Activity
from dsh_telegram.conversation.switching import REDO_ACTION, can_redo
from dsh_telegram.conversation.work import Switch, dump, load
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.models import Model
from dsh_telegram.snapshots.changes import Changes, Gap, NotRecorded, Plan
from dsh_telegram.snapshots.keeper import Keeper
from dsh_telegram.store.exchanges import Exchange
from dsh_telegram.view.replies import Button

_CONFIRM_ACTION, _CANCEL_ACTION = "take_back_turn", "cancel"
_OFFER_CARD = "undo offer"


class UndoCommands:
    def __init__(self, keeper: Keeper, harness: Harness) -> None:
        self._keeper, self._harness = keeper, harness
        self.actions: dict[str, Handler] = {
            outcome.DIFF_ACTION: self.diff,
            outcome.UNDO_ACTION: self.undo,
            outcome.RETRY_ACTION: self.retry,
            outcome.REWIND_ACTION: self._rewind,
            REDO_ACTION: self._redo,
            _CONFIRM_ACTION: self._confirm,
            _CANCEL_ACTION: self._cancel,
        }

    async def diff(self, request: Request) -> None:
        await request.after_switches()
        exchange = (
            request.store.exchanges.get(request.value)
            if request.card
            else request.conversation.last_exchange()
        )
        if not exchange:
            return request.reply(wording.undo.no_turn())
        changes = await self._changes(request, exchange)
        if isinstance(changes, Gap):
            return request.reply(wording.undo.not_recorded(changes))
        if not changes.files:
            return request.reply(wording.undo.no_changes())
        writes = await asyncio.to_thread(self._diff_writes, request, exchange)
        with request.settling() as replies:
            return replies.post(writes, rank=Rank.REPLY)

    def _diff_writes(self, request: Request, exchange: Exchange) -> list[Outgoing]:
        from dsh_telegram.view.diff import shown  # kept off the path to the first poll

        replies = request.conversation.replies
        try:
            text, page = shown(self._keeper.diff(exchange.id))
        except NotRecorded as missing:
            return replies.messages(wording.undo.not_recorded(missing.gap))
        file = (
            [replace(replies.document(wording.diff.PAGE_FILE, page), is_text=False, silent=True)]
            if page
            else []
        )
        return replies.messages(text) + file

    async def _changes(self, request: Request, exchange: Exchange) -> Changes | Gap:
        conversation = request.conversation
        conversation.checked_project()
        return await conversation.recorder.changes(
            exchange, goes_on=conversation.activity is not Activity.IDLE
        )

    def _meant(self, request: Request) -> Exchange | None:
        """The last exchange. If there is none, or a button names another, the request has had its reply."""
        exchange = _in_reach(request, request.value)
        if request.card and (not exchange or exchange.id != request.value):
            request.reply(wording.undo.not_the_last())
            return None
        if not exchange:
            request.reply(wording.undo.no_turn())
        return exchange

    async def undo(self, request: Request) -> None:
        await request.after_switches()
        if exchange := self._meant(request):
            await self._offer(request, exchange, Switch.of(request.prompt, kind="undo", text="", files=()))

    async def retry(self, request: Request) -> None:
        await request.after_switches()
        undone = None if request.card else _just_undone(request)
        if not (exchange := undone or self._meant(request)):
            return None
        if not exchange.prompt_ids:
            return request.reply(wording.undo.no_prompt())
        session, model = request.conversation.session, None
        if typed := request.prompt.text:
            await self._harness.started()
            if not (model := await self._harness.model_named(typed, session.model)):
                return request.reply(wording.sessions.no_such_model(await self._harness.models()))
        work = Switch.of(request.prompt, kind="retry", exchange=exchange.id, text="", files=(), context="")
        if undone and work.first_prompt:
            if model:
                session.choose_model(model)
            return request.enqueue(work.first_prompt)
        work = replace(work, model=list(astuple(model)) if model else None)
        return await self._offer(request, exchange, work, unless_harmless=True)

    async def offer_edit(self, request: Request, exchange: Exchange) -> None:
        """A prompt that was one of several is corrected, since the others cannot be read from Telegram again."""
        work = Switch.of(request.prompt, kind="edit")
        if len(exchange.message_ids) > 1:
            work = replace(work, kind="retry", text=briefing.edited(work.text))
        await self._offer(request, exchange, work)

    async def _offer(
        self, request: Request, exchange: Exchange, work: Switch, unless_harmless: bool = False
    ) -> None:
        changes, work = await self._changes(request, exchange), replace(work, exchange=exchange.id)
        plan, ends = await self._plan(exchange, changes), request.conversation.what_runs()
        moved_git = isinstance(changes, Changes) and changes.moved_git
        has_effects = (
            plan != Plan() or moved_git or exchange.reached_outside or ends.had_turn or ends.ended.total
        )
        if unless_harmless and not has_effects and exchange.sender_id in (0, work.sender_id):
            return request.enqueue(work, wording.undo.retry_button())
        model = Model(*work.model) if work.model else None
        kind = work.kind if request.conversation.scope().is_watched else "undo run"
        text = wording.undo.offer(kind, exchange, plan, moved_git, ends.had_turn, ends.ended, model)
        ways = {wording.undo.confirm_button(work.kind): work}
        if isinstance(plan, Plan) and plan.doubtful:
            ways[wording.undo.despite_doubt_button()] = replace(work, despite_doubt=True)
        buttons = [Button(label, _CONFIRM_ACTION, [dump(way), ends.had_turn]) for label, way in ways.items()]
        cancel = Button(wording.jobs.cancel_button(), _CANCEL_ACTION)
        with request.settling() as replies:
            for earlier in request.store.cards.still_open(_OFFER_CARD):
                if earlier.conversation_id == replies.conversation_id:
                    replies.withdraw_card(earlier)
            replies.card(text, [[buttons[0], cancel], buttons[1:]], kind=_OFFER_CARD)
        return None

    async def _plan(self, exchange: Exchange, changes: Changes | Gap) -> Plan | Gap:
        if isinstance(changes, Gap):
            return changes
        if not exchange.may_have_written:
            return Plan()
        try:
            return await asyncio.to_thread(self._keeper.plan, exchange.id, False)
        except NotRecorded as missing:
            return missing.gap

    async def _confirm(self, request: Request) -> None:
        stored, was_running = request.value
        work = load(stored, 0, 0, None)
        assert isinstance(work, Switch)
        last = _in_reach(request, work.exchange)
        is_last = bool(last and last.id == work.exchange)
        if last and is_last and was_running and not request.conversation.activity.has_turn:
            # The card lists only what the turn had done by then.
            return await self._offer(request, last, replace(work, despite_doubt=False))
        return self._queue_if(is_last, request, replace(work, sent_at=0))

    async def _rewind(self, request: Request) -> None:
        last = request.conversation.last_exchange()
        self._queue_if(bool(last and last.id == request.value), request, _switch(request, "rewind"))

    async def _redo(self, request: Request) -> None:
        conversation, exchange = request.conversation, request.store.exchanges.get(request.value)
        session = request.store.sessions.current(conversation.replies.conversation_id)
        is_latest = exchange and (can_redo(session, exchange) or not conversation.scope().is_watched)
        is_possible = is_latest and not conversation.activity.has_turn
        self._queue_if(bool(is_possible), request, _switch(request, "redo"))

    def _queue_if(self, is_possible: bool, request: Request, work: Switch) -> None:
        """A switch ends the running turn, so a button that is out of date must not make one."""
        if is_possible:
            request.enqueue(work, wording.undo.confirm_button(work.kind))
        else:
            request.reply(wording.undo.overtaken())

    async def _cancel(self, request: Request) -> None:
        with request.settling():
            request.close_card(wording.undo.cancelled())


def _in_reach(request: Request, meant: str | None) -> Exchange | None:
    """A chat goes back one exchange at a time. A job's runs do not build on each other."""
    conversation = request.conversation
    return (
        conversation.last_exchange()
        if conversation.scope().is_watched
        else request.store.exchanges.get(meant)
    )


def _just_undone(request: Request) -> Exchange | None:
    conversation = request.conversation
    session = request.store.sessions.current(conversation.replies.conversation_id)
    exchange = request.store.exchanges.get(session.undid) if session else None
    is_last = exchange and can_redo(session, exchange) and conversation.activity is Activity.IDLE
    return exchange if is_last else None


def _switch(request: Request, kind: Literal["redo", "rewind"]) -> Switch:
    return Switch.of(request.prompt, kind=kind, exchange=request.value)
