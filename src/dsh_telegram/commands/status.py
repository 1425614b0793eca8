"""/status."""

import asyncio
import contextlib
import time
from dataclasses import replace
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.commands import desk, tasks
from dsh_telegram.commands.request import Request
from dsh_telegram.commands.turns import RunningJobs
from dsh_telegram.conversation.session import Session
from dsh_telegram.conversation.state import Activity, Phase, activity, is_paused
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.errors import HarnessError, ProjectUnfit
from dsh_telegram.harness.models import ModelInfo
from dsh_telegram.health import Health
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.view.replies import Button

_STATUS_SECONDS = 1
_HEADLINES = {
    Activity.ASKING: wording.turns.waiting_for_user,
    Activity.RUNNING: wording.status.working,
    Activity.PREPARING: wording.status.preparing,
    Activity.BACKGROUND: wording.status.in_background,
    Activity.IDLE: wording.status.ready,
}


class Status:
    def __init__(self, harness: Harness, sandbox: Sandbox, health: Health, running_jobs: RunningJobs) -> None:
        self._harness, self._sandbox, self._health, self.running_jobs = harness, sandbox, health, running_jobs

    async def show(self, request: Request) -> None:
        conversation, harness, words = request.conversation, self._harness, wording.status
        session, project = conversation.session, conversation.scope().project
        if isinstance(session.blocked_by, ProjectUnfit) and project.is_dir():
            session.unblock()
        is_handed_over = conversation.follower.desk.has_the_session
        may_ask = harness.ready.is_set() and not is_handed_over
        used, is_planning, info = await self._ask_dsh(session) if may_ask else (None, False, None)
        scope, standing = conversation.scope(), conversation.follower.desk.standing
        facts, background = conversation.facts(), conversation.follower.background
        doing, last = activity(facts), self._health.problems[-1] if self._health.problems else None
        model = session.model if facts.runtime_is_up else None
        task_lines, task_buttons = tasks.listing(background)
        text = words.report(
            state=wording.usage.paused()
            if is_paused(facts)
            else self._headline(session, doing, project, is_handed_over),
            unsent=conversation.replies.unsent(),
            jobs=self.running_jobs(conversation.replies.address),
            project=project.name,
            model=replace(model, effort=model.effort or info.default_effort) if model and info else model,
            is_planning=is_planning,
            waiting=len(facts.waiting),
            shell_command=conversation.shell.command,
            background=background,
            tasks=task_lines,
            context=(used, info.context_window if info else None),
            has_only_core_tools=bool(session.limits and session.limits.has_only_core_tools),
            permission=wording.desk.permission_in_status(standing.permission if standing else None)
            if scope.is_attached
            else scope.permission,
            failing_servers=[
                wording.problems.server_fails(*each) for each in harness.failing_servers.items()
            ],
            network_is_open=self._sandbox.is_open,
            sandbox_problem=self._sandbox.problem,
            poll_problem=self._health.poll_problem,
            last_error=(time.time() - last.at, last.message) if last and not session.blocked_by else None,
        )
        is_idle = doing is Activity.IDLE
        action = (
            Button(words.compact_button(), "compact")
            if is_idle
            else Button(wording.turns.stop_button(), "interrupt")
        )
        top = [Button(words.refresh_button(), "status"), Button(words.model_button(), "model")]
        bottom = [action, Button(wording.sessions.new_button(), "new")]
        to_desk = (
            [Button(wording.desk.hand_over_button(), desk.HAND_OVER_ACTION)]
            if scope.sees_desk and not is_handed_over
            else []
        )
        request.show(text, [*task_buttons, top, bottom, to_desk], "status", Rank.NOW)

    def _headline(self, session: Session, doing: Activity, project: Path, is_handed_over: bool) -> str:
        if self._harness.outage:
            return wording.status.runtime_down(self._harness.outage)
        if not project.is_dir():
            return wording.status.blocked(ProjectUnfit(project))
        if reason := session.blocked_by or session.held_up_by:
            return wording.status.blocked(reason)
        if is_handed_over:
            return wording.desk.at_the_desk()
        if not self._harness.ready.is_set():
            return wording.status.starting()
        return wording.status.stopping() if session.phase is Phase.CLOSING else _HEADLINES[doing]()

    async def _ask_dsh(self, session: Session) -> tuple[int | None, bool, ModelInfo | None]:
        """The tokens in the context, plan mode and the model's facts, if DSH tells them soon enough."""
        with contextlib.suppress(TimeoutError, HarnessError):
            async with asyncio.timeout(_STATUS_SECONDS):
                await session.opened()
                info = await self._harness.model_info(session.model)
                info = replace(
                    info, context_window=await self._harness.window(session.model) or info.context_window
                )
                return await session.call("contextTokens"), await session.call("isPlanning"), info
        return None, False, None
