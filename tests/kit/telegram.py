"""The people's side of the emulator: typing, tapping and reading."""

import contextlib
import itertools
import mimetypes

from tests.kit import tdlib
from tests.kit.bot_api import BOT_ID, BOT_NAME, BotApi, Fault
from tests.kit.server import wait_until

USER, FRIEND, STRANGER, GROUP = 1001, 1002, 666, -4001
_ENTITIES_OF = {"text": "entities", "caption": "caption_entities"}
_FILE_KINDS = {"photo", "document", "video", "animation", "audio", "voice", "video_note"}


def person(id):
    return {"id": id, "is_bot": False, "first_name": {USER: "Owner", FRIEND: "Friend"}.get(id, "Visitor")}


def chat_of(id):
    return {"id": id, "type": "private" if id > 0 else "supergroup"}


def _as_sent(fields):
    """A text or a caption goes through a client's parser, unless it comes with entities of its own."""
    for words, entities in _ENTITIES_OF.items():
        if fields.get(words) and entities not in fields:
            text, found = tdlib.as_typed(fields[words])
            fields = fields | {words: text} | ({entities: found} if found else {})
    return fields


class Telegram(BotApi):
    def __init__(self):
        super().__init__()
        self.update_ids = itertools.count(100)
        self._query_ids = itertools.count(1)
        self._gathered = None
        self._expected = set()

    def push(self, update, even_unasked=False):
        update = {"update_id": next(self.update_ids)} | update
        if self._gathered is not None:
            self._gathered.append(update)
        else:
            self.loop.call_soon_threadsafe(self.deliver, [update], even_unasked)
        return update

    @contextlib.contextmanager
    def at_once(self):
        """What is sent inside reaches the bot in one poll."""
        self._gathered = []
        yield
        updates, self._gathered = self._gathered, None
        self.loop.call_soon_threadsafe(self.deliver, updates, True)

    def message(self, text=None, chat=USER, user=None, topic=None, **fields):
        message = {
            "message_id": next(self.message_ids[chat]),
            "date": self.now(),
            "chat": chat_of(chat),
            "from": person(user or (chat if chat > 0 else USER)),
        }
        message |= {"text": text} if text is not None else {}
        message |= {"message_thread_id": topic, "is_topic_message": True} if topic else {}
        return _as_sent(message | fields)

    def say(self, text=None, **fields):
        return self.push({"message": self.message(text, **fields)})["message"]

    def reply(self, to, text=None, **fields):
        """`to` is one of the bot's messages, or a person's as `say` and `attach` return it."""
        target = self.as_received(to)
        return self.say(text, **{"chat": target["chat"]["id"], "reply_to_message": target} | fields)

    def as_received(self, message):
        """A message as it appears in `reply_to_message`."""
        if isinstance(message, dict):
            return {key: value for key, value in message.items() if key != "reply_to_message"}
        bot = {"id": BOT_ID, "is_bot": True, "first_name": "Test", "username": BOT_NAME}
        target = {"message_id": message.id, "date": 1, "chat": chat_of(message.chat), "from": bot}
        if message.file:
            name, content = message.file
            kind = message.method.removeprefix("send").lower()
            details = (None, kind) if kind == "photo" else (name, kind, mimetypes.guess_type(name)[0])
            target |= self.file(content, *details)
        words = ("caption", "caption_entities") if message.file else ("text", "entities")
        shown = zip(words, (message.text, message.entities), strict=True)
        return target | {key: value for key, value in shown if value}

    def forward(self, text, **fields):
        origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Outsider"}
        return self.say(text, forward_origin=origin, **fields)

    def edit(self, message, text=None, **fields):
        """Change the text, the `caption`, or the file (with `**self.file(…)`). Returns the new version."""
        fields |= {"text": text} if text is not None else {}
        replaced = {_ENTITIES_OF[key] for key in fields if key in _ENTITIES_OF}
        replaced |= _FILE_KINDS if _FILE_KINDS & set(fields) else set()
        kept = {key: value for key, value in message.items() if key not in replaced}
        edited = kept | _as_sent(fields) | {"edit_date": self.now()}
        return self.push({"edited_message": edited})["edited_message"]

    def file(self, content, name=None, kind="document", mime_type=None, seconds=0):
        """The field of a message, or of a rich block, for a file that takes `seconds` to download."""
        file_id = f"file{len(self.files)}"
        self.files[file_id], self.download_seconds[file_id] = content, seconds
        file = {"file_id": file_id, "file_unique_id": file_id, "file_size": len(content)}
        file |= {key: value for key, value in {"file_name": name, "mime_type": mime_type}.items() if value}
        sizes = [{"file_id": "thumbnail", "width": 9, "height": 9}, file | {"width": 800, "height": 600}]
        return {kind: sizes if kind == "photo" else file}

    def attach(self, content, name=None, kind="document", mime_type=None, seconds=0, **fields):
        return self.say(**self.file(content, name, kind, mime_type, seconds), **fields)

    def press(self, message, label=None, user=None, data=None, chat=None):
        """Tap the button whose label contains `label`. Returns the query's id."""
        chat = chat or message.chat
        query = {
            "id": str(next(self._query_ids)),
            "from": person(user or (chat if chat > 0 else USER)),
            "message": {"message_id": message.id, "date": 1, "chat": chat_of(chat)},
            "data": data or self.button(message, label),
        }
        return self.push({"callback_query": query})["callback_query"]["id"]

    def button(self, message, label):
        def find():
            return next((data for text, data in message.buttons.items() if label in text), None)

        return wait_until(find, lambda: f"a button {label!r} on {message}")

    def fail(self, method, effect, times=1, when=lambda params: True):
        self.faults.append(fault := Fault(method, effect, times, when))
        return fault

    def messages(self, chat=None, containing=""):
        """What the bot has sent, live messages and receipts aside."""
        said = (m for m in self.sent if not (m.is_live or m.is_receipt))
        return [m for m in said if chat in (None, m.chat) and containing in m.text]

    def receipts(self):
        return [m for m in self.sent if m.is_receipt and not m.deleted]

    def texts(self, chat=None):
        return [message.text for message in self.messages(chat)]

    def calls_to(self, method):
        return [call for call in self.calls if call.method == method]

    def expect(self, text="", chat=None, seconds=30):
        """Wait for a message with this text that no earlier `expect` has returned."""

        def find():
            return next((m for m in self.messages(chat, text) if (m.chat, m.id) not in self._expected), None)

        found = wait_until(find, lambda: f"{text!r} among {[t[:300] for t in self.texts()]}", seconds)
        self._expected.add((found.chat, found.id))
        return found

    def expect_live(self, text=""):
        def find():
            return next(
                (m for m in self.sent if m.is_live and m.buttons and not m.deleted and text in m.text), None
            )

        return wait_until(find, lambda: f"live {text!r} among {[m.text[:300] for m in self.sent]}")

    def expect_edit(self, message, text):
        wait_until(lambda: text in message.text, lambda: f"{text!r} in {message.text!r}")

    def expect_no_live(self):
        wait_until(
            lambda: all(m.deleted or m.is_receipt for m in self.sent if m.is_live),
            "live messages to be removed",
        )
