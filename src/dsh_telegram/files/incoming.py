"""An attachment on its way from Telegram into a project."""

import asyncio
import shutil
from dataclasses import dataclass
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.files.voice import Transcriber
from dsh_telegram.health import Health, backoff
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.api import HOSTED_DOWNLOAD_BYTES, Api
from dsh_telegram.telegram.content import Attachment, safe_name

FOLDER = "telegram-files"

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/webp", "image/gif")
_SPEECH_KINDS = ("voice", "audio", "video_note")
_DOWNLOAD_TRIES = 3


@dataclass(frozen=True, slots=True)
class Fetched:
    saved: Path | None
    image: str | None  # a name in the spool
    is_speech: bool
    transcript: str | None  # None if nothing listened


class Fetcher:
    def __init__(self, api: Api, spool: Spool, transcriber: Transcriber, health: Health) -> None:
        self._api, self._spool, self._transcriber, self._health = api, spool, transcriber, health

    async def fetch(self, attachment: Attachment, project: Path) -> Fetched:
        """Raises `FileProblem` if the agent can have nothing of it."""
        is_speech, is_voice = attachment.kind in _SPEECH_KINDS, attachment.kind == "voice"
        listens = is_speech and self._transcriber.is_available
        if is_voice and not listens:
            raise FileProblem(Reason.NO_TRANSCRIBER)
        copy, image = self._spool.new_path(), None
        try:
            await self._download(attachment.file_id, copy)
            transcript = await self._transcriber.transcribe(copy, attachment) if listens else None
            if is_voice and not transcript:
                raise FileProblem(Reason.NO_SPEECH)
            saved = None if is_voice else await asyncio.to_thread(_save, copy, project, attachment.name)
            # DSH reads an image from our copy, which the agent cannot swap for a link.
            image = copy.name if attachment.media_type in _IMAGE_TYPES else None
            return Fetched(saved, image, is_speech, transcript)
        except errors.TooBig:
            raise FileProblem(Reason.TOO_BIG, limit=HOSTED_DOWNLOAD_BYTES) from None
        except (errors.TelegramError, OSError) as error:
            problem = FileProblem.of(error)
            self._health.report(f"An attachment could not be taken in: {problem.detail}")
            raise problem from None
        finally:
            if not image:
                copy.unlink(missing_ok=True)

    async def _download(self, file_id: str, target: Path) -> None:
        broken = 0
        for delay in backoff():
            try:
                return await self._api.download(file_id, target)
            except errors.Unreachable as error:
                # An outage: a notice could not arrive any sooner than the file.
                self._health.report(f"A download failed: {error}")
            except (errors.Flood, errors.NotSent, errors.OutcomeUnknown) as error:
                if (broken := broken + 1) == _DOWNLOAD_TRIES:
                    raise
                delay = error.seconds if isinstance(error, errors.Flood) else delay
            await asyncio.sleep(delay)
        return None


def _save(source: Path, project: Path, name: str) -> Path:
    try:
        file, path = posix.create_inside(project, FOLDER, Path(safe_name(name)))
    except (NotADirectoryError, FileExistsError):
        raise FileProblem(Reason.NOT_A_FOLDER, FOLDER) from None
    with file, source.open("rb") as content:
        shutil.copyfileobj(content, file)
    return path
