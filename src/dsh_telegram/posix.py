"""What the running bridge needs of POSIX: file modes, signals, process groups and link-proof paths."""

import asyncio
import contextlib
import fcntl
import os
import secrets
import shutil
import signal
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

# A Ctrl-C then reaches the bridge alone, which stops its child in good order.
OWN_PROCESS_GROUP: dict[str, Any] = {"process_group": 0}


def make_private_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.chmod(0o700)


def is_private(path: Path) -> bool:
    return not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def write_private(path: Path, text: str) -> None:
    """Replace a file atomically and durably with one that only its owner can read."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def sync_to_disk(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def folder_inside(root: Path, names: Sequence[str], *, create: bool = False) -> Iterator[int]:
    """Descend by descriptor and follow no link, so that swapping one in at any moment gains nothing."""
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in names:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            parent = descriptor
            descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def replace_inside(root: Path, path: Path, content: BinaryIO, mode: int) -> None:
    """Put a file in place in one step. A link by its name is replaced, not followed."""
    draft = f".{secrets.token_hex(8)}.tmp"
    with folder_inside(root, path.relative_to(root).parts[:-1], create=True) as folder:
        try:
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
            ) as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fchmod(file.fileno(), mode)
                os.fsync(file.fileno())
            os.rename(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def is_locked(path: Path) -> bool:
    """With flock, by any process."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def remove_tree(path: Path) -> None:
    """Also one whose folders were made read-only, as Go's cache is. Nothing may still be writing in it."""
    for folder, names, _ in os.walk(path):
        for inner in (Path(folder, name) for name in names):
            if not inner.is_symlink():
                inner.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def open_inside(root: Path, path: Path) -> BinaryIO | None:
    """Open a regular file that really lies inside the root. None for anything else that exists."""
    real = Path(os.path.realpath(root / path))
    if root not in real.parents:
        return None
    with folder_inside(root, real.relative_to(root).parts[:-1]) as folder:
        # Opening a named pipe would otherwise wait for ever.
        descriptor = os.open(real.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None


def create_inside(root: Path, folder_name: str, name: str) -> BinaryIO:
    """Create a file in a folder of the root. Whatever has its name, a link too, raises `FileExistsError`."""
    with folder_inside(root, [folder_name], create=True) as folder:
        return os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb")


def on_stop_signal(callback: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, callback)


def kill_process_group(leader: int) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
