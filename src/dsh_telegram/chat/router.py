"""Takes each stored update to its conversation: as a prompt, a command, a button press or an edit."""

import re
from dataclasses import asdict

from dsh_telegram import wording
from dsh_telegram.chat import briefing
from dsh_telegram.chat.asks import ASK_CARD
from dsh_telegram.chat.commands import ACTIONS
from dsh_telegram.chat.conversation import Conversation, notice_of
from dsh_telegram.chat.live import LIVE_CARD
from dsh_telegram.chat.menu import Menu
from dsh_telegram.chat.outcome import RESULT_CARD
from dsh_telegram.chat.replies import Replies
from dsh_telegram.chat.request import Handler, Request
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.work import Work
from dsh_telegram.errors import Fatal
from dsh_telegram.render.text import utf16_length
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.inbox import Entry
from dsh_telegram.telegram import updates
from dsh_telegram.telegram.updates import Message

_WARM_CHATS = 3


class Router:
    def __init__(self, services: Services, bot_id: int) -> None:
        self._services, self._store, self._access = services, services.store, services.access
        self._bot_id = bot_id
        self._bot_name = ""
        self._conversations: dict[Address, Conversation] = {}
        self._routed_up_to = 0
        self.menu = Menu(services)
        self.actions = dict(ACTIONS)

    def conversation(self, address: Address) -> Conversation:
        if address not in self._conversations:
            self._conversations[address] = Conversation(self._services, address)
        return self._conversations[address]

    def recover(self) -> None:
        """Tidy up after the last run, and take up its work."""
        conversations = self._store.conversations
        with self._store.transaction():
            for card in self._store.cards.still_open(LIVE_CARD) + self._store.cards.still_open(ASK_CARD):
                replies = Replies(self._services, conversations.address_of(card.conversation_id))
                if card.kind == LIVE_CARD:
                    replies.delete_card(card)
                else:
                    replies.close_card(card, wording.ENDED_BY_RESTART)
        for address in conversations.unfinished():
            if self._access.allows_chat(address.chat_id):
                conversation = self.conversation(address)
                revoked = [
                    w.id
                    for w in conversation.queue.of("waiting")
                    if w.sender_id not in (0, *self._access.users)
                ]
                self._store.inbox.move(revoked, "done")
        for user in self._access.users[:_WARM_CHATS]:
            self.conversation(Address(user)).warm_up()

    def wind_down(self) -> None:
        for conversation in self._conversations.values():
            conversation.session.end_activity()

    def begin(self, bot_name: str) -> None:
        self._bot_name = bot_name.lower()
        self.route()

    def route(self) -> None:
        if self._bot_name:
            for entry in self._store.inbox.unrouted(self._routed_up_to):
                self._routed_up_to = entry.id
                self._services.tasks.create_task(self._route(entry))

    async def _route(self, entry: Entry) -> None:
        request = None
        try:
            # Checked again, since the allow list may have changed since it was stored.
            found = self._dispatch(entry) if self._access.hears(entry.payload) else None
            if found:
                request, handler = found
                await handler(request)
            else:
                self._store.inbox.move([entry.id], "done")
        except Fatal:
            raise
        except Exception as error:
            notice = notice_of(error)
            with self._store.transaction():
                self._store.inbox.move([entry.id], "done")
                if request:
                    request.conversation.replies.say(notice)
                elif message := entry.payload.get("message"):
                    self.conversation(Address(self._access.lasting_id(message["chat"]["id"]))).replies.say(
                        notice
                    )

    def _dispatch(self, entry: Entry) -> tuple[Request, Handler] | None:
        update = updates.parse(entry.payload)
        chat_id = self._access.lasting_id(update.chat_id)
        self._services.sender.heard_from(chat_id)
        match update:
            case updates.Press():
                choice = self._store.cards.choice(update.key)
                address = (
                    self._store.conversations.address_of(choice.card.conversation_id) if choice else None
                )
                if (
                    not choice
                    or not address
                    or address.chat_id != chat_id
                    or choice.action not in self.actions
                ):
                    self._services.sender.acknowledge(update.query_id, wording.BUTTON_EXPIRED)
                    return None
                self._services.sender.acknowledge(update.query_id)
                request = Request(self.conversation(address), entry.id, card=choice.card, value=choice.value)
                return request, self.actions[choice.action]
            case updates.DraftStopped():
                found = self._conversations.get(Address(chat_id, update.thread_id))
                if found and found.session.live and found.session.live.draft_id == update.draft_id:
                    return Request(found, entry.id), ACTIONS["stop"]
            case Message(is_service=False):
                request = Request(self.conversation(Address(chat_id, update.thread_id)), entry.id, update)
                if handler := self._handler_of(request, update):
                    return request, handler
        return None

    def _handler_of(self, request: Request, message: Message) -> Handler | None:
        if message.is_edit:
            return self._edit
        if command := message.command:
            if command.bot not in ("", self._bot_name):
                return None
            request.argument = command.argument
            return self.menu.commands.get(command.name, self._skill)
        previous = request.conversation.queue.last_added
        work = self._work_of(message, message.text)
        # In a group, only the first part of an album or paste names the bot.
        return self._prompt if self._is_for_us(message) or (previous and work.follows(previous)) else None

    def _is_for_us(self, message: Message) -> bool:
        mentioned = not message.written_by and re.search(rf"@{self._bot_name}\b", message.text, re.IGNORECASE)
        replied_to = message.quoted and message.quoted.author_id == self._bot_id
        return bool(message.chat_id > 0 or mentioned or replied_to)

    def _unaddressed(self, text: str) -> str:
        return re.sub(rf"\A@{self._bot_name}\b[,:]?\s*(?=\S)", "", text, flags=re.IGNORECASE)

    def _work_of(self, message: Message, text: str) -> Work:
        return Work(
            "prompt",
            text=briefing.own_words(message, self._unaddressed(text)),
            context=briefing.context(message, self._bot_id, self._result_replied_to(message)),
            sender_id=message.sender_id,
            sent_at=message.sent_at,
            typed_units=0 if message.attachment else utf16_length(text),
            album=message.album,
            forwarded=bool(message.written_by),
            attachment=asdict(message.attachment) if message.attachment else None,
        )

    def _result_replied_to(self, message: Message) -> str | None:
        if message.quoted and message.quoted.message_id:
            for card in self._store.cards.by_message(message.quoted.message_id):
                chat_id = self._store.conversations.address_of(card.conversation_id).chat_id
                if card.kind == RESULT_CARD and chat_id == self._access.lasting_id(message.chat_id):
                    return str(card.data)
        return None

    async def _prompt(self, request: Request) -> None:
        message = request.message
        assert message
        is_typed = message.text and not (message.attachment or message.written_by)
        if is_typed and request.conversation.session.asks.take_typed(
            message.id, self._unaddressed(message.text)
        ):
            with request.settling():
                return
        if message.text or message.attachment or message.description:
            request.enqueue(self._work_of(message, message.text))
        else:
            request.reply(wording.NOT_SUPPORTED)

    async def _skill(self, request: Request) -> None:
        message = request.message
        assert message and message.command
        name = message.command.name
        if name == "jobs":
            request.reply(wording.SCHEDULES_OFF)
            return
        if not self.menu.skill(name):
            with request.conversation.keeping_place():
                await request.session_open()
                await self.menu.refresh()
        if skill := self.menu.skill(name):
            request.enqueue(self._work_of(message, f"/{skill.name} {request.argument}".strip()))
        elif message.command.bot or self._is_for_us(message):
            request.reply(wording.unknown_command(name, self.menu.nearest(name)))
        else:
            self._store.inbox.move([request.entry_id], "done")  # in a group, it may be another bot's

    async def _edit(self, request: Request) -> None:
        message, inbox = request.message, self._store.inbox
        assert message
        original = inbox.by_message(request.conversation.id, message.id)
        with self._store.transaction():
            inbox.move([request.entry_id], "done")
            waits = (
                original and original.state in ("waiting", "held") and original.payload["kind"] == "prompt"
            )
            if original and waits and not message.command:
                inbox.amend(original.id, text=self._work_of(message, message.text).text)
                inbox.assign(original.id, request.conversation.id, message.id, message.text)
            elif (
                inbox.notice_edit(original.id, message.text)
                if original
                else message.text and self._is_for_us(message)
            ):
                request.conversation.replies.say(wording.EDIT_TOO_LATE, message.id)
