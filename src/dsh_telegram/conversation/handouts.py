"""The project's files on their way to the chat: presented, asked for by name, or shown in an answer."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from dsh_telegram import wording
from dsh_telegram.conversation.confinement import Confinement
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.files.names import spellings
from dsh_telegram.files.outgoing import Form, Packer
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.view.replies import Replies

MAX_PICTURES = 10


def _pictures_in(markdown: str) -> list[tuple[str, str]]:
    from dsh_telegram.render.images import local_images  # kept off the path to the first poll

    return local_images(markdown)[:MAX_PICTURES]


class Handouts:
    def __init__(
        self, packer: Packer, confinement: Confinement, replies: Replies, scope: Callable[[], Scope]
    ) -> None:
        self._packer, self._confinement, self._replies, self._scope = packer, confinement, replies, scope
        self._presented: set[Path] = set()  # in this turn

    async def _pack(self, path: Path, session_id: str, caption: str, form: Form) -> list[Outgoing]:
        folder, name = self._confinement.place_of(str(path), self._scope().project, session_id)
        return await self._packer.pack(folder, name, self._replies.address.thread_id, caption, form)

    def _places(self, names: list[str]) -> list[Path]:
        """A relative name is looked for where the agent is, and then at the top of the project."""
        project = self._scope().project
        folders = [self._confinement.directory or project, project]
        paths = (
            Path(name) if name.startswith("~/") else folder / name for folder in folders for name in names
        )
        return list(dict.fromkeys(paths))

    async def _first_of(self, paths: list[Path], session_id: str, caption: str, form: Form) -> list[Outgoing]:
        for path in paths[:-1]:
            try:
                return await self._pack(path, session_id, caption, form)
            except FileProblem as problem:
                if problem.reason not in (Reason.MISSING, Reason.OUTSIDE_PROJECT):
                    raise
        return await self._pack(paths[-1], session_id, caption, form)

    async def named(self, typed: str, session_id: str) -> list[Outgoing]:
        """Raises `FileProblem`."""
        return await self._first_of(self._places(spellings(typed)), session_id, "", Form.DOCUMENT)

    async def present(self, files: list[dict[str, str]], session_id: str) -> list[str]:
        """Returns what the chat was told of those that could not be sent."""
        refusals, project = [], self._scope().project
        for file in files:
            path = project / file["path"]
            try:
                self._replies.post(await self._pack(path, session_id, file.get("description", ""), Form.BEST))
                self._presented.add(path)
            except FileProblem as problem:
                refusals.append(wording.files.not_sent(str(path).removeprefix(f"{project}/"), problem))
                self._replies.say(refusals[-1], series="not sent")
        return refusals

    async def pictures(self, answer: str, session_id: str) -> list[Outgoing]:
        """Those that a turn's answer shows. One that cannot be sent is still named in its text."""
        presented, self._presented = self._presented, set()
        writes = []
        for caption, name in await asyncio.to_thread(_pictures_in, answer) if "![" in answer else []:
            paths = self._places([name])
            if presented.isdisjoint(paths):
                with contextlib.suppress(FileProblem):
                    writes += await self._first_of(paths, session_id, caption, Form.IMAGE_ONLY)
        return writes
