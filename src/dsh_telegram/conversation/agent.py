"""What the agent asks of its chat during a turn: approvals, answers, the sending of files, and our own tools."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_telegram import wording
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.asks import Asks
from dsh_telegram.conversation.brake import Brake
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.follower import Follower
from dsh_telegram.conversation.handouts import Handouts
from dsh_telegram.conversation.recorder import Recorder
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.errors import Fatal
from dsh_telegram.harness.errors import Declined
from dsh_telegram.render.text import Text
from dsh_telegram.view.replies import Replies
from dsh_telegram.view.turn import subject_of


@dataclass(frozen=True)
class ToolCall:
    input: dict[str, Any]
    replies: Replies
    asks: Asks
    project: Path


@dataclass(frozen=True)
class AgentTool:
    """A tool that the bridge offers to the agent in people's conversations."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[ToolCall], Awaitable[str]]


class AgentRequests:
    def __init__(
        self,
        replies: Replies,
        asks: Asks,
        follower: Follower,
        confinement: Confinement,
        handouts: Handouts,
        brake: Brake,
        recorder: Recorder,
        tools: Sequence[AgentTool],
        asks_for_approval: bool,
    ) -> None:
        self._replies, self._asks, self._follower, self._handouts = replies, asks, follower, handouts
        self._confinement, self._brake, self._recorder = confinement, brake, recorder
        self._tools, self._asks_for_approval = {tool.name: tool for tool in tools}, asks_for_approval
        self._refused_tools: set[str] = set()
        self._answering: dict[asyncio.Task[Any], int] = {}

    @contextlib.contextmanager
    def answering(self, ask_id: int | None) -> Iterator[None]:
        """Around the answer to any request. One with an id can be withdrawn meanwhile."""
        if (task := asyncio.current_task()) and ask_id:
            self._answering[task] = ask_id
            task.add_done_callback(self._answering.pop)
        with self._replies.speaking():
            yield

    async def withdraw(self, ask_id: int, is_answered: bool) -> None:
        """DSH no longer waits for it: the desk has answered, or the work that asked has ended."""
        for task in [task for task, id in self._answering.items() if id == ask_id]:
            self._asks.close_those_of(
                task, wording.desk.answered_there() if is_answered else wording.asks.ended_by_stop()
            )
            task.cancel()
        if is_answered:
            await self._confinement.settle()  # as after an approval of our own

    def tools(self, scope: Scope) -> list[dict[str, Any]]:
        offered = self._tools.values() if scope.is_watched else []
        return [{"name": t.name, "description": t.description, "parameters": t.parameters} for t in offered]

    async def answer(self, method: str, params: dict[str, Any], scope: Scope) -> object:
        try:
            return await self._answer(method, params, scope)
        except (Declined, Fatal):
            raise
        except Exception:
            self._replies.say(wording.turns.incomplete())
            raise  # the link logs it, and tells the agent

    async def _answer(self, method: str, params: dict[str, Any], scope: Scope) -> object:
        match method:
            case "approve":
                await self._follower.caught_up()
                return {True: "allowed-once", False: "rejected", None: None}[
                    await self._approve(params, scope)
                ]
            case "ask" if not scope.is_watched:
                raise Declined(briefing.NOBODY_THERE)
            case "ask":
                await self._follower.caught_up()
                turn = self._follower.turn
                return await self._asks.questions(
                    params["questions"], turn.lead_up if turn else "", silent=self._follower.desk.spoke_last
                )
            case "mayCall":
                await self._follower.caught_up()
                return await self._brake.pass_call()
            case "willWrite":
                await self._follower.caught_up()
                await self._recorder.before_writing(self._follower.turn, params["leavesSandbox"])
                return None
            case "present":
                refusals = await self._handouts.present(params["files"], params["sessionId"])
                return briefing.not_presented(refusals, len(params["files"])) if refusals else None
        return await self._tools[params["name"]].run(
            ToolCall(params["input"], self._replies, self._asks, scope.project)
        )

    async def _approve(self, params: dict[str, Any], scope: Scope) -> bool | None:
        """None leaves it to the desk."""
        tool, call = params["tool"], dict(params.get("input") or {})
        is_at_desk = self._follower.desk.spoke_last
        if not (scope.is_attached or (scope.is_watched and self._asks_for_approval)):
            if is_at_desk:
                return None
            # A job that asks in one run asks in each.
            if scope.is_watched or tool not in self._refused_tools:
                notice = wording.asks.approval_rejected(tool, subject_of(call), scope.is_watched)
                self._replies.say(notice, series="approval rejected")
            self._refused_tools.add(tool)
            return False
        access = call.pop("sandbox_permissions", None)
        reason = call.pop("justification", params.get("reason", ""))

        def compose() -> Text:
            shown = {
                n: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for n, v in call.items()
            }
            return wording.asks.approval(tool, str(reason), access, shown, params.get("place"))

        yes = wording.asks.allow_button(), wording.asks.allowed()
        granted = await self._asks.confirm(
            compose,
            yes,
            (wording.asks.deny_button(), wording.asks.denied()),
            silent=is_at_desk,
            expires=not (is_at_desk or scope.is_attached),
        )
        # An approved git push would run whatever hook the agent has just written.
        await self._confinement.settle()
        return granted
