"""Tidying up after the last run, and taking up its work."""

from dsh_telegram import wording
from dsh_telegram.containment import contained
from dsh_telegram.conversation.asks import ASK_CARD
from dsh_telegram.conversation.brake import LIMIT_CARD
from dsh_telegram.conversation.queue import Queue
from dsh_telegram.conversation.registry import Conversations
from dsh_telegram.conversation.shell import SHELL_CARD
from dsh_telegram.store import Store
from dsh_telegram.store.cards import Card
from dsh_telegram.store.conversations import Address
from dsh_telegram.telegram.access import Access
from dsh_telegram.view.live import LIVE_CARD
from dsh_telegram.view.replies import Replies

_WARM_CHATS = 3


def recover(store: Store, access: Access, conversations: Conversations) -> None:
    with store.transaction():
        for kind in (LIVE_CARD, ASK_CARD, LIMIT_CARD, SHELL_CARD):
            for card in store.cards.still_open(kind):
                with contained("Closing a card from the last run"):
                    replies = conversations.replies(store.conversations.address_of(card.conversation_id))
                    with replies.speaking():
                        _close(card, replies)
                store.cards.close(card.id)
    for address in store.conversations.unfinished():
        if access.allows_chat(address.chat_id):
            drop_work_of_others(conversations.at(address).queue, access)
    for user in access.users[:_WARM_CHATS]:
        if not (conversation := conversations.at(Address(user))).follower.desk.has_the_session:
            conversation.session.want()


def drop_work_of_others(queue: Queue, access: Access) -> None:
    """What waits from someone who is no longer allowed. Work that no message asked for has no sender."""
    queue.move([work for work in queue.of("waiting") if work.sender_id not in (0, *access.users)], "done")


def _close(card: Card, replies: Replies) -> None:
    if card.kind == ASK_CARD:
        replies.close_card(card, wording.asks.ended_by_restart())
    elif card.kind == SHELL_CARD:
        command, message_id = card.data
        replies.say(wording.activity.sh_interrupted(command), message_id)
    else:
        replies.delete_card(card)
