"""What became of each run, what its chat is told of that, and whether the chat can be reached."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.conversation.runs import RunEnd
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.render.text import as_text, mend_surrogates
from dsh_telegram.schedule.book import JobBook, job_of
from dsh_telegram.schedule.job import Job
from dsh_telegram.schedule.standing import Sequel, after_run
from dsh_telegram.store import Store, news
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.jobs import JobRecord
from dsh_telegram.telegram.access import Access
from dsh_telegram.view.replies import Button, Replies

RUN_ACTION, DISMISS_ACTION = "job_run_missed", "job_dismiss"
KEPT_CHARACTERS = 8000
_DETAIL_CHARACTERS = 120


class Reports:
    def __init__(
        self, book: JobBook, store: Store, access: Access, replies: Callable[[Address], Replies]
    ) -> None:
        self._book, self._store, self._jobs, self._access, self._replies = (
            book,
            store,
            store.jobs,
            access,
            replies,
        )

    def on_end(self, replies: Replies, end: RunEnd) -> bool:
        """Call it in a transaction. Returns whether the chat was told of a failure."""
        if not (record := self._jobs.get(replies.address.job_id)):
            return False
        job, now = job_of(record), self._book.now()
        if end.outcome == "missed" and record.standing.attempts:
            # The time for another attempt passed while the computer was off, so the last one's cause stands.
            end = replace(end, outcome="error", notice=record.standing.detail)
        standing, sequel = after_run(record.standing, end, now, record.state == "active")
        detail = "" if end.card_id and not end.failure else as_text(end.notice or end.words).value
        standing = replace(
            standing,
            overlap_is_told=record.outcome == "overlapped",
            detail=wording.brief(mend_surrogates(detail), _DETAIL_CHARACTERS),
        )
        self._jobs.set_standing(job.id, standing)
        self._jobs.set_outcome(job.id, end.outcome, now)
        if end.card_id:
            self.note_words(job, end.words, end.card_id)
        self._book.look_again(job.id)
        if sequel is Sequel.TELL_FAILURE:
            self._tell_failure(replies, job, end)
        elif sequel is Sequel.TELL_RECOVERY:
            recovered = wording.jobs.recovered(job.label, record.standing.failures)
            (replies.mention if end.card_id else replies.say)(recovered)
        elif end.outcome == "quiet" and end.is_by_hand:
            replies.say(wording.jobs.nothing_to_report(job.label))
        return sequel is Sequel.TELL_FAILURE

    def note_words(self, job: Job, words: str, card_id: int) -> None:
        """They are on their way. The job's next run and the chat's agent are to know them."""
        # One more than is passed on, which shows that there was more.
        kept, now = mend_surrogates(words[: KEPT_CHARACTERS + 1]), self._book.now()
        self._jobs.set_result(job.id, kept, now)
        self._store.news.add(self._store.conversations.id_of(job.chat), news.Item(job.label, now, kept))
        if record := self._jobs.get(job.id):
            self._jobs.set_standing(job.id, replace(record.standing, card_id=card_id))

    def _tell_failure(self, replies: Replies, job: Job, end: RunEnd) -> None:
        words = wording.jobs
        buttons = [Button(words.run_again_button(), RUN_ACTION, job.id)]
        if not job.cron:
            buttons.append(Button(words.dismiss_button(), DISMISS_ACTION, [job.id]))
        text = words.failed(job.label, end.notice, is_repeating=bool(job.cron))
        replies.card(text, [buttons], rank=Rank.ANSWER)

    def tend(self) -> list[JobRecord]:
        """Bring the jobs up to date with the outbox, and return those that are left."""
        records = self._jobs.current()
        by_chat = defaultdict(list)
        for record in records:
            by_chat[record.definition["chat_id"]].append(record)
        changes = [self._follow_chat(chat_id, own) for chat_id, own in by_chat.items()]
        changes += map(self._follow_outcome, records)
        return self._jobs.current() if any(changes) else records

    def _follow_outcome(self, record: JobRecord) -> bool:
        """A one-off job is over once its result has arrived, or it had none."""
        outcome, once_at = self._delivery_of(record), record.definition.get("once_at")
        is_over = outcome in ("delivered", "quiet") and once_at and self._jobs.has_run(record.id, once_at)
        if outcome == record.outcome and not is_over:
            return False
        with self._store.transaction(synced=False):
            self._jobs.set_outcome(record.id, outcome, record.outcome_at)
            if is_over:
                self._book.set_state(record.id, "ended")
        return True

    def _delivery_of(self, record: JobRecord) -> str | None:
        if record.outcome not in ("sending", "undelivered") or not (card_id := record.standing.card_id):
            return record.outcome
        states = self._store.outbox.states_of_card(record.definition["chat_id"], card_id)
        if "pending" in states:
            return "sending"
        return "undelivered" if states or not self._store.cards.last_message(card_id) else "delivered"

    def _follow_chat(self, chat_id: int, records: Sequence[JobRecord]) -> bool:
        is_allowed = self._access.allows_chat(chat_id)
        is_heard = is_allowed and not self._store.outbox.is_closed(chat_id)
        if not (changed := [each for each in records if each.state == ("unheard" if is_heard else "active")]):
            return False
        with self._store.transaction():
            for record in changed:
                self._book.set_state(record.id, "active" if is_heard else "unheard")
            if not is_heard:
                with speaking_to(self._store, self._access.users[0]):
                    self._tell_owner(chat_id, changed, is_allowed)
        return True

    def _tell_owner(self, chat_id: int, paused: Sequence[JobRecord], is_allowed: bool) -> None:
        """It names no job, since their names are that chat's business."""
        owner = self._access.users[0]
        replies, ids = (
            self._replies(Address(owner)),
            [each.id for each in paused if each.definition.get("from_chat")],
        )
        if chat_id == owner:
            replies.say(wording.jobs.unheard_here())
            return
        buttons = [[Button(wording.jobs.delete_all_button(), DISMISS_ACTION, ids)]] if ids else []
        text = wording.jobs.unheard(self._access.current_id(chat_id), len(paused), is_allowed)
        replies.card(text, buttons, rank=Rank.ANSWER)
