"""Carrying out queued work. What goes to DSH is marked as running first, so that it never runs twice."""

from collections.abc import Sequence
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.session import Session
from dsh_telegram.conversation.skills import Skills, nearest
from dsh_telegram.conversation.work import DshCommand, Prompt, Skill, Switch, prompt_text
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.store import Store
from dsh_telegram.view.replies import Replies

MAX_PROMPT_CHARACTERS = 200_000


class Handover:
    def __init__(
        self,
        store: Store,
        spool: Spool,
        skills: Skills,
        token: str,
        replies: Replies,
        queue: Queue,
        session: Session,
        confinement: Confinement,
    ) -> None:
        self._store, self._spool, self._skills, self._token = store, spool, skills, token
        self._replies, self._queue, self._session, self._confinement = replies, queue, session, confinement

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, briefing.TOKEN_STAND_IN)

    async def prompt(self, batch: Sequence[Prompt], joins_turn: bool) -> None:
        head, typed = batch[0], prompt_text(batch)
        self._queue.clear_reactions(batch)
        if all(work.failed for work in batch):
            self._queue.move(batch, "done")  # each has had its notice
            return
        if len(typed) > MAX_PROMPT_CHARACTERS:
            self._queue.finish(batch, wording.queue.too_long(MAX_PROMPT_CHARACTERS))
            return
        text = self._without_token(typed)
        images = [
            {"path": str(self._spool.path(w.image)), "mediaType": w.image_type} for w in batch if w.image
        ]
        # Not the context, which may quote the agent.
        self._confinement.prompted("\n".join(work.text for work in batch))
        with self._store.transaction():
            self._queue.move(batch, "running", run_id=head.id)
            if text != typed and not head.tries:
                self._replies.say(wording.queue.token_withheld(), head.message_id)
        for detail in await self._session.call(
            "prompt", id=head.id, text=text, images=images, steer=joins_turn
        ):
            self._replies.say(wording.files.image_refused(detail), head.message_id)

    async def command(self, work: DshCommand) -> None:
        session, compacts = self._session, work.text == "/compact"
        self._confinement.prompted(work.text)
        self._queue.move([work], "running")
        self._queue.clear_reactions([work])
        before = await session.call("contextTokens") if compacts else 0
        result = await session.call("command", line=self._without_token(work.text))
        after = await session.call("contextTokens") if compacts else 0
        if result is None:
            notice = wording.commands.missing(work.text)
        elif result["kind"] == "error":
            notice = wording.problems.warning(result["text"])
        elif after < before:
            notice = wording.sessions.compacted(before, after)
        else:
            notice = result.get("text") or wording.commands.done()
        self._queue.finish([work], notice, Rank.REPLY)

    async def look_up(self, batch: Sequence[Skill], project: Path) -> None:
        await self._skills.refresh(project, self._session.id)
        with self._store.transaction():
            for work in batch:
                self._resolve(work, project)

    def _resolve(self, work: Skill, project: Path) -> None:
        if skill := self._skills.find(project, work.name):
            if prompt := self._queue.revise(work, lambda now: now.as_prompt(skill.name)):
                self._queue.mark_waiting(prompt)
        elif work.is_for_us:
            meant = nearest(work.name, [work.nearest_command, *(self._skills.of(project) or [])])
            self._queue.finish(
                [work], wording.commands.unknown(work.name, meant), Rank.REPLY, "unknown command"
            )
        else:
            self._queue.move([work], "done")

    def switch(self, work: Switch) -> None:
        sessions, conversation_id = self._store.sessions, self._replies.conversation_id
        left = sessions.current(conversation_id)
        with self._store.transaction():
            for orphan in self._queue.of("running"):
                self._queue.finish([orphan], wording.turns.interrupted())
            self._queue.move([work], "done")
            if work.kind == "resume":
                sessions.select(conversation_id, work.session_id)
                self._replies.say(wording.sessions.resumed(work.text))
            elif work.kind == "reset":
                sessions.start(conversation_id)
                self._session.choose_model(None)
                self._replies.say(wording.sessions.reset())
            else:
                sessions.start(conversation_id)
                self._replies.say(wording.sessions.started())
        self._queue.clear_reactions([work])
        if left:
            self._confinement.discard(left.id)
        self._session.unblock()
        self._session.want()
