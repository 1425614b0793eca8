"""The repository that a project belongs to, where parts of that lie outside the project."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.sandbox.git import Git

_POINTER_BYTES = 4096


@dataclass(frozen=True)
class Repository:
    top: Path  # of the working tree
    git_folder: Path  # what git writes to: for a linked worktree, the main one's


def _first_line(root: Path, name: str) -> str:
    with contextlib.suppress(OSError):
        if file := posix.open_inside(root, Path(name)):
            with file:
                return os.fsdecode(file.readline(_POINTER_BYTES)).rstrip("\r\n")
    return ""


def _is_git_folder(folder: Path) -> bool:
    return os.path.isfile(folder / "HEAD") and all(os.path.isdir(folder / n) for n in ("objects", "refs"))


def find_repository(project: Path, home: Path, git: Git, scratch: Path) -> Repository | None:
    """The agent can write a `.git` file, so one counts only if the repository that it names points back.

    `scratch` holds the agent's caches and temporary folders, where it could make up such a repository.
    """
    top = next((folder for folder in (project, *project.parents) if os.path.lexists(folder / ".git")), None)
    # A repository that is the home folder holds the user's settings, and is not the project's.
    if not top or home.is_relative_to(top) or (marker := top / ".git").is_symlink():
        return None
    if marker.is_dir():
        return Repository(top, marker)
    with contextlib.suppress(OSError, ValueError):
        named = Path(os.path.realpath(top / _first_line(top, ".git").removeprefix("gitdir: ")))
        if named.is_relative_to(top) or named.is_relative_to(os.path.realpath(scratch)):
            return None
        # People keep projects in folders by this name too, and the agent can write in those.
        is_worktree = named.parent.name == "worktrees" and _is_git_folder(named.parents[1])
        if is_worktree and os.path.realpath(named / _first_line(named, "gitdir")) == str(marker):
            return Repository(top, named.parents[1])
        if _is_git_folder(named) and (named / "config").is_file():
            tree = dict(git.parse_config((named / "config").read_bytes()) or []).get("core.worktree")
            if tree and os.path.realpath(named / tree) == str(top):
                return Repository(top, named)  # a submodule
    return None


def working_tree_of(record: Path) -> Path:
    """The linked worktree that a folder under `.git/worktrees` stands for."""
    return Path(os.path.normpath(record / _first_line(record, "gitdir"))).parent
