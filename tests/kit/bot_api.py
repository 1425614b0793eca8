"""The bot's side of the emulator: the Bot API's methods, strictly checked, with faults on demand."""

import asyncio
import contextlib
import itertools
import json
import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import formatdate
from urllib.parse import unquote

from aiohttp import web

from tests.kit import rules, schema, tdlib
from tests.kit.rules import Refusal, bad
from tests.kit.server import Server

BOT_ID = 7000001
BOT_NAME = "test_bot"
TOKEN = f"{BOT_ID}:AAHtest-Secret_0123456789abcdefghijk"
_FLOOD_KINDS = {
    "sendMessage": "send",
    "sendPhoto": "send",
    "sendDocument": "send",
    "sendVideo": "send",
    "editMessageText": "edit",
    "sendChatAction": "signal",
    "sendMessageDraft": "signal",
}


@dataclass
class Call:
    method: str
    params: dict
    at: float
    status: object = None
    uploads: tuple = ()  # the fields that held files


@dataclass
class Sent:
    """A message from the bot."""

    chat: int
    id: int
    method: str
    params: dict
    at: float
    text: str = ""
    entities: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    history: list = field(default_factory=list, repr=False)  # each version's time and text
    deleted: bool = False
    is_live: bool = False
    file: tuple | None = field(default=None, repr=False)  # name and content

    @property
    def is_receipt(self):
        return bool(re.match(r"(↻ .*\n)?[✓✗⏹] \d+[smh].* · \d[\d,]* steps?", self.text))

    @property
    def rings(self):
        return not self.params.get("disable_notification")

    @property
    def thread(self):
        return self.params.get("message_thread_id")

    @property
    def reply_to(self):
        return self.params.get("reply_parameters", {}).get("message_id")

    def styled(self, kind):
        units = self.text.encode("utf-16-le")
        ranges = [
            (e["offset"] * 2, (e["offset"] + e["length"]) * 2) for e in self.entities if e["type"] == kind
        ]
        return [units[start:end].decode("utf-16-le") for start, end in ranges]


@dataclass
class Fault:
    """`effect` is a Refusal, an HTTP status with a body that is not JSON, or one of:

    "reset" (dropped unread), "hang" (never answered), "swallow" (carried out, then dropped unanswered).
    `stalled_methods` are not even read.
    """

    method: str
    effect: object
    times: float = 1
    when: Callable = lambda params: True


class BotApi(Server):
    def __init__(self):
        self.token = TOKEN
        self.checks_schema = True
        self.calls, self.sent, self.faults = [], [], []
        self.refusals = []  # what the bridge brought on itself, as opposed to faults
        self.updates, self.confirmed = [], []
        self.files, self.download_seconds = {}, {}
        self.menus, self.reactions, self.acknowledged = {}, {}, {}
        self.closed_chats, self.moved_chats, self.deleted_topics = {}, {}, set()
        self.stalled_methods, self.forbidden_methods = set(), set()
        self.clock_offset = 0
        self._connections, self._dead_connections = set(), set()
        self.webhook = ""
        self.takes_drafts = True
        self.local_folder = None  # set, it acts as a Bot API server in local mode
        self.round_trip_seconds = 0
        self.limits = rules.FloodLimits()
        self.message_ids = defaultdict(lambda: itertools.count(1))
        self._by_id = {}
        self._allowed_updates = []
        self._poll = None
        super().__init__()

    def __exit__(self, error_type, *details):
        super().__exit__(error_type, *details)
        # Only now, so that it adds nothing to the time that a call takes.
        if self.checks_schema and not error_type:
            schema.check_calls(self.calls)

    async def handle(self, request):
        is_download = request.path.startswith("/file/")
        token, _, method = unquote(request.path).removeprefix("/file").removeprefix("/bot").partition("/")
        self._connections.add(request.transport)
        if method in self.stalled_methods:
            self.calls.append(Call(method, {}, time.monotonic(), "stall"))
            await asyncio.Event().wait()
        await self._unless_dead(request)
        params = {"path": method} if is_download else await self._params(request)
        await self._travel()
        uploads = tuple(name for name, value in params.items() if isinstance(value, tuple))
        call = Call("download" if is_download else method, params, time.monotonic(), uploads=uploads)
        self.calls.append(call)
        call.status = effect = self._fault(call)
        if effect == "hang":
            await asyncio.Event().wait()
        if isinstance(effect, int):
            return web.Response(status=effect, text="<html>Gateway trouble</html>")
        if effect == "reset":
            return self._drop(request)
        try:
            if isinstance(effect, Refusal):
                raise effect
            if token != self.token:
                raise Refusal(401, "Unauthorized")
            if is_download:
                return await self._download(method)
            body, status = {"ok": True, "result": await self._carry_out(call)}, 200
        except Refusal as refusal:
            status = refusal.code
            body = {"ok": False, "error_code": status, "description": refusal.description}
            body |= {"parameters": refusal.parameters} if refusal.parameters else {}
            if refusal is not effect:
                self.refusals.append((method, refusal.description))
        if effect == "swallow":
            return self._drop(request)
        call.status = status
        await self._travel()
        await self._unless_dead(request)
        return web.json_response(body, status=status, headers={"Date": formatdate(self.now(), usegmt=True)})

    def now(self):
        return int(time.time() + self.clock_offset)

    def change_network(self):
        """Every open connection goes silent, and neither side is told."""
        self._dead_connections |= self._connections

    async def _unless_dead(self, request):
        if request.transport in self._dead_connections:
            await asyncio.Event().wait()

    async def _travel(self):
        if self.round_trip_seconds:
            await asyncio.sleep(self.round_trip_seconds / 2)

    def _drop(self, request):
        if request.transport:
            request.transport.abort()
        return web.Response()

    def _fault(self, call):
        for fault in self.faults:
            if fault.times > 0 and fault.method in (call.method, "*") and fault.when(call.params):
                fault.times -= 1
                return fault.effect() if callable(fault.effect) else fault.effect
        return None

    async def _params(self, request):
        if request.content_type != "multipart/form-data":
            return await request.json()
        params = {}
        async for part in await request.multipart():
            if part.filename:
                params[part.name] = (tdlib.file_name(unquote(part.filename)), bytes(await part.read()))
            else:
                text = await part.text()
                params[part.name] = text if part.name == "caption" else json.loads(text)
        return params

    async def _carry_out(self, call):
        if call.method == "getUpdates":
            return await self._get_updates(**call.params)
        if not (method := getattr(self, f"do_{call.method}", None)):
            raise Refusal(404, "Not Found: method not found")
        if chat := call.params.get("chat_id"):
            if chat in self.moved_chats:
                raise bad(
                    "group chat was upgraded to a supergroup chat", migrate_to_chat_id=self.moved_chats[chat]
                )
            if chat in self.closed_chats:
                raise Refusal(403, self.closed_chats[chat])
            if (chat, call.method) in self.forbidden_methods:
                raise bad(
                    f"not enough rights to send {call.method.removeprefix('send').lower()}s to the chat"
                )
            thread = call.params.get("message_thread_id")
            if (chat, thread) in self.deleted_topics or (chat < 0 and thread == 1):
                raise bad("message thread not found")
            if self.limits and call.method in _FLOOD_KINDS:
                self.limits.admit(chat, _FLOOD_KINDS[call.method], call.at)
        return method(call.params)

    async def _get_updates(self, offset=0, limit=100, timeout=0, allowed_updates=None):
        if self.webhook:
            cure = "use deleteWebhook to delete the webhook first"
            raise Refusal(409, f"Conflict: can't use getUpdates method while webhook is active; {cure}")
        if allowed_updates is not None:
            self._allowed_updates = allowed_updates
        if self.updates and offset <= self.updates[-1]["update_id"] + 11:
            self.confirmed += [update["update_id"] for update in self.updates if update["update_id"] < offset]
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
        if self._poll and not self._poll.done():
            cure = "make sure that only one bot instance is running"
            self._poll.set_exception(
                Refusal(409, f"Conflict: terminated by other getUpdates request; {cure}")
            )
        if not self.updates and timeout:
            self._poll = self.loop.create_future()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._poll, min(timeout, 50))
        return self.updates[:limit]

    def deliver(self, updates, even_unasked=False):
        """Queue updates. Call it on the server's loop."""
        wanted = set(self._allowed_updates)
        self.updates += [update for update in updates if even_unasked or not wanted or wanted & set(update)]
        if self.updates and self._poll and not self._poll.done():
            self._poll.set_result(None)

    def _add(self, method, params, text, entities, file=None):
        chat, now = params["chat_id"], time.monotonic()
        buttons = rules.check_keyboard(params.get("reply_markup"))
        message = Sent(
            chat, next(self.message_ids[chat]), method, params, now, text, entities, buttons, file=file
        )
        message.history.append((now, text))
        message.is_live = bool(params.get("disable_notification")) and list(buttons) == ["⏹ Stop"]
        self._by_id[chat, message.id] = message
        self.sent.append(message)
        return {"message_id": message.id, "date": self.now(), "chat": {"id": chat}, "text": text}

    def _text(self, params, **limits):
        if "parse_mode" in params:
            raise bad("can't parse entities: the emulator takes entities only")
        if not params.get("text"):
            raise bad("message text is empty")
        text, entities = rules.check_text(params["text"], params.get("entities", []), **limits)
        if not text.strip():
            raise bad("text must be non-empty")
        return text, entities

    def _existing(self, params, verb):
        message = self._by_id.get((params["chat_id"], params["message_id"]))
        if not message or message.deleted:
            raise bad(f"message to {verb} not found")
        return message

    def do_getMe(self, params):
        return {
            "id": int(self.token.partition(":")[0]),
            "is_bot": True,
            "first_name": "Test",
            "username": BOT_NAME,
            "can_read_all_group_messages": False,
        }

    def do_getChatMember(self, params):
        return {"status": "member", "user": self.do_getMe(params)}

    def do_getWebhookInfo(self, params):
        return {
            "url": self.webhook,
            "has_custom_certificate": False,
            "pending_update_count": len(self.updates),
        }

    def do_deleteWebhook(self, params):
        self.webhook = ""
        return True

    def do_sendMessage(self, params):
        return self._add("sendMessage", params, *self._text(params))

    def do_editMessageText(self, params):
        message = self._existing(params, "edit")
        content = (
            *self._text(params, too_long="MESSAGE_TOO_LONG"),
            rules.check_keyboard(params.get("reply_markup")),
        )
        if content == (message.text, message.entities, message.buttons):
            raise bad(
                "message is not modified: specified new message content and reply markup are exactly the same "
                "as a current content and reply markup of the message"
            )
        message.text, message.entities, message.buttons = content
        message.history.append((time.monotonic(), message.text))
        return {"message_id": message.id}

    def do_deleteMessage(self, params):
        self._existing(params, "delete").deleted = True
        return True

    def do_sendMessageDraft(self, params):
        if params["chat_id"] < 0 or not self.takes_drafts:
            raise bad("TEXTDRAFT_PEER_INVALID")
        if not params.get("draft_id") or "reply_markup" in params:
            raise bad("RANDOM_ID_INVALID")
        rules.check_text(params.get("text", ""), params.get("entities", []))
        return True

    def do_sendChatAction(self, params):
        return True

    def do_setMessageReaction(self, params):
        emoji = [reaction["emoji"] for reaction in params["reaction"]]
        if len(emoji) > 1 or not set(emoji) <= rules.REACTIONS:
            raise bad("REACTION_INVALID")
        self.reactions[params["chat_id"], params["message_id"]] = emoji
        return True

    def do_answerCallbackQuery(self, params):
        if len(params.get("text", "")) > 200:
            raise bad("MESSAGE_TOO_LONG")
        self.acknowledged[params["callback_query_id"]] = params.get("text", "")
        return True

    def do_setMyCommands(self, params):
        rules.check_commands(params["commands"])
        self.menus[params.get("scope", {}).get("chat_id")] = [
            entry["command"] for entry in params["commands"]
        ]
        return True

    def _send_file(self, method, params, file):
        if not file[1]:
            raise bad("file must be non-empty")
        if len(file[1]) > 50 * 2**20 and not self.local_folder:
            raise Refusal(413, "Request Entity Too Large")
        caption = params.get("caption", ""), params.get("caption_entities", [])
        return self._add(
            method, params, *rules.check_text(*caption, 1024, "message caption is too long"), file
        )

    def do_sendDocument(self, params):
        file = params.pop("document")
        is_kept = params.get("disable_content_type_detection")
        return self._send_file("sendDocument", params, file if is_kept else rules.converted(*file))

    def do_sendVideo(self, params):
        return self._send_file("sendVideo", params, params.pop("video"))

    def do_sendPhoto(self, params):
        rules.check_photo(params["photo"][1])
        return self._send_file("sendPhoto", params, params.pop("photo"))

    def do_getFile(self, params):
        if (content := self.files.get(file_id := params["file_id"])) is None:
            raise bad("wrong file_id or the file is temporarily unavailable")
        if self.local_folder:
            (self.local_folder / file_id).write_bytes(content)
            return {"file_id": file_id, "file_path": str(self.local_folder / file_id)}
        if len(content) > 20 * 2**20:
            raise bad("file is too big")
        return {"file_id": file_id, "file_size": len(content), "file_path": f"documents/{file_id}"}

    async def _download(self, path):
        file_id = path.removeprefix("documents/")
        await asyncio.sleep(self.download_seconds.get(file_id, 0))
        return web.Response(body=self.files[file_id])
