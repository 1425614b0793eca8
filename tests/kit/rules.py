"""What Telegram refuses. TDLib judges text; the limits that only the server knows are written out here."""

import json
import math
import re
import struct
from collections import defaultdict

from tests.kit import tdlib

REACTIONS = set("👀👍👎👌🤔✍⚡🫡💔")


class Refusal(Exception):
    def __init__(self, code, description, **parameters):
        super().__init__(description)
        self.code, self.description, self.parameters = code, description, parameters


def bad(description, **parameters):
    return Refusal(400, f"Bad Request: {description}", **parameters)


def flood(seconds):
    return Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def check_text(text, entities, limit=4096, too_long="message is too long"):
    """Returns the text and entities as a client would get them."""
    if len(text.encode(errors="surrogatepass")) > 32768:
        raise bad("text is too long")
    try:
        cleaned = tdlib.checked(text, entities)
    except tdlib.Rejected as error:
        reason = str(error)
        raise bad(reason[:1].lower() + reason[1:]) from None
    if len(text) > limit:
        raise bad(too_long)
    if entities and len(text) + sum(len(entity.get("url", "")) for entity in entities) > 9500:
        raise bad("ENTITIES_TOO_LONG")
    return cleaned, entities[:100]


def check_keyboard(markup):
    buttons = [button for row in (markup or {}).get("inline_keyboard", []) for button in row]
    if len(buttons) > 100:
        raise bad("reply markup is too long")
    if not all(button["text"] and 1 <= len(button["callback_data"].encode()) <= 64 for button in buttons):
        raise bad("BUTTON_DATA_INVALID")
    return {button["text"]: button["callback_data"] for button in buttons}


def check_commands(commands):
    for entry in commands:
        if not re.fullmatch("[a-z0-9_]{1,32}", entry["command"]) or not 1 <= len(entry["description"]) <= 256:
            raise bad("BOT_COMMAND_INVALID")
    size = len(json.dumps(commands, ensure_ascii=False, separators=(",", ":")).encode())
    if len(commands) > 100 or size > 7800 or sum(len(entry["description"]) for entry in commands) > 4000:
        raise bad("BOT_COMMANDS_TOO_MUCH")


def check_photo(content):
    if len(content) > 10 * 2**20:
        raise bad("file of size is too big for a photo")
    if content.startswith(b"\x89PNG"):
        width, height = struct.unpack(">II", content[16:24])
        if width + height > 10_000 or max(width, height) > 20 * min(width, height):
            raise bad("PHOTO_INVALID_DIMENSIONS")
    elif not content.startswith(b"\xff\xd8"):
        raise bad("IMAGE_PROCESS_FAILED")


def converted(name, content):
    """A document's name and bytes once Telegram has detected its type."""
    if content.startswith((b"GIF87a", b"GIF89a")):
        return f"{name}.mp4", b"\0\0\0\x18ftypmp42 made from a GIF"
    if content and name.lower().endswith(".webp"):
        return "sticker.webp", b"RIFF\0\0\0\0WEBP made into a sticker"
    return name, content


class FloodLimits:
    def __init__(self):
        self._times = defaultdict(list)
        self._tokens = {}

    def admit(self, chat, kind, now):
        """Count a call of kind send, edit or signal, or raise 429."""
        if kind == "signal":
            windows = [(("signal", chat), 20, 5), (("signal", chat), 40, 30)]
        else:
            windows = [("all", 30, 1)]
            windows += [(("edit", chat), 30, 60)] * (kind == "edit") + [(("group", chat), 20, 60)] * (
                chat < 0
            )
        for key, calls, seconds in windows:
            times = self._times[key]
            if len(times) >= calls and now - times[-calls] < seconds - 1e-6:
                raise flood(math.ceil(seconds - (now - times[-calls])))
        if kind != "signal" and chat > 0:
            tokens, then = self._tokens.get(chat, (4, now))
            if (tokens := min(4, tokens + now - then)) < 1 - 1e-6:
                raise flood(1)
            self._tokens[chat] = (tokens - 1, now)
        for key in {key for key, _, _ in windows}:
            self._times[key].append(now)
