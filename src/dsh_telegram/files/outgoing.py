"""A project's file on its way to the chat."""

import asyncio
from enum import Enum, auto
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.delivery.outgoing import MAX_CAPTION_UNITS, Kind, Outgoing
from dsh_telegram.delivery.spool import Spool
from dsh_telegram.files import images
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.render.text import Text, as_text, utf16_length
from dsh_telegram.telegram.api import MEGABYTE
from dsh_telegram.telegram.content import safe_name
from dsh_telegram.view.replies import parts_of


class Form(Enum):
    DOCUMENT = auto()  # the same bytes
    BEST = auto()  # a photo or a video, where it looks right as one
    IMAGE_ONLY = auto()


def _kind_of(copy: Path, form: Form) -> Kind:
    """If Telegram refuses a photo or a video all the same, the sender makes it a document."""
    if form is Form.IMAGE_ONLY and not images.is_image(copy):
        copy.unlink()
        raise FileProblem(Reason.NOT_AN_IMAGE)
    if form is Form.DOCUMENT:
        return "document"
    if images.format_of(copy) == "mp4":
        return "video"
    return "photo" if images.is_good_photo(copy) else "document"


class Packer:
    def __init__(self, spool: Spool, limit: int) -> None:
        self._spool, self._limit = spool, limit

    async def pack(
        self, project: Path, name: str, thread_id: int, caption: str, form: Form
    ) -> list[Outgoing]:
        """Copy a file as it is now, and return the writes that send the copy. Raises `FileProblem`."""
        try:
            path = Path(name).expanduser()
            copy = await asyncio.to_thread(copy_out, project, path, self._spool, self._limit)
        except (FileNotFoundError, NotADirectoryError, ValueError):  # the last, for a null byte
            raise FileProblem(Reason.MISSING) from None
        except OSError as error:
            raise FileProblem.of(error) from None
        text = as_text(caption)
        fits = utf16_length(text.value) <= MAX_CAPTION_UNITS
        kind = await asyncio.to_thread(_kind_of, copy, form)
        write = Outgoing(
            kind, text if fits else Text(), thread_id, file=copy.name, file_name=safe_name(path.name)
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
