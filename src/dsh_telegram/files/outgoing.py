"""A project's file on its way to the chat."""

import asyncio
import errno
import os
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.delivery.outgoing import MAX_CAPTION_UNITS, Outgoing
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.render.text import Text, as_text, utf16_length
from dsh_telegram.telegram.api import MEGABYTE
from dsh_telegram.telegram.content import safe_name
from dsh_telegram.view.replies import parts_of

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_MAX_PHOTO_BYTES = 10 * MEGABYTE


class Packer:
    def __init__(self, spool: Spool, limit: int) -> None:
        self._spool, self._limit = spool, limit

    async def pack(
        self, project: Path, name: str, thread_id: int, caption: str = "", *, as_photo: bool
    ) -> list[Outgoing]:
        """Copy a file as it is now, and return the writes that send the copy. Raises `FileProblem`."""
        try:
            path = Path(name).expanduser()
            copy = await asyncio.to_thread(copy_out, project, path, self._spool, self._limit)
        except (ValueError, RuntimeError):  # a null byte, or an unknown ~user
            raise FileProblem.of(FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))) from None
        except OSError as error:
            raise FileProblem.of(error) from None
        # Telegram has further rules for a photo's shape. If it refuses one, the sender makes it a document.
        is_photo = (
            as_photo and path.suffix.lower() in _PHOTO_SUFFIXES and copy.stat().st_size <= _MAX_PHOTO_BYTES
        )
        text = as_text(caption)
        fits = utf16_length(text.value) <= MAX_CAPTION_UNITS
        write = Outgoing(
            "photo" if is_photo else "document",
            text if fits else Text(),
            thread_id,
            file=copy.name,
            file_name=safe_name(path.name),
        )
        return (
            [write] if fits else [write, *Outgoing("message", thread_id=thread_id).in_parts(parts_of(text))]
        )


def copy_out(project: Path, path: Path, spool: Spool, limit: int) -> Path:
    source = posix.open_inside(project, path)
    if source is None:
        real = (project / path).resolve()
        raise FileProblem(
            Reason.FOLDER if real.is_relative_to(project) and real.is_dir() else Reason.OUTSIDE_PROJECT
        )
    with source, spool.writing() as copy:
        size = source.seek(0, 2)
        if not 0 < size <= limit:
            raise FileProblem(Reason.TOO_BIG if size else Reason.EMPTY, limit=limit)
        source.seek(0)
        # No further than the size just seen, in case the file is still growing.
        while chunk := source.read(min(MEGABYTE, size - copy.tell())):
            copy.write(chunk)
    return Path(copy.name)
