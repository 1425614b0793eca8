"""Sessions in DSH's home folder: whether one is held, and removing them with their images. DSH has no call for it.

The layout is that of its packages session-persistence-jsonl and attachment-local.
"""

import io
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import zstandard

from dsh_telegram import posix

log = logging.getLogger(__name__)

# Inside a text its quotes would be escaped, so no message can look like these.
_IMAGE = re.compile(rb'"attachmentId":"sha256:([0-9a-f]{64})"')
_OTHERS_PROMPT = re.compile(rb'"rpcId":"(?!bridge:)')
_LOCK = "session.lock"
_UNREADABLE = (OSError, ValueError, zstandard.ZstdError)


@dataclass
class Removal:
    gone: list[str] = field(default_factory=list)
    adopted: list[str] = field(default_factory=list)  # someone has gone on with it in DSH itself


def is_held(home: Path, session_id: str) -> bool:
    """Whether any DSH has it open."""
    return any(posix.is_locked(project / session_id / _LOCK) for project in home.glob("sessions/*/"))


def _lines(folder: Path) -> Iterator[bytes]:
    """Of each of a session's logs: DSH keeps those of its earlier formats."""
    for path in folder.glob("session*.jsonl*"):
        with path.open("rb") as file:
            if path.suffix == ".zstd":
                yield from io.BufferedReader(
                    zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                )
            else:
                yield from file


def _header(folder: Path) -> dict[str, object]:
    try:
        return dict(json.loads(next(_lines(folder), b"{}")))
    except _UNREADABLE:
        return {}


def _images_in(folders: Iterable[Path]) -> set[bytes]:
    return {digest for folder in folders for line in _lines(folder) for digest in _IMAGE.findall(line)}


def remove(home: Path, session_ids: Iterable[str], owns_home: bool) -> Removal:
    """With their subagents. One that is open somewhere, or cannot be read, stays for now."""
    folders = {folder.name: folder for folder in home.glob("sessions/*/*")}
    children = defaultdict(list)
    for folder in folders.values():
        if (header := _header(folder)).get("origin") == "subagent":
            children[header.get("parentSession")].append(folder)

    def family_of(folder: Path) -> list[Path]:
        return [*(each for child in children[folder.name] for each in family_of(child)), folder]

    removal, doomed, images = Removal(), list[Path](), set[bytes]()
    for id in session_ids:
        family = family_of(folders[id]) if id in folders else []
        try:
            if any(posix.is_locked(folder / _LOCK) for folder in family):
                continue
            if family and any(map(_OTHERS_PROMPT.search, _lines(folders[id]))):
                removal.adopted.append(id)
                continue
            if held := _images_in(family):
                images |= held
                if owns_home:
                    _remove_scaled_images(home, folders[id])
        except _UNREADABLE as error:
            log.warning("An old session's log cannot be read, and is kept: %s", error)
            continue
        removal.gone.append(id)
        doomed += family
    # The images first: after a crash, only the logs could tell which they were.
    _remove_images(home, images, set(folders.values()) - set(doomed))
    for folder in doomed:
        posix.remove_tree(folder)
    return removal


def _remove_images(home: Path, images: set[bytes], remaining: set[Path]) -> None:
    """DSH keeps one copy of equal images, whichever sessions hold them."""
    try:
        unheld = images and images - _images_in(remaining)
    except _UNREADABLE as error:
        log.warning("A session's log cannot be read, so old images are kept: %s", error)
        return
    for digest in map(bytes.decode, unheld):
        (home / "attachments/v1/objects" / digest[:2] / digest).unlink(missing_ok=True)


def _remove_scaled_images(home: Path, session: Path) -> None:
    """Those made while it was in use. Nothing says whose they are, but DSH makes one again if it is needed."""
    first = float(str(_header(session).get("createdAt", "inf"))) / 1000
    last = max(path.stat().st_mtime for path in session.iterdir())
    for path in home.glob("cache/attachments/request-images/*/*"):
        if first <= path.stat().st_mtime <= last:
            path.unlink()
