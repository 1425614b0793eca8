"""Raw updates as plain values. Fields that Telegram documents as required can be missing."""

import time
from dataclasses import dataclass
from typing import Any

from dsh_telegram.telegram.access import UPDATE_KINDS, Access
from dsh_telegram.telegram.content import (
    Attachment,
    attachments_of,
    author_of,
    describe,
    plain_text_of,
    text_of,
)


@dataclass(frozen=True, slots=True)
class Quoted:
    """The message that was replied to, or the part of it that was quoted."""

    message_id: int | None
    author: str
    author_id: int | None
    text: str
    is_excerpt: bool
    attachments: tuple[Attachment, ...]


@dataclass(frozen=True, slots=True)
class Message:
    chat_id: int
    thread_id: int
    id: int
    sender_id: int
    sender_name: str
    sent_at: float
    text: str  # as it was typed
    typed_units: (
        int  # its length as Telegram counts it; 0 for a caption or a rich message, which are never split
    )
    description: str  # of a sticker, location, contact or poll
    attachments: tuple[Attachment, ...]
    album: str | None
    written_by: str | None  # set when the sender only passed it on
    quoted: Quoted | None
    is_edit: bool
    is_service: bool

    @property
    def essence(self) -> str:
        """What an edit can change."""
        return "".join([self.text, *(each.identity for each in self.attachments)])


@dataclass(frozen=True, slots=True)
class Press:
    chat_id: int
    sender_id: int
    query_id: str
    key: str


@dataclass(frozen=True, slots=True)
class DraftStopped:
    chat_id: int
    thread_id: int
    draft_id: int


@dataclass(frozen=True, slots=True)
class MembershipChanged:
    chat_id: int
    is_shut_out: bool  # the bot has been blocked, or removed


Update = Message | Press | DraftStopped | MembershipChanged
_SERVICE_PREFIXES = (
    "forum_topic_",
    "general_forum_",
    "new_chat_",
    "left_chat_",
    "delete_chat_",
    "migrate_",
    "video_chat_",
    "pinned_message",
    "message_auto_delete",
    "chat_background",
    "write_access",
    "group_chat_created",
)


def place_of(raw: dict[str, Any]) -> tuple[int, int]:
    """The chat and topic of an update that `Access` has let in, however odd the rest of it is."""
    (content,) = (raw[kind] for kind in UPDATE_KINDS if kind in raw)
    message = content["message"] if "callback_query" in raw else content
    # Plain reply threads in a supergroup have a thread id too.
    return message["chat"]["id"], message.get("message_thread_id", 0) if message.get(
        "is_topic_message"
    ) else 0


def language_of(raw: dict[str, Any]) -> str | None:
    """Of its sender's app. Telegram may leave it out."""
    senders = (part.get("from", {}) for part in raw.values() if isinstance(part, dict))
    return next((str(sender["language_code"]) for sender in senders if sender.get("language_code")), None)


@dataclass(frozen=True, slots=True)
class Code:
    """What may be a pairing code."""

    text: str
    user_id: int
    name: str
    language: str


def code_in(raw: dict[str, Any]) -> Code | None:
    """In someone's own words, in their private chat."""
    match raw:
        case {"message": {"from": {"id": int(user)}, "text": str()}} if Access([user], [], {}).hears(raw):
            message = parse(raw)
            if isinstance(message, Message) and not message.written_by:
                text = message.text.removeprefix("/start").strip()
                return Code(text, user, message.sender_name, language_of(raw) or "")
    return None


def sender_and_chat(raw: dict[str, Any]) -> tuple[int, int] | None:
    match raw.get("message") or raw.get("my_chat_member"):
        case {"from": {"id": int(user)}, "chat": {"id": int(chat)}}:
            return user, chat
    return None


def parse(raw: dict[str, Any], clock_lead: float = 0) -> Update:
    """Parse an update that `Access` has let in. Its date is turned into this machine's time."""
    if press := raw.get("callback_query"):
        return Press(press["message"]["chat"]["id"], press["from"]["id"], press["id"], press.get("data", ""))
    if stopped := raw.get("stopped_message_generation"):
        return DraftStopped(stopped["chat"]["id"], stopped.get("message_thread_id", 0), stopped["draft_id"])
    if member := raw.get("my_chat_member"):
        return MembershipChanged(
            member["chat"]["id"], member["new_chat_member"]["status"] in ("kicked", "left")
        )
    message = raw.get("message") or raw["edited_message"]
    chat_id, thread_id = place_of(raw)
    return Message(
        chat_id=chat_id,
        thread_id=thread_id,
        id=message["message_id"],
        sender_id=message["from"]["id"],
        sender_name=author_of(message),
        sent_at=message["date"] + clock_lead if message.get("date") else time.time(),
        text=text_of(message),
        typed_units=len(plain_text_of(message).encode("utf-16-le")) // 2 if "text" in message else 0,
        description=describe(message),
        attachments=tuple(attachments_of(message)),
        album=message.get("media_group_id"),
        written_by=_original_author(message),
        quoted=_quoted(message),
        is_edit="edited_message" in raw,
        is_service=any(key.startswith(_SERVICE_PREFIXES) for key in message),
    )


def _original_author(message: dict[str, Any]) -> str | None:
    if "forward_origin" in message:
        return author_of(message["forward_origin"])
    return author_of({"from": message["via_bot"]}) if "via_bot" in message else None


def _quoted(message: dict[str, Any]) -> Quoted | None:
    target = message.get("reply_to_message") or message.get("external_reply")
    # Every message in a topic is formally a reply to the topic's first.
    if not target or "forum_topic_created" in target:
        return None
    excerpt = text_of(message.get("quote", {}))
    whole = filter(None, [describe(target), text_of(target)])
    return Quoted(
        message_id=message.get("reply_to_message", {}).get("message_id"),
        author=_original_author(target) or author_of(target.get("origin") or target),
        author_id=target.get("from", {}).get("id"),
        text=excerpt or "\n".join(whole),
        is_excerpt=bool(excerpt),
        attachments=tuple(attachments_of(target)),
    )
