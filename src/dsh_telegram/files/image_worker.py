"""Converts one image and cuts it into pieces beside it. It prints their names and media types as JSON."""

import json
import math
import sys
from pathlib import Path

from PIL import Image, ImageOps

from dsh_telegram.files.images import MAX_PIXELS, TOO_BIG, cuts, format_of

# DSH scales anything larger down to this.
_PIECE_PIXELS, _PIECE_SIDE = 2048 * 2048, 8192
_PHOTOGRAPHS = ("jpeg", "heif", "avif")


def convert(path: Path) -> list[tuple[str, str]] | str:
    source = str(format_of(path))
    if source == "heif":
        from pillow_heif import register_heif_opener

        register_heif_opener(thumbnails=False)
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    try:
        image = Image.open(path, formats=[source])
    except Image.DecompressionBombError:
        return TOO_BIG
    if math.prod(image.size) > MAX_PIXELS:
        return TOO_BIG
    ImageOps.exif_transpose(image, in_place=True)
    format, (width, height), pieces = "jpeg" if source in _PHOTOGRAPHS else "png", image.size, []
    for number, (start, end) in enumerate(cuts(min(image.size), max(image.size))):
        box = (0, start, width, end) if height > width else (start, 0, end, height)
        piece = _scaled(image if end - start == max(image.size) else image.crop(box), format)
        target = path.with_name(f"{path.name}-{number}")
        piece.save(target, format, quality=90, compress_level=1)
        pieces.append((target.name, f"image/{format}"))
    return pieces


def _scaled(image: Image.Image, format: str) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256)  # a conversion would clip it to white
    mode = "RGBA" if format == "png" and image.has_transparency_data else "RGB"
    # A palette cannot be scaled smoothly. Any other mode is converted once it is small.
    image = image if image.mode in ("L", "RGB", "RGBA", "CMYK") else image.convert(mode)
    side = min(_PIECE_SIDE, max(image.size) * math.sqrt(_PIECE_PIXELS / math.prod(image.size)))
    image.thumbnail((side, side), reducing_gap=1)
    return image.convert(mode)


if __name__ == "__main__":
    print(json.dumps(convert(Path(sys.argv[1]))))
