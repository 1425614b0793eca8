"""A conversation's side of the sandbox: its session's box, and what the plugin asks about that."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from dsh_telegram import wording
from dsh_telegram.config.hosts import Target, is_loopback, target_of
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.gate import Gate
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.delivery.order import Rank
from dsh_telegram.harness.errors import Declined
from dsh_telegram.reasons import SandboxProblem
from dsh_telegram.sandbox import links, refusals, running
from dsh_telegram.sandbox.box import Box
from dsh_telegram.sandbox.hosts import Reach
from dsh_telegram.sandbox.proxy import Refused
from dsh_telegram.sandbox.sandbox import Sandbox
from dsh_telegram.view.replies import Button, Replies

RESTORE_ACTION = "restore"
_CARDS_FOR_A_FILE = 3  # after each prompt


def tell_of_disabled(replies: Replies, project: Path, renamed: dict[str, str]) -> None:
    with replies.speaking():
        text = wording.sandbox.disabled([path.removeprefix(f"{project}/") for path in renamed])
        button = Button(wording.sandbox.restore_button(), RESTORE_ACTION, [str(project), renamed])
    replies.card(text, [[button]], rank=Rank.ANSWER)


class Confinement:
    def __init__(self, sandbox: Sandbox, gate: Gate, replies: Replies, bell: Bell) -> None:
        self._sandbox, self.gate, self._replies, self._bell = sandbox, gate, replies, bell
        self._box: Box | None = None
        self._latest_command = ""
        self._disabled = Counter[str]()
        self.is_defied = False  # what was disabled has come back
        self.directory: Path | None = None  # where the agent is at work

    def place_of(self, name: str, project: Path, session: str) -> tuple[Path, str]:
        """The folder that a file to be sent must lie in, and its path there. To the agent, /tmp is its own."""
        if session and not Path(name).is_relative_to(project):
            temporary = self._sandbox.temporary(session)
            for spelling in (temporary, Path("/tmp")):
                if Path(name).is_relative_to(spelling):
                    return temporary, str(temporary / Path(name).relative_to(spelling))
        return project, name

    async def open(self, session_id: str, project: Path, runtime_paths: list[str]) -> dict[str, object]:
        """Returns what the plugin needs to know."""
        self.close()
        self._box = box = await self._sandbox.open(
            session_id, project, runtime_paths, self._admit, self._tell
        )
        self.gate.open(box.project.hosts, session_id)
        box.host_ports = self.gate.rules.local_ports
        return box.description()

    def close(self) -> None:
        if self._box:
            self._sandbox.close(self._box.folder.name)
        self._box, self.is_defied, self.directory = None, False, None

    def discard(self, session_id: str) -> None:
        self._sandbox.forget_soon(session_id)

    def hand_on(self, session_id: str, successor: str) -> None:
        self._sandbox.hand_on(session_id, successor)

    def prompted(self, typed: str) -> None:
        self.gate.start_afresh()
        self._disabled, self.is_defied = Counter(), False
        if self._box and links.may_be_in(typed):
            self._sandbox.tasks.start(partial(self._box.links.learn, partial(links.typed_in, typed)))

    def turn_started(self) -> None:
        if self._box:
            self._box.project.expect_work()

    async def settle(self) -> None:
        """Before the user is told that a turn is over, or anything runs outside the sandbox."""
        if self._box:
            await self._box.project.guard.settle()

    @contextlib.asynccontextmanager
    async def guarded(self, project: Path) -> AsyncIterator[None]:
        """What is written inside counts as the agent's. A snapshot may hold a file that was later disabled."""
        guard = (await self._sandbox.project(project)).guard
        await guard.refresh()
        spell = guard.begin(set(), partial(tell_of_disabled, self._replies, project))
        try:
            yield
        finally:
            guard.end(spell)
        await guard.settle()

    def cut_what_was_taken_back(self) -> None:
        if self._box and self._box.network:
            self._box.network.cut(lambda target: self.gate.reach(target) is Reach.UNKNOWN)

    async def _admit(self, target: Target, is_waited_for: Callable[[], bool]) -> Reach:
        with self._replies.speaking():
            return await self.gate.admit(target, is_waited_for, command=self._latest_command)

    def _tell(self, project: Path, renamed: dict[str, str]) -> None:
        self._disabled.update(renamed.keys())
        if news := {path: new for path, new in renamed.items() if self._disabled[path] <= _CARDS_FOR_A_FILE}:
            tell_of_disabled(self._replies, project, news)
        if any(self._disabled[path] > 1 for path in renamed):
            self.is_defied = True
            self._bell.ring()

    async def answer(self, method: str, params: dict[str, Any]) -> object:
        if not (box := self._box):
            raise Declined(briefing.TURN_OVER)
        match method:
            case "launch":
                return await self._launch(box, params["mode"], params.get("command", ""))
            case "launchSearch":
                try:
                    return asdict(box.launch_search(await self._sandbox.programs()))
                except SandboxProblem:
                    return None
            case "ended":
                box.ended(params["id"])
                return box.has_notes or bool(self.gate.waiting)
            case "place":
                try:
                    return await box.place(params["staged"], params["path"], params["mode"])
                except OSError as error:
                    raise Declined(f"It cannot be written: {error.strerror}.") from None
            case "mayFetch":
                return await self._why_not_fetch(box, params["url"], params["origin"])
            case "mayUse" if params["isAtDesk"] and not self.gate.may_use(params["tool"]):
                return {
                    "kind": "ask",
                    "reason": refusals.TOOL_IS_OUTSIDE,
                }  # as an approval, which the desk sees
            case "mayUse":
                is_allowed = await self.gate.admit_tool(
                    params["tool"], params["input"], lambda: self._box is box
                )
                return None if is_allowed else {"kind": "deny", "reason": refusals.TOOL_NOT_ALLOWED}
            case "learnLinks":
                found = [source["url"] for source in params.get("sources", [])]
                page = params.get("body", {}).get("content", "")
                await box.links.learn(lambda: found + links.linked_from(params.get("url", ""), page))
            case "notes":
                return box.take_notes(params["output"]) + [refusals.ASKING] * bool(self.gate.waiting)
        return None

    async def _launch(self, box: Box, mode: str, command: str) -> object:
        self._latest_command = command
        try:
            return asdict(await box.launch(await self._sandbox.programs(), mode, command))
        except SandboxProblem as problem:
            raise Declined(refusals.no_wall(wording.sandbox.cure(problem))) from None

    async def run(self, command: str, scope: Scope, on_output: Callable[[bytes], None]) -> int:
        """A command of the user's, where the agent is at work. Raises `SandboxProblem`."""
        box, here = self._box, self.directory
        assert box
        folder = here if here and here.is_relative_to(scope.project) and here.is_dir() else scope.project
        self._latest_command = command
        launch = await box.launch(await self._sandbox.programs(), scope.permission, command)
        try:
            return await running.run(launch, str(folder), ["bash", "-c", command], on_output)
        finally:
            box.ended(launch.id)

    async def _why_not_fetch(self, box: Box, url: str, origin: str) -> str | None:
        if not box.is_filtered:
            return None
        try:
            target = target_of(origin)
        except ValueError:
            return refusals.NOT_A_URL
        if is_loopback(target.host) or self.gate.reach(target) is Reach.LOCAL:
            return f"{refusals.ONLY_PUBLIC_PAGES} {refusals.local(target)}"
        if await box.links.has(url):
            return None
        try:
            await self.gate.admit(target, lambda: self._box is box, url=url)
        except Refused as refusal:
            return str(refusal)
        return None
