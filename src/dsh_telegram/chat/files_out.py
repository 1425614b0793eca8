"""Workspace files on their way to the chat."""

import asyncio
from pathlib import Path

from dsh_telegram import posix, wording
from dsh_telegram.chat import briefing
from dsh_telegram.chat.replies import Replies
from dsh_telegram.chat.services import Services
from dsh_telegram.delivery.outgoing import MAX_CAPTION_UNITS, Outgoing
from dsh_telegram.render.text import Text, as_text, mend_surrogates, utf16_length
from dsh_telegram.telegram.api import MEGABYTE

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_MAX_PHOTO_BYTES = 10 * MEGABYTE


class CannotSend(Exception):
    """The message is for the chat."""


async def snapshot(
    services: Services, replies: Replies, name: str, caption: str = "", *, as_photo: bool
) -> list[Outgoing]:
    """Copy a file as it is now, and return the writes that send the copy."""
    try:
        path = Path(name).expanduser()
        copy = await asyncio.to_thread(_copy, services, path)
    except (OSError, ValueError, RuntimeError) as error:
        raise CannotSend(wording.not_sent(name, getattr(error, "strerror", None) or str(error))) from None
    # Telegram has further rules for a photo's shape. If it refuses one, the sender makes it a document.
    is_photo = as_photo and path.suffix.lower() in _PHOTO_SUFFIXES and copy.stat().st_size <= _MAX_PHOTO_BYTES
    text = as_text(caption)
    fits = utf16_length(text.value) <= MAX_CAPTION_UNITS
    write = Outgoing(
        "photo" if is_photo else "document",
        text if fits else Text(),
        replies.address.thread_id,
        file=copy.name,
        file_name=mend_surrogates(path.name),
    )
    return [write] if fits else [write, *replies.messages(text)]


def _copy(services: Services, path: Path) -> Path:
    source = posix.open_inside(services.settings.cwd, path)
    if source is None:
        raise ValueError(wording.NOT_IN_WORKSPACE)
    limit = services.api.max_upload_bytes
    with source, services.spool.writing() as copy:
        size = source.seek(0, 2)
        if not 0 < size <= limit:
            raise ValueError(wording.over_upload_limit(limit) if size else wording.EMPTY_FILE)
        source.seek(0)
        # No further than the size just seen, in case the file is still growing.
        while chunk := source.read(min(MEGABYTE, size - copy.tell())):
            copy.write(chunk)
    return Path(copy.name)


async def present(services: Services, replies: Replies, files: list[dict[str, str]]) -> str | None:
    """Send what the agent presents. Returns what it must be told, if some file was refused."""
    refusals = []
    for file in files:
        try:
            replies.post(
                await snapshot(services, replies, file["path"], file.get("description", ""), as_photo=True)
            )
        except CannotSend as refusal:
            replies.say(str(refusal))
            refusals.append(str(refusal))
    return briefing.not_presented(refusals, len(files)) if refusals else None
