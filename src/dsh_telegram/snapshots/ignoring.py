"""Which paths a project's ignore files rule out."""

import contextlib
import functools
import os
import re
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SKIPPED_FOLDERS = frozenset(
    {"node_modules", ".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}
    | {".hg", ".svn", ".jj"}
)
MARKS_OF_SKIPPED_FOLDERS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})
MAX_IGNORE_FILE_BYTES = 128 * 2**10
# Each one multiplies the time that a failing match can take, and a match holds the GIL.
_MAX_WILDCARDS = 4


class IgnoreFile(NamedTuple):
    folder: str
    text: bytes


def is_ignored(files: tuple[IgnoreFile, ...], path: str) -> bool:
    """The last file that speaks of the path decides. A folder's path ends with `/`."""
    for folder, text in reversed(files):
        verdict = _verdict(text, path[len(folder) :].lstrip("/"))
        if verdict is not None:
            return verdict
    return False


@functools.lru_cache(maxsize=2**15)
def _verdict(text: bytes, path: str) -> bool | None:
    return _compiled(text).check_file(path).include


@functools.lru_cache(maxsize=256)
def _compiled(text: bytes) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []  # their class differs between versions of pathspec
    for line in map(os.fsdecode, text.removeprefix(b"\xef\xbb\xbf").splitlines()):
        if len(re.findall(r"\*+", line)) <= _MAX_WILDCARDS:
            # For pathspec `a/**` matches the folder itself, which would hide a `!a/keep`.
            rule = f"{line}/*" if line.endswith("/**") else line
            # Like git, pass over a line that makes no sense.
            with contextlib.suppress(ValueError, re.error, Warning):
                patterns.extend(GitIgnoreSpec.from_lines([rule]).patterns)
    return GitIgnoreSpec(patterns)
