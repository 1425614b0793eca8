"""Who is heard. Every update passes here before it is stored, and again before it is acted on."""

from collections.abc import Iterable
from typing import Any

UPDATE_KINDS = ["message", "edited_message", "callback_query", "stopped_message_generation", "my_chat_member"]
# Anonymous admins, channels and Telegram itself all post as these shared users.
_SHARED_USERS = {1087968824, 136817688, 777000}
# With any of these, the sender or the chat is not what its id suggests.
_BORROWED_IDENTITY = ("sender_chat", "guest_query_id", "business_connection_id")


class Access:
    def __init__(self, users: Iterable[int], groups: Iterable[int], moved: dict[int, int]) -> None:
        self.users: list[int] = []
        self.groups: list[int] = []
        self._moved = moved
        self.replace(users, groups)

    def replace(self, users: Iterable[int], groups: Iterable[int]) -> bool:
        """Returns whether that changes anything."""
        before = self.users, self.groups
        self.users, self.groups = [user for user in users if user not in _SHARED_USERS], list(groups)
        return before != (self.users, self.groups)

    def move(self, old_id: int, new_id: int) -> None:
        self._moved.setdefault(old_id, new_id)

    def current_id(self, chat_id: int) -> int:
        """The id that Telegram now has for a chat."""
        return self._moved.get(chat_id, chat_id)

    def lasting_id(self, chat_id: int) -> int:
        """The id that our own state has for a chat: a group keeps its first one."""
        return next((old for old, new in self._moved.items() if new == chat_id), chat_id)

    def allows_chat(self, chat_id: int) -> bool:
        if chat_id > 0:
            return chat_id in self.users
        return any(self.current_id(group) == self.current_id(chat_id) for group in self.groups)

    def allows(self, user_id: int, chat_id: int) -> bool:
        return user_id in self.users and self.allows_chat(chat_id) and (chat_id < 0 or chat_id == user_id)

    def hears(self, update: dict[str, Any]) -> bool:
        try:
            return self._hears(update)
        except (KeyError, TypeError, AttributeError):
            return False

    def _hears(self, update: dict[str, Any]) -> bool:
        if stopped := update.get("stopped_message_generation"):
            # It names no user, but drafts exist only in private chats.
            return stopped["chat"]["id"] in self.users
        if press := update.get("callback_query"):
            sender, message = press["from"], press["message"]
        elif member := update.get("my_chat_member"):
            sender, message = member["from"], member
        else:
            message = update.get("message") or update["edited_message"]
            if not message["message_id"]:
                return False  # ephemeral: it cannot be answered, and the group does not see it
            sender = message["from"]
        if sender.get("is_bot") or any(key in message for key in _BORROWED_IDENTITY):
            return False
        return self.allows(sender["id"], message["chat"]["id"])

    def announced_move(self, update: dict[str, Any]) -> tuple[int, int] | None:
        """The old and new id, if this is Telegram's notice that an allowed group became a supergroup."""
        match update.get("message"):
            case {"chat": {"id": int(old)}, "migrate_to_chat_id": int(new)} | {
                "chat": {"id": int(new)},
                "migrate_from_chat_id": int(old),
            } if old < 0 and self.allows_chat(old):
                return old, new
        return None
