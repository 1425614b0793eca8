"""How a job's run ends. Its turns are gathered, and count as one once its session has closed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dsh_telegram import wording
from dsh_telegram.conversation import briefing, quiet
from dsh_telegram.conversation.outcome import RESULT_CARD, Outcomes, review_buttons
from dsh_telegram.conversation.work import Prompt, Work
from dsh_telegram.harness.errors import ProjectUnfit
from dsh_telegram.harness.events import Background, GoalBlocked, Said, Tokens, TurnEnded
from dsh_telegram.render.text import Text
from dsh_telegram.snapshots.changes import Changes
from dsh_telegram.store import news
from dsh_telegram.store.conversations import Address
from dsh_telegram.view.answer import Answer
from dsh_telegram.view.live import LiveView
from dsh_telegram.view.replies import Replies
from dsh_telegram.view.turn import Step, Turn


@dataclass(frozen=True, kw_only=True)
class RunEnd:
    outcome: (
        str  # sending, quiet or aborted; or missed, limited, or the kind of a turn's end that is a failure
    )
    is_by_hand: bool = False
    failure: str = ""  # equal for failures that are the same to the user
    notice: Text | str = ""  # what the chat may be told of the failure
    may_be_repeated: bool = False  # it did nothing
    words: str = ""
    card_id: int | None = None  # under which the words were posted, if they were


# Is called inside the transaction that ends the run. Returns whether it has told the chat of a failure.
OnRunEnd = Callable[[Replies, RunEnd], bool]


def _is_by_hand(batch: Sequence[Work]) -> bool:
    return not any(isinstance(work, Prompt) and (work.expires_at or work.due_at) for work in batch)


def as_one(ended: Sequence[tuple[Turn, TurnEnded]]) -> tuple[Turn, TurnEnded]:
    """A quiet turn takes back nothing that another said. One that the closing cut short at once does not count."""
    counted = [
        end
        for turn, end in ended
        if turn.prompt_ids or turn.passages() or end.kind not in ("aborted", "blocked")
    ]
    turns, last_end = [turn for turn, _ in ended], ended[-1][1]
    whole = Turn(
        started_at=turns[0].started_at,
        prompt_ids={id for turn in turns for id in turn.prompt_ids},
        record=[entry for turn in turns for entry in _heard_of(turn)],
        tokens=sum((turn.tokens for turn in turns), Tokens()),
        used_tools=any(turn.used_tools for turn in turns),
    )
    return whole, replace(counted[-1] if counted else last_end, cursor=last_end.cursor)


def _heard_of(turn: Turn) -> list[Step | Said]:
    passages = turn.passages()
    if quiet.is_quiet(passages):
        return [entry for entry in turn.record if isinstance(entry, Step)]
    unfinished = passages[sum(isinstance(entry, Said) for entry in turn.record) :]
    return [*turn.record, *unfinished]


@dataclass(kw_only=True)
class RunOutcomes(Outcomes):
    on_end: OnRunEnd

    def __post_init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._ended: list[tuple[Turn, TurnEnded]] = []
        self._goal: GoalBlocked | None = None

    @property
    def holds_turns(self) -> bool:
        return bool(self._ended)

    def stopped(self) -> None:
        self.on_end(self.replies, RunEnd(outcome="aborted"))

    def fail(self, batch: Sequence[Work], notice: str) -> None:
        """Work that has a run id has been with DSH."""
        is_untouched = not any(work.run_id for work in batch)
        end = RunEnd(outcome="error", failure=notice, notice=notice, may_be_repeated=is_untouched)
        with self.store.transaction():
            if self.queue.move(batch, "done"):
                self.on_end(self.replies, replace(end, is_by_hand=_is_by_hand(batch)))

    def skip(self, batch: Sequence[Work], outcome: str, cause: str = "") -> None:
        notice = wording.jobs.held_up() if outcome == "limited" else wording.jobs.not_started(cause)
        with self.store.transaction():
            self.queue.move(batch, "done")
            self.on_end(self.replies, RunEnd(outcome=outcome, failure=outcome, notice=notice))

    def taken_back(self, is_redo: bool) -> None:
        """Its result no longer holds, which the job's next run and the chat's agent must know."""
        (chat_id, thread_id, job_id), now = self.replies.address, time.time()
        words = briefing.run_taken_back(is_redo)
        chat = self.store.conversations.id_of(Address(chat_id, thread_id))
        self.store.news.add(chat, news.Item(str(self.scope().job_label), now, words))
        if last := self.store.jobs.last_result(job_id):
            self.store.jobs.set_result(job_id, f"{words}\n{last[0]}", last[1])

    def goal_blocked(self, session_id: str, goal: GoalBlocked) -> None:
        self._goal = goal

    async def deliver(
        self, session_id: str, turn: Turn, end: TurnEnded, background: Background, live: LiveView
    ) -> None:
        """The cursor stays, so that after a crash the whole run is read again."""
        self._ended.append((turn, end))
        if turn.prompt_ids and (exchange := self.recorder.exchange_of(turn, self._prompts_of(turn))):
            self.recorder.keep(exchange)

    async def conclude(self, session_id: str, cut_short: str | None, ended: Background) -> None:
        if not self._ended:
            return
        (turn, end), goal = as_one(self._ended), self._goal
        reasons = quiet.reasons(self._ended[-1][0].passages())
        self.forget()
        end = replace(end, kind=cut_short, failure=None) if cut_short else end
        prompts, passages = self._prompts_of(turn), turn.passages()
        notice = self._why_failed(turn, end, ended, goal) if prompts else None
        is_whole = end.kind == "completed" and not notice
        speaks = bool(passages)
        answer, exchange = Answer.of(passages), self.recorder.exchange_of(None)
        due_at = prompts[0].due_at if prompts else None
        heading = wording.jobs.heading(str(self.scope().job_label), time.time() - due_at if due_at else 0)
        writes = await self._answer_writes(session_id, answer, end, heading) if speaks else []
        recorded = await self.recorder.for_receipt(exchange, goes_on=False) if exchange else Changes()
        receipt, steps_file = await self._receipt(turn, end, answer.remarks, recorded)
        run = RunEnd(
            outcome=("sending" if speaks else "quiet") if is_whole else "error" if goal else end.kind,
            is_by_hand=_is_by_hand(prompts),
            failure=(end.failure.code if end.failure else end.kind) if notice else "",
            notice=notice or "",
            may_be_repeated=end.kind in ("error", "interrupted") and not (turn.used_tools or speaks),
            words=answer.source or reasons,
        )
        self._log(turn, end)
        with self.store.transaction():
            self.store.sessions.advance(session_id, end.cursor)
            self.queue.move(prompts, "done")
            if writes:
                card = self.store.cards.add(self.replies.conversation_id, RESULT_CARD, answer.source)
                self.replies.post(writes, card_id=card.id)
                run = replace(run, card_id=card.id)
            has_told = bool(prompts) and self.on_end(self.replies, run)
            buttons = review_buttons(exchange, recorded)
            if receipt and (writes or has_told or buttons):
                self._post_receipt(receipt if writes or has_told else heading + "\n" + receipt, buttons, "")
                self.replies.post(steps_file)

    def _why_failed(
        self, turn: Turn, end: TurnEnded, ended: Background, goal: GoalBlocked | None
    ) -> Text | str | None:
        if end.failure and not (project := self.scope().project).is_dir():
            return wording.jobs.cannot_run(ProjectUnfit(project))
        if end.failure:
            return wording.jobs.model_failed(end.failure)
        match end.kind:
            case "interrupted":
                return wording.jobs.interrupted(turn.used_tools)
            case "timeout":
                return wording.turns.timed_out(self.timeout_minutes, ended)
            case "max-tokens":
                return wording.turns.output_limit()
            case "blocked":
                return wording.turns.refused()
            case "completed" if goal:
                return wording.jobs.goal_not_reached()
        return None
