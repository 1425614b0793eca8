"""Deciding what an undo or a redo may do to each path, from what is there now."""

# ruff: noqa: PTH208

import os
import stat
from collections.abc import Set
from dataclasses import dataclass
from enum import Enum, auto

from dsh_telegram.snapshots import limits
from dsh_telegram.snapshots.changes import Plan
from dsh_telegram.snapshots.descriptors import NOT_A_FOLDER, folder_at, read_file, read_link
from dsh_telegram.snapshots.states import (
    PERMISSIONS,
    Kind,
    Record,
    State,
    child_of,
    displayable,
    is_a,
    state_of,
)
from dsh_telegram.snapshots.walking import DRAFT


class Verdict(Enum):
    TO_DO = auto()
    DONE = auto()
    CHANGED_SINCE = auto()
    NOT_KEPT = auto()
    FAILED = auto()
    DOUBTFUL = auto()


@dataclass(slots=True)
class Task:
    path: str
    source: State | None
    target: State | None
    verdict: Verdict = Verdict.TO_DO
    found: os.stat_result | None = None

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def found_folder(self) -> bool:
        return self.found is not None and stat.S_ISDIR(self.found.st_mode)


def possible_only_copies(record: Record) -> set[str]:
    """If a file is gone that was too large to keep, any new one may be what it was packed or split into."""
    ends = {path: (steps[0].before, steps[-1].after) for path, steps in record.items()}
    is_one_gone = any(is_a(before, Kind.NOT_KEPT) and not after for before, after in ends.values())
    return {path for path, (before, _) in ends.items() if is_one_gone and not before}


def tasks_for(
    root: int, record: Record, doubts: Set[str], *, redo: bool, was_interrupted: bool
) -> list[Task]:
    """A folder comes before what is in it."""
    tasks: dict[str, Task] = {}
    for path, steps in sorted(record.items()):
        before, after = steps[0].before, steps[-1].after
        task = tasks[path] = Task(path, before, after) if redo else Task(path, after, before)
        if any(is_a(state, Kind.NOT_KEPT) for step in steps for state in step):
            task.verdict = Verdict.NOT_KEPT
        elif len(steps) > 1:
            task.verdict = Verdict.CHANGED_SINCE
        else:
            task.verdict = _judge(root, task, tasks.get(task.folder), was_interrupted)
        if task.verdict is Verdict.TO_DO and path in doubts:
            task.verdict = Verdict.DOUBTFUL
    _spare_occupied_folders(root, tasks)
    # Where case does not count, a renamed file is found under both names, and one of them is to be removed.
    removed = {task.path.casefold() for task in tasks.values() if task.found and not task.target}
    for task in tasks.values():
        if task.verdict is Verdict.DONE and task.target and task.path.casefold() in removed:
            task.verdict = Verdict.TO_DO
    return list(tasks.values())


def summary_of(tasks: list[Task]) -> Plan:
    """It names files and links, and a folder only if that failed."""
    written: list[str] = []
    deleted: list[str] = []
    left: dict[Verdict, list[str]] = {
        verdict: [] for verdict in (Verdict.CHANGED_SINCE, Verdict.NOT_KEPT, Verdict.FAILED, Verdict.DOUBTFUL)
    }
    for task in tasks:
        is_file = any(state and state.kind is not Kind.FOLDER for state in (task.source, task.target))
        if is_file or task.verdict is Verdict.FAILED:
            done = written if is_a(task.target, Kind.FILE, Kind.LINK) else deleted
            left.get(task.verdict, done).append(displayable(task.path))
    return Plan(*(tuple(sorted(paths)) for paths in (written, deleted, *left.values())))


def _judge(root: int, task: Task, parent: Task | None, was_interrupted: bool) -> Verdict:
    present = None
    try:
        with folder_at(root, task.folder) as folder:
            task.found = os.lstat(task.name, dir_fd=folder)
            present = _present_state(folder, task.name, task.found)
    except FileNotFoundError:
        task.found = None
    except OSError as error:
        if error.errno not in NOT_A_FOLDER:
            return Verdict.FAILED
        # A file or a link is in the way. That is as it should be only if the turn swapped it for the folder.
        if not parent or parent.verdict not in (Verdict.TO_DO, Verdict.DONE):
            return Verdict.CHANGED_SINCE
    if present == task.target:
        return Verdict.DONE
    if present == task.source:
        return Verdict.TO_DO
    is_swap = task.source and task.target and is_a(task.source, Kind.FOLDER) != is_a(task.target, Kind.FOLDER)
    if was_interrupted and (present in map(_opened_up, (task.source, task.target)) if present else is_swap):
        return Verdict.TO_DO
    return Verdict.CHANGED_SINCE


def _opened_up(state: State | None) -> State | None:
    """A folder as it is while a restore works in it."""
    return state._replace(mode=state.mode | stat.S_IRWXU) if state and state.kind is Kind.FOLDER else None


def _present_state(folder: int, name: str, status: os.stat_result) -> State:
    if stat.S_ISDIR(status.st_mode):
        return State(Kind.FOLDER, status.st_mode & PERMISSIONS)
    if stat.S_ISLNK(status.st_mode):
        return state_of(Kind.LINK, 0, read_link(folder, name))
    if stat.S_ISREG(status.st_mode) and status.st_size <= limits.MAX_FILE_BYTES:
        return state_of(Kind.FILE, status.st_mode, read_file(folder, name, limits.MAX_FILE_BYTES + 1))
    return State(Kind.UNCOVERED)


def _spare_occupied_folders(root: int, tasks: dict[str, Task]) -> None:
    leaving: set[str] = set()
    for task in reversed(tasks.values()):
        if task.verdict is not Verdict.TO_DO or is_a(task.target, Kind.FOLDER):
            continue
        if task.found_folder:
            try:
                with folder_at(root, task.path) as folder:
                    inside = {child_of(task.path, name) for name in os.listdir(folder) if name != DRAFT}
            except OSError:
                task.verdict = Verdict.FAILED
                continue
            if not inside <= leaving:
                task.verdict = Verdict.CHANGED_SINCE
                continue
        if not task.target:
            leaving.add(task.path)
