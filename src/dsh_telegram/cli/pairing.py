"""Learning the owner's id from a one-time code. Only setup does this; `run` pairs with nobody."""

import asyncio
import contextlib
import secrets
from typing import Any

import segno

from dsh_telegram import wording
from dsh_telegram.delivery.poller import POLL_GRACE_SECONDS, POLL_SECONDS, explain
from dsh_telegram.errors import Fatal
from dsh_telegram.telegram import errors, updates
from dsh_telegram.telegram.access import UPDATE_KINDS, Access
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
        await api.call("sendMessage", {"chat_id": message.chat_id, "text": wording.PAIRED})
    name = "".join(filter(str.isprintable, message.sender_name))
    print(f"Paired with {name} (user id {message.sender_id}).")
    return message.sender_id


async def _await_code(api: Api, code: str) -> updates.Message:
    params: dict[str, Any] = {"timeout": POLL_SECONDS, "allowed_updates": UPDATE_KINDS}
    found = None
    while True:
        try:
            batch = await api.call("getUpdates", params, POLL_SECONDS + POLL_GRACE_SECONDS)
        except (errors.BadToken, errors.Conflict) as error:
            raise Fatal(explain(error)) from None
        except errors.TelegramError as error:
            await asyncio.sleep(error.seconds if isinstance(error, errors.Flood) else 1)
            continue
        if found:
            return found  # that last poll confirmed the code, and nothing after it
        for update in batch:
            params["offset"] = update["update_id"] + 1
            if found := _with_code(update, code):
                params["timeout"] = 0
                break


def _with_code(update: dict[str, Any], code: str) -> updates.Message | None:
    match update:
        case {"message": {"from": {"id": int(user)}}} if Access([user], [], {}).hears(update):
            message = updates.parse(update)
            if isinstance(message, updates.Message) and not message.written_by:
                return message if message.text.removeprefix("/start").strip() == code else None
    return None
