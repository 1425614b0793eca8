"""Carrying out queued work. What goes to DSH is marked as running first, so that it never runs twice."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from dsh_telegram import wording
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.asks import Typed
from dsh_telegram.conversation.conversation import Conversation
from dsh_telegram.conversation.joining import prompt_text
from dsh_telegram.conversation.skills import Skills, nearest
from dsh_telegram.conversation.work import DshCommand, ModelChoice, Prompt, Skill
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.store import Store

MAX_PROMPT_CHARACTERS = 200_000


def _reply_to(line: str, result: dict[str, Any] | None) -> str:
    if result is None:
        return wording.commands.missing(line)
    if result["kind"] == "error":
        return wording.problems.warning(wording.of_dsh.translated(result["text"]))
    return wording.of_dsh.translated(result.get("text") or "") or wording.commands.done()


class Handover:
    def __init__(
        self,
        store: Store,
        spool: Spool,
        skills: Skills,
        token: str,
        zone: ZoneInfo,
        conversation: Conversation,
    ) -> None:
        self._zone = zone
        self._store, self._spool, self._skills, self._token = store, spool, skills, token
        self._conversation, self._confinement = conversation, conversation.confinement
        self._replies, self._queue, self._session = (
            conversation.replies,
            conversation.queue,
            conversation.session,
        )

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, briefing.TOKEN_STAND_IN)

    def _images(self, batch: Sequence[Prompt]) -> list[dict[str, str]]:
        images = (image for work in batch for image in work.images)
        return [{"path": str(self._spool.path(name)), "mediaType": media_type} for name, media_type in images]

    def _most_characters(self, typed: str) -> int:
        """Of a text like this one."""
        if not (typed and (limits := self._session.limits)):
            return MAX_PROMPT_CHARACTERS
        bytes_each = len(typed.encode(errors="replace")) / len(typed)
        return min(MAX_PROMPT_CHARACTERS, int(limits.prompt_bytes / bytes_each))

    def _take(self, batch: Sequence[Prompt]) -> str | None:
        """Mark it as running, and return its text for the model. None: it has ended with a notice instead."""
        head, typed = batch[0], prompt_text(batch)
        self._queue.clear_reactions(batch)
        if all(work.failed for work in batch):
            # Each file has had its notice.
            if any(work.text for work in batch):
                self._queue.finish(batch, wording.files.caption_not_run())
            self._queue.move(batch, "done")
            return None
        if len(typed) > (most := self._most_characters(typed)):
            self._queue.finish(batch, wording.queue.too_long(most))
            return None
        text = self._without_token(typed)
        # Not the context, which may quote the agent.
        self._confinement.prompted("\n".join(work.text for work in batch))
        with self._store.transaction():
            self._conversation.follower.desk.user_is_back()
            self._queue.move(batch, "running", run_id=head.id)
            self._store.notes.fix_for(self._session.id)
            if not (head.tries or self._conversation.scope().own_project) and (
                title := briefing.title_of(head.summary)
            ):
                self._store.sessions.add_to_title(self._session.id, title)
            if text != typed and not head.tries:
                self._replies.say(wording.queue.token_withheld(), head.message_id)
        return text

    async def prompt(self, batch: Sequence[Prompt], joins_turn: bool) -> None:
        head = batch[0]
        if (text := self._take(batch)) is None:
            return
        if not joins_turn:
            self._queue.last_sender = head.sender_id
        if head.command == "goal":
            self._queue.move(batch[1:], "done")  # or a restart would run them as prompts
            result = await self._session.call("command", line=f"/goal {text}", images=self._images(batch))
            self._queue.finish([head], _reply_to("/goal", result), Rank.REPLY)
            return
        if joins_turn:
            passed = (
                work for work in self._queue.of("waiting") if work.kind == "follow_up" and work.id < head.id
            )
            text = f"{briefing.OVERTAKES}\n{text}" if any(work.files for work in passed) else text
        if not head.again and (news := self._store.news.take(self._replies.conversation_id, head.id)):
            text = briefing.with_news(text, news, self._zone)
        await self._send(batch, text, joins_turn)
        if joins_turn:
            self._queue.mark_joined(batch)
            if self._conversation.facts().is_asking:
                self._replies.say(wording.asks.card_comes_first(), head.message_id, rank=Rank.REPLY)

    async def _send(self, batch: Sequence[Prompt], text: str, joins_turn: bool) -> None:
        head, line = batch[0], f"/{batch[0].command}" if batch[0].command else None
        earlier = self._store.exchanges.get(head.again) if head.again else None
        again = earlier and {"sessionId": earlier.session_id, "ids": earlier.prompt_ids}
        sent = await self._session.call(
            "prompt",
            id=head.id,
            text=text,
            images=self._images(batch),
            steer=joins_turn,
            line=line,
            again=again,
        )
        for detail in dict.fromkeys(sent["refused"]):
            self._replies.say(wording.files.image_refused(detail), head.message_id)
        if line and (result := sent.get("result")) and result["kind"] == "success":
            self._replies.say(_reply_to(line, result), rank=Rank.REPLY)
        elif line:
            self._queue.finish(batch, _reply_to(line, sent.get("result")), Rank.REPLY)

    async def answer(self, batch: Sequence[Prompt]) -> None:
        if (text := self._take(batch)) is None:
            return
        if self._images(batch):
            await self._send(batch, text, joins_turn=True)  # an answer itself can hold only text
        else:
            self._queue.move(batch, "done")
        self._conversation.asks.answer(Typed(text, batch[0].summary))

    async def command(self, work: DshCommand) -> None:
        session, compacts = self._session, work.text == "/compact"
        self._confinement.prompted(work.text)
        self._conversation.follower.desk.user_is_back()
        self._queue.move([work], "running")
        self._queue.clear_reactions([work])
        before = await session.call("contextTokens") if compacts else 0
        result = await session.call("command", line=self._without_token(work.text))
        after = await session.call("contextTokens") if compacts else 0
        notice = wording.sessions.compacted(before, after) if after < before else _reply_to(work.text, result)
        self._queue.finish([work], notice, Rank.REPLY)

    async def choose_model(self, work: ModelChoice) -> None:
        harness, words = self._conversation.surroundings.harness, wording.sessions
        if model := await harness.model_named(work.text, self._session.model):
            notice = words.model_set(model, harness.rules.is_pinned, offers_efforts=False)
        else:
            notice = words.no_such_model(await harness.models())
        self._queue.clear_reactions([work])
        with self._store.transaction():
            if self._queue.finish([work], notice, Rank.REPLY) and model:
                self._session.choose_model(model)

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
