"""What the running bridge needs of POSIX: file modes, signals, process groups and link-proof paths."""

import asyncio
import contextlib
import os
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
def _folder_inside(root: Path, names: Sequence[str]) -> Iterator[int]:
    """Descend by descriptor and follow no link, so that swapping one in at any moment gains nothing."""
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in names:
            parent = descriptor
            descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def open_inside(root: Path, path: Path) -> BinaryIO | None:
    """Open a regular file that really lies inside the root. None for anything else that exists."""
    real = Path(os.path.realpath(root / path))
    if root not in real.parents:
        return None
    with _folder_inside(root, real.relative_to(root).parts[:-1]) as folder:
        # Opening a named pipe would otherwise wait for ever.
        descriptor = os.open(real.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None


def create_inside(root: Path, folder_name: str, name: Path) -> tuple[BinaryIO, Path]:
    """Create a file in a folder of the root, numbering the name if it is taken."""
    (root / folder_name).mkdir(exist_ok=True)
    with _folder_inside(root, [folder_name]) as folder:
        candidate, number = name, 1
        while True:
            try:
                descriptor = os.open(candidate, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
                return os.fdopen(descriptor, "wb"), root / folder_name / candidate
            except FileExistsError:
                number += 1
                candidate = name.with_stem(f"{name.stem}-{number}")


def on_stop_signal(callback: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, callback)


def kill_process_group(leader: int) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
