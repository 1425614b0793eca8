"""For a project in a repository's subfolder: what stands in for the rest of the working tree.

Unless git sees the tracked files beside the project, a commit there deletes them. The real folders hold the
user's untracked files too, so the sandbox gets a copy made from the history, which is open to it anyway.
"""

import hashlib
import logging
import os
import subprocess
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.sandbox import bubblewrap
from dsh_telegram.sandbox.git import Git
from dsh_telegram.sandbox.layout import Access, Layout, is_within

log = logging.getLogger(__name__)

_CHECKOUT_SECONDS = 120
_KEPT_COPIES = 2


class Siblings:
    def __init__(self, top: Path, project: Path, git: Git, folder: Path) -> None:
        self.top, self._git, self._folder = top, git, folder
        self._beside = ["--", ".", f":(exclude,literal){project.relative_to(top)}"]

    def copy(self, bwrap: str, layout: Layout, env: dict[str, str]) -> Path | None:
        """One that matches the index. It blocks. A copy is never changed, since commands may be using it."""
        if (staged := self._git.fields(self.top, "ls-files", "-z", "--stage", *self._beside)) is None:
            return None
        copy = self._folder / hashlib.sha256(os.fsencode("\0".join(staged))).hexdigest()[:16]
        if not copy.exists():
            posix.remove_tree(draft := self._folder / "draft")
            posix.make_private_folder(tree := draft / "tree")
            self._check_out([entry.partition("\t")[2] for entry in staged if entry], tree, bwrap, layout, env)
            tree.rename(copy)
        os.utime(copy)
        for place in layout.places:
            if is_within(place, str(self.top)):
                _clear_links(copy, Path(place).relative_to(self.top))
        return copy

    def _check_out(
        self, names: list[str], tree: Path, bwrap: str, layout: Layout, env: dict[str, str]
    ) -> None:
        """In the sandbox, since the agent can write the index and the attributes."""
        layout, temporary = layout.read_only(), tree.with_name("tmp")
        temporary.mkdir()
        layout.places[str(tree)] = Access.WRITE
        git = ["git", f"--git-dir={self.top}/.git", "--work-tree=.", "checkout-index", "-z", "--stdin"]
        command = [
            bwrap,
            *bubblewrap.options(layout, temporary, has_network=False),
            "--chdir",
            str(tree),
            "--",
        ]
        given = b"".join(os.fsencode(name) + b"\0" for name in names)
        try:
            subprocess.run(
                [*command, *git],
                input=given,
                env=env,
                capture_output=True,
                timeout=_CHECKOUT_SECONDS,
                check=True,
            )
        except subprocess.SubprocessError as error:
            log.warning("Not all of the files beside the project could be copied (%s).", type(error).__name__)

    def prune(self) -> None:
        for copy in sorted(self._folder.glob("?" * 16), key=os.path.getmtime)[:-_KEPT_COPIES]:
            posix.remove_tree(copy)


def _clear_links(copy: Path, mount_point: Path) -> None:
    """Bubblewrap would follow one."""
    for path in reversed([mount_point, *mount_point.parents]):
        if os.path.islink(copy / path):
            os.unlink(copy / path)
