"""Asking the user's own git, in ways that run nothing which a repository names."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

Entry = tuple[str, str]  # a key of the configuration, and its value

_GIT_SECONDS = 30
_MOVES_WORKING_TREE = re.compile(
    r"\bgit (-[Cc] \S+ )*(checkout|switch|restore|stash|rebase|merge|pull|reset|cherry-pick|revert|bisect)\b"
)
_HARMLESS_KEY = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
    r"|autocrlf|eol|safecrlf|quotepath|longpaths|sparsecheckout|sparsecheckoutcone)"
    r"|user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune"
    r"|remote\..+\.(url|pushurl|fetch|push|promisor|partialclonefilter|tagopt|mirror|gh-resolved)"
    r"|branch\..+\.(remote|pushremote|merge|rebase|description|vscode-merge-base)"
    r"|submodule\.(.+\.(url|active)|active)|(commit|tag)\.gpgsign|gc\.auto|index\.sparse|(advice|color)\.[a-z.]+"
    r"|extensions\.(objectformat|refstorage|worktreeconfig|partialclone|relativeworktrees)"
    r"|lfs\.repositoryformatversion|rerere\.[a-z]+|rebase\.auto(stash|squash)|merge\.(ff|conflictstyle)"
)


def moves_working_tree(command: str) -> bool:
    """Whether a shell command seems to have git rewrite tracked files. Nothing's safety rests on this."""
    return bool(_MOVES_WORKING_TREE.search(command))


def is_harmless(entry: Entry) -> bool:
    """By a list of what is known to start no program. Git has too many keys that do."""
    key, value = entry
    # With two colons, a URL names a helper program. A remote with no URL has its name for one.
    return bool(_HARMLESS_KEY.fullmatch(key)) and "::" not in f"{key} {value}" and not value.startswith("-")


def write_config(entries: Iterable[Entry]) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'

    lines, last_header = [], "[]"  # git takes keys before the first section too
    for key, value in entries:
        section, _, name = key.rpartition(".")
        section, dot, subsection = section.partition(".")
        if (header := f"[{section} {quoted(subsection)}]" if dot else f"[{section}]") != last_header:
            lines.append(last_header := header)
        lines.append(f"\t{name} = {quoted(value)}")
    return "\n".join([*lines, ""])


class Git:
    def __init__(self, program: str | None, environment: Mapping[str, str]) -> None:
        self._program = program
        chosen = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        self._environment = {name: value for name, value in environment.items() if name not in chosen}

    def fields(self, folder: Path | str, *arguments: str, given: bytes = b"") -> list[str] | None:
        """The output of a command that takes -z. None if it failed."""
        if not self._program:
            return None
        command = [self._program, "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
        try:
            done = subprocess.run(
                command, input=given, capture_output=True, env=self._environment, timeout=_GIT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\0").split("\0")

    def _entries(self, folder: Path | str, *arguments: str, given: bytes = b"") -> list[Entry] | None:
        if (fields := self.fields(folder, "config", "--list", "-z", *arguments, given=given)) is None:
            return None
        split = (field.partition("\n") for field in fields if field)
        return [(key, value if has_value else "true") for key, has_value, value in split]

    def parse_config(self, content: bytes) -> list[Entry] | None:
        """Git's own reading of it is the one that counts."""
        return self._entries("/", "--no-includes", "--file", "-", given=content)

    def users_config(self, project: Path) -> list[Entry]:
        """The user's own settings, as they apply in a project."""
        entries = self._entries(project, "--global", "--includes") or []
        if "GIT_CONFIG_GLOBAL" in self._environment:
            return entries
        # Git obeys both of the user's files, but lists only ~/.gitconfig where that exists.
        folder = self._environment.get("XDG_CONFIG_HOME") or f"{self._environment.get('HOME')}/.config"
        earlier = self._entries(project, "--file", f"{folder}/git/config", "--includes") or []
        return [entry for entry in earlier if entry not in entries] + entries
