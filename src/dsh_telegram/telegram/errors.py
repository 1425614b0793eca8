"""What can go wrong with a call.

TelegramError
├── NotSent             it never reached Telegram, so it is safe to repeat
│   └── Unreachable     no connection, so no other call would work either
├── OutcomeUnknown      it may have taken effect
├── Flood               wait for `seconds`
├── BadToken            401, 421, or no such bot at this URL
├── Conflict            a second poller
│   └── WebhookSet
├── ChatMoved           the group is now supergroup `new_id`
├── ChatClosed          blocked, kicked, deleted or never started
└── Refused             this call can never work as it is
    ├── KindForbidden   the group takes text, but not documents, say
    ├── ThreadGone
    ├── MessageGone     nothing to edit or delete
    ├── NotModified
    ├── TooLong         the text, caption or menu
    ├── TooBig          the file
    ├── TooBigForServer for the user's own, or a proxy in front of it
    └── OutOfReach      that server names a file which this process cannot read
"""

from typing import Any


class TelegramError(Exception):
    pass


class NotSent(TelegramError):
    pass


class Unreachable(NotSent):
    pass


class OutcomeUnknown(TelegramError):
    pass


class Flood(TelegramError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"429 Too Many Requests: retry after {seconds:g} s")
        self.seconds = seconds


class BadToken(TelegramError):
    pass


class Conflict(TelegramError):
    pass


class WebhookSet(Conflict):
    pass


class ChatMoved(TelegramError):
    def __init__(self, new_id: int) -> None:
        super().__init__("the group became a supergroup")
        self.new_id = new_id


class ChatClosed(TelegramError):
    pass


class Refused(TelegramError):
    pass


class KindForbidden(Refused):
    pass


class ThreadGone(Refused):
    pass


class MessageGone(Refused):
    pass


class NotModified(Refused):
    pass


class TooLong(Refused):
    pass


class TooBigForServer(Refused):
    pass


class OutOfReach(Refused):
    pass


class TooBig(Refused):
    pass


_BY_DESCRIPTION: dict[str, type[TelegramError]] = {
    "chat not found": ChatClosed,
    "not enough rights to send text": ChatClosed,
    "not enough rights to send": KindForbidden,
    "not enough rights": ChatClosed,
    "message thread not found": ThreadGone,
    "topic_closed": ThreadGone,
    "topic_deleted": ThreadGone,
    "message to edit not found": MessageGone,
    "message to delete not found": MessageGone,
    "message can't be edited": MessageGone,
    "there is no text in the message to edit": MessageGone,
    "message is not modified": NotModified,
    "message is too long": TooLong,
    "message_too_long": TooLong,
    "text is too long": TooLong,
    "caption is too long": TooLong,
    "file is too big": TooBig,
    "bot_commands_too_much": TooLong,
}
_DEFAULT_FLOOD_SECONDS = 5


def classify(status: int, body: dict[str, Any] | None) -> TelegramError:
    """The error for a failed call. A body that is not Telegram's comes from a proxy or gateway."""
    if status == 413:
        return TooBig("413 Request Entity Too Large")
    if body is None:
        message = f"HTTP {status} from something that is not the Bot API"
        return NotSent(message) if 300 <= status < 500 else OutcomeUnknown(message)
    message = f"{status} {body.get('description', '')}"
    described = message.lower()
    parameters = body.get("parameters") or {}
    if status == 429:
        return Flood(parameters.get("retry_after", _DEFAULT_FLOOD_SECONDS))
    if "migrate_to_chat_id" in parameters:
        return ChatMoved(parameters["migrate_to_chat_id"])
    if status in (401, 421) or (status == 404 and "method not found" not in described):
        return BadToken(message)
    if status == 409:
        return WebhookSet(message) if "webhook" in described else Conflict(message)
    if status == 403:
        return ChatClosed(message)
    if not 400 <= status < 500:
        return OutcomeUnknown(message)
    return next((kind for words, kind in _BY_DESCRIPTION.items() if words in described), Refused)(message)
