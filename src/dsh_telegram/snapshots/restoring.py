"""Carrying out an undo or a redo, in steps after each of which it can be killed and run again."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterator

from dsh_telegram.snapshots.descriptors import NOT_A_FOLDER, folder_at
from dsh_telegram.snapshots.planning import Task, Verdict
from dsh_telegram.snapshots.states import PERMISSIONS, Kind, State, is_a
from dsh_telegram.snapshots.walking import DRAFT

_IN_THE_WAY = (*NOT_A_FOLDER, errno.ENOTEMPTY, errno.EEXIST, errno.EISDIR)


def carry_out(root: int, tasks: list[Task], contents: Callable[[bytes], bytes | None]) -> None:
    """What goes wrong is noted in the task's verdict."""
    by_folder: dict[str, list[Task]] = {}
    for task in tasks:
        by_folder.setdefault(task.folder, []).append(task)
    for path in by_folder:
        with contextlib.suppress(OSError), folder_at(root, path) as folder:
            _remove_draft(folder)

    # A read-only folder is opened up for the work in it, and gets its mode last.
    for task in _to_do(tasks):
        if task.found and task.found_folder and ~task.found.st_mode & stat.S_IRWXU:
            with _noting_failure(task), folder_at(root, task.path) as folder:
                _set_folder_mode(folder, task.found.st_mode | stat.S_IRWXU)
    for task in _to_do(tasks[::-1]):
        if not task.target:
            with _noting_failure(task), contextlib.suppress(FileNotFoundError):
                _remove(root, task)
    for task in _to_do(tasks):
        if task.target:
            with _noting_failure(task):
                _put(root, task, task.target, contents)
    for task in _to_do(tasks[::-1]):
        if task.target and task.target.kind is Kind.FOLDER:
            with _noting_failure(task), folder_at(root, task.path) as folder:
                _set_folder_mode(folder, task.target.mode)

    # Also for what is done already: the run that did it may have been killed before this.
    for path, inside in by_folder.items():
        _sync(root, path, inside)


def _to_do(tasks: list[Task]) -> list[Task]:
    return [task for task in tasks if task.verdict is Verdict.TO_DO]


@contextlib.contextmanager
def _noting_failure(task: Task) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        task.verdict = Verdict.CHANGED_SINCE if error.errno in _IN_THE_WAY else Verdict.FAILED


def _remove(root: int, task: Task) -> None:
    with folder_at(root, task.folder) as folder:
        if _is_still_there(folder, task):
            (os.rmdir if task.found_folder else os.unlink)(task.name, dir_fd=folder)


def _put(root: int, task: Task, target: State, contents: Callable[[bytes], bytes | None]) -> None:
    is_folder = is_a(target, Kind.FOLDER)
    content = b"" if is_folder else contents(target.digest)
    if content is None:
        raise OSError(errno.EIO, "The stored content is damaged")
    with folder_at(root, task.folder, create=True) as folder:
        if is_folder and task.found_folder and _is_still_there(folder, task):
            return
        try:
            _write_draft(folder, target, content)
            # Renaming cannot put a folder in a file's place, or a file in a folder's.
            if _is_still_there(folder, task) and is_folder != task.found_folder:
                (os.rmdir if task.found_folder else os.unlink)(task.name, dir_fd=folder)
            os.rename(DRAFT, task.name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            _remove_draft(folder)
            raise


def _is_still_there(folder: int, task: Task) -> bool:
    """False if nothing has the name. Raises if it is not what the task was judged by."""
    try:
        status = os.lstat(task.name, dir_fd=folder)
    except FileNotFoundError:
        return False
    if task.found is None or _identity(status) != _identity(task.found):
        raise FileExistsError(errno.EEXIST, "It changed just now")
    return True


def _identity(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_ino,)
    # Not the change time, which moves when another name of a hard-linked file is replaced.
    return (status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns)


def _write_draft(folder: int, target: State, content: bytes) -> None:
    if target.kind is Kind.LINK:
        os.symlink(content, DRAFT, dir_fd=folder)
    elif target.kind is Kind.FOLDER:
        os.mkdir(DRAFT, stat.S_IRWXU, dir_fd=folder)
        with folder_at(folder, DRAFT) as draft:
            _set_folder_mode(draft, target.mode | stat.S_IRWXU)
    else:
        file = os.open(DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        try:
            rest = memoryview(content)
            while rest:
                rest = rest[os.write(file, rest) :]
            os.fchmod(file, target.mode & PERMISSIONS)
            os.fsync(file)
        finally:
            os.close(file)


def _remove_draft(folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        is_folder = stat.S_ISDIR(os.lstat(DRAFT, dir_fd=folder).st_mode)
        (os.rmdir if is_folder else os.unlink)(DRAFT, dir_fd=folder)


def _set_folder_mode(folder: int, mode: int) -> None:
    # The sticky bit, or a setgid bit that it inherited, stays as it is.
    present = stat.S_IMODE(os.fstat(folder).st_mode)
    if present & PERMISSIONS != mode & PERMISSIONS:
        os.fchmod(folder, present & ~PERMISSIONS | mode & PERMISSIONS)
        os.fsync(folder)


def _sync(root: int, path: str, inside: list[Task]) -> None:
    try:
        with folder_at(root, path) as folder:
            os.fsync(folder)
    except OSError as error:
        # The folder was removed, or its file system cannot sync folders.
        if error.errno not in (errno.ENOENT, errno.EINVAL, errno.ENOTSUP, *NOT_A_FOLDER):
            for task in _to_do(inside):
                task.verdict = Verdict.FAILED
