"""Whether a file that runs by itself is the agent's, and whether it can run anything."""

import json
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsh_telegram.sandbox.git import Entry, is_harmless
from dsh_telegram.sandbox.layout import is_within
from dsh_telegram.sandbox.survey import EDITORS, GIT_SETTINGS, Finding, Kind

# The file system's clock runs a little behind ours, and a command's last children die a little after it.
_SLACK_SECONDS = 0.05
_PLAIN_SETTING = re.compile(
    r"(editor|files|search|explorer|workbench\.colorCustomizations|cSpell\.words)(\.|$)|\["
)
_NAMES_A_PROGRAM = re.compile(
    r"core\.fsmonitor|filter\..+\.(clean|smudge|process)|diff\..+\.(textconv|command)"
)
_INCLUDES = re.compile(r"include(if\..+)?\.path")


@dataclass(eq=False)
class Spell:
    """A time in which the agent could write: a command, or one use of a file tool."""

    start: float
    end: float = math.inf
    held: set[str] = field(default_factory=set)  # read-only to it
    tell: Callable[[dict[str, str]], None] = lambda renamed: None


def suspects(path: str, finding: Finding, spells: Sequence[Spell], last_look: float) -> list[Spell]:
    """The spells in which a new or changed file may have come about. With none, it is the user's."""
    able = [spell for spell in spells if not any(is_within(path, held) for held in spell.held)]
    if finding.changed_at <= last_look:
        return able  # it was moved into place with its folder, or became active through another file
    return [s for s in able if s.start - _SLACK_SECONDS <= finding.changed_at <= s.end + _SLACK_SECONDS]


def runs_nothing(path: str, finding: Finding, git_folders: Container[str]) -> bool:
    """For all but git's configuration, which is judged entry by entry."""
    folder, name = path.rsplit("/", 1)
    if finding.kind is Kind.POINTER:
        text = os.fsdecode(finding.content or b"").rstrip("\r\n")
        target = Path(folder, text.removeprefix("gitdir: ") if name.lower() == ".git" else text)
        return (
            bool(text)
            and "\0" not in text
            and os.path.normpath(target) == os.path.realpath(target) in git_folders
        )
    if finding.kind is Kind.EDITOR and finding.content is not None:
        if path.endswith("/.vscode/settings.json"):
            return _has_plain_settings(finding.content)
        # Only its front matter could give a page of instructions a hook.
        is_plain_page = name.endswith(".md") and b"---" not in finding.content[:1000]
        return is_plain_page or path.endswith("/.vscode/extensions.json")
    return finding.kind is Kind.SOCKET


def version_of(path: str, finding: Finding) -> str | None:
    """The same for a copy of an editor's file, wherever that lies."""
    if finding.kind is not Kind.EDITOR or finding.content is None:
        return None
    names = path.split("/")[-3:]
    start = next((at for at, name in enumerate(names) if name.lower() in EDITORS), 0)
    return f"{'/'.join(names[start:])} {finding.digest}"


def _has_plain_settings(content: bytes) -> bool:
    def is_plain(settings: object) -> bool:
        return isinstance(settings, dict) and all(
            _PLAIN_SETTING.match(key) and (not key.startswith("[") or is_plain(value))
            for key, value in settings.items()
        )

    try:
        return is_plain(json.loads(content))
    except (ValueError, RecursionError):
        return False


def safe_entries(
    path: str, entries: Iterable[Entry], trusted: Container[Entry], roots: Sequence[str]
) -> list[Entry]:
    def is_safe(entry: Entry) -> bool:
        if entry[0] == "core.worktree":  # as a submodule has
            tree = os.path.realpath(Path(path).parent / entry[1])
            return entry in trusted or any(is_within(tree, root) for root in roots)
        return entry in trusted or is_harmless(entry)

    return list(filter(is_safe, entries))


def named_programs(git_folder: Path, entries: Iterable[Entry]) -> Iterator[Path]:
    """The files that a trusted configuration has git run or read. They may lie in the working tree."""
    tree = git_folder.parent
    for key, value in entries:
        if key == "core.hookspath" and value:
            # Husky's hooks only call the scripts one folder up.
            yield tree / os.path.expanduser(value.removesuffix("/_") if ".husky" in value else value)
        elif _INCLUDES.fullmatch(key) and value:
            yield git_folder / os.path.expanduser(value)
        elif _NAMES_A_PROGRAM.fullmatch(key):
            yield from (
                tree / word for word in re.findall(r"[^\s\"']+", value) if os.path.isfile(tree / word)
            )


def is_named_like_one(path: Path) -> bool:
    """Whether a file by this name would run by itself, whatever is in it."""
    names = [name.lower() for name in path.parts]
    in_git = names[names.index(".git") + 1 :] if ".git" in names else None
    if in_git is not None and (not in_git or "hooks" in in_git or in_git[-1] in (*GIT_SETTINGS, "commondir")):
        return True
    return not EDITORS.isdisjoint(names[-3:])
