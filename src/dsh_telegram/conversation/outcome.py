"""How a finished turn reaches the chat."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dsh_telegram import wording
from dsh_telegram.conversation.handouts import Handouts
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.recorder import Recorded, Recorder
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.work import Prompt, Work
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.outgoing import UNASKED, Outgoing
from dsh_telegram.harness.errors import ProjectUnfit
from dsh_telegram.harness.events import Background, Failure, GoalBlocked, Said, TurnEnded
from dsh_telegram.health import Health
from dsh_telegram.render.text import Text, italic, paragraphs
from dsh_telegram.snapshots.changes import Changes, Gap
from dsh_telegram.store import Store
from dsh_telegram.store.exchanges import Exchange
from dsh_telegram.view.answer import Answer
from dsh_telegram.view.live import LiveView
from dsh_telegram.view.receipt import Receipt
from dsh_telegram.view.replies import Button, Replies
from dsh_telegram.view.turn import Step, Turn

log = logging.getLogger(__name__)

RESULT_CARD = "result"
DIFF_ACTION, UNDO_ACTION, RETRY_ACTION, REWIND_ACTION = "diff", "undo", "retry_turn", "rewind"
_QUICK_RECEIPT = 20
_CAN_CONTINUE = ("interrupted", "max-tokens", "timeout")


def may_lie_in_history(failure: Failure) -> bool:
    """A request that cannot be built or is refused outright fails again with every later prompt."""
    return failure.code in ("TRANSPORT", "UNKNOWN") or failure.status in (400, 413, 422)


def _silent(writes: Sequence[Outgoing]) -> list[Outgoing]:
    return [replace(write, silent=True) for write in writes]


def review_buttons(exchange: Exchange | None, recorded: Recorded) -> list[Button]:
    if not exchange or isinstance(recorded, Gap) or (recorded and not recorded.files):
        return []
    words = wording.undo
    return [
        Button(words.diff_button(), DIFF_ACTION, exchange.id),
        Button(words.undo_button(), UNDO_ACTION, exchange.id),
    ]


@dataclass(kw_only=True)
class Outcomes:
    store: Store
    replies: Replies
    queue: Queue
    handouts: Handouts
    recorder: Recorder
    scope: Callable[[], Scope]
    health: Health
    timeout_minutes: float

    # In a chat each turn ends by itself. These are for a job's run, which may be several.

    @property
    def holds_turns(self) -> bool:
        return False

    async def conclude(self, session_id: str, cut_short: str | None, ended: Background) -> None:
        """No turn will follow. `cut_short` is the kind of end, if the last turn's own does not tell."""

    def forget(self) -> None:
        """The turns that it holds will be replayed."""

    def stopped(self) -> None:
        """The user has ended the running work."""

    def taken_back(self, is_redo: bool) -> None:
        """The user has undone or redone a run's changes."""

    def skip(self, batch: Sequence[Work], outcome: str, cause: str = "") -> None:
        self.queue.move(batch, "done")

    def fail(self, batch: Sequence[Work], notice: str) -> None:
        self.queue.finish(batch, notice)

    def _prompts_of(self, turn: Turn) -> list[Prompt]:
        return [w for w in self.queue.of("running") if isinstance(w, Prompt) and w.run_id in turn.prompt_ids]

    def _log(self, turn: Turn, end: TurnEnded) -> None:
        """With no text, not even a job's name."""
        address, steps = self.replies.address, sum(isinstance(entry, Step) for entry in turn.record)
        what = "A job's run" if address.job_id else "A turn"
        seconds = max(0, end.at - turn.started_at) if turn.started_at else 0
        log.info(
            "%s in chat %d: %s, %.1f s, %d steps, %d tokens.",
            what,
            address.chat_id,
            end.kind,
            seconds,
            steps,
            turn.tokens.total,
        )
        if end.failure:
            self.health.report(f"A turn failed: {end.failure.code} {end.failure.status or ''}".strip())

    async def deliver(
        self, session_id: str, turn: Turn, end: TurnEnded, background: Background, live: LiveView
    ) -> None:
        """The answer, its receipt, the cursor and the end of its prompts are stored in one step, or not at all."""
        replies, scope, answer = self.replies, self.scope(), Answer.of(turn.passages())
        prompts = self._prompts_of(turn)
        prompt = prompts[0] if prompts else Prompt()
        heading = wording.desk.heading(turn.desk_prompt) if turn.desk_prompt else None
        writes = await self._answer_writes(session_id, answer, end, heading)
        # Of a goal's rounds and subagents' reports, only the last rings.
        if turn.is_desks or (not turn.prompt_ids and background.leads_to_turn):
            writes = _silent(writes)
        # A turn that the bridge turned away, after a stop, is nobody's.
        exchange = self.recorder.exchange_of(turn, prompts) if turn.began_work or turn.prompt_ids else None
        recorded = (
            await self.recorder.for_receipt(exchange, bool(background.subagents)) if exchange else Changes()
        )
        # The chat has taken up the session of the desk's since, and recorded none of it.
        is_from_before = turn.desk_prompt is not None and not (turn.prompt_ids or scope.is_attached)
        if is_from_before and isinstance(recorded, Gap):
            recorded = Changes()
        receipt, steps_file = await self._receipt(turn, end, answer.remarks, recorded)
        series = "" if turn.prompt_ids else UNASKED
        self._log(turn, end)
        with self.store.transaction(synced=False):
            self.store.sessions.advance(session_id, end.cursor)
            self.queue.move(prompts, "done")
            if exchange:
                was_refused = bool(end.failure and may_lie_in_history(end.failure))
                self.recorder.keep(replace(exchange, was_refused=was_refused))
            if writes:
                self._post_answer(writes, prompt, series)
            ending = self._ending(turn, end, scope, background, said=bool(writes), asked=bool(prompts))
            if is_from_before and end.kind == "interrupted":
                # The desk may still be at it, so to continue here would do the work twice.
                replies.say(paragraphs(None if writes else heading, wording.desk.not_finished_here()))
            elif ending and turn.is_desks:
                replies.mention(paragraphs(None if writes else heading, ending))
            elif ending:
                ending = paragraphs(None if writes else heading, ending)
                buttons = self._ways_on(session_id, turn, end, exchange) if scope.project.is_dir() else []
                self._tell(ending, buttons, prompt.message_id)
            if end.kind == "aborted" or not prompts:
                replies.release_stopped()
            review = review_buttons(exchange, recorded)
            if receipt and not live.keep_as(receipt, [review]):
                self._post_receipt(receipt, review, series)
            replies.post(steps_file)

    def _post_answer(self, writes: list[Outgoing], prompt: Prompt, series: str) -> None:
        # Where other messages lie between, say which one this answers.
        needs_pointer = prompt.waited or self.replies.address.chat_id < 0 or self.queue.count("waiting")
        self.replies.post(writes, prompt.message_id if needs_pointer else None, series=series)

    def _post_receipt(self, text: Text, buttons: list[Button], series: str) -> None:
        if buttons and not series:
            self.replies.card(text, [buttons], rank=Rank.ANSWER, silent=True)
        else:
            self.replies.post(_silent(self.replies.messages(text)), series=series)

    async def _answer_writes(
        self, session_id: str, answer: Answer, end: TurnEnded, heading: Text | None
    ) -> list[Outgoing]:
        source = answer.source
        pictures = await self.handouts.pictures(source, session_id)
        if not source:
            return []
        top = heading if end.kind == "completed" else paragraphs(heading, italic(wording.turns.partial()))
        return await self.replies.long_text(source, answer.render, wording.turns.ANSWER_FILE, top) + _silent(
            pictures
        )

    async def _receipt(
        self, turn: Turn, end: TurnEnded, remarks: list[Said], recorded: Recorded
    ) -> tuple[Text | None, list[Outgoing]]:
        """Its text, and a file if that has no room for all the steps."""

        def build() -> tuple[Text, list[Outgoing]]:
            receipt = Receipt.of(turn, end, remarks, recorded)
            file = (
                [self.replies.document(wording.activity.STEPS_FILE, receipt.whole)] if receipt.whole else []
            )
            return receipt.text, _silent(file)

        # A subagent's report may use no tool, and still be the first to tell of its changes.
        if not (turn.used_tools or remarks or (turn.began_work and recorded != Changes())):
            return None, []
        return build() if len(turn.record) < _QUICK_RECEIPT else await asyncio.to_thread(build)

    def give_up(self, session_id: str, cursor: int) -> None:
        """A turn's end could not be handled. It must neither be met again, nor leave its prompts running."""
        with self.store.transaction():
            self.store.sessions.advance(session_id, cursor)
            if running := self.queue.of("running"):
                self.fail(running, wording.turns.incomplete())
            else:
                self.replies.say(wording.turns.incomplete())

    def goal_blocked(self, session_id: str, goal: GoalBlocked) -> None:
        with self.store.transaction():
            self.store.sessions.advance(session_id, goal.cursor)
            self.replies.say(wording.turns.goal_blocked(goal))

    def _tell(self, text: Text | str, buttons: list[Button], reply_to: int | None) -> None:
        if buttons:
            self.replies.card(text, [[button] for button in buttons], reply_to=reply_to, rank=Rank.ANSWER)
        else:
            self.replies.say(text, reply_to)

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
                return wording.turns.timed_out(self.timeout_minutes, background)
            # /stop ends the prompt and says so itself. This stop came from elsewhere, such as DSH's interface.
            case "aborted" if asked:
                return italic(wording.turns.stopped_here())
            case "blocked" if asked:
                return wording.turns.refused()
            case "completed" if asked and not said:
                return wording.turns.empty_answer()
        return None
