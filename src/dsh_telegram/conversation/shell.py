"""/sh: a command of the user's own, run in the session's sandbox with no model."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from dsh_telegram import wording
from dsh_telegram.containment import Tasks, contained
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.recorder import Recorder
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.work import ShellCommand
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.harness import events
from dsh_telegram.reasons import SandboxProblem
from dsh_telegram.render.terminal import without_escapes
from dsh_telegram.render.text import italic, join, pre
from dsh_telegram.sandbox.running import Output
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.view.live import Live
from dsh_telegram.view.progress import last_lines
from dsh_telegram.view.replies import Replies
from dsh_telegram.view.turn import Turn

SHELL_CARD = "shell"
STOP_ACTION = "stop_shell"
_INLINE_CHARACTERS, _INLINE_LINES = 3500, 80


class Shell:
    """One command at a time, as in a terminal. It has nothing to do with the agent's turns."""

    def __init__(
        self,
        store: Store,
        replies: Replies,
        queue: Queue,
        confinement: Confinement,
        recorder: Recorder,
        scope: Callable[[], Scope],
        make_live: Callable[[], Live],
        bell: Bell,
        tasks: Tasks,
        limit_seconds: float,
    ) -> None:
        self._store, self._replies, self._queue, self._confinement = store, replies, queue, confinement
        self._scope, self._make_live, self._bell, self._tasks = scope, make_live, bell, tasks
        self._recorder, self._limit_seconds = recorder, limit_seconds
        self._stopped = asyncio.Future[None]()
        self.command: str | None = None

    def start(self, work: ShellCommand) -> None:
        """Its work is done before it runs, so that it never runs twice. The card is how a restart knows of it."""
        with self._store.transaction():
            self._queue.move([work], "done")
            record = self._store.cards.add(
                self._replies.conversation_id, SHELL_CARD, [work.text, work.message_id]
            )
        self._queue.clear_reactions([work])
        self._confinement.prompted(work.text)
        self.command, self._stopped = work.text, asyncio.Future()
        self._tasks.start(partial(self._run, work, record))

    def stop(self) -> None:
        self._stopped.cancel()

    async def _run(self, work: ShellCommand, record: Card) -> None:
        live, turn, output = self._make_live(), Turn(), Output()
        turn.apply(events.ToolCalled("", "sh", {"command": work.text}))

        def show(chunk: bytes) -> None:
            output.add(chunk)
            turn.apply(events.Output("", output.end))
            live.show(turn)

        def finish(writes: list[Outgoing]) -> None:
            with self._store.transaction():
                self._store.cards.remove(record.id)
                self._replies.post(writes, work.message_id)

        try:
            with contained(
                "Running /sh", lambda: finish(self._replies.messages(wording.problems.failed_inside()))
            ):
                live.show(turn)
                async with self._recorder.users_own_writing():
                    ending = await self._ending(work.text, show)
                await self._confinement.settle()
                finish(await asyncio.to_thread(self._result, output, ending))
        finally:
            live.close()
            self.command = None
            self._bell.ring()

    async def _ending(self, command: str, on_output: Callable[[bytes], None]) -> str:
        running = asyncio.ensure_future(self._confinement.run(command, self._scope(), on_output))
        try:
            either: list[asyncio.Future[Any]] = [running, self._stopped]
            await asyncio.wait(either, timeout=self._limit_seconds, return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                return wording.activity.exit_status(running.result())
            return wording.activity.sh_stopped() if self._stopped.done() else wording.activity.sh_timed_out()
        except SandboxProblem as problem:
            return wording.problems.warning(wording.sandbox.unusable(problem))
        finally:
            running.cancel()
            await asyncio.wait([running])

    def _result(self, output: Output, ending: str) -> list[Outgoing]:
        whole = without_escapes(output.text(wording.activity.output_left_out(output.left_out))).rstrip()
        if len(whole) <= _INLINE_CHARACTERS and whole.count("\n") < _INLINE_LINES:
            return self._replies.messages(join("\n", filter(None, [pre(whole), ending])))
        note = italic(wording.activity.output_in_file(is_whole=not output.left_out))
        file = self._replies.document(wording.activity.OUTPUT_FILE, whole + "\n")
        return [
            *self._replies.messages(join("\n", [last_lines(output.end), ending, note])),
            replace(file, silent=True),
        ]
