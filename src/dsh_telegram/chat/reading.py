"""Whether a message is meant for the bot, and what work it makes."""

import re
from dataclasses import asdict

from dsh_telegram.chat import briefing
from dsh_telegram.chat.outcome import RESULT_CARD
from dsh_telegram.chat.services import Services
from dsh_telegram.chat.work import Work
from dsh_telegram.render.text import utf16_length
from dsh_telegram.telegram.updates import Message


class Reader:
    def __init__(self, services: Services, bot_id: int) -> None:
        self._store, self._access, self._bot_id = services.store, services.access, bot_id
        self.bot_name = ""

    def is_for_us(self, message: Message) -> bool:
        mentioned = not message.written_by and re.search(rf"@{self.bot_name}\b", message.text, re.IGNORECASE)
        replied_to = message.quoted and message.quoted.author_id == self._bot_id
        return bool(message.chat_id > 0 or mentioned or replied_to)

    def unaddressed(self, text: str) -> str:
        return re.sub(rf"\A@{self.bot_name}\b[,:]?\s*(?=\S)", "", text, flags=re.IGNORECASE)

    def work_of(self, message: Message, text: str) -> Work:
        return Work(
            "prompt",
            text=briefing.own_words(message, self.unaddressed(text)),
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
