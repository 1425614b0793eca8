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
from dsh_telegram.conversation.work import File, Prompt
from dsh_telegram.files.incoming import Fetched, Fetcher
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.models import Model
from dsh_telegram.reasons import FileProblem
from dsh_telegram.render.text import Text
from dsh_telegram.store import Store
from dsh_telegram.view.replies import Button, Replies

_DOWNLOADS_AT_ONCE = 10
_MODELS_OFFERED = 6


def _note(file: File, fetched: Fetched, is_forwarded: bool) -> str:
    notes = []
    if fetched.transcript:
        is_own_voice = file.attachment.kind != "audio" and not (is_forwarded or file.is_quoted)
        notes.append(briefing.heard(fetched.transcript, is_own_voice))
    if fetched.saved:
        notes.append(briefing.file_saved(str(fetched.saved), file.is_quoted, len(fetched.images)))
    return "\n".join(notes)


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
        pending = [(work, file) for work in batch for file in work.unfetched]
        await asyncio.gather(*(self._fetch(*pair, project) for pair in pending[:_DOWNLOADS_AT_ONCE]))

    async def _fetch(self, work: Prompt, file: File, project: Path) -> None:
        name = file.attachment.name
        lost = partial(self._keep, work, file, replace(file, note=briefing.file_lost(name), failed=True))
        with contained("Taking in a file", lambda: lost(wording.problems.failed_inside())):
            try:
                fetched = await self._fetcher.fetch(file.attachment, project, may_be_there=file.is_quoted)
            except FileProblem as problem:
                lost(wording.files.not_taken_in(name, problem))
                return
            kept = replace(file, note=_note(file, fetched, work.forwarded), images=tuple(fetched.images))
            if fetched.problem:
                self._keep(work, file, kept, wording.files.only_saved(name, fetched.problem))
            else:
                is_news = fetched.transcript and not file.is_quoted
                self._keep(
                    work, file, kept, wording.files.transcript(fetched.transcript) if is_news else None
                )

    def _keep(self, work: Prompt, file: File, outcome: File, notice: Text | str | None) -> None:
        """The message may have been edited to another file meanwhile, which then stays to be fetched."""
        with self._store.transaction():
            self._queue.revise(
                work,
                lambda now: replace(
                    now, files=tuple(outcome if each == file else each for each in now.files)
                ),
            )
            if notice:
                self._replies.say(notice, work.message_id, series="not taken in" if outcome.failed else "")

    async def check_model_sees(self, batch: Sequence[Prompt], model: Model | None) -> None:
        """DSH drops an image silently if the model is text-only. With none, it is the desk's, and the plugin checks."""
        harness = self._harness
        sees = not model or (await harness.model_info(model)).sees_images
        others = (
            [] if sees else [m for m in await harness.models() if (await harness.model_info(m)).sees_images]
        )
        ids, message_id = [work.id for work in batch], batch[0].message_id
        with self._store.transaction():
            for work in batch:
                self._queue.revise(work, lambda now: replace(now, images_checked=True))
            if model and others and self._queue.move(batch, "held"):
                offers = [
                    [Button(wording.files.use_model_button(m), "run_held_with", [ids, m.provider, m.name])]
                    for m in others[:_MODELS_OFFERED]
                ]
                buttons = [*offers, [Button(wording.files.without_image_button(), "run_held", ids)]]
                self._replies.card(wording.files.model_is_blind(model, True), buttons, reply_to=message_id)
            elif model and not sees and not others:
                self._replies.say(wording.files.model_is_blind(model, False), message_id)
