"""Knowing an image by its bytes, and making it fit for a model's eyes or for Telegram."""

import asyncio
import json
import math
import re
import sys
import warnings
from pathlib import Path
from subprocess import DEVNULL, PIPE

from dsh_telegram.reasons import FileProblem, Reason

MAX_PIXELS = 64_000_000
MAX_PIECES = 10
TOO_BIG = "too big"

_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
    "bmp": rb"BM.{4}\0{4}",
    "tiff": rb"II\*\0|MM\0\*",
    "heif": rb".{4}ftyp(?:hei[cxms]|hev[cx]|m[is]f1)",
    "avif": rb".{4}ftypavi[fs]",
    "mp4": rb".{4}ftyp(?:iso[m2-9]|mp4[12]|avc1|M4V )",
}
# What DSH takes as it is.
_MODEL_FORMATS = ("jpeg", "png", "gif", "webp")
_MODEL_SIDE, _MODEL_BYTES = 8192, 20 * 2**20
# DeepSeek scales an image to about 1.8 megapixels, and Telegram a photo to its long side. A phone's
# screenshot stays legible through both; what is longer than that does not.
_LONGEST_SHAPE, _ALWAYS_LEGIBLE_SIDE = 2.5, 1600
_PIECE_SHAPE, _OVERLAP = 1.5, 0.05
_PHOTO_FORMATS = ("jpeg", "png", "webp")
_PHOTO_SIDES, _PHOTO_SHAPE, _PHOTO_BYTES = 10_000, 20, 10 * 2**20
_WORKER_SECONDS = 60


def format_of(path: Path) -> str | None:
    """From its first bytes, so that no other file loads the image library."""
    with path.open("rb") as file:
        start = file.read(16)
    return next(
        (name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None
    )


def is_image(path: Path) -> bool:
    return format_of(path) not in (None, "mp4")


def _size_of(path: Path, format: str) -> tuple[int, int] | None:
    """The short and the long side, from the header alone. None if that is damaged, or has too many pixels."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        with Image.open(path, formats=[format]) as image:
            return min(image.size), max(image.size)
    except (OSError, ValueError, Image.DecompressionBombWarning, Image.DecompressionBombError):
        return None


def _is_legible(short: int, long: int) -> bool:
    return long <= max(_ALWAYS_LEGIBLE_SIDE, _LONGEST_SHAPE * short)


def is_good_photo(path: Path) -> bool:
    """Whether Telegram would take it as a photo, and not blur it."""
    format = format_of(path)
    if (
        format not in _PHOTO_FORMATS
        or path.stat().st_size > _PHOTO_BYTES
        or not (size := _size_of(path, format))
    ):
        return False
    short, long = size
    return _is_legible(short, long) and short + long <= _PHOTO_SIDES and long <= _PHOTO_SHAPE * short


def cuts(short: int, long: int) -> list[tuple[int, int]]:
    """Where each piece of an image starts and ends. They overlap, so that no line is only ever seen cut."""
    if _is_legible(short, long):
        return [(0, long)]
    number = min(MAX_PIECES, math.ceil(long / max(_ALWAYS_LEGIBLE_SIDE, _PIECE_SHAPE * short)))
    step = long / number
    return [(round(n * step), min(long, round((n + 1 + _OVERLAP) * step))) for n in range(number)]


def _suits_model(path: Path, format: str) -> bool:
    if (
        format not in _MODEL_FORMATS
        or path.stat().st_size > _MODEL_BYTES
        or not (size := _size_of(path, format))
    ):
        return False
    return _is_legible(*size) and size[1] <= _MODEL_SIDE


class Images:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def for_model(self, copy: Path) -> list[tuple[str, str]]:
        """The names and media types of what to show: this image, or pieces made beside it."""
        format = str(format_of(copy))
        if await asyncio.to_thread(_suits_model, copy, format):
            return [(copy.name, f"image/{format}")]
        async with self._one_at_a_time:
            reply = await self._convert(copy)
        if reply == TOO_BIG:
            raise FileProblem(Reason.TOO_MANY_PIXELS, limit=MAX_PIXELS)
        if not isinstance(reply, list):
            raise FileProblem(Reason.DAMAGED_IMAGE)
        return [(name, media_type) for name, media_type in reply]

    async def _convert(self, copy: Path) -> object:
        """In a process of its own, which gives its memory back, and alone dies of a file that breaks a decoder."""
        command = (sys.executable, "-P", "-m", "dsh_telegram.files.image_worker", str(copy))
        worker = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
        try:
            output, _ = await asyncio.wait_for(worker.communicate(), _WORKER_SECONDS)
            return None if worker.returncode else json.loads(output)
        except TimeoutError:
            return None
        finally:
            if worker.returncode is None:
                worker.kill()
                await worker.wait()
