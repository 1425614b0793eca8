"""Keeps a running bridge's list of who is heard in step with the credentials file, and notes who knocks."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from dsh_telegram import wording
from dsh_telegram.config.credentials import load_credentials
from dsh_telegram.config.invitation import Invitation
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.recovery import drop_work_of_others
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.errors import ConfigError
from dsh_telegram.health import Health
from dsh_telegram.store.conversations import Address
from dsh_telegram.telegram import updates
from dsh_telegram.telegram.access import Access

log = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 1
MOST_NAMED_AN_HOUR = 10


class People:
    def __init__(
        self,
        settings: Settings,
        access: Access,
        conversations: Conversations,
        health: Health,
        on_change: Callable[[], None],
    ) -> None:
        self._settings, self._access, self._conversations = settings, access, conversations
        self._health, self._on_change = health, on_change
        self._invitation = Invitation(settings.data_dir)
        self._invited: dict[int, str] = {}  # with the language of each, until the command has allowed them
        self._named: dict[int, float] = {}
        self._version: tuple[int, int] | None = None

    async def run(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY_SECONDS)
            self.follow_file()

    def follow_file(self) -> None:
        """Also before updates are sorted, so that a change holds from the moment that it is made."""
        try:
            status = self._settings.credentials_path.stat()
        except OSError:
            return
        if (version := (status.st_ino, status.st_ctime_ns)) != self._version:
            self._version = version
            self._reload()

    def _reload(self) -> None:
        access = self._access
        try:
            credentials = load_credentials(self._settings)
        except ConfigError as error:
            self._health.report(f"{error} Those who were allowed still are.")
            return
        if not access.replace(credentials.users, credentials.groups):
            return
        log.info("Allowed users: %d. Groups: %d.", len(access.users), len(access.groups))
        for conversation in self._conversations.all():
            drop_work_of_others(conversation.queue, access)
        self._conversations.ring_all()
        for user in [user for user in self._invited if user in access.users]:
            with wording.language.speaking(partial(str, self._settings.language or self._invited[user])):
                self._conversations.replies(Address(user)).say(wording.commands.welcome())
            del self._invited[user]
        self._on_change()

    def on_unheard(self, update: dict[str, Any]) -> None:
        if (sent := updates.code_in(update)) and self._invitation.claim(sent.text, sent.user_id, sent.name):
            self._invited[sent.user_id] = wording.language.nearest(sent.language)
        elif ids := updates.sender_and_chat(update):
            self._name(*ids)

    def _name(self, user_id: int, chat_id: int) -> None:
        """Only ids: a name or a text is a stranger's to choose."""
        missing, now = user_id if self._access.allows_chat(chat_id) else chat_id, time.monotonic()
        self._named = {id: at for id, at in self._named.items() if now - at < 3600}
        if missing in (*self._named, *self._access.users) or len(self._named) >= MOST_NAMED_AN_HOUR:
            return
        self._named[missing] = now
        who = (
            f"The group {missing}, where user {user_id} wrote or added the bot,"
            if missing < 0
            else f"User {missing}"
        )
        log.info("%s is not allowed. To change that, run `dsh-telegram allow %d`.", who, missing)
