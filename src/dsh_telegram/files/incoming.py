"""An attachment on its way from Telegram into a project."""

import asyncio
import contextlib
import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from dsh_telegram import posix
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.files.images import Images, is_image
from dsh_telegram.files.voice import Transcriber
from dsh_telegram.health import Health, backoff
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.api import HOSTED_DOWNLOAD_BYTES, Api
from dsh_telegram.telegram.content import Attachment, safe_name

FOLDER = "telegram-files"

_SPEECH_KINDS = ("voice", "audio", "video_note")
_PICTURE_TYPES = ("image/jpeg", "image/png", "image/webp", "image/gif", "image/heic", "image/heif")
_DOWNLOAD_TRIES = 3
_COMPARED_AT_ONCE = 2**16


@dataclass(slots=True)
class Fetched:
    saved: Path | None = None
    images: list[tuple[str, str]] = field(default_factory=list)  # each a name in the spool, and a media type
    transcript: str = ""
    problem: FileProblem | None = None  # why the agent has the file, but cannot see or hear it


class Fetcher:
    def __init__(self, api: Api, spool: Spool, transcriber: Transcriber, health: Health) -> None:
        self._api, self._spool, self._transcriber, self._health = api, spool, transcriber, health
        self._images = Images()

    async def fetch(self, attachment: Attachment, project: Path, may_be_there: bool) -> Fetched:
        """Raises `FileProblem` if the agent can have nothing of it. One that `may_be_there` is not saved twice."""
        is_voice = attachment.kind == "voice"
        if is_voice and not self._transcriber.is_available:
            raise FileProblem(Reason.NO_TRANSCRIBER)
        copy, fetched = self._spool.new_path(), Fetched()
        try:
            await self._download(attachment.file_id, copy)
            if is_voice:
                return Fetched(transcript=await self._hear(copy, attachment))
            fetched.saved = await asyncio.to_thread(_save, copy, project, attachment.name, may_be_there)
            try:
                if attachment.kind in _SPEECH_KINDS:
                    fetched.transcript = await self._hear(copy, attachment)
                else:
                    # DSH reads an image from our copy, which the agent cannot swap for a link.
                    fetched.images = await self._see(copy, attachment)
            except FileProblem as problem:
                fetched.problem = problem
            return fetched
        except errors.TooBig:
            raise FileProblem(Reason.TOO_BIG, limit=HOSTED_DOWNLOAD_BYTES) from None
        except errors.TooBigForServer:
            raise FileProblem(Reason.TOO_BIG_FOR_SERVER, limit=HOSTED_DOWNLOAD_BYTES) from None
        except errors.OutOfReach as error:
            raise FileProblem(Reason.OUT_OF_REACH, str(error)) from None
        except (errors.TelegramError, OSError) as error:
            failure = FileProblem.of(error)
            self._health.report(f"An attachment could not be taken in: {failure.detail}")
            raise failure from None
        finally:
            if copy.name not in dict(fetched.images):
                copy.unlink(missing_ok=True)

    async def _hear(self, copy: Path, attachment: Attachment) -> str:
        if not self._transcriber.is_available:
            raise FileProblem(Reason.NO_TRANSCRIBER)
        if not (transcript := await self._transcriber.transcribe(copy, attachment)):
            raise FileProblem(Reason.NO_SPEECH)
        return transcript

    async def _see(self, copy: Path, attachment: Attachment) -> list[tuple[str, str]]:
        if is_image(copy):
            return await self._images.for_model(copy)
        if attachment.media_type in _PICTURE_TYPES:
            raise FileProblem(Reason.DAMAGED_IMAGE)
        return []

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


def _save(source: Path, project: Path, name: str, may_be_there: bool) -> Path:
    wanted = Path(safe_name(name))
    if may_be_there and (earlier := _earlier_copy(source, project, wanted)):
        return earlier
    try:
        # The folder ignores itself, so that git add -A takes nothing from the chat.
        with (
            contextlib.suppress(FileExistsError),
            posix.create_inside(project, FOLDER, ".gitignore") as rules,
        ):
            rules.write(b"*\n")
        for candidate in _numbered(wanted):
            with (
                contextlib.suppress(FileExistsError),
                posix.create_inside(project, FOLDER, candidate) as file,
                source.open("rb") as content,
            ):
                shutil.copyfileobj(content, file)
                break
    except NotADirectoryError:
        raise FileProblem(Reason.NOT_A_FOLDER, FOLDER) from None
    return project / FOLDER / candidate


def _earlier_copy(source: Path, project: Path, name: Path) -> Path | None:
    with contextlib.suppress(OSError):  # the first number that is free ends it
        for candidate in _numbered(name):
            if not (file := posix.open_inside(project, Path(FOLDER, candidate))):
                break
            with file, source.open("rb") as content:
                if _have_same_bytes(file, content):
                    return project / FOLDER / candidate
    return None


def _have_same_bytes(one: BinaryIO, other: BinaryIO) -> bool:
    while (chunk := one.read(_COMPARED_AT_ONCE)) == other.read(_COMPARED_AT_ONCE):
        if not chunk:
            return True
    return False


def _numbered(name: Path) -> Iterator[str]:
    yield name.name
    yield from (f"{name.stem}-{number}{name.suffix}" for number in itertools.count(2))
