"""Learning the owner's id from a one-time code. Only setup does this; `run` pairs with nobody."""

import asyncio
import contextlib
import secrets
from functools import partial
from typing import Any

import segno

from dsh_telegram import wording
from dsh_telegram.delivery.poller import persist
from dsh_telegram.errors import Fatal
from dsh_telegram.telegram import errors, polling, updates
from dsh_telegram.telegram.access import Access
from dsh_telegram.telegram.api import Api

PAIRING_MINUTES = 10


async def pair(api: Api, bot_name: str) -> int:
    code = secrets.token_hex(8)
    link = f"https://t.me/{bot_name}?start={code}"
    print(f"\nOpen this link on your phone and press Start, or send the bot: {code}\n\n  {link}\n")
    segno.make(link).terminal(compact=True, border=2)
    print("Whoever sends the code gets to use your agent. Waiting…", flush=True)
    try:
        async with asyncio.timeout(PAIRING_MINUTES * 60):
            message = await _await_code(api, code)
    except TimeoutError:
        raise Fatal(f"Nobody sent the code within {PAIRING_MINUTES} minutes. Run setup again.") from None
    with contextlib.suppress(errors.TelegramError):
        await api.call("sendMessage", {"chat_id": message.chat_id, "text": wording.commands.paired()})
    name = "".join(filter(str.isprintable, message.sender_name))
    print(f"Paired with {name} (user id {message.sender_id}).")
    return message.sender_id


async def _await_code(api: Api, code: str) -> updates.Message:
    last_id = None
    while True:
        for update in await persist(partial(polling.poll, api, last_id, wait=True), _unless_conflict):
            last_id = update["update_id"]
            if found := _with_code(update, code):
                # This confirms the code, and nothing after it.
                await persist(partial(polling.poll, api, last_id, wait=False), _unless_conflict)
                return found


def _unless_conflict(error: errors.TelegramError) -> None:
    if isinstance(error, errors.Conflict):
        raise Fatal(wording.problems.polling(error)) from None


def _with_code(update: dict[str, Any], code: str) -> updates.Message | None:
    match update:
        case {"message": {"from": {"id": int(user)}}} if Access([user], [], {}).hears(update):
            message = updates.parse(update)
            if isinstance(message, updates.Message) and not message.written_by:
                return message if message.text.removeprefix("/start").strip() == code else None
    return None
