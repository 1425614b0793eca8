"""Telling where a git repository stands, without git."""

import os

from dsh_telegram.snapshots.descriptors import folder_at, read_if_there, real_folder
from dsh_telegram.snapshots.states import digest_of

_SMALL_FILE = 4096


def position_of(folder: int, folder_path: str) -> bytes:
    """A digest that changes when the folder's `.git` gets a commit or another HEAD."""
    # In a worktree or a submodule, `.git` is a file that names the real one.
    pointer = os.fsdecode(read_if_there(folder, ".git", _SMALL_FILE)).removeprefix("gitdir:").strip()
    named = os.path.normpath(f"{folder_path}/{pointer}" if not pointer.startswith("/") else pointer)
    try:
        with real_folder(named) if pointer else folder_at(folder, ".git") as repository:
            head = read_if_there(repository, "HEAD", _SMALL_FILE)
            return digest_of(head + _history(repository, head))
    except (OSError, ValueError):
        return b""


def _history(repository: int, head: bytes) -> bytes:
    try:
        with folder_at(repository, "logs") as logs:
            # Not its time: `git gc` writes the same log anew.
            return b"%d" % os.lstat("HEAD", dir_fd=logs).st_size
    except OSError:
        branch = os.fsdecode(head.removeprefix(b"ref:").strip())
        tip = b"" if ".." in branch else read_if_there(repository, branch, _SMALL_FILE)
        return tip + read_if_there(repository, "reftable/tables.list", _SMALL_FILE)
