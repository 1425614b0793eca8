"""Takes each stored update to its handler, in order, and keeps a failure to that update."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from dsh_telegram import wording
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.containment import Tasks, contained
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.conversation.work import Prompt
from dsh_telegram.delivery.order import Rank
from dsh_telegram.delivery.sender import Sender
from dsh_telegram.delivery.speech import speaking_to
from dsh_telegram.harness.errors import HarnessError
from dsh_telegram.intake.messages import Messages
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.inbox import Entry
from dsh_telegram.telegram import updates
from dsh_telegram.telegram.access import Access

# Each may cost a write to the disk, and between slices the event loop is free.
_ROUTED_AT_ONCE = 5


class Router:
    def __init__(
        self,
        store: Store,
        access: Access,
        sender: Sender,
        conversations: Conversations,
        actions: Mapping[str, Handler],
        clock_lead: Callable[[], float],
        tasks: Tasks,
    ) -> None:
        self._store, self._access, self._sender, self._conversations = store, access, sender, conversations
        self._actions, self._clock_lead, self._tasks = actions, clock_lead, tasks
        self._routed_up_to = store.inbox.before_unrouted()

    async def run(self, caught_up: asyncio.Event, messages: Messages) -> None:
        while True:
            await caught_up.wait()
            caught_up.clear()
            while entries := self._store.inbox.unrouted(self._routed_up_to, _ROUTED_AT_ONCE):
                if len(entries) == _ROUTED_AT_ONCE:
                    self._conversations.set_sorting(True)
                for entry in entries:
                    self._routed_up_to = entry.id
                    self._tasks.start(partial(self._route, entry, messages))
                await asyncio.sleep(0)
            self._conversations.set_sorting(False)

    async def _route(self, entry: Entry, messages: Messages) -> None:
        with contained("Handling an update", lambda: self._set_aside(entry, wording.problems.failed_inside)):
            try:
                await self._dispatch(entry, messages)
            except (HarnessError, TimeoutError) as error:
                cause = partial(wording.problems.cause, error)
                self._set_aside(entry, lambda: wording.problems.warning(cause()))

    def _set_aside(self, entry: Entry, notice: Callable[[], str]) -> None:
        with self._store.transaction():
            self._store.inbox.move([entry.id], "done")
            # It stays done even if it is too broken to say where it came from.
            with contained("Telling its chat"):
                chat_id, thread_id = updates.place_of(entry.payload)
                replies = self._conversations.replies(Address(self._access.lasting_id(chat_id), thread_id))
                with replies.speaking():
                    replies.say(notice(), entry.payload.get("message", {}).get("message_id"), rank=Rank.REPLY)

    async def _dispatch(self, entry: Entry, messages: Messages) -> None:
        raw = entry.payload
        # Checked again, since the allow list may have changed since it was stored.
        if not self._access.hears(raw):
            self._store.inbox.move([entry.id], "done")
            return
        update = updates.parse(raw, self._clock_lead())
        chat_id = self._access.lasting_id(update.chat_id)
        if isinstance(update, updates.MembershipChanged) and update.is_shut_out:
            self._store.outbox.close_chat(chat_id)
        else:
            self._sender.heard_from(chat_id)
        is_chatter = isinstance(update, updates.Message) and not messages.is_meant_for_us(update)
        tag = None if is_chatter else updates.language_of(raw)
        if tag and self._store.languages.note(chat_id, wording.language.nearest(tag)):
            messages.menu.refresh()
        with speaking_to(self._store, chat_id):
            await self._hand_on(entry, update, chat_id, messages)

    async def _hand_on(self, entry: Entry, update: updates.Update, chat_id: int, messages: Messages) -> None:
        match update:
            case updates.Message(is_service=False):
                await messages.handle(self._request(entry, Address(chat_id, update.thread_id)), update)
            case updates.Press():
                await self._pressed(entry, update, chat_id)
            case updates.DraftStopped():
                request = self._request(entry, Address(chat_id, update.thread_id))
                if request.conversation.live.draft_id == update.draft_id:
                    await self._actions["interrupt"](request)
                else:
                    request.ignore()
            case _:
                self._store.inbox.move([entry.id], "done")

    def _request(self, entry: Entry, address: Address) -> Request:
        return Request(self._store, self._conversations.at(address), entry.id)

    async def _pressed(self, entry: Entry, press: updates.Press, chat_id: int) -> None:
        choice = self._store.cards.choice(press.key)
        address = choice and self._store.conversations.address_of(choice.card.conversation_id)
        if not (choice and address and address.chat_id == chat_id and choice.action in self._actions):
            self._sender.wire.acknowledge(press.query_id, wording.commands.button_expired())
            self._store.inbox.move([entry.id], "done")
            return
        self._sender.wire.acknowledge(press.query_id)
        request = self._request(entry, address)
        request.card, request.value = choice.card, choice.value
        request.prompt = Prompt(sender_id=press.sender_id)
        await self._actions[choice.action](request)
