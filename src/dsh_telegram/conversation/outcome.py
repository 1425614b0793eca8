"""How a finished turn reaches the chat."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.conversation.handouts import Handouts
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.recorder import Recorded, Recorder
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.work import Prompt, Work
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.outgoing import UNASKED, Outgoing
from dsh_telegram.harness.errors import ProjectUnfit
from dsh_telegram.harness.events import Background, Failure, GoalBlocked, TurnEnded
from dsh_telegram.health import Health
from dsh_telegram.render.text import Text, italic, paragraphs
from dsh_telegram.snapshots.changes import Changes, Gap
from dsh_telegram.store import Store
from dsh_telegram.store.exchanges import Exchange
from dsh_telegram.view.answer import Answer
from dsh_telegram.view.live import LiveView
from dsh_telegram.view.receipt import Receipt
from dsh_telegram.view.replies import Button, Replies
from dsh_telegram.view.turn import Turn

RESULT_CARD = "result"
DIFF_ACTION, UNDO_ACTION, RETRY_ACTION, REWIND_ACTION = "diff", "undo", "retry_turn", "rewind"
_QUICK_RECEIPT = 20
_CAN_CONTINUE = ("interrupted", "max-tokens", "timeout")

# Is told how each piece of work in a conversation ended, inside the transaction that ends it.
OnOutcome = Callable[[Replies, str], None]


def may_lie_in_history(failure: Failure) -> bool:
    """A request that cannot be built or is refused outright fails again with every later prompt."""
    return failure.code in ("TRANSPORT", "UNKNOWN") or failure.status in (400, 413, 422)


def _silent(writes: Sequence[Outgoing]) -> list[Outgoing]:
    return [replace(write, silent=True) for write in writes]


def _review_buttons(exchange: Exchange | None, recorded: Recorded) -> list[Button]:
    if not exchange or isinstance(recorded, Gap) or (recorded and not recorded.files):
        return []
    words = wording.undo
    return [
        Button(words.diff_button(), DIFF_ACTION, exchange.id),
        Button(words.undo_button(), UNDO_ACTION, exchange.id),
    ]


class Outcomes:
    def __init__(
        self,
        store: Store,
        replies: Replies,
        queue: Queue,
        handouts: Handouts,
        recorder: Recorder,
        scope: Callable[[], Scope],
        on_outcome: OnOutcome,
        health: Health,
        timeout_minutes: float,
    ) -> None:
        self._store, self._replies, self._queue, self._scope = store, replies, queue, scope
        self._on_outcome, self._health, self._timeout_minutes = on_outcome, health, timeout_minutes
        self._handouts, self._recorder = handouts, recorder

    def record(self, outcome: str) -> None:
        self._on_outcome(self._replies, outcome)

    def fail(self, batch: Sequence[Work], notice: str) -> None:
        with self._store.transaction():
            if self._queue.finish(batch, notice):
                self.record("error")

    def skip(self, batch: Sequence[Work], outcome: str) -> None:
        with self._store.transaction():
            self._queue.move(batch, "done")
            self.record(outcome)

    async def deliver(
        self, session_id: str, turn: Turn, end: TurnEnded, background: Background, live: LiveView
    ) -> None:
        """The answer, its receipt, the cursor and the end of its prompts are stored in one step, or not at all."""
        replies, scope, answer = self._replies, self._scope(), Answer.of(turn.passages())
        prompts = [
            w for w in self._queue.of("running") if isinstance(w, Prompt) and w.run_id in turn.prompt_ids
        ]
        prompt = prompts[0] if prompts else Prompt()
        lateness = time.time() - prompt.due_at if prompt.due_at else 0
        heading = wording.jobs.heading(scope.job_label, lateness) if scope.job_label else None
        writes = await self._answer_writes(session_id, answer, end, heading)
        if not turn.prompt_ids and background.leads_to_turn:
            writes = _silent(writes)  # of a goal's rounds and subagents' reports, only the last rings
        # A turn that the bridge turned away, after a stop, is nobody's.
        exchange = self._recorder.exchange_of(turn, prompts) if turn.began_work or turn.prompt_ids else None
        recorded = (
            await self._recorder.for_receipt(exchange, bool(background.subagents)) if exchange else Changes()
        )
        receipt, steps_file = await self._receipt(turn, end, answer, recorded)
        series = "" if turn.prompt_ids else UNASKED
        if end.failure:
            self._health.report(f"A turn failed: {end.failure.code} {end.failure.status or ''}".strip())
        with self._store.transaction(synced=False):
            self._store.sessions.advance(session_id, end.cursor)
            self._queue.move(prompts, "done")
            if exchange:
                was_refused = bool(end.failure and may_lie_in_history(end.failure))
                self._recorder.keep(replace(exchange, was_refused=was_refused))
            if writes:
                self._post_answer(writes, prompt, None if scope.is_watched else answer.source, series)
            if ending := self._ending(turn, end, scope, background, said=bool(writes), asked=bool(prompts)):
                buttons = self._ways_on(session_id, turn, end, exchange) if scope.project.is_dir() else []
                self._tell(paragraphs(heading, ending), buttons, prompt.message_id)
            if end.kind == "aborted" or not prompts:
                replies.release_stopped()
            if receipt:
                self._post_receipt(receipt, _review_buttons(exchange, recorded), live, series)
            replies.post(steps_file)
            if prompts:
                self.record(end.kind)

    def _post_answer(
        self, writes: list[Outgoing], prompt: Prompt, job_result: str | None, series: str
    ) -> None:
        replies = self._replies
        # Where other messages lie between, say which one this answers.
        needs_pointer = prompt.waited or replies.address.chat_id < 0 or self._queue.count("waiting")
        card_id = (
            self._store.cards.add(replies.conversation_id, RESULT_CARD, job_result).id if job_result else None
        )
        replies.post(writes, prompt.message_id if needs_pointer else None, card_id=card_id, series=series)

    def _post_receipt(self, text: Text, buttons: list[Button], live: LiveView, series: str) -> None:
        if live.keep_as(text, [buttons]):
            return
        if buttons and not series:
            self._replies.card(text, [buttons], rank=Rank.ANSWER, silent=True)
        else:
            self._replies.post(_silent(self._replies.messages(text)), series=series)

    async def _answer_writes(
        self, session_id: str, answer: Answer, end: TurnEnded, heading: Text | None
    ) -> list[Outgoing]:
        source = answer.source
        pictures = await self._handouts.pictures(source, session_id)
        if not source:
            return []
        top = heading if end.kind == "completed" else paragraphs(heading, italic(wording.turns.partial()))
        return await self._replies.long_text(source, answer.render, wording.turns.ANSWER_FILE, top) + _silent(
            pictures
        )

    async def _receipt(
        self, turn: Turn, end: TurnEnded, answer: Answer, recorded: Recorded
    ) -> tuple[Text | None, list[Outgoing]]:
        """Its text, and a file if that has no room for all the steps."""

        def build() -> tuple[Text, list[Outgoing]]:
            receipt = Receipt.of(turn, end, answer.remarks, recorded)
            file = (
                [self._replies.document(wording.activity.STEPS_FILE, receipt.whole)] if receipt.whole else []
            )
            return receipt.text, _silent(file)

        # A subagent's report may use no tool, and still be the first to tell of its changes.
        if not (turn.used_tools or answer.remarks or (turn.began_work and recorded != Changes())):
            return None, []
        return build() if len(turn.record) < _QUICK_RECEIPT else await asyncio.to_thread(build)

    def give_up(self, session_id: str, cursor: int) -> None:
        """A turn's end could not be handled. It must neither be met again, nor leave its prompts running."""
        with self._store.transaction():
            self._store.sessions.advance(session_id, cursor)
            if running := self._queue.of("running"):
                self.fail(running, wording.turns.incomplete())
            else:
                self._replies.say(wording.turns.incomplete())

    def goal_blocked(self, session_id: str, goal: GoalBlocked) -> None:
        with self._store.transaction():
            self._store.sessions.advance(session_id, goal.cursor)
            self._replies.say(wording.turns.goal_blocked(goal))

    def _tell(self, text: Text, buttons: list[Button], reply_to: int | None) -> None:
        if buttons:
            self._replies.card(text, [[button] for button in buttons], reply_to=reply_to, rank=Rank.ANSWER)
        else:
            self._replies.say(text, reply_to)

    def _ways_on(
        self, session_id: str, turn: Turn, end: TurnEnded, exchange: Exchange | None
    ) -> list[Button]:
        go_on = Button(wording.turns.continue_button(), "continue", session_id)
        if not (end.failure and exchange):
            return [go_on] if end.kind in _CAN_CONTINUE else []
        retry = (
            [Button(wording.undo.retry_button(), RETRY_ACTION, exchange.id)] if exchange.prompt_ids else []
        )
        if not may_lie_in_history(end.failure):
            return [*retry, go_on] if turn.used_tools else retry
        rewind = Button(wording.undo.rewind_button(), REWIND_ACTION, exchange.id)
        new = Button(wording.sessions.new_button(), "new")
        return [rewind, new] if end.failure.code == "CONTENT_FILTER" else [*retry, rewind, new]

    def _ending(
        self, turn: Turn, end: TurnEnded, scope: Scope, background: Background, said: bool, asked: bool
    ) -> Text | str | None:
        if end.failure and not scope.project.is_dir():
            return wording.problems.warning(wording.problems.cause(ProjectUnfit(scope.project)))
        if end.failure:
            return wording.turns.failed(end.failure, turn.retries, may_lie_in_history(end.failure))
        match end.kind:
            case "interrupted" if asked or turn.began_work:
                return wording.turns.interrupted()
            case "max-tokens":
                return wording.turns.output_limit()
            case "timeout":
                return wording.turns.timed_out(self._timeout_minutes, background)
            # /stop ends the prompt and says so itself. This stop came from elsewhere, such as DSH's interface.
            case "aborted" if asked:
                return italic(wording.turns.stopped_here())
            case "blocked" if asked:
                return wording.turns.refused()
            case "completed" if asked and not said:
                return wording.turns.empty_answer()
        return None
