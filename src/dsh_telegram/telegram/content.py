"""What a message holds, as text for the agent or as a file to fetch."""

import mimetypes
import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from dsh_telegram.telegram import rich, typed

_DEFAULT_TYPES = {
    "photo": "image/jpeg",
    "voice": "audio/ogg",
    "audio": "audio/mpeg",
    "video_note": "video/mp4",
    "video": "video/mp4",
    "animation": "video/mp4",
    "document": "application/octet-stream",
}
_STEM_BYTES, _SUFFIX_BYTES = 200, 30
_UNSAFE_IN_NAME = re.compile(r"[/\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe_name(name: str) -> str:
    """A file's name that is fit for a folder, an upload's header and a screen."""
    path = PurePath(_UNSAFE_IN_NAME.sub("_", name).lstrip(" -").rstrip(" .") or "file")
    stem, suffix = path.stem.encode()[:_STEM_BYTES], path.suffix.encode()[:_SUFFIX_BYTES]
    return stem.decode(errors="ignore") + suffix.decode(errors="ignore")


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: str
    file_id: str
    name: str
    media_type: str
    unique_id: str = ""

    @property
    def identity(self) -> str:
        """A file's `file_id` may differ each time that Telegram names it."""
        return self.unique_id or self.file_id


def attachments_of(message: dict[str, Any]) -> list[Attachment]:
    """All of a message's files, in order."""
    holders = [
        message,
        *message.get("paid_media", {}).get("paid_media", []),
        *rich.every_block(message.get("rich_message", {})),
    ]
    return [attachment for holder in holders if (attachment := _file_in(holder))]


def _file_in(holder: dict[str, Any]) -> Attachment | None:
    """One file can be there under two keys: an animation is a document too, and a live photo a photo."""
    live_photo = holder.get("live_photo", {})
    files = {
        "photo": live_photo.get("photo"),
        "video": live_photo,
        "voice": holder.get("voice_note"),
    } | holder
    for kind, default_type in _DEFAULT_TYPES.items():
        if file := files.get(kind):
            if kind == "photo":
                file = max(file, key=lambda size: size.get("width", 0))
            if "file_id" not in file:
                return None
            media_type = file.get("mime_type") or default_type
            extension = ".ogg" if media_type == "audio/ogg" else mimetypes.guess_extension(media_type) or ""
            name = file.get("file_name") or kind + extension
            return Attachment(kind, file["file_id"], name, media_type, file.get("file_unique_id", ""))
    return None


def author_of(origin: dict[str, Any]) -> str:
    """The name on a message, or on the origin of a forward."""
    who: dict[str, Any] = next(
        (origin[key] for key in ("sender_user", "sender_chat", "from", "chat") if key in origin), {}
    )
    name = who.get("title") or " ".join(filter(None, [who.get("first_name"), who.get("last_name")]))
    return " ".join((name or origin.get("sender_user_name") or "someone").split())


def text_of(message: dict[str, Any]) -> str:
    """The text of a message, a caption or a reply's quote, as it was typed."""
    if _is_rich(message):
        return _encodable(rich.marked_text(message["rich_message"]))
    return typed.restore(plain_text_of(message), message.get("entities") or message.get("caption_entities"))


def plain_text_of(message: dict[str, Any]) -> str:
    """The text as Telegram shows it, with no marks put back."""
    if _is_rich(message):
        return _encodable(rich.plain_text(message["rich_message"]))
    return _encodable(message.get("text") or message.get("caption") or "")


def _is_rich(message: dict[str, Any]) -> bool:
    return "rich_message" in message and not message.get("text")


def _encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def describe(message: dict[str, Any]) -> str:
    """One line for what is neither text nor a file."""

    def line(label: str, source: dict[str, Any], *keys: str) -> str:
        return f"[{label}: {', '.join(str(source[key]) for key in keys if key in source)}]"

    if sticker := message.get("sticker"):
        return line("Sticker", sticker, "emoji")
    if venue := message.get("venue"):
        return line("Place", venue | venue.get("location", {}), "title", "address", "latitude", "longitude")
    if location := message.get("location"):
        return line("Location (latitude, longitude)", location, "latitude", "longitude")
    if contact := message.get("contact"):
        return line("Contact", contact, "first_name", "last_name", "phone_number")
    if poll := message.get("poll"):
        options = " / ".join(option.get("text", "") for option in poll.get("options", []))
        return line("Poll", poll | {"options": f"options: {options}"}, "question", "options")
    if dice := message.get("dice"):
        return line("Dice", dice, "emoji", "value")
    return ""
