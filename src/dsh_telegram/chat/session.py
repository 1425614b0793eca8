"""A conversation's DSH session: opening it, following its turns, and closing it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from dsh_telegram import wording
from dsh_telegram.chat import briefing, files_out, outcome
from dsh_telegram.chat.asks import Asks
from dsh_telegram.chat.live import Live
from dsh_telegram.chat.queue import Queue
from dsh_telegram.chat.replies import Replies
from dsh_telegram.chat.services import Role, Services
from dsh_telegram.chat.timing import Deadline
from dsh_telegram.chat.turn import Turn
from dsh_telegram.harness import events
from dsh_telegram.harness.link import HarnessError, LinkClosed
from dsh_telegram.harness.models import Model
from dsh_telegram.render.text import mend_surrogates
from dsh_telegram.store.conversations import SessionRecord

# The runtime of a bridge that was just killed takes a moment to let go of its sessions.
_HANDOVER_SECONDS = 6


class Session:
    def __init__(
        self, services: Services, replies: Replies, queue: Queue, on_change: Callable[[], None]
    ) -> None:
        self._services, self._replies, self._queue, self._on_change = services, replies, queue, on_change
        self._store, self._harness = services.store, services.harness
        self._conversation_id = replies.conversation_id
        self._events: asyncio.Queue[tuple[str, events.Event]] = asyncio.Queue()
        self._id = ""
        self._cut_off: Turn | None = None
        self._deadline = Deadline(services.settings.turn_timeout_minutes * 60, self.stop)
        self.is_open = False
        self.closing: asyncio.Task[None] | None = None
        self.turn: Turn | None = None
        self.live: Live | None = None
        self.background = events.Background()
        self.asks = Asks(services, replies, self._on_waiting)
        services.tasks.create_task(self._follow())

    @property
    def role(self) -> Role:
        job_id = self._replies.address.job_id
        return self._services.job_role(job_id) if job_id else Role(self._services.settings.permission_preset)

    @property
    def model(self) -> Model:
        rules = self._harness.rules
        chosen = self._store.conversations.model(self._conversation_id)
        return Model(*chosen) if chosen and rules.allows(Model(*chosen)) else rules.default

    def choose_model(self, model: Model | None) -> None:
        self._store.conversations.set_model(
            self._conversation_id, model and [model.provider, model.name, model.effort]
        )

    async def call(self, method: str, **params: object) -> Any:
        policy = self._harness.rules.policy(self.model, self.role.permission)
        return await self._harness.call(method, sessionId=self._id, policy=policy, **params)

    async def open(self) -> None:
        """Open the current session, and deliver whatever its log holds that the chat has not had."""
        await self._events.join()
        settings, sessions = self._services.settings, self._store.sessions
        record = sessions.current(self._conversation_id) or sessions.start(self._conversation_id)
        self._id = record.id
        self._harness.listeners[record.id] = self
        try:
            opened = await self._open_when_free(record)
        except HarnessError:
            self._harness.listeners.pop(record.id, None)
            raise
        await self._events.join()
        self._cut_off = None
        with self._store.transaction():
            sessions.opened(record.id, opened["cursor"])
            # DSH logs a prompt before the model sees it, so one that no turn has claimed has not run.
            self._queue.put_back(self._queue.of("running"))
            if record.background:
                self._replies.say(wording.background_lost(record.background))
        self.is_open = record.id in self._harness.listeners
        if Path(opened["cwd"]) != settings.cwd:
            await self.close()
            raise HarnessError(wording.other_workspace(opened["cwd"], str(settings.cwd)))
        self._services.on_skills_may_differ()

    async def _open_when_free(self, record: SessionRecord) -> Any:
        settings, unattended = self._services.settings, self.role.unattended
        tools = [] if unattended else self._services.tools.values()
        give_up_at = time.monotonic() + _HANDOVER_SECONDS
        while True:
            try:
                async with self._services.opening:
                    return await self.call(
                        "open",
                        exists=bool(record.created),
                        cursor=record.cursor,
                        cwd=str(settings.cwd),
                        agentPreset=settings.agent_preset,
                        timeZone=settings.zone.key,
                        instructions=briefing.instructions(unattended),
                        tools=[
                            {"name": t.name, "description": t.description, "parameters": t.parameters}
                            for t in tools
                        ],
                    )
            except HarnessError as error:
                if "already owned" not in str(error) or time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(0.1)

    def stop(self) -> None:
        """Begin to end the turn, its subagents and its jobs. What was said so far is still delivered."""
        self.asks.expire(wording.ENDED_BY_STOP)
        if self.is_open:
            self.is_open = False
            self.closing = self._services.tasks.create_task(self._close())

    async def close(self) -> None:
        self.stop()
        if self.closing:
            await asyncio.shield(self.closing)

    async def _close(self) -> None:
        cursor = None
        try:
            cursor = await self._harness.call("close", sessionId=self._id)
        except HarnessError as error:
            if not isinstance(error, LinkClosed):
                self._services.health.report(f"DSH could not close a session: {error}")
        await self._events.join()
        self._harness.listeners.pop(self._id, None)
        if cursor is not None:
            self._store.sessions.closed(self._id, cursor)
        self._forget_work()
        self.closing = None
        self._on_change()

    def show_activity(self) -> None:
        if not self.live and not self.role.unattended:
            self.live = Live(self._services, self._replies)

    def end_activity(self) -> None:
        if self.live:
            self.live.close()
            self.live = None

    def _forget_work(self) -> None:
        self._deadline.pause()
        self.end_activity()
        self.turn, self.background = None, events.Background()

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Lost):
            self.is_open = False
        self._events.put_nowait((self._id, event))

    async def on_request(self, method: str, params: dict[str, Any]) -> object:
        if not self.is_open:
            raise HarnessError(briefing.TURN_OVER)
        match method:
            case "approve":
                return await self.asks.approve(params, self.role)
            case "ask":
                return await self.asks.ask(params["questions"], self.role)
            case "present":
                return await files_out.present(self._services, self._replies, params["files"])
        return await self._services.tools[params["name"]].run(self._replies.address, params["input"])

    async def _follow(self) -> None:
        while True:
            await self._handle(*await self._events.get())
            self._events.task_done()

    async def _handle(self, session_id: str, event: events.Event) -> None:
        match event:
            case events.TurnStarted():
                self.turn = Turn()
                self._deadline.reset()
                if self.is_open:
                    self._deadline.resume()
                    self.show_activity()
            case events.TurnEnded():
                await self._end_turn(session_id, self.turn or Turn(), event)
            case events.Titled():
                self._store.sessions.set_title(session_id, mend_surrogates(event.title))
            case events.Background():
                self.background = event
                self._store.sessions.set_background(session_id, event.total)
                self._on_change()
            case events.PromptReturned():
                self._queue.put_back(work for work in self._queue.of("running") if work.run_id == event.id)
                self._on_change()
            case events.Lost():
                self._cut_off = self.turn or self._cut_off
                self.asks.expire(wording.ENDED_BY_RESTART)
                self._forget_work()
                self._on_change()
            case _ if self.turn:
                self.turn.apply(event)
                if self.live:
                    self.live.show(self.turn)

    async def _end_turn(self, session_id: str, turn: Turn, end: events.TurnEnded) -> None:
        self.asks.expire(wording.ENDED_BY_STOP)
        self._deadline.pause()
        if end.kind == "aborted" and self._deadline.has_passed:
            end = replace(end, kind="timeout")
        if end.kind == "interrupted" and self._cut_off:
            turn.recall(self._cut_off)
        await outcome.deliver(self._services, self._replies, self._queue, self.role, session_id, turn, end)
        self.turn = None
        self.end_activity()
        self._on_change()
        if turn.used_tools:
            self._services.on_skills_may_differ()

    def _on_waiting(self, waiting: bool) -> None:
        if waiting:
            self._deadline.pause()
        elif self.turn:
            self._deadline.resume()
        if self.live:
            self.live.wait_for_user(waiting)
