"""A conversation's part of the inbox: what is let in, what is set aside, and what is dropped."""

from collections.abc import Iterable
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.chat.replies import Button, Replies
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.work import SWITCHES, Work
from dsh_telegram.store.inbox import State

MAX_WAITING = 200
STALE_AFTER_SECONDS = 3600
_MAX_TRIES = 5


class Queue:
    def __init__(self, services: Services, replies: Replies) -> None:
        self._services, self._replies = services, replies
        self._inbox, self._transaction = services.store.inbox, services.store.transaction
        self._conversation_id = replies.conversation_id
        self.last_added: Work | None = None

    def of(self, state: State) -> list[Work]:
        return [Work.load(entry) for entry in self._inbox.of(self._conversation_id, state)]

    def count(self, state: State) -> int:
        return self._inbox.count(self._conversation_id, state)

    def move(self, batch: Iterable[Work], state: State, run_id: int | None = None) -> int:
        return self._inbox.move([work.id for work in batch], state, run_id)

    def add(self, entry_id: int, work: Work, is_busy: bool) -> None:
        """Turn an inbox entry into waiting work. Call it in a transaction."""
        waiting = self.count("waiting")
        if waiting + self.count("held") >= MAX_WAITING and work.kind not in SWITCHES:
            self._inbox.move([entry_id], "done")
            self._replies.say(wording.queue_full(MAX_WAITING), work.message_id)
            return
        if (waiting or is_busy) and not (self.last_added and work.follows(self.last_added)):
            work = replace(work, waited=True)
            self._replies.react(work.message_id, wording.WAITING_REACTION)
        self._inbox.enqueue(entry_id, self._conversation_id, work.dump())
        self.last_added = work

    def clear_reactions(self, batch: Iterable[Work]) -> None:
        for work in batch:
            if work.waited:
                self._replies.react(work.message_id, None)

    def finish(self, batch: list[Work], notice: str) -> bool:
        """End work with a notice, unless /stop has ended it first."""
        with self._transaction():
            if was_open := bool(self.move(batch, "done")):
                self._replies.say(notice, batch[0].message_id)
        return was_open

    def drop_waiting(self) -> int:
        dropped = [work for work in self.of("waiting") + self.of("held") if work.kind not in SWITCHES]
        self.clear_reactions(dropped)
        return self.move(dropped, "done")

    def put_back(self, batch: Iterable[Work]) -> None:
        """DSH was given this work, but no turn took it. A command may have had its effect all the same."""
        with self._transaction():
            for work in batch:
                if work.kind == "command":
                    self.finish([work], wording.command_interrupted(work.text))
                elif work.tries + 1 >= _MAX_TRIES:
                    self.finish([work], wording.KEEPS_FAILING)
                else:
                    self._inbox.amend(work.id, tries=work.tries + 1)
                    self.move([work], "waiting")

    def hold_stale(self, waiting: list[Work]) -> bool:
        """Ask about old prompts before they run. Time spent in plain view, behind a long turn, does not count."""
        stale = [
            work
            for work in waiting
            if work.sent_at
            and not work.confirmed
            and work.kind not in SWITCHES
            and max(work.received_at, self._services.started_at) - work.sent_at > STALE_AFTER_SECONDS
        ]
        if ids := [work.id for work in stale]:
            texts = [work.text or (work.attachment or {}).get("name", "") for work in stale]
            buttons = [Button(wording.RUN, "run_held", ids), Button(wording.DISCARD, "discard_held", ids)]
            with self._transaction():
                self.move(stale, "held")
                self._replies.card(wording.stale_prompts(texts), [buttons])
        return bool(stale)

    def release(self, ids: list[int], run: bool) -> int:
        held = [work for work in self.of("held") if work.id in ids]
        for work in held:
            self._inbox.amend(work.id, confirmed=True, waited=True)
        return self.move(held, "waiting" if run else "done")
