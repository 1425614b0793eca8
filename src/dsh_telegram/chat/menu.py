"""The commands that exist, with the workspace's skills, and their menu in Telegram."""

import asyncio
import contextlib
import difflib
import re

from dsh_telegram import wording
from dsh_telegram.chat.commands import COMMANDS
from dsh_telegram.chat.request import Request
from dsh_telegram.chat.services import Services
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.harness.client import Skill
from dsh_telegram.harness.link import HarnessError

_MAX_ENTRIES = 100
_MENU_NAME = re.compile(r"[a-z0-9_]{1,32}")


class Menu:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.commands = COMMANDS | {"help": self._help, "start": self._start}
        self._skills: dict[str, Skill] = {}
        self._is_stale = asyncio.Event()
        self._published: dict[str, str] = {}
        services.on_skills_may_differ = self._is_stale.set

    def skill(self, command: str) -> Skill | None:
        # Telegram's commands cannot hold a hyphen, and DSH's skills no underscore.
        return self._skills.get(command.replace("-", "_"))

    def nearest(self, command: str) -> str:
        return difflib.get_close_matches(command, [*self.commands, *self._skills], n=1, cutoff=0)[0]

    def _entries(self) -> dict[str, str]:
        entries = {name: about for name, about in wording.COMMANDS.items() if name in self.commands}
        for name, skill in self._skills.items():
            if name not in self.commands and _MENU_NAME.fullmatch(name) and len(entries) < _MAX_ENTRIES:
                entries[name] = wording.brief(skill.description, 100) or wording.SKILL
        return entries

    async def run(self) -> None:
        self._publish()
        while True:
            await self._services.harness.ready.wait()
            self._is_stale.clear()
            await self.refresh()
            await self._is_stale.wait()

    async def refresh(self) -> None:
        with contextlib.suppress(HarnessError):
            self._skills = {
                skill.name.replace("-", "_"): skill for skill in await self._services.harness.skills()
            }
            self._publish()

    def _publish(self) -> None:
        access = self._services.access
        if (entries := self._entries()) != self._published:
            self._published = entries
            with self._services.store.transaction():
                for chat_id in [*access.users, *map(access.lasting_id, access.groups)]:
                    self._services.sender.post(chat_id, [Outgoing("menu", menu=entries)])

    async def _help(self, request: Request) -> None:
        self._is_stale.set()
        request.reply(wording.help_text(self._entries()))

    async def _start(self, request: Request) -> None:
        await self._help(request)
        # Telegram takes no menu for a user who has never written to the bot.
        request.conversation.replies.post([Outgoing("menu", menu=self._entries())])
