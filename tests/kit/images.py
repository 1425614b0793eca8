import io
import struct
import zlib

import pillow_heif
from PIL import Image


def png(width=32, height=32, shade=0):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    pixels = zlib.compress((b"\0" + bytes([shade]) * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def picture(format, size=(64, 48), colour="teal"):
    pillow_heif.register_heif_opener()
    Image.new("RGB", size, colour).save(content := io.BytesIO(), format)
    return content.getvalue()


MP4 = b"\0\0\0\x18ftypisom\0\0\0\0isomavc1" + b"\0\0\0\x10mdat" + bytes(8)
