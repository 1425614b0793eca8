"""A conversation's DSH session: opening it, calling it and closing it. The phase changes here alone."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from dsh_telegram import wording
from dsh_telegram.config import projects
from dsh_telegram.config.settings import Settings
from dsh_telegram.containment import Tasks
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.agent import AgentRequests
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.follower import Follower
from dsh_telegram.conversation.moving import has_moved
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.state import Cause, Phase, after
from dsh_telegram.harness import events
from dsh_telegram.harness.client import SANDBOX_REQUESTS, Harness
from dsh_telegram.harness.errors import (
    Declined,
    DeskClosed,
    HarnessError,
    LinkClosed,
    ModelNotAllowed,
    OtherProject,
    ProjectUnfit,
    SessionInUse,
)
from dsh_telegram.harness.models import Model
from dsh_telegram.harness.windows import Limits
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import SessionRecord
from dsh_telegram.store.exchanges import origin_of
from dsh_telegram.timing import wait_for

log = logging.getLogger(__name__)

# The runtime of a bridge that was just killed takes a moment to let go of its sessions.
_HANDOVER_SECONDS = 6
_OPENING_SECONDS = 1


class Session:
    def __init__(
        self,
        conversation_id: int,
        settings: Settings,
        store: Store,
        harness: Harness,
        scope: Callable[[], Scope],
        follower: Follower,
        requests: AgentRequests,
        confinement: Confinement,
        bell: Bell,
        tasks: Tasks,
    ) -> None:
        self._conversation_id, self._settings, self._store, self._harness = (
            conversation_id,
            settings,
            store,
            harness,
        )
        self._scope, self._follower, self._requests, self._bell, self._tasks = (
            scope,
            follower,
            requests,
            bell,
            tasks,
        )
        self._confinement = confinement
        self._disposing: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self.id = ""
        self.phase = Phase.CLOSED
        self.blocked_by: HarnessError | None = None
        self.held_up_by: SessionInUse | None = None  # while it is opening
        self.is_wanted = False
        self.is_interrupting = False
        self.limits: Limits | None = None  # of its model, as of the last call

    def _move(self, cause: Cause) -> None:
        self.phase, self.held_up_by = after(self.phase, cause), None
        if self.phase is not Phase.BLOCKED:
            self.blocked_by = None
        if self.phase in (Phase.OPEN, Phase.BLOCKED):
            self.is_wanted = False
            self._settled.set()
        else:
            self._settled.clear()
        self._bell.ring()

    @property
    def model(self) -> Model:
        rules = self._harness.rules
        if self._scope().is_attached:
            return self._follower.desk.model or rules.default
        if named := self._scope().model:
            return rules.written(named)
        chosen = self._store.conversations.model(self._conversation_id)
        return Model(*chosen) if chosen and rules.allows(Model(*chosen)) else rules.default

    def choose_model(self, model: Model | None) -> None:
        self.limits = None
        self._store.conversations.set_model(
            self._conversation_id, model and [model.provider, model.name, model.effort]
        )

    @property
    def was_cut_off(self) -> bool:
        record = self._store.sessions.current(self._conversation_id)
        return bool(record and record.open)

    async def call(self, method: str, **params: object) -> Any:
        scope = self._scope()
        self.limits = limits = None if scope.is_attached else await self._harness.limits(self.model)
        policy = self._harness.rules.policy(self.model, scope.permission) | {
            "limits": limits and limits.for_plugin(),
            "mayStayQuiet": not scope.is_watched,
            "sharesAsks": scope.is_watched and self._settings.approvals == "ask",
            "notes": briefing.notes(self._store.notes.for_session(self.id)),
        }
        return await self._harness.call(method, sessionId=self.id, policy=policy, **params)

    def want(self) -> None:
        if self.phase is not Phase.OPEN:
            self.is_wanted = True
            self._bell.ring()

    async def opened(self) -> None:
        """Wait until it is open, which may be never. Raises what blocks it."""
        while self.phase is not Phase.OPEN:
            if self.blocked_by:
                raise self.blocked_by.with_traceback(None)
            self.want()
            await self._settled.wait()

    async def open(self, on_replayed: Callable[[SessionRecord], None]) -> None:
        """Open the current session, and deliver whatever its log holds that the chat has not had."""
        self._move(Cause.NEEDED)
        if self._disposing:
            await asyncio.wait([self._disposing])
        await self._follower.caught_up()
        sessions, scope = self._store.sessions, self._scope()
        project = scope.project
        await self._check_allowed(scope)
        record = sessions.current(self._conversation_id) or sessions.start(self._conversation_id, project)
        self.id = record.id
        self._follower.desk.opening(record.id)
        self._harness.listeners[record.id] = self
        try:
            opened = await self._open_when_free(record)
        except HarnessError as error:
            self._harness.listeners.pop(record.id, None)
            self._confinement.close()
            if isinstance(error, LinkClosed):
                self._move(Cause.LOST)
            raise
        await self._follower.conclude(record.id, has_lost_work=record.background > 0)
        with self._store.transaction():
            cwd = Path(opened["cwd"]).resolve() if record.origin else Path(opened["cwd"])
            sessions.opened(record.id, self._follower.read_until(opened["cursor"]), str(cwd))
            on_replayed(record)
        self._follower.replayed()
        if cwd != project and has_moved(cwd, project):
            sessions.move(self._conversation_id, record.id, project)
            self.block(OtherProject(cwd, project))
            self.unblock()
            self.want()
            return
        if cwd != project:
            raise OtherProject(cwd, project)
        self._move(Cause.REPLAYED)

    async def _check_allowed(self, scope: Scope) -> None:
        """With cwd gone, a session still opens, and delivers what its log holds."""
        rules, record = self._harness.rules, self._store.sessions.current(self._conversation_id)
        if record and record.origin == "desk" and not scope.sees_desk:
            raise DeskClosed
        if scope.is_attached:
            return
        if not (rules.allows(self.model) or rules.is_a_jobs(self.model)):
            raise ModelNotAllowed(self.model.route)
        why_unfit = (
            projects.why_unfit_from_desk if scope.own_project and scope.sees_desk else projects.why_unfit
        )
        if scope.project != self._settings.cwd and (
            unfit := await asyncio.to_thread(why_unfit, self._settings, scope.project)
        ):
            raise ProjectUnfit(scope.project, unfit)

    async def _open_when_free(self, record: SessionRecord) -> Any:
        scope, give_up_at = self._scope(), time.monotonic() + _HANDOVER_SECONDS
        paths = self._harness.runtime_paths
        box = None if scope.is_attached else await self._confinement.open(record.id, scope.project, paths)
        while True:
            try:
                async with self._harness.opening:
                    return await self.call(
                        "open",
                        exists=bool(record.created),
                        fork=record.undid
                        and dict(zip(("sessionId", "seq"), origin_of(record.undid), strict=True)),
                        cursor=record.cursor,
                        enters=bool(record.origin) and not record.open,
                        attach=scope.is_attached,
                        mayJoin=record.origin != "desk",
                        cwd=str(scope.project),
                        agentPreset=self._settings.agent_preset,
                        timeZone=self._settings.zone.key,
                        instructions=briefing.instructions(scope.is_watched, self._settings.enable_schedules),
                        box=box,
                        tools=self._requests.tools(scope),
                    )
            except SessionInUse as error:
                self.held_up_by = error
                if time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(0.1)

    def interrupt(self) -> None:
        """Begin to end the turn and its subagents. The session stays open, and so its commands run on."""
        if self.phase is Phase.OPEN and not self.is_interrupting:
            self.is_interrupting = True
            self._bell.ring()
            self._tasks.start(self._interrupt)

    async def _interrupt(self) -> None:
        try:
            await self._harness.call("interrupt", sessionId=self.id)
            await self._follower.caught_up()
        except HarnessError:
            self.dispose()  # the turn must end, one way or the other
        finally:
            self.is_interrupting = False
            self._bell.ring()

    def dispose(self) -> None:
        """Begin to end the turn, its subagents and its commands. What was said so far is still delivered."""
        if self.phase is Phase.OPEN:
            self._move(Cause.CLOSE)
            self._let_go(only_detach=False)

    def detach(self) -> None:
        """Begin to leave a session of the desk's, whose work goes on."""
        if self.phase is Phase.OPEN:
            self._move(Cause.CLOSE)
            self._let_go(only_detach=True)

    def block(self, reason: HarnessError) -> None:
        self.blocked_by = reason
        self._move(Cause.FAILED)
        if self.id in self._harness.listeners:
            self._let_go(only_detach=self._scope().is_attached)

    def unblock(self) -> None:
        if self.phase is Phase.BLOCKED:
            self._move(Cause.RETRY)

    def _let_go(self, only_detach: bool) -> None:
        self._disposing = self._disposing or self._tasks.start(partial(self._dispose, only_detach))

    async def _dispose(self, only_detach: bool) -> None:
        try:
            cursor = await self._close_in_dsh(only_detach)
            await self._follower.conclude(self.id)
            if cursor is not None:
                self._store.sessions.closed(self.id, self._follower.read_until(cursor))
        finally:
            self._harness.listeners.pop(self.id, None)
            self._confinement.close()
            self._follower.forget_work()
            self._disposing = None
            self._move(Cause.DISPOSED)

    async def _close_in_dsh(self, only_detach: bool) -> int | None:
        """Returns the length of the log."""
        try:
            cursor: int | None = await self._harness.call("close", sessionId=self.id, onlyDetach=only_detach)
        except HarnessError as error:
            if not isinstance(error, LinkClosed):
                with wording.language.for_the_log():
                    log.warning("A session could not be closed. %s", wording.problems.cause(error))
            return None
        return cursor

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Lost):
            self._confinement.close()
            self._move(Cause.LOST)
        self._follower.add(self.id, event)

    async def on_request(self, method: str, params: dict[str, Any]) -> object:
        with self._requests.answering(None if method == "withdraw" else params.get("askId")):
            if method == "withdraw":
                await self._requests.withdraw(params["askId"], params["isAnswered"])
                return None
            if method in SANDBOX_REQUESTS:
                return await self._confinement.answer(method, params)
            # An agent of the web host's may be at work already.
            while self.phase is Phase.OPENING:
                await wait_for(self._settled, _OPENING_SECONDS)
            if self.phase is not Phase.OPEN and method != "mayCall":
                raise Declined(briefing.TURN_OVER)
            return await self._requests.answer(method, params, self._scope())
