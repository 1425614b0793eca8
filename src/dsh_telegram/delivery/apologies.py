"""What a chat is told about a write that did not get through."""

from dsh_telegram import wording
from dsh_telegram.delivery.order import Rank, lane_of
from dsh_telegram.delivery.outgoing import Outgoing
from dsh_telegram.delivery.wire import Wire
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.render.text import as_text
from dsh_telegram.store import Store
from dsh_telegram.store.conversations import Address
from dsh_telegram.store.outbox import Item, Place
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.api import HOSTED_UPLOAD_BYTES

RESEND = "resend"  # the button's action


def _sentence(write: Outgoing, error: errors.TelegramError) -> str:
    is_refused = isinstance(error, errors.Refused)
    if not write.file:
        return (
            wording.delivery.refused(str(error)) if is_refused else wording.delivery.keeps_failing(str(error))
        )
    if isinstance(error, errors.TooBig):
        reason = Reason.TOO_BIG
    elif isinstance(error, errors.TooBigForServer):
        reason = Reason.TOO_BIG_FOR_SERVER
    elif isinstance(error, errors.KindForbidden):
        reason = Reason.FORBIDDEN_IN_CHAT
    else:
        reason = Reason.OTHER if is_refused else Reason.KEEPS_FAILING
    return wording.files.not_sent(write.file_name, FileProblem(reason, str(error), HOSTED_UPLOAD_BYTES))


class Apologies:
    def __init__(self, store: Store, wire: Wire) -> None:
        self._store, self._wire, self._outbox = store, wire, store.outbox

    def give_up(self, item: Item, write: Outgoing, error: errors.TelegramError) -> None:
        """Set the item aside, and queue the notice."""
        is_final = isinstance(error, errors.TooBig) or (isinstance(error, errors.Refused) and not write.file)
        with self._store.transaction():
            self._outbox.set_aside(item, "failed" if is_final else "aside", str(error))
            if write.is_apology or not write.adds_message:
                return
            notice = self._notice(item, _sentence(write, error), offers_retry=not is_final)
            if write.file:
                self._add_last(item, notice)  # where it can merge with those of the files behind it
            else:
                self._outbox.put_first(item, [notice.dump()], False)

    def after_bug(self, item: Item) -> None:
        self._outbox.set_aside(item, "failed", "a bug in the bridge")
        if item.kind not in ("edit", "delete") and not item.lane.startswith("bug"):
            notice = self._notice(item, wording.delivery.failed_inside(), offers_retry=False)
            self._outbox.add(
                item.chat_id, Place(item.thread_id, f"bug {item.thread_id}", Rank.REPLY), notice.dump()
            )

    async def give_up_if_others_pass(
        self, item: Item, write: Outgoing, error: errors.TelegramError, may_be_repeat: bool
    ) -> bool:
        """The notice is also the test. If it fails too, Telegram is down, and the item is not to blame."""
        notice = self._notice(item, _sentence(write, error), offers_retry=True)
        assert notice.card_id
        try:
            sent = await self._wire.attempt_soon(item.chat_id, notice.labelled() if may_be_repeat else notice)
        except (errors.Refused, errors.ChatClosed, errors.ChatMoved):
            self.give_up(item, write, error)  # Telegram answers, and the outbox knows what to do about that
            return True
        except errors.TelegramError:
            return False
        with self._store.transaction():
            self._outbox.set_aside(item, "aside", str(error))
            self._store.cards.add_message(notice.card_id, sent["message_id"])
        return True

    def _add_last(self, item: Item, notice: Outgoing) -> None:
        self._outbox.add(
            item.chat_id, Place(item.thread_id, lane_of(notice, Rank.ANSWER), Rank.ANSWER), notice.dump()
        )

    def _notice(self, item: Item, sentence: str, offers_retry: bool) -> Outgoing:
        text, cards = as_text(sentence), self._store.cards
        if not offers_retry:
            return Outgoing("message", text, item.thread_id, series="not sent", is_apology=True)
        with self._store.transaction():
            conversation_id = self._store.conversations.id_of(Address(item.chat_id, item.thread_id))
            card = cards.add(conversation_id, "menu", {"shown": text.dump()})
            (key,) = cards.set_buttons(card.id, [(RESEND, None)])
        keyboard = [[{"text": wording.delivery.retry_button(), "callback_data": key}]]
        return Outgoing(
            "message", text, item.thread_id, keyboard, card_id=card.id, series="set aside", is_apology=True
        )
