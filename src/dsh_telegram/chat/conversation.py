"""One chat or topic, and the task that takes its work to its session in order."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterator

from dsh_telegram import wording
from dsh_telegram.chat import files_in, handover
from dsh_telegram.chat.queue import Queue
from dsh_telegram.chat.replies import Button, Replies
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.session import Session
from dsh_telegram.chat.timing import wait_for
from dsh_telegram.chat.work import SWITCHES, Work, first_batch, seconds_to_hold
from dsh_telegram.errors import Fatal
from dsh_telegram.harness.events import Background
from dsh_telegram.harness.link import HarnessError, LinkClosed
from dsh_telegram.store.conversations import Address

log = logging.getLogger(__name__)

IDLE_SECONDS = 900
OUTAGE_NOTICE_SECONDS = 8


def notice_of(error: Exception) -> str:
    """For a failure that ends one piece of work, and must not end the bridge."""
    if isinstance(error, HarnessError):
        return wording.command_failed(str(error))
    log.error("A message could not be handled.", exc_info=error)
    return wording.FAILED_INSIDE


class Conversation:
    def __init__(self, services: Services, address: Address) -> None:
        self.services, self.address = services, address
        self._store = services.store
        self._changed = asyncio.Event()
        self._changed_at = time.monotonic()
        self.replies = Replies(services, address)
        self.id = self.replies.conversation_id
        self.queue = Queue(services, self.replies)
        self.session = Session(services, self.replies, self.queue, self.wake)
        self._fetching: asyncio.Task[None] | None = None
        self._opened = asyncio.Event()
        self._wants_open = self._cannot_open = False
        self._places_kept = 0
        services.tasks.create_task(self._run())

    @property
    def is_working(self) -> bool:
        session = self.session
        has_own_work = not session.closing and (session.turn or session.background.total)
        return bool(has_own_work or self.queue.count("running"))

    @property
    def _has_turn(self) -> bool:
        return bool(self.session.turn or self.queue.count("running"))

    def wake(self) -> None:
        self._changed_at = time.monotonic()
        self._changed.set()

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

    def enqueue(self, entry_id: int, work: Work) -> None:
        """Call it in a transaction."""
        is_switch = work.kind in SWITCHES
        if is_switch and self.is_working:
            self._stop_live_work()
        self.queue.add(entry_id, work, is_busy=not is_switch and self._has_turn)
        self.try_again()

    @contextlib.contextmanager
    def keeping_place(self) -> Iterator[None]:
        """Let nothing later start while it is being decided whether an entry is work."""
        self._places_kept += 1
        try:
            yield
        finally:
            self._places_kept -= 1
            self.wake()

    def stop(self) -> tuple[bool, Background, int] | None:
        """End everything. Returns whether a turn ran, what ran beside it, and how many messages waited."""
        dropped = self.queue.drop_waiting()
        stopped = (self._has_turn, self.session.background, dropped) if self.is_working or dropped else None
        if self._fetching:
            self._fetching.cancel()
        if self.session.is_open:
            self.warm_up()
        self._stop_live_work()
        return stopped

    def _stop_live_work(self) -> None:
        if self.queue.move(self.queue.of("running"), "done"):
            self.session.role.on_outcome("aborted")
        # Even if nothing seems to run: a subagent that has just finished is about to wake a turn.
        self.session.stop()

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
        waiting = self.queue.of("waiting")
        if self._skip_expired(waiting) or self.queue.hold_stale(waiting):
            return 0
        waiting = [] if self._places_kept else waiting
        needs_recovery = not session.is_open and self._was_cut_off()
        if waiting and waiting[0].kind in SWITCHES and not needs_recovery:
            return await self._switch(waiting[0])
        if not session.is_open:
            if self._cannot_open or not (waiting or needs_recovery or self._wants_open):
                return None
            await self._open(is_awaited=bool(waiting or self.queue.count("running")))
            return 0
        if waiting:
            return await self._advance(waiting)
        if self.is_working:
            return None
        session.end_activity()
        if (idle := time.monotonic() - self._changed_at) < IDLE_SECONDS:
            return IDLE_SECONDS - idle
        await session.close()
        return 0

    def _was_cut_off(self) -> bool:
        record = self._store.sessions.current(self.id)
        return bool((record and record.open) or self.queue.count("running"))

    def _skip_expired(self, waiting: list[Work]) -> bool:
        if expired := [work for work in waiting if work.has_expired]:
            with self._store.transaction():
                self.queue.move(expired, "done")
                self.session.role.on_outcome("missed")
        return bool(expired)

    async def _open(self, is_awaited: bool) -> None:
        harness = self.services.harness
        if is_awaited and not self.address.job_id:
            self.replies.typing()
        while not harness.ready.is_set():
            await wait_for(harness.ready, OUTAGE_NOTICE_SECONDS)
            if harness.failure and (is_awaited or self.queue.count("waiting")):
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
        waiting = self.queue.of("waiting")
        if switch := next((work for work in waiting if work.kind in SWITCHES), None):
            self._record_switch(switch)  # the user has already chosen, so it need not wait its turn
        elif waiting or self.queue.count("running"):
            buttons = [Button(wording.NEW, "new"), Button(wording.TRY_AGAIN, "retry")]
            self.replies.card(wording.cannot_open(reason), [buttons])

    async def _switch(self, work: Work) -> float | None:
        if not self.session.is_open:
            self._record_switch(work)
        elif self.queue.count("running"):
            return None
        else:
            await self.session.close()
        return 0

    def _record_switch(self, work: Work) -> None:
        with self._store.transaction():
            for orphan in self.queue.of("running"):
                self.queue.finish([orphan], wording.INTERRUPTED)
            self.queue.move([work], "done")
            if work.kind == "resume":
                self._store.sessions.select(self.id, work.session_id)
            else:
                self._store.sessions.start(self.id)
            if work.kind == "reset":
                self.session.choose_model(None)
            notices = {"new": wording.NEW_SESSION, "reset": wording.RESET_SESSION}
            self.replies.say(notices.get(work.kind) or wording.resumed(work.text))
        self.queue.clear_reactions([work])
        self._cannot_open = False
        self.warm_up()

    async def _advance(self, waiting: list[Work]) -> float | None:
        running = self.queue.of("running")
        steers = [work for work in waiting if work.kind == "steer" and (running or self.session.turn)]
        batch = steers[:1] or first_batch(waiting)
        head = batch[0]
        # Forwards arrive just after their comment, which is not held back for them.
        joins_turn = bool(steers or (running and head.forwarded and head.follows(running[-1])))
        if running and not joins_turn and head.kind != "command":
            return None
        try:
            return await self._work_on(batch, joins_turn, may_grow=batch[-1] is waiting[-1])
        except (LinkClosed, Fatal):
            raise
        except Exception as error:
            if self.queue.finish(batch, notice_of(error)):
                self.session.role.on_outcome("error")
            return 0

    async def _work_on(self, batch: list[Work], joins_turn: bool, may_grow: bool) -> float:
        """Take the batch one stage further. Whatever it waits for, the queue may change meanwhile."""
        if batch[0].kind == "command":
            await handover.command(self.services, self.queue, self.session, batch[0])
            return 0
        self.session.show_activity()
        if any(work.attachment for work in batch):
            await self._fetch(batch)
        elif may_grow and (seconds := seconds_to_hold(batch[-1], time.time())):
            return seconds
        elif any(work.image and not work.image_checked for work in batch):
            await files_in.check_model_sees(self.services, self.replies, self.session.model, batch)
        else:
            await handover.prompt(self.services, self.replies, self.queue, self.session, batch, joins_turn)
        return 0

    async def _fetch(self, batch: list[Work]) -> None:
        """In a task of its own, which /stop can cancel."""
        self._fetching = task = asyncio.create_task(files_in.fetch(self.services, self.replies, batch))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if not task.cancelled():
            task.result()
