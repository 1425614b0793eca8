"""Attachments on their way to the agent."""

import asyncio
import re
import shutil
from pathlib import Path

from dsh_telegram import posix, wording
from dsh_telegram.chat import briefing
from dsh_telegram.chat.replies import Button, Replies
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.voice import TranscriptionError
from dsh_telegram.chat.work import Work
from dsh_telegram.config.secrets import mask
from dsh_telegram.harness.models import Model
from dsh_telegram.health import backoff
from dsh_telegram.render.text import Text
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.api import HOSTED_DOWNLOAD_BYTES
from dsh_telegram.telegram.content import Attachment

FOLDER = "telegram-files"

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/webp", "image/gif")
_SPEECH_KINDS = ("voice", "audio", "video_note")
_DOWNLOAD_TRIES = 4
_DOWNLOADS_AT_ONCE = 10
_MODELS_OFFERED = 6
_STEM_BYTES, _SUFFIX_BYTES = 200, 30
_UNSAFE_IN_NAME = re.compile(r"[/\\\x00-\x1f\x7f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe_name(name: str) -> Path:
    path = Path(_UNSAFE_IN_NAME.sub("_", name).lstrip(" -").rstrip(" .") or "file")
    stem, suffix = path.stem.encode()[:_STEM_BYTES], path.suffix.encode()[:_SUFFIX_BYTES]
    return Path(stem.decode(errors="ignore") + suffix.decode(errors="ignore"))


async def fetch(services: Services, replies: Replies, batch: list[Work]) -> None:
    """Fetch attachments side by side. What became of each is stored, so that a restart repeats nothing."""
    pending = [(work, Attachment(**work.attachment)) for work in batch if work.attachment]
    await asyncio.gather(*(_fetch_one(services, replies, *pair) for pair in pending[:_DOWNLOADS_AT_ONCE]))


async def _fetch_one(services: Services, replies: Replies, work: Work, attachment: Attachment) -> None:
    def settle(notice: Text | str | None, **fields: object) -> None:
        with services.store.transaction():
            services.store.inbox.amend(work.id, attachment=None, **fields)
            if notice:
                replies.say(notice, work.message_id)

    def fail(notice: str) -> None:
        settle(notice, failed=True, note=briefing.file_lost(attachment.name))

    is_speech = attachment.kind in _SPEECH_KINDS
    if attachment.kind == "voice" and not services.transcriber.is_available:
        return fail(wording.NO_TRANSCRIBER)
    copy = services.spool.new_path()
    is_kept = False
    try:
        await _download(services, attachment.file_id, copy)
        notes = []
        notice: Text | str | None = None
        if is_speech and services.transcriber.is_available:
            transcript = await services.transcriber.transcribe(copy, attachment)
            notice = wording.transcript(transcript) if transcript else wording.NO_SPEECH
            if not transcript and attachment.kind == "voice":
                return fail(wording.NO_SPEECH)
            notes.append(briefing.heard(transcript, attachment.kind != "audio" and not work.forwarded))
        elif is_speech:
            notice = wording.NO_TRANSCRIBER
        if attachment.kind != "voice":
            saved = await asyncio.to_thread(_save, copy, services.settings.cwd, attachment.name)
            notes.append(briefing.file_saved(str(saved)))
        # DSH reads an image from our copy, which the agent cannot swap for a link.
        is_kept = attachment.media_type in _IMAGE_TYPES
        return settle(
            notice,
            note="\n".join(notes),
            image=copy.name if is_kept else None,
            image_type=attachment.media_type,
        )
    except errors.TooBig:
        return fail(wording.download_too_big(attachment.name, HOSTED_DOWNLOAD_BYTES))
    except (errors.TelegramError, TranscriptionError, OSError) as error:
        reason = mask(getattr(error, "strerror", None) or str(error))
        services.health.report(f"An attachment could not be taken in: {reason}")
        return fail(wording.download_failed(attachment.name, reason))
    finally:
        if not is_kept:
            copy.unlink(missing_ok=True)


async def _download(services: Services, file_id: str, target: Path) -> None:
    broken = 0
    for delay in backoff():
        try:
            return await services.api.download(file_id, target)
        except errors.Flood as flood:
            delay = flood.seconds
        except errors.NotSent as error:
            # An outage: a notice could not arrive any sooner than the file.
            services.health.report(f"A download failed: {error}")
        except errors.OutcomeUnknown:
            if (broken := broken + 1) == _DOWNLOAD_TRIES:
                raise
        await asyncio.sleep(delay)
    return None


def _save(source: Path, workspace: Path, name: str) -> Path:
    try:
        file, path = posix.create_inside(workspace, FOLDER, safe_name(name))
    except (NotADirectoryError, FileExistsError):
        raise OSError(wording.not_a_real_folder(FOLDER)) from None
    with file, source.open("rb") as content:
        shutil.copyfileobj(content, file)
    return path


async def check_model_sees(services: Services, replies: Replies, model: Model, batch: list[Work]) -> None:
    """DSH drops an image silently if the model is text-only, so the user must be told."""
    harness, inbox = services.harness, services.store.inbox
    sees = (await harness.model_info(model)).sees_images
    others = [] if sees else [m for m in await harness.models() if (await harness.model_info(m)).sees_images]
    ids = [work.id for work in batch]
    with services.store.transaction():
        for id in ids:
            inbox.amend(id, image_checked=True)
        if others and inbox.move(ids, "held"):
            offers = [
                [Button(wording.use_model(m), "run_held_with", [ids, m.provider, m.name])] for m in others
            ]
            buttons = [*offers[:_MODELS_OFFERED], [Button(wording.WITHOUT_IMAGE, "run_held", ids)]]
            replies.card(wording.model_is_blind(model, True), buttons, reply_to=batch[0].message_id)
        elif not sees and not others:
            replies.say(wording.model_is_blind(model, False), batch[0].message_id)
