"""Takes each stored update to its conversation: as a prompt, a command, a button press or an edit."""

from dsh_telegram import wording
from dsh_telegram.chat.asks import ASK_CARD
from dsh_telegram.chat.commands import ACTIONS
from dsh_telegram.chat.conversation import Conversation, notice_of
from dsh_telegram.chat.live import LIVE_CARD
from dsh_telegram.chat.menu import Menu
from dsh_telegram.chat.reading import Reader
from dsh_telegram.chat.replies import Replies
from dsh_telegram.chat.request import Handler, Request
from dsh_telegram.chat.services import Services
from dsh_telegram.errors import Fatal
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.inbox import Entry
from dsh_telegram.telegram import updates
from dsh_telegram.telegram.updates import Message

_WARM_CHATS = 3


class Router:
    def __init__(self, services: Services, bot_id: int) -> None:
        self._services, self._store, self._access = services, services.store, services.access
        self._reader = Reader(services, bot_id)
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
                queue = self.conversation(address).queue
                allowed = (0, *self._access.users)  # work that no message asked for has no sender
                queue.move([work for work in queue.of("waiting") if work.sender_id not in allowed], "done")
        for user in self._access.users[:_WARM_CHATS]:
            self.conversation(Address(user)).warm_up()

    def wind_down(self) -> None:
        for conversation in self._conversations.values():
            conversation.session.end_activity()

    def begin(self, bot_name: str) -> None:
        self._reader.bot_name = bot_name.lower()
        self.route()

    def route(self) -> None:
        if self._reader.bot_name:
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
                    chat_id = self._access.lasting_id(message["chat"]["id"])
                    self.conversation(Address(chat_id)).replies.say(notice)

    def _dispatch(self, entry: Entry) -> tuple[Request, Handler] | None:
        update = updates.parse(entry.payload)
        chat_id = self._access.lasting_id(update.chat_id)
        self._services.sender.heard_from(chat_id)
        match update:
            case updates.Press():
                return self._pressed(entry, update, chat_id)
            case updates.DraftStopped():
                found = self._conversations.get(Address(chat_id, update.thread_id))
                if found and found.session.live and found.session.live.draft_id == update.draft_id:
                    return Request(found, entry.id), ACTIONS["stop"]
            case Message(is_service=False):
                request = Request(self.conversation(Address(chat_id, update.thread_id)), entry.id, update)
                if handler := self._handler_of(request, update):
                    return request, handler
        return None

    def _pressed(self, entry: Entry, press: updates.Press, chat_id: int) -> tuple[Request, Handler] | None:
        choice = self._store.cards.choice(press.key)
        if choice and choice.action in self.actions:
            address = self._store.conversations.address_of(choice.card.conversation_id)
            if address.chat_id == chat_id:
                self._services.sender.acknowledge(press.query_id)
                request = Request(self.conversation(address), entry.id, card=choice.card, value=choice.value)
                return request, self.actions[choice.action]
        self._services.sender.acknowledge(press.query_id, wording.BUTTON_EXPIRED)
        return None

    def _handler_of(self, request: Request, message: Message) -> Handler | None:
        if message.is_edit:
            return self._edit
        if command := message.command:
            if command.bot not in ("", self._reader.bot_name):
                return None
            request.argument = command.argument
            return self.menu.commands.get(command.name, self._skill)
        if self._reader.is_for_us(message):
            return self._prompt
        # In a group, only the first part of an album or paste names the bot.
        previous = request.conversation.queue.last_added
        if previous and self._reader.work_of(message, message.text).follows(previous):
            return self._prompt
        return None

    async def _prompt(self, request: Request) -> None:
        message = request.message
        assert message
        is_typed = message.text and not (message.attachment or message.written_by)
        if is_typed and request.conversation.session.asks.take_typed(
            message.id, self._reader.unaddressed(message.text)
        ):
            with request.settling():
                return
        if message.text or message.attachment or message.description:
            request.enqueue(self._reader.work_of(message, message.text))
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
            request.enqueue(self._reader.work_of(message, f"/{skill.name} {request.argument}".strip()))
        elif message.command.bot or self._reader.is_for_us(message):
            request.reply(wording.unknown_command(name, self.menu.nearest(name)))
        else:
            self._store.inbox.move([request.entry_id], "done")  # in a group, it may be another bot's

    async def _edit(self, request: Request) -> None:
        message, inbox = request.message, self._store.inbox
        assert message
        original = inbox.by_message(request.conversation.id, message.id)
        with self._store.transaction():
            inbox.move([request.entry_id], "done")
            if not original:
                is_news = bool(message.text) and self._reader.is_for_us(message)
            elif (
                original.state in ("waiting", "held")
                and original.payload["kind"] == "prompt"
                and not message.command
            ):
                inbox.amend(original.id, text=self._reader.work_of(message, message.text).text)
                inbox.assign(original.id, request.conversation.id, message.id, message.text)
                return
            else:
                is_news = inbox.notice_edit(original.id, message.text)
            if is_news:
                request.conversation.replies.say(wording.EDIT_TOO_LATE, message.id)
