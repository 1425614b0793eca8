"""Drives a conversation: it gathers the facts, does one step, and keeps a failure to the work that caused it."""

import asyncio
import math
from collections.abc import Sequence
from functools import partial
from typing import assert_never

from dsh_telegram import wording
from dsh_telegram.containment import Tasks, contained
from dsh_telegram.conversation import state
from dsh_telegram.conversation.attachments import Attachments
from dsh_telegram.conversation.conversation import Conversation
from dsh_telegram.conversation.handover import Handover
from dsh_telegram.conversation.skills import Skills
from dsh_telegram.conversation.state import Activity, Phase, Plain, Step
from dsh_telegram.conversation.switching import COPY_ACTION, Switching
from dsh_telegram.conversation.work import DshCommand, ModelChoice, Prompt, ShellCommand, Switch, Work
from dsh_telegram.harness.errors import BridgeFailed, HarnessError, LinkClosed, ProjectUnfit, SessionInUse
from dsh_telegram.health import Health, backoff
from dsh_telegram.store.cards import Card
from dsh_telegram.store.conversations import SessionRecord
from dsh_telegram.timing import Deadline, wait_for
from dsh_telegram.view.live import Scene
from dsh_telegram.view.replies import Button

# The session hears of a lost link a moment after a call does.
_LOST_LINK_SECONDS = 0.05
# Timers stand still while a laptop sleeps, so the end of a day at its limit is looked for this often.
_MIDNIGHT_SECONDS = 30


class Runner:
    def __init__(
        self,
        conversation: Conversation,
        handover: Handover,
        switching: Switching,
        attachments: Attachments,
        skills: Skills,
        health: Health,
        tasks: Tasks,
        limit_seconds: float,
    ) -> None:
        self._conversation, self._handover, self._attachments = conversation, handover, attachments
        self._skills, self._health, self._tasks = skills, health, tasks
        self._session, self._queue, self._replies = (
            conversation.session,
            conversation.queue,
            conversation.replies,
        )
        self._switching = switching
        self._deadline = Deadline(limit_seconds, self._time_out)
        self._blocked_card: Card | None = None
        self._stepping = tasks.keep(partial(self._keep_stepping, conversation.bell.listener()))
        self._watching = tasks.keep(partial(self._keep_watching, conversation.bell.listener()))
        self._following = tasks.keep(conversation.follower.run)

    def wind_down(self) -> None:
        self._watching.cancel()
        self._conversation.live.clear()

    def retire(self) -> None:
        for task in (self._stepping, self._watching, self._following):
            task.cancel()

    async def _keep_stepping(self, changed: asyncio.Event) -> None:
        delays = backoff()
        while True:
            changed.clear()
            step: Step | None = None
            with contained("A step of a conversation", lambda: self._set_aside(step, None)):  # noqa: B023
                step = state.next_step(self._conversation.facts())
                if isinstance(step, state.Wait):
                    await wait_for(changed, step.seconds)
                else:
                    await self._attempt(step)
                delays = backoff()
                continue
            await asyncio.sleep(next(delays))

    async def _keep_watching(self, changed: asyncio.Event) -> None:
        """All that follows from the state and cannot wait for a step to end."""
        conversation = self._conversation
        while True:
            await wait_for(changed, _MIDNIGHT_SECONDS if conversation.brake.has_asked else math.inf)
            if not changed.is_set():
                conversation.bell.ring()
            changed.clear()
            facts, turn = conversation.facts(), conversation.follower.turn
            first = [work.id for work in facts.running[:1]]
            # One limit covers all the turns of a job's run.
            self._deadline.follow(first if facts.is_job else turn or first, state.counts_time(facts))
            if conversation.fetching and conversation.fetching[0] not in (work.id for work in facts.waiting):
                conversation.fetching[1].cancel()
            if facts.phase is not Phase.OPEN:
                conversation.shell.stop()
            self._follow_limit(facts)
            is_visible = state.shows_progress(facts) and conversation.scope().is_watched
            doing, subagents = state.activity(facts), conversation.follower.background.subagents
            scene = Scene(
                doing is Activity.ASKING, doing is Activity.BACKGROUND, facts.holds_calls, subagents
            )
            conversation.live.follow(turn, scene if is_visible else None)

    def _follow_limit(self, facts: state.Facts) -> None:
        conversation = self._conversation
        if facts.holds_calls and facts.phase is not Phase.OPEN:
            conversation.brake.let_go(may_call=False)
        elif facts.holds_calls and any(
            isinstance(work, Prompt) and work.expires_at for work in facts.running
        ):
            conversation.outcomes.skip(facts.running, "limited")  # a repeating job is not worth a question
            conversation.stop()
        else:
            conversation.brake.follow(state.is_paused(facts))

    def _time_out(self) -> None:
        self._conversation.follower.timed_out_with = self._conversation.follower.background
        self._session.dispose()

    async def _attempt(self, step: Step) -> None:
        try:
            await self._do(step)
        except LinkClosed:
            await asyncio.sleep(_LOST_LINK_SECONDS)  # what was running is recovered when DSH is back
        except HarnessError as error:
            self._set_aside(step, error)
        await asyncio.sleep(0)  # many steps wait for nothing, and a queue holds hundreds

    async def _do(self, step: Step) -> None:
        conversation, session = self._conversation, self._session
        match step:
            case Plain.OPEN:
                await session.open(self._after_replay)
                self._skills.may_differ(conversation.scope().project, session.id)
            case Plain.CLOSE:
                conversation.close()
            case Plain.END_RUN:
                session.dispose()
            case Plain.END_BACKGROUND:
                session.dispose()
                self._replies.say(wording.sandbox.background_ended())
            case Plain.TELL_OUTAGE:
                self._tell_outage()
            case Plain.BLOCK_ON_PROJECT:
                raise ProjectUnfit(conversation.scope().project)
            case state.Skip():
                outage = conversation.surroundings.harness.outage
                conversation.outcomes.skip(
                    step.batch, step.outcome, wording.problems.outage(outage) if outage else ""
                )
            case state.AskIfWanted():
                self._queue.ask_if_wanted(step.batch)
            case state.LookUp():
                await self._handover.look_up(step.batch, conversation.scope().project)
            case state.Fetch():
                self._start_fetching(step.batch)
            case state.CheckImages():
                is_attached = conversation.scope().is_attached
                await self._attachments.check_model_sees(step.batch, None if is_attached else session.model)
            case state.Send():
                self._drop_blocked_card()
                await self._handover.prompt(step.batch, step.joins_turn)
            case state.Answer():
                await self._handover.answer(step.batch)
            case ShellCommand() | ModelChoice() if conversation.scope().is_attached:
                self._switching.refuse(step)
            case ShellCommand():
                conversation.shell.start(step)
            case ModelChoice():
                await self._handover.choose_model(step)
            case DshCommand():
                await self._handover.command(step)
            case Switch():
                await self._switching.carry_out(step)
            case state.Wait():
                pass
            case _:
                assert_never(step)

    def _after_replay(self, record: SessionRecord) -> None:
        # DSH logs a prompt before the model sees it, so one that no turn has claimed has not run.
        scope, follower = self._conversation.scope(), self._conversation.follower
        claimed = follower.turn.prompt_ids if follower.turn else ()
        self._queue.put_back([work for work in self._queue.of("running") if work.run_id not in claimed])
        is_news = scope.is_watched and not (scope.is_attached or follower.stopped_unseen)
        if record.background and is_news:
            self._replies.say(wording.turns.background_lost(record.background))

    def _tell_outage(self) -> None:
        harness = self._conversation.surroundings.harness
        assert harness.outage
        self._conversation.told_outage_since = harness.down_since
        self._replies.say(wording.problems.runtime_down(harness.outage))

    def _start_fetching(self, batch: Sequence[Prompt]) -> None:
        """Beside the steps, since it may take minutes."""
        conversation = self._conversation

        def on_done(_: object) -> None:
            conversation.fetching = None
            conversation.bell.ring()

        task = self._tasks.start(partial(self._attachments.fetch, batch, conversation.scope().project))
        task.add_done_callback(on_done)
        conversation.fetching = batch[0].id, task

    def _set_aside(self, step: Step | None, error: HarnessError | None) -> None:
        """End the step's work with a notice. A step that has none blocks the session. No error means a bug."""
        if not (batch := state.work_of(step)):
            self._block(error or BridgeFailed())
        elif error:
            self._conversation.outcomes.fail(batch, wording.problems.warning(wording.problems.cause(error)))
        else:
            self._conversation.outcomes.fail(batch, wording.problems.failed_inside())

    def _block(self, reason: HarnessError) -> None:
        project = self._conversation.scope().project
        reason = reason if project.is_dir() else ProjectUnfit(project)
        self._session.block(reason)
        with wording.language.for_the_log():
            self._health.report(f"A session cannot be opened. {wording.problems.cause(reason)}")
        work: list[Work] = self._queue.of("waiting") + self._queue.of("running")
        if not work or any(isinstance(each, Switch) for each in work):
            return
        if self._conversation.scope().is_watched:
            self._drop_blocked_card()
            self._blocked_card = self._card_for(reason)
        else:
            self._conversation.outcomes.fail(work, wording.jobs.cannot_run(reason))

    def _card_for(self, reason: HarnessError) -> Card:
        words = wording.sessions
        way_out = (
            Button(wording.projects.button(), "projects")
            if isinstance(reason, ProjectUnfit)
            else Button(words.new_button(), "new")
        )
        copy = Button(wording.desk.copy_button(), COPY_ACTION, self._session.id)
        rows = [
            [copy] if isinstance(reason, SessionInUse) else [],
            [way_out, Button(words.try_again_button(), "retry")],
        ]
        return self._replies.card(words.blocked(reason), rows)

    def _drop_blocked_card(self) -> None:
        if self._blocked_card:
            self._replies.withdraw_card(self._blocked_card)
            self._blocked_card = None
