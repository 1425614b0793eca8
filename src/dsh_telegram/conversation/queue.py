"""A conversation's part of the inbox: what is let in, what is set aside, and what is dropped."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from dsh_telegram import wording
from dsh_telegram.containment import contained
from dsh_telegram.conversation.bell import Bell
from dsh_telegram.conversation.joining import follows
from dsh_telegram.conversation.work import DshCommand, Prompt, Skill, Switch, Work, dump, edited, load
from dsh_telegram.delivery.order import Rank
from dsh_telegram.store import Store
from dsh_telegram.store.inbox import Entry, State
from dsh_telegram.view.replies import Button, Replies

MAX_WAITING = 200
_ROOM_FOR_SWITCHES = 10  # a full queue must leave a way out
_MAX_TRIES = 5

W = TypeVar("W", bound=Work)


def _work_of(entry: Entry) -> Work:
    return load(entry.payload, entry.id, entry.received_at, entry.run_id)


class Queue:
    def __init__(self, store: Store, replies: Replies, bell: Bell) -> None:
        self._inbox, self._transaction, self._replies, self._bell = (
            store.inbox,
            store.transaction,
            replies,
            bell,
        )
        self._conversation_id = replies.conversation_id
        self._last_added: dict[int, Work] = {}  # by sender
        self.last_sender = 0  # of a prompt that went to DSH

    def of(self, state: State) -> list[Work]:
        found = []
        for entry in self._inbox.of(self._conversation_id, state):
            with contained("Reading queued work", partial(self._set_aside, entry)):
                found.append(_work_of(entry))
        return found

    def _set_aside(self, entry: Entry) -> None:
        with self._transaction():
            self._inbox.move([entry.id], "done")
            self._replies.say(wording.problems.failed_inside(), entry.message_id)

    def count(self, state: State) -> int:
        return self._inbox.count(self._conversation_id, state)

    def move(self, batch: Iterable[Work], state: State, run_id: int | None = None) -> int:
        if moved := self._inbox.move([work.id for work in batch], state, run_id):
            self._bell.ring()
        return moved

    def revise(self, work: W, change: Callable[[W], Work]) -> Work | None:
        """Change work as it is now: it may have been edited, or have ended, since it was read."""
        entry = self._inbox.unfinished(work.id)
        if not entry or not isinstance(current := _work_of(entry), type(work)):
            return None
        revised = change(current)
        self._inbox.set_payload(work.id, dump(revised))
        self._bell.ring()
        return revised

    def by_message(self, message_id: int) -> tuple[int, Work | None] | None:
        """A message's entry, and its work if that has not yet started."""
        if not (entry := self._inbox.by_message(self._conversation_id, message_id)):
            return None
        return entry.id, _work_of(entry) if entry.state in ("waiting", "held") else None

    def last_from(self, sender_id: int) -> Work | None:
        return self._last_added.get(sender_id)

    def waiting_from(self, sender_id: int) -> Work | None:
        """Someone's last message, if it still waits."""
        entry = (last := self.last_from(sender_id)) and self._inbox.unfinished(last.id)
        return _work_of(entry) if entry and entry.state == "waiting" else None

    def add(self, work: Work, is_busy: bool) -> None:
        """Turn an inbox entry into waiting work. Call it in a transaction."""
        waiting = self.count("waiting")
        limit = MAX_WAITING + _ROOM_FOR_SWITCHES if isinstance(work, Switch) else MAX_WAITING
        joined = max(0, self.count("running") - 1) if is_busy else 0
        if waiting + joined + self.count("held") >= limit:
            self._inbox.move([work.id], "done")
            self._replies.refuse_in_bulk(wording.queue.full(MAX_WAITING), work.message_id)
            return
        joins = is_busy and work.kind in ("follow_up", "steer")
        if (waiting or is_busy) and not (joins or follows(work, self.waiting_from(work.sender_id))):
            work = replace(work, waited=True)
            self.mark_waiting(work)
        self._inbox.enqueue(work.id, self._conversation_id, dump(work))
        self._last_added[work.sender_id] = work
        self._bell.ring()

    def swap(self, old: Work, new: Work) -> None:
        """For a message that was edited while it waited."""
        self.revise(old, lambda current: edited(current, new))

    def mark_waiting(self, work: Work) -> None:
        # Not yet for a skill, which may prove to be a typo, or another bot's command.
        if work.waited and not isinstance(work, Skill):
            self._replies.mark(work.message_id, wording.queue.WAITING_REACTION)

    def mark_joined(self, batch: Iterable[Work]) -> None:
        for work in batch:
            self._replies.react(work.message_id, wording.queue.JOINED_REACTION)

    def clear_reactions(self, batch: Iterable[Work]) -> None:
        for work in batch:
            if work.waited:
                self._replies.react(work.message_id, None)

    def finish(self, batch: Sequence[Work], notice: str, rank: Rank = Rank.ANSWER, series: str = "") -> bool:
        """End work with a notice, unless /stop has ended it first."""
        with self._transaction():
            if was_open := bool(self.move(batch, "done")):
                self._replies.say(notice, batch[0].message_id, rank=rank, series=series)
        return was_open

    def drop(self, batch: Sequence[Work]) -> int:
        """Returns the number of messages. A switch is still made, but with no first prompt."""
        switches = [work for work in batch if isinstance(work, Switch) and work.first_prompt]
        for switch in switches:
            self.revise(switch, Switch.without_prompt)
        dropped = [work for work in batch if not isinstance(work, Switch)]
        self.clear_reactions(dropped)
        return self.move(dropped, "done") + len(switches)

    def put_back(self, batch: Iterable[Work]) -> None:
        """DSH was given this work, but no turn took it. A command may have had its effect all the same."""
        with self._transaction():
            for work in batch:
                if isinstance(work, DshCommand) or (isinstance(work, Prompt) and work.command == "goal"):
                    self.finish([work], wording.commands.interrupted(work.summary))
                elif work.tries + 1 >= _MAX_TRIES:
                    self.finish([work], wording.queue.keeps_failing())
                else:
                    self.revise(work, lambda current: replace(current, tries=current.tries + 1))
                    self.move([work], "waiting")

    def ask_if_wanted(self, stale: Sequence[Work]) -> None:
        ids = [work.id for work in stale]
        buttons = [
            Button(wording.queue.run_button(), "run_held", ids),
            Button(wording.queue.discard_button(), "discard_held", ids),
        ]
        with self._transaction():
            self.move(stale, "held")
            self._replies.card(wording.queue.stale([work.summary for work in stale]), [buttons])

    def release(self, ids: list[int], run: bool) -> int:
        held = [work for work in self.of("held") if work.id in ids]
        for work in held:
            self.revise(work, lambda current: replace(current, confirmed=True, waited=True))
        return self.move(held, "waiting" if run else "done")
