"""Wording in a chat's own language."""

import contextlib
from functools import partial

from dsh_telegram.store import Store
from dsh_telegram.wording import language


def speaking_to(store: Store, chat_id: int) -> contextlib.AbstractContextManager[None]:
    return language.speaking(partial(store.languages.of, chat_id))
