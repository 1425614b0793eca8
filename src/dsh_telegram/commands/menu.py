"""The commands that exist, with each project's skills: /help, and the menu in Telegram."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.commands.table import Command
from dsh_telegram.conversation.scope import Scope
from dsh_telegram.conversation.skills import Skills
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.delivery.wire import Wire
from dsh_telegram.health import backoff
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.access import Access

_MAX_ENTRIES = 100
# Telegram states no size. Menus are refused from about 7.8 KB, or 4,000 characters of descriptions.
_MAX_BYTES = 7000
_MAX_CHARACTERS = 3800
_DESCRIPTION_LIMITS = (100, 60, 40, 24)
_MENU_NAME = re.compile(r"[a-z0-9_]{1,32}")


def _fits(entries: Mapping[str, str]) -> bool:
    listed = [{"command": name, "description": about} for name, about in entries.items()]
    size = len(json.dumps(listed, ensure_ascii=False, separators=(",", ":")).encode())
    return (
        len(entries) <= _MAX_ENTRIES
        and size <= _MAX_BYTES
        and sum(map(len, entries.values())) <= _MAX_CHARACTERS
    )


def fit(commands: Mapping[str, str], skills: Mapping[str, str]) -> dict[str, str]:
    """All the commands, and as many skills as there is room for. Descriptions are cut before a skill is."""
    names = [name for name in skills if name not in commands and _MENU_NAME.fullmatch(name)][:_MAX_ENTRIES]
    for limit in _DESCRIPTION_LIMITS:
        about = {name: wording.brief(skills[name], limit) or wording.commands.about_skill() for name in names}
        if _fits(entries := {**commands, **about}):
            return entries
    while len(entries) > len(commands) and not _fits(entries):
        entries.popitem()
    return entries


class Menu:
    def __init__(
        self,
        commands: Sequence[Command],
        skills: Skills,
        scope_of: Callable[[Address], Scope],
        store: Store,
        wire: Wire,
        access: Access,
    ) -> None:
        self._commands = [
            *commands,
            Command("help", wording.commands.about_help, self._help),
            Command("start", None, self._help, takes="words"),  # a link to the bot adds some
        ]
        self._skills, self._scope_of, self._menus, self._wire, self._access = (
            skills,
            scope_of,
            store.menus,
            wire,
            access,
        )
        self._store = store
        self._by_name = {name: c for c in self._commands for name in (c.name, *c.aliases)}
        self.names = list(self._by_name)

    def find(self, name: str, address: Address) -> Command | None:
        """A project's skill wins over an alias."""
        command = self._by_name.get(name)
        is_shadowed = command and command.name != name and name in (self._skills_at(address) or {})
        return None if is_shadowed else command

    def refresh(self) -> None:
        """A chat's language has changed, or who is allowed."""
        self._skills.changed.set()

    def _own(self) -> dict[str, str]:
        return {command.name: command.about() for command in self._commands if command.about}

    def _skills_at(self, address: Address) -> dict[str, str] | None:
        known = self._skills.of(self._scope_of(address).project)
        return None if known is None else {name: skill.description for name, skill in known.items()}

    async def _help(self, request: Request) -> None:
        conversation = request.conversation
        entries, everyday = self._own(), [command.name for command in self._commands if command.is_everyday]
        others = [name for name in entries if name not in (*everyday, "help")]
        skills = [name for name in self._skills_at(conversation.replies.address) or {} if name not in entries]
        request.reply(wording.commands.help_text({name: entries[name] for name in everyday}, others, skills))
        self._skills.may_differ(conversation.scope().project, conversation.session.id)
        # Telegram takes no menu for a user who has never written to the bot, so it may be missing.
        self._skills.changed.set()

    async def run(self) -> None:
        """Menus are not in the outbox: the latest can always be worked out again, and nothing may wait for one."""
        delays = backoff()
        while True:
            self._skills.changed.clear()
            try:
                await self._publish_all()
                delays = backoff()
                await self._skills.changed.wait()
            except errors.TelegramError as error:
                await asyncio.sleep(error.seconds if isinstance(error, errors.Flood) else 4 * next(delays))

    async def _publish_all(self) -> None:
        digests = self._menus.digests()
        for chat_id in [*self._access.users, *map(self._access.lasting_id, self._access.groups)]:
            skills = self._skills_at(Address(chat_id))
            # Until the skills are known, the menu from the last run is the best guess.
            if skills is None and chat_id in digests:
                continue
            with speaking_to(self._store, chat_id):
                entries = fit(self._own(), skills or {})
            digest = hashlib.sha256(json.dumps(entries).encode()).hexdigest()
            if digest != digests.get(chat_id) and await self._publish(chat_id, entries):
                self._menus.set_digest(chat_id, digest)
            await asyncio.sleep(0)

    async def _publish(self, chat_id: int, entries: dict[str, str]) -> bool:
        try:
            await self._wire.set_menu(chat_id, entries)
        except errors.TooLong:
            skills = len(entries) - len(self._own())
            fewer = list(entries.items())[: len(entries) - (skills + 1) // 2]
            return skills > 0 and await self._publish(chat_id, dict(fewer))
        except (errors.Refused, errors.ChatClosed, errors.ChatMoved):
            return False
        return True
