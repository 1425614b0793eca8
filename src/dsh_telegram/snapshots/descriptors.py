"""Reading in a project through directory descriptors, so that no link is ever followed."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Opening a link as a folder gives one or the other, depending on the system.
NOT_A_FOLDER = (errno.ENOTDIR, errno.ELOOP)


def open_folder(parent: int, name: str) -> int:
    return os.open(name, _FOLDER, dir_fd=parent)


@contextlib.contextmanager
def folder_at(parent: int, path: str, *, create: bool = False) -> Iterator[int]:
    """A folder at any depth below `parent`. The empty path is `parent` itself."""
    descriptor = os.dup(parent)
    try:
        for name in filter(None, path.split("/")):
            try:
                inner = open_folder(descriptor, name)
            except FileNotFoundError:
                if not create:
                    raise
                os.mkdir(name, dir_fd=descriptor)
                os.fsync(descriptor)
                inner = open_folder(descriptor, name)
            outer, descriptor = descriptor, inner
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def real_folder(path: str) -> Iterator[int]:
    """A folder by its absolute path, which must have no link in it."""
    # Descending from `/` would need the right to list every folder on the way.
    descriptor = os.open(path, _FOLDER)
    try:
        if os.path.realpath(path) != path or not os.path.samestat(os.fstat(descriptor), os.lstat(path)):
            raise OSError(errno.ELOOP, "A link leads to the folder", path)
        yield descriptor
    finally:
        os.close(descriptor)


def read_file(folder: int, name: str, limit: int) -> bytes:
    """At most `limit` bytes of a file that was just seen to be a regular one."""
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=folder)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", name)
        content = b""
        while more := os.read(descriptor, min(limit - len(content), max(status.st_size, 2**16))):
            content += more
        return content
    finally:
        os.close(descriptor)


def read_link(folder: int, name: str) -> bytes:
    return os.readlink(os.fsencode(name), dir_fd=folder)


def read_if_there(parent: int, path: str, limit: int) -> bytes:
    """Empty for anything but a regular file that can be read."""
    folder_path, _, name = path.rpartition("/")
    with contextlib.suppress(OSError, ValueError), folder_at(parent, folder_path) as folder:
        if stat.S_ISREG(os.lstat(name, dir_fd=folder).st_mode):
            return read_file(folder, name, limit)
    return b""
