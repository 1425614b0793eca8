"""Going over to another session: a new one, an earlier one, another project's, or one from before a turn."""

import asyncio
from dataclasses import replace
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.config import projects
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.conversation import Conversation
from dsh_telegram.conversation.skills import Skills
from dsh_telegram.conversation.work import Switch, Work
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness import logs
from dsh_telegram.harness.models import Model
from dsh_telegram.render.text import Text, paragraphs
from dsh_telegram.snapshots.changes import Gap, NotRecorded, Plan
from dsh_telegram.snapshots.keeper import Keeper
from dsh_telegram.store import Store, grants
from dsh_telegram.store.conversations import SessionRecord
from dsh_telegram.store.exchanges import Exchange
from dsh_telegram.view.replies import Button, Replies

REDO_ACTION, COPY_ACTION = "redo", "copy_session"


def tell_it_is_the_desks(store: Store, replies: Replies) -> None:
    session = store.sessions.current(replies.conversation_id)
    button = Button(wording.desk.copy_button(), COPY_ACTION, session and session.id)
    replies.card(wording.desk.is_the_desks(), [[button]])


def can_redo(session: SessionRecord | None, exchange: Exchange) -> bool:
    return bool(session and session.undid == exchange.id and session.last_exchange == exchange.previous)


class Switching:
    """The session is closed meanwhile. A switch stays in the queue until it is whole, so a restart finishes it."""

    def __init__(
        self, store: Store, keeper: Keeper, skills: Skills, settings: Settings, conversation: Conversation
    ) -> None:
        self._store, self._sessions, self._keeper, self._skills, self._cwd = (
            store,
            store.sessions,
            keeper,
            skills,
            settings.cwd,
        )
        self._settings = settings
        self._conversation, self._queue, self._replies = (
            conversation,
            conversation.queue,
            conversation.replies,
        )
        self._id = conversation.replies.conversation_id

    async def carry_out(self, work: Switch) -> None:
        conversation, left = self._conversation, self._sessions.current(self._id)
        await conversation.recorder.end()
        if refusal := self._why_not(work, left):
            with self._store.transaction():
                self._finish(work, refusal)
        elif work.kind == "hand_over" and left:
            with self._store.transaction():
                self._finish(work, self._hand_over(left, work.text or left.title or ""))
        elif not work.exchange:
            with self._store.transaction():
                self._finish(work, self._go_over(work, left))
            if left and work.kind == "copy" and (copy := self._sessions.current(self._id)):
                conversation.confinement.hand_on(left.id, copy.id)
            elif left:
                conversation.confinement.discard(left.id)
        elif not conversation.scope().is_watched and (run := self._store.exchanges.get(work.exchange)):
            await self._take_back_run(work, run)
        elif left and (exchange := self._still_meant(work, left)):
            await self._rewind(work, left, exchange)
        else:
            self._queue.finish([work], wording.undo.overtaken())
        self._queue.clear_reactions([work])
        self._skills.changed.set()  # the menu follows the project
        conversation.session.unblock()
        if conversation.scope().is_watched and work.kind != "hand_over":
            conversation.session.want()

    def refuse(self, work: Work) -> None:
        """It would need a session of the bridge's own."""
        with self._store.transaction():
            self._queue.drop([work])
            tell_it_is_the_desks(self._store, self._replies)

    def _why_not(self, work: Switch, left: SessionRecord | None) -> str | None:
        scope, has_desk = self._conversation.scope(), self._conversation.surroundings.harness.has_desk
        if work.kind == "resume" and not self._sessions.get(work.session_id):
            return wording.sessions.no_longer_kept()
        if work.kind == "copy" and not (left and left.id == work.session_id):
            return wording.turns.other_session()
        if work.kind == "desk" and work.session_id in self._sessions.all_current() - {left and left.id}:
            return wording.desk.in_other_topic()
        needs_sandbox = (work.kind == "desk" and not has_desk) or (work.kind == "copy" and scope.is_attached)
        project = Path(work.project or scope.project)
        if needs_sandbox and (unfit := projects.why_unfit_from_desk(self._settings, project)):
            return wording.problems.warning(wording.projects.unfit(str(project), unfit))
        return None

    def _hand_over(self, left: SessionRecord, title: str) -> str:
        scope = self._conversation.scope()
        self._sessions.set_desk(left.id, replace(self._sessions.desk(left.id), is_handed_over=True))
        return wording.desk.handed_over(title, scope.project.name, scope.is_attached)

    def _enter_from_desk(self, work: Switch) -> str:
        project = Path(work.project)
        self._sessions.adopt(self._id, work.session_id, work.text, project)
        if self._conversation.scope().is_attached:
            return wording.desk.joined(work.text, project.name)
        if is_held := logs.is_held(self._settings.home, work.session_id):
            self._sessions.copy(self._id, work.session_id)
        return wording.desk.taken_up(work.text, project.name, is_held)

    def _finish(self, work: Switch, notice: Text | str, button: Button | None = None) -> None:
        stopped, self._conversation.ended_by_switch = self._conversation.ended_by_switch, None
        for orphan in self._queue.of("running"):
            self._queue.finish([orphan], wording.turns.interrupted())
        # Read again, since /stop may have taken its prompt away meanwhile.
        if isinstance(self._queue.revise(work, _first_prompt), Switch):
            self._queue.move([work], "done")
        ended = wording.turns.stopped(stopped.had_turn, stopped.ended, stopped.dropped) if stopped else None
        if button:
            self._replies.card(paragraphs(ended, notice), [[button]], rank=Rank.ANSWER)
        elif work.kind != "run":
            self._replies.say(paragraphs(ended, notice))

    def _go_over(self, work: Switch, left: SessionRecord | None) -> str:
        sessions, words, project = self._sessions, wording.sessions, self._conversation.scope().project
        if work.kind == "desk":
            return self._enter_from_desk(work)
        if work.kind == "copy":
            copy = sessions.copy(self._id, work.session_id)
            self._store.grants.hand_on(grants.for_session(work.session_id), grants.for_session(copy))
            return wording.desk.copied()
        if work.kind == "project":
            return self._enter(Path(work.project), work.text, left)
        if work.kind == "resume":
            # Its button may be from before a change of project.
            if (record := sessions.get(work.session_id)) and record.project and not record.origin:
                self._choose(Path(record.project))
            sessions.select(self._id, work.session_id)
            now = self._conversation.scope().project
            return (
                words.resumed(work.text) if now == project else wording.projects.entered(now.name, work.text)
            )
        sessions.start(self._id, self._conversation.scope().chosen_project)
        if work.kind == "reset":
            self._conversation.session.choose_model(None)
        if (now := self._conversation.scope().project) != project:
            return wording.projects.entered(now.name, None)
        return words.reset() if work.kind == "reset" else words.started()

    def _choose(self, project: Path) -> None:
        self._store.conversations.set_project(self._id, None if project == self._cwd else project)

    def _enter(self, project: Path, name: str, left: SessionRecord | None) -> str:
        if left:
            self._sessions.advance(left.id, left.cursor)  # it is the one to come back to
        self._choose(project)
        earlier = self._sessions.latest(self._id, project, self._cwd)
        self._sessions.select(self._id, (earlier or self._sessions.start(self._id, project)).id)
        return wording.projects.entered(name, earlier.title if earlier else None)

    def _still_meant(self, work: Switch, session: SessionRecord) -> Exchange | None:
        exchanges = self._store.exchanges
        if not (exchange := exchanges.get(work.exchange)):
            return None
        if not (can_redo(session, exchange) if work.kind == "redo" else session.last_exchange == exchange.id):
            return None
        # What the provider refuses came in with the first of the turns that have failed.
        while work.kind == "rewind" and (before := exchanges.get(exchange.previous)) and before.was_refused:
            exchange = before
        return exchange

    async def _rewind(self, work: Switch, left: SessionRecord, exchange: Exchange) -> None:
        is_redo = work.kind == "redo"
        done = Plan() if work.kind == "rewind" else await self._restore(exchange, work)
        with self._store.transaction():
            entered = (
                self._sessions.go_back(self._id, left)
                if is_redo
                else self._sessions.fork(self._id, left, exchange)
            )
            if work.model:
                self._conversation.session.choose_model(Model(*work.model))
            if not is_redo and work.kind != "retry":
                self._store.news.give_back(exchange.prompt_ids)
            self._store.grants.hand_on(grants.for_session(left.id), grants.for_session(entered))
            redo = (
                Button(wording.undo.redo_button(), REDO_ACTION, exchange.id) if work.kind == "undo" else None
            )
            self._finish(work, wording.undo.done(work.kind, done), redo)
        self._conversation.confinement.hand_on(left.id, entered)

    async def _take_back_run(self, work: Switch, run: Exchange) -> None:
        """Any of a job's runs, since none has a conversation that goes on."""
        done, is_redo = await self._restore(run, work), work.kind == "redo"
        redo = None if is_redo else Button(wording.undo.redo_button(), REDO_ACTION, run.id)
        with self._store.transaction():
            self._conversation.outcomes.taken_back(is_redo)
            self._finish(work, wording.undo.done(f"{work.kind} run", done), redo)

    async def _restore(self, exchange: Exchange, work: Switch) -> Plan | Gap:
        if not exchange.may_have_written:
            return Plan()
        self._store.sync()  # or a power cut could forget the switch, and leave half of it done
        project = self._conversation.checked_project()
        try:
            await asyncio.to_thread(self._keeper.end, exchange.id)
            async with self._conversation.confinement.guarded(project):
                return await asyncio.to_thread(
                    self._keeper.restore, exchange.id, work.kind == "redo", work.despite_doubt
                )
        except NotRecorded as missing:
            return missing.gap


def _first_prompt(switch: Switch) -> Work:
    return replace(prompt, waited=False) if (prompt := switch.first_prompt) else switch
