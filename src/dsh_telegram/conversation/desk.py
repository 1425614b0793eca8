"""What a chat is told of the work that is done on its session at the computer, in DSH's own interface."""

from collections.abc import Callable
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.recorder import Recorder
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.harness import events
from dsh_telegram.harness.models import Model
from dsh_telegram.render.text import mend_surrogates
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import DeskState
from dsh_telegram.view.answer import Answer
from dsh_telegram.view.replies import Replies, render_markdown
from dsh_telegram.view.turn import Turn

_PROMPT_CHARACTERS, _ANSWER_CHARACTERS = 200, 1500


class Desk:
    def __init__(
        self, store: Store, replies: Replies, queue: Queue, recorder: Recorder, scope: Callable[[], Scope]
    ) -> None:
        self._store, self._replies, self._queue, self._recorder, self._scope = (
            store,
            replies,
            queue,
            recorder,
            scope,
        )
        self._session_id, self._state = "", DeskState()
        self.spoke_last = False  # so the turns that start by themselves are the desk's too
        self.standing: events.Standing | None = None

    def _change(self, state: DeskState) -> None:
        if state != self._state:
            self._store.sessions.set_desk(self._session_id, state)
            self._state = state

    def opening(self, session_id: str) -> None:
        self._session_id, self._state = session_id, self._store.sessions.desk(session_id)
        self.spoke_last, self.standing = bool(self._state.untold), None
        self._change(replace(self._state, is_handed_over=False))

    @property
    def has_the_session(self) -> bool:
        """It was handed over, so only work may open it again."""
        session = self._store.sessions.current(self._replies.conversation_id)
        return bool(session and self._store.sessions.desk(session.id).is_handed_over)

    @property
    def model(self) -> Model | None:
        return Model(self.standing.provider, self.standing.model) if self.standing else None

    @property
    def is_unseen(self) -> bool:
        """Whether the chat sees nothing of what goes on now."""
        return self.spoke_last and not self._scope().is_attached

    def follow(self, event: events.Entered | events.Standing) -> None:
        with self._store.transaction():
            if isinstance(event, events.Entered):
                self._store.sessions.entered(self._session_id, event.cursor)
                self._change(replace(self._state, entered_at=event.end))
                self.spoke_last = False
                return
            self.standing = event
            self._queue.last_sender = self._replies.address.chat_id  # so a message joins the desk's turn
            if event.permission != self._state.permission:
                self._replies.mention(wording.desk.permission(event.permission))
                self._change(replace(self._state, permission=event.permission))

    def prompted(self, turn: Turn, event: events.PromptTaken | events.ChatsNews | events.DeskPrompt) -> None:
        """What was going on when the chat came in is what it came for, and so counts as its own."""
        turn.has_chats_part |= not isinstance(event, events.DeskPrompt) or turn.start < self._state.entered_at
        self.spoke_last = turn.is_desks = not turn.has_chats_part

    def keep_for_later(self, turn: Turn, end: events.TurnEnded) -> None:
        state, said = self._state, Answer.of(turn.passages()).source
        if turn.desk_prompt is not None:
            prompt = wording.brief(mend_surrogates(turn.desk_prompt), _PROMPT_CHARACTERS)
            state = replace(state, untold=state.untold + 1, prompt=prompt, answer="")
        if said and state.untold:
            state = replace(state, answer=wording.desk.start_of(mend_surrogates(said), _ANSWER_CHARACTERS))
        with self._store.transaction():
            self._store.sessions.advance(self._session_id, end.cursor)
            if exchange := self._recorder.exchange_of(turn):
                self._recorder.keep(exchange)
            self._change(state)
        self._recorder.end_soon()

    def user_is_back(self) -> None:
        state, self.spoke_last = self._state, False
        if state.untold:
            with self._store.transaction():
                self._replies.mention(
                    wording.desk.meanwhile(state.untold, state.prompt, render_markdown(state.answer))
                )
                self._change(replace(state, untold=0, prompt="", answer=""))
