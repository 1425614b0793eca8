import asyncio
import io
import itertools
import struct
import subprocess
import sys
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dsh_telegram.files import images
from dsh_telegram.reasons import FileProblem, Reason
from tests.kit.images import picture, png


def shown(tmp_path, content):
    (copy := tmp_path / "copy").write_bytes(content)
    found = asyncio.run(images.Images().for_model(copy))
    pieces = [Image.open(io.BytesIO((tmp_path / name).read_bytes())) for name, _ in found]
    assert [media_type for _, media_type in found] == [Image.MIME[piece.format] for piece in pieces]
    return pieces


@pytest.mark.parametrize("format", ["png", "jpeg", "webp", "gif", "heif", "avif", "bmp", "tiff"])
def test_every_format_is_shown_in_one_that_the_model_takes(tmp_path, format):
    (piece,) = shown(tmp_path, picture(format, (120, 80), "red"))
    assert piece.format in ("PNG", "JPEG", "WEBP", "GIF")
    assert piece.size == (120, 80)
    assert piece.convert("RGB").getpixel((60, 40)) == pytest.approx((255, 0, 0), abs=8)


def test_an_image_that_is_fine_as_it_is_keeps_its_bytes(tmp_path):
    (copy := tmp_path / "copy").write_bytes(png(1170, 2532))
    assert asyncio.run(images.Images().for_model(copy)) == [("copy", "image/png")]


def test_a_long_screenshot_is_cut_from_top_to_bottom_at_full_width(tmp_path):
    Image.linear_gradient("L").resize((1170, 9000)).save(content := io.BytesIO(), "png")
    pieces = shown(tmp_path, content.getvalue())
    tops = [piece.getpixel((0, 0))[0] for piece in pieces]
    assert ({piece.width for piece in pieces}, len(pieces)) == ({1170}, 6)
    assert tops == sorted(set(tops))
    assert (tops[0], pieces[-1].getpixel((0, pieces[-1].height - 1))[0]) == (0, 255)


def test_a_photo_is_turned_upright_and_sixteen_bits_keep_their_shade(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.new("CMYK", (9000, 4000)).save(turned := io.BytesIO(), "jpeg", exif=exif)
    (piece,) = shown(tmp_path, turned.getvalue())
    assert piece.width < piece.height <= 8192
    Image.new("I;16", (40, 40), 0x8000).save(deep := io.BytesIO(), "tiff")
    assert shown(tmp_path, deep.getvalue())[0].getpixel((0, 0)) == (128, 128, 128)


def claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return png()[:12] + header + struct.pack(">I", zlib.crc32(header)) + png()[33:]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (claiming(9000, 9000), Reason.TOO_MANY_PIXELS),
        (claiming(60_000, 60_000), Reason.TOO_MANY_PIXELS),
        (claiming(1000, 9000), Reason.DAMAGED_IMAGE),
        (png()[:10], Reason.DAMAGED_IMAGE),
        (picture("heif")[:200], Reason.DAMAGED_IMAGE),
    ],
    ids=range(5),
)
def test_what_cannot_be_shown_has_its_reason(tmp_path, content, reason):
    with pytest.raises(FileProblem) as raised:
        shown(tmp_path, content)
    assert raised.value.reason is reason


@given(st.integers(1, 8000), st.integers(0, 60_000))
def test_the_pieces_cover_the_image(short, more):
    cuts = images.cuts(short, short + more)
    assert (cuts[0][0], cuts[-1][1]) == (0, short + more)
    assert len(cuts) <= images.MAX_PIECES
    assert all(start < next_start < end for (start, end), (next_start, _) in itertools.pairwise(cuts))


@pytest.mark.parametrize(
    ("size", "is_photo"),
    [
        ((1170, 2532), True),
        ((1500, 300), True),
        ((1280, 8000), False),
        ((1500, 50), False),
        ((6000, 5000), False),
    ],
)
def test_only_what_stays_legible_goes_as_a_photo(tmp_path, size, is_photo):
    (path := tmp_path / "copy").write_bytes(png(*size))
    assert images.is_good_photo(path) == is_photo


def test_the_bridge_loads_no_library_for_images_or_tex_until_it_needs_one():
    script = """
import sys, dsh_telegram.assembly
from dsh_telegram.view.replies import render_markdown
render_markdown("It costs **$5**.")
print(*{"PIL", "pillow_heif", "pylatexenc", "rapidfuzz", "aiogram", "tdjson"} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"\n"
