"""One chat or topic: a queue of work, and the task that takes it to the session in order."""

import asyncio
import time
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.chat import files_in
from dsh_telegram.chat.replies import Button, Replies
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.session import Session
from dsh_telegram.chat.timing import wait_for
from dsh_telegram.chat.work import (
    MAX_PROMPT_CHARACTERS,
    MAX_WAITING,
    STALE_AFTER_SECONDS,
    SWITCHES,
    Work,
    first_batch,
    prompt_text,
    seconds_to_hold,
)
from dsh_telegram.harness.events import Background
from dsh_telegram.harness.link import HarnessError, LinkClosed
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.inbox import State

IDLE_SECONDS = 900
OUTAGE_NOTICE_SECONDS = 8


class Conversation:
    def __init__(self, services: Services, address: Address) -> None:
        self.services, self.address = services, address
        self._store, self._inbox = services.store, services.store.inbox
        self._changed = asyncio.Event()
        self._changed_at = time.monotonic()
        self.replies = Replies(services, address)
        self.id = self.replies.conversation_id
        self.session = Session(services, self.replies, self.wake)
        self.last_queued: Work | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._wants_open = False
        self._opened = asyncio.Event()
        self._cannot_open = False
        services.tasks.create_task(self._run())

    def wake(self) -> None:
        self._changed_at = time.monotonic()
        self._changed.set()

    def work(self, state: State) -> list[Work]:
        return [Work.load(entry) for entry in self._inbox.of(self.id, state)]

    @property
    def is_working(self) -> bool:
        session = self.session
        return bool(not session.closing and (session.turn or session.background.total)) or bool(
            self._inbox.count(self.id, "running")
        )

    @property
    def waiting_count(self) -> int:
        return self._inbox.count(self.id, "waiting")

    def enqueue(self, entry_id: int, work: Work) -> None:
        """Turn an inbox entry into waiting work. Call it in a transaction."""
        waiting = self.waiting_count
        if waiting + self._inbox.count(self.id, "held") >= MAX_WAITING and work.kind not in SWITCHES:
            self._inbox.move([entry_id], "done")
            return self.replies.say(wording.queue_full(MAX_WAITING), work.message_id)
        if work.kind in SWITCHES:
            self._stop_live_work()
        joins_another = self.last_queued and work.follows(self.last_queued)
        must_wait = waiting or self.session.turn or self._inbox.count(self.id, "running")
        if not joins_another and (waiting if work.kind in SWITCHES else must_wait):
            work = replace(work, waited=True)
            self.replies.react(work.message_id, wording.WAITING_REACTION)
        self._inbox.enqueue(entry_id, self.id, work.dump())
        self.last_queued = work
        return self.try_again()

    def try_again(self) -> None:
        self._cannot_open = False
        self.wake()

    def warm_up(self) -> None:
        self._wants_open = True
        self.wake()

    async def opened(self) -> None:
        """Wait until the session is open, which may be never."""
        while not self.session.is_open:
            self._opened.clear()
            self.warm_up()
            await self._opened.wait()

    def stop(self) -> tuple[bool, Background, int] | None:
        """End everything. Returns whether a turn ran, what ran beside it, and how many messages waited."""
        dropped = [work for work in self.work("waiting") + self.work("held") if work.kind not in SWITCHES]
        if not (self.is_working or dropped):
            return None
        had_turn = bool(self.session.turn or self._inbox.count(self.id, "running"))
        background = self.session.background
        self._inbox.move([work.id for work in dropped], "done")
        self._clear_reactions(dropped)
        if self._fetching:
            self._fetching.cancel()
        self._stop_live_work()
        self.warm_up()
        return had_turn, background, len(dropped)

    def _stop_live_work(self) -> None:
        if running := self.work("running"):
            self._inbox.move([work.id for work in running], "done")
            self.session.role.on_outcome("aborted")
        if running or self.is_working:
            self.session.stop()

    def _clear_reactions(self, batch: list[Work]) -> None:
        for work in batch:
            if work.waited:
                self.replies.react(work.message_id, None)

    async def _run(self) -> None:
        while True:
            self._changed.clear()
            try:
                seconds = await self._step()
            except LinkClosed:
                seconds = 0.05  # the session hears of it too, and is recovered when DSH is back
            if seconds != 0:
                await wait_for(self._changed, seconds)

    async def _step(self) -> float | None:
        """Do one thing, from the state as it is now. Returns how long nothing more needs doing."""
        session = self.session
        if session.closing:
            return None
        queue = self.work("waiting")
        if self._set_aside_old(queue):
            return 0
        record = self._store.sessions.current(self.id)
        needs_recovery = bool(record and record.open and not session.is_open)
        if queue and queue[0].kind in SWITCHES and not needs_recovery:
            return await self._switch(queue[0])
        if not session.is_open:
            if self._cannot_open or not (queue or needs_recovery or self._wants_open):
                return None
            await self._open(is_awaited=bool(queue or self._inbox.count(self.id, "running")))
            return 0
        if queue:
            return await self._advance(queue)
        if self.is_working:
            return None
        session.end_activity()
        if (idle := time.monotonic() - self._changed_at) < IDLE_SECONDS:
            return IDLE_SECONDS - idle
        await session.close()
        return 0

    async def _open(self, is_awaited: bool) -> None:
        harness = self.services.harness
        if is_awaited and not self.address.job_id:
            self.replies.typing()
        while not harness.ready.is_set():
            await wait_for(harness.ready, OUTAGE_NOTICE_SECONDS)
            if harness.failure and (is_awaited or self.waiting_count):
                self.replies.say(wording.runtime_down(harness.failure))
                await harness.ready.wait()
        try:
            await self.session.open()
            self._opened.set()
        except LinkClosed:
            raise
        except HarnessError as error:
            self._give_up_opening(str(error))
        self._wants_open = False
        self._changed_at = time.monotonic()

    def _give_up_opening(self, reason: str) -> None:
        self._cannot_open = True
        self.services.health.report(f"A session cannot be opened: {reason}")
        queue, running = self.work("waiting"), self.work("running")
        switch = next((work for work in queue if work.kind in SWITCHES), None)
        with self._store.transaction():
            if switch:
                self._record_switch(switch)  # the user has already chosen, so it need not wait its turn
            elif queue or running:
                buttons = [[Button(wording.NEW, "new"), Button(wording.TRY_AGAIN, "retry")]]
                self.replies.card(wording.cannot_open(reason), buttons)

    async def _switch(self, work: Work) -> float | None:
        if self._inbox.count(self.id, "running") and self.session.is_open:
            return None
        if self.session.is_open:
            await self.session.close()
        else:
            self._record_switch(work)
        return 0

    def _record_switch(self, work: Work) -> None:
        with self._store.transaction():
            for orphan in self.work("running"):
                self._inbox.move([orphan.id], "done")
                self.replies.say(wording.INTERRUPTED, orphan.message_id)
            self._inbox.move([work.id], "done")
            if work.kind == "resume":
                self._store.sessions.select(self.id, work.session_id)
            else:
                self._store.sessions.start(self.id)
            if work.kind == "reset":
                self.session.choose_model(None)
            notices = {"new": wording.NEW_SESSION, "reset": wording.RESET_SESSION}
            self.replies.say(notices.get(work.kind) or wording.resumed(work.text))
        self._clear_reactions([work])
        self._cannot_open = False
        self.warm_up()

    async def _advance(self, queue: list[Work]) -> float | None:
        running = self.work("running")
        steer = (
            next((work for work in queue if work.kind == "steer"), None)
            if running or self.session.turn
            else None
        )
        batch = [steer] if steer else first_batch(queue)
        head = batch[0]
        if head.kind == "command":
            await self._run_command(head)
            return 0
        # Forwards arrive just after their comment, which is not held back for them.
        joins_turn = bool(steer or (running and head.forwarded and head.follows(running[-1])))
        if running and not joins_turn:
            return None
        self.session.show_activity()
        if any(work.attachment for work in batch):
            self._fetching = self.services.tasks.create_task(
                files_in.fetch(self.services, self.replies, batch)
            )
            await asyncio.wait([self._fetching])
            return 0
        if batch[-1] is queue[-1] and (seconds := seconds_to_hold(batch[-1], time.time())):
            return seconds
        if any(work.image and not work.image_checked for work in batch):
            await files_in.check_model_sees(self.services, self.replies, self.session.model, batch)
            return 0
        await self._hand_over(batch, joins_turn)
        return 0

    def _set_aside_old(self, queue: list[Work]) -> bool:
        expired = [work for work in queue if work.has_expired]
        # Time spent behind a long turn does not count: the user saw the message waiting.
        stale = [
            work
            for work in queue
            if work.sent_at
            and not work.confirmed
            and work.kind not in SWITCHES
            and max(work.received_at, self.services.started_at) - work.sent_at > STALE_AFTER_SECONDS
        ]
        if expired or stale:
            with self._store.transaction():
                self._inbox.move([work.id for work in expired], "done")
                for _ in expired:
                    self.session.role.on_outcome("missed")
                if ids := [work.id for work in stale]:
                    self._inbox.move(ids, "held")
                    texts = [work.text or (work.attachment or {}).get("name", "") for work in stale]
                    buttons = [
                        [Button(wording.RUN, "run_held", ids), Button(wording.DISCARD, "discard_held", ids)]
                    ]
                    self.replies.card(wording.stale_prompts(texts), buttons)
        return bool(expired or stale)

    async def _hand_over(self, batch: list[Work], steer: bool) -> None:
        head, ids = batch[0], [work.id for work in batch]
        text = prompt_text(batch)
        self._clear_reactions(batch)
        if all(work.failed for work in batch):
            self._inbox.move(ids, "done")
            return None
        if len(text) > MAX_PROMPT_CHARACTERS:
            return self._finish(batch, wording.prompt_too_long(MAX_PROMPT_CHARACTERS))
        spool = self.services.spool
        images = [
            {"path": str(spool.path(work.image)), "mediaType": work.image_type}
            for work in batch
            if work.image
        ]
        self._inbox.move(ids, "running", run_id=head.id)
        try:
            for reason in await self.session.call(
                "prompt", id=head.id, text=text, images=images, steer=steer
            ):
                self.replies.say(wording.image_refused(reason), head.message_id)
        except LinkClosed:
            raise
        except HarnessError as error:
            self._finish(batch, wording.command_failed(str(error)))
        return None

    async def _run_command(self, work: Work) -> None:
        """One of DSH's own. Like a prompt, it is marked first and so never runs twice."""
        self._inbox.move([work.id], "running")
        self._clear_reactions([work])
        compacts = work.text == "/compact"
        try:
            if compacts:
                self.session.show_activity()
            before = await self.session.call("contextTokens") if compacts else 0
            result = await self.session.call("command", line=work.text)
            after = await self.session.call("contextTokens") if compacts else 0
        except LinkClosed:
            raise
        except HarnessError as error:
            return self._finish([work], wording.command_failed(str(error)))
        if result is None:
            return self._finish([work], wording.command_missing(work.text))
        if result["kind"] == "error":
            return self._finish([work], wording.command_failed(result["text"]))
        return self._finish(
            [work], wording.compacted(before, after) if after < before else result.get("text", wording.DONE)
        )

    def _finish(self, batch: list[Work], notice: str) -> None:
        with self._store.transaction():
            # Unless /stop got there first.
            if self._inbox.move([work.id for work in batch], "done"):
                self.replies.say(notice, batch[0].message_id)
                self.session.role.on_outcome("error")
