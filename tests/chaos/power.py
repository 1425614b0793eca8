"""What a power cut does to the database, beyond what SIGKILL does.

The hook in sitecustomize keeps the header of SQLite's WAL index as it was after the last synced commit.
"""

import struct
from pathlib import Path

_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_CHECKPOINTED_AT = 128


def _read(header):
    page_bytes, frames, salt = struct.unpack_from("=14xHI12x8s", header)
    return page_bytes, frames, salt


def cut(database):
    """Put a killed bridge's database back to its last sync. Returns whether that lost a commit."""
    wal, index, note = (Path(f"{database}-{suffix}") for suffix in ("wal", "shm", "synced"))
    if not (index.exists() and note.exists()):
        return False
    state = index.read_bytes()
    page_bytes, frames, salt = _read(state)
    _, synced, synced_salt = _read(note.read_bytes())
    # A checkpoint syncs the log first. After one the log starts over, with a new salt.
    (checkpointed,) = struct.unpack_from("=I", state, _CHECKPOINTED_AT)
    kept = max(checkpointed, synced if salt == synced_salt else 0)
    with wal.open("r+b") as file:
        file.truncate(_WAL_HEADER_BYTES + kept * (_FRAME_HEADER_BYTES + page_bytes))
    index.unlink()
    return kept < frames
