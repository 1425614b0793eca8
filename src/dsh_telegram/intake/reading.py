"""Whether a message is meant for the bot, and what work it makes."""

import re

from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.outcome import RESULT_CARD
from dsh_telegram.conversation.work import Prompt
from dsh_telegram.render.text import utf16_length
from dsh_telegram.store import Store
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.updates import Message


class Reader:
    def __init__(self, store: Store, access: Access, bot_id: int, bot_name: str) -> None:
        self._store, self._access, self._bot_id = store, access, bot_id
        self.bot_name = bot_name.lower()

    def is_for_us(self, message: Message) -> bool:
        mentioned = not message.written_by and re.search(rf"@{self.bot_name}\b", message.text, re.IGNORECASE)
        replied_to = message.quoted and message.quoted.author_id == self._bot_id
        return bool(message.chat_id > 0 or mentioned or replied_to)

    def unaddressed(self, text: str) -> str:
        return re.sub(rf"\A@{self.bot_name}\b[,:]?\s*(?=\S)", "", text, flags=re.IGNORECASE)

    def prompt_of(self, message: Message) -> Prompt:
        return Prompt(
            text=briefing.own_words(message, self.unaddressed(message.text)),
            context=briefing.context(message, self._bot_id, self._result_replied_to(message)),
            sender_id=message.sender_id,
            sent_at=message.sent_at,
            typed_units=0 if message.attachment else utf16_length(message.text),
            album=message.album,
            forwarded=bool(message.written_by),
            attachment=message.attachment,
        )

    def _result_replied_to(self, message: Message) -> str | None:
        if message.quoted and message.quoted.message_id:
            for card in self._store.cards.by_message(message.quoted.message_id):
                chat_id = self._store.conversations.address_of(card.conversation_id).chat_id
                if card.kind == RESULT_CARD and chat_id == self._access.lasting_id(message.chat_id):
                    return str(card.data)
        return None
