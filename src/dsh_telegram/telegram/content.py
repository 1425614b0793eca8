"""What a message holds, as text for the agent or as a file to fetch."""

import mimetypes
import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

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


def attachment_of(message: dict[str, Any]) -> Attachment | None:
    for kind, default_type in _DEFAULT_TYPES.items():
        if file := message.get(kind):
            if kind == "photo":
                file = max(file, key=lambda size: size.get("width", 0))
            if "file_id" not in file:
                return None
            media_type = file.get("mime_type") or default_type
            extension = ".ogg" if media_type == "audio/ogg" else mimetypes.guess_extension(media_type) or ""
            return Attachment(kind, file["file_id"], file.get("file_name") or kind + extension, media_type)
    return None


def author_of(origin: dict[str, Any]) -> str:
    """The name on a message, or on the origin of a forward."""
    who: dict[str, Any] = next(
        (origin[key] for key in ("sender_user", "sender_chat", "from", "chat") if key in origin), {}
    )
    name = who.get("title") or " ".join(filter(None, [who.get("first_name"), who.get("last_name")]))
    return " ".join((name or origin.get("sender_user_name") or "someone").split())


def text_of(message: dict[str, Any]) -> str:
    if "rich_message" in message and not message.get("text"):
        return _blocks(message["rich_message"].get("blocks", []))
    text = message.get("text") or message.get("caption") or ""
    return _with_markup(text, message.get("entities") or message.get("caption_entities") or [])


def _with_markup(text: str, entities: list[dict[str, Any]]) -> str:
    """Put back what the client took out of the text: code marks, and the targets of links."""
    units = text.encode("utf-16-le", "surrogatepass")
    pieces, position = [], 0
    for entity in sorted(entities, key=lambda entity: entity.get("offset", 0)):
        marks = {
            "code": ("`", "`"),
            "pre": (f"```{entity.get('language', '')}\n", "\n```"),
            "text_link": ("[", f"]({entity.get('url', '')})"),
        }.get(entity.get("type", ""))
        start = 2 * entity.get("offset", 0)
        if marks and start >= position:
            end = start + 2 * entity.get("length", 0)
            opening, closing = (mark.encode("utf-16-le", "replace") for mark in marks)
            pieces += [units[position:start], opening, units[start:end], closing]
            position = end
    return b"".join([*pieces, units[position:]]).decode("utf-16-le", "replace")


def _blocks(blocks: list[dict[str, Any]]) -> str:
    return "\n".join(filter(None, map(_block, blocks)))


def _block(block: dict[str, Any]) -> str:
    if block.get("type") == "pre":
        return f"```{block.get('language', '')}\n{_rich_text(block)}\n```"
    lines = [
        _rich_text(block.get("summary")),
        _rich_text(block),
        _blocks(block.get("blocks", [])),
        *(f"{item.get('label', '-')} {_block(item)}" for item in block.get("items", [])),
        *(" | ".join(map(_rich_text, row)) for row in block.get("cells", [])),
        _rich_text(block.get("caption")),
        _rich_text(block.get("credit")),
    ]
    return "\n".join(filter(None, lines))


def _rich_text(text: object) -> str:
    if isinstance(text, list):
        return "".join(map(_rich_text, text))
    if isinstance(text, dict):
        inner = _rich_text(text.get("text") or text.get("expression") or text.get("alternative_text"))
        return f"[{inner}]({text['url']})" if text.get("url") not in (None, inner) else inner
    return text if isinstance(text, str) else ""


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
