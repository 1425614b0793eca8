"""What a message says: whether it is meant for the bot, its command, and its content."""

import re
import unicodedata
from dataclasses import dataclass

from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.asks import ASK_CARD
from dsh_telegram.conversation.outcome import RESULT_CARD
from dsh_telegram.conversation.work import File, Prompt
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.updates import Message

_COMMAND = re.compile(r"/([A-Za-z][A-Za-z0-9_-]{0,63})(?:@(\w+))?", re.ASCII)
_STOP_WORDS = re.compile(r"(?:stop|abort|halt|停止?|停下来?|别做了|стоп|стой|остановись|хватит)+")
_LONGEST_STOP = 40


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    bot: str
    argument: str


def command_in(text: str) -> Command | None:
    word, *rest = text.split(maxsplit=1) or [""]
    # A Chinese keyboard types the slash, and at times the letters, at full width.
    found = _COMMAND.fullmatch(unicodedata.normalize("NFKC", word))
    return Command(found[1].lower(), (found[2] or "").lower(), "".join(rest).rstrip()) if found else None


def is_stop_word(text: str) -> bool:
    """With any stress on it, but not as a question, and not as code."""
    if len(text) > _LONGEST_STOP:
        return False
    return bool(_STOP_WORDS.fullmatch(re.sub(r"[^\w?`]", "", unicodedata.normalize("NFKC", text).casefold())))


class Reader:
    def __init__(self, store: Store, access: Access, bot_id: int, bot_name: str) -> None:
        self._store, self._access, self._bot_id = store, access, bot_id
        self.bot_name = bot_name.lower()

    def is_for_us(self, message: Message) -> bool:
        mentioned = not message.written_by and re.search(rf"@{self.bot_name}\b", message.text, re.IGNORECASE)
        replied_to = message.quoted and message.quoted.author_id == self._bot_id
        return bool(message.chat_id > 0 or mentioned or replied_to)

    def _unaddressed(self, text: str) -> str:
        return re.sub(rf"\A@{self.bot_name}\b[,:]?\s*(?=\S)", "", text, flags=re.IGNORECASE)

    def command_of(self, message: Message) -> Command | None:
        return None if message.written_by else command_in(self._unaddressed(message.text))

    def asks_to_stop(self, message: Message) -> bool:
        if message.written_by or message.attachments or not self.is_for_us(message):
            return False
        return is_stop_word(re.sub(rf"@{self.bot_name}\b", "", message.text, flags=re.IGNORECASE))

    def prompt_of(self, message: Message, command: Command | None) -> Prompt:
        """All that the message holds. Of a command's words, that is those after its name."""
        quoted, card = message.quoted, self._card_replied_to(message)
        result = str(card.data) if card and card.kind == RESULT_CARD else None
        replies_to_question = bool(card and card.kind == ASK_CARD and self._store.cards.if_open(card.id))
        if replies_to_question and quoted and not quoted.is_excerpt:
            quoted = None  # the agent knows what it has just asked
        quoted_files = (File(each, is_quoted=True) for each in (quoted.attachments if quoted else ()))
        return Prompt(
            text=briefing.own_words(
                message, command.argument if command else self._unaddressed(message.text)
            ),
            context=briefing.context(message, quoted, self._bot_id, result),
            files=(*quoted_files, *map(File, message.attachments)),
            replies_to_question=replies_to_question,
            typed_units=message.typed_units,
            album=message.album,
            forwarded=bool(message.written_by),
            message_id=message.id,
            sender_id=message.sender_id,
            sent_at=message.sent_at,
        )

    def _card_replied_to(self, message: Message) -> Card | None:
        if message.quoted and message.quoted.message_id:
            for card in self._store.cards.by_message(message.quoted.message_id):
                chat_id = self._store.conversations.address_of(card.conversation_id).chat_id
                if chat_id == self._access.lasting_id(message.chat_id):
                    return card
        return None
