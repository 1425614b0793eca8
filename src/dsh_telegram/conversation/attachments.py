"""Getting a prompt's attachments ready. What became of each is stored, so that a restart repeats nothing."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.containment import contained
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.work import Prompt
from dsh_telegram.files.incoming import Fetched, Fetcher
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.models import Model
from dsh_telegram.reasons import FileProblem
from dsh_telegram.render.text import Text
from dsh_telegram.store import Store
from dsh_telegram.telegram.content import Attachment
from dsh_telegram.view.replies import Button, Replies

_DOWNLOADS_AT_ONCE = 10
_MODELS_OFFERED = 6


def _heard(fetched: Fetched) -> Text | str | None:
    if fetched.transcript:
        return wording.files.transcript(fetched.transcript)
    if not fetched.is_speech:
        return None
    return wording.files.no_transcriber() if fetched.transcript is None else wording.files.no_speech()


class Attachments:
    def __init__(
        self, store: Store, harness: Harness, fetcher: Fetcher, replies: Replies, queue: Queue
    ) -> None:
        self._store, self._harness, self._fetcher, self._replies, self._queue = (
            store,
            harness,
            fetcher,
            replies,
            queue,
        )

    async def fetch(self, batch: Sequence[Prompt], project: Path) -> None:
        pending = [(work, work.attachment) for work in batch if work.attachment]
        await asyncio.gather(*(self._fetch(*pair, project) for pair in pending[:_DOWNLOADS_AT_ONCE]))

    async def _fetch(self, work: Prompt, attachment: Attachment, project: Path) -> None:
        fail = partial(self._fail, work, attachment)
        with contained("Taking in a file", lambda: fail(wording.problems.failed_inside())):
            try:
                self._keep(work, attachment, await self._fetcher.fetch(attachment, project))
            except FileProblem as problem:
                fail(wording.files.not_taken_in(attachment.name, problem))

    def _keep(self, work: Prompt, attachment: Attachment, fetched: Fetched) -> None:
        notes = []
        if fetched.transcript is not None:
            notes.append(
                briefing.heard(fetched.transcript, attachment.kind != "audio" and not work.forwarded)
            )
        if fetched.saved:
            notes.append(briefing.file_saved(str(fetched.saved)))
        note, image, image_type = "\n".join(notes), fetched.image, attachment.media_type
        with self._store.transaction():
            self._queue.revise(
                work, lambda now: replace(now, attachment=None, note=note, image=image, image_type=image_type)
            )
            if notice := _heard(fetched):
                self._replies.say(notice, work.message_id)

    def _fail(self, work: Prompt, attachment: Attachment, notice: str) -> None:
        note = briefing.file_lost(attachment.name)
        with self._store.transaction():
            self._queue.revise(work, lambda now: replace(now, attachment=None, note=note, failed=True))
            self._replies.say(notice, work.message_id, series="not taken in")

    async def check_model_sees(self, batch: Sequence[Prompt], model: Model) -> None:
        """DSH drops an image silently if the model is text-only, so the user must be told."""
        harness = self._harness
        sees = (await harness.model_info(model)).sees_images
        others = (
            [] if sees else [m for m in await harness.models() if (await harness.model_info(m)).sees_images]
        )
        ids, message_id = [work.id for work in batch], batch[0].message_id
        with self._store.transaction():
            for work in batch:
                self._queue.revise(work, lambda now: replace(now, image_checked=True))
            if others and self._queue.move(batch, "held"):
                offers = [
                    [Button(wording.files.use_model_button(m), "run_held_with", [ids, m.provider, m.name])]
                    for m in others[:_MODELS_OFFERED]
                ]
                buttons = [*offers, [Button(wording.files.without_image_button(), "run_held", ids)]]
                self._replies.card(wording.files.model_is_blind(model, True), buttons, reply_to=message_id)
            elif not sees and not others:
                self._replies.say(wording.files.model_is_blind(model, False), message_id)
