"""Learning a person's id from a one-time code. The bridge itself allows nobody."""

import asyncio
import contextlib
import secrets
from functools import partial

import segno

from dsh_telegram import wording
from dsh_telegram.delivery.poller import persist
from dsh_telegram.errors import Fatal
from dsh_telegram.telegram import errors, polling, updates
from dsh_telegram.telegram.api import Api

PAIRING_MINUTES = 10


def new_code() -> str:
    return secrets.token_hex(8)


def show_link(bot_name: str, code: str) -> None:
    link = f"https://t.me/{bot_name}?start={code}"
    print(f"\nOpen this link on the phone and press Start, or send the bot: {code}\n\n  {link}\n")
    segno.make(link).terminal(compact=True, border=2)
    print("Whoever sends the code gets to use your agent. Waiting…", flush=True)


def nobody_came() -> Fatal:
    return Fatal(f"Nobody sent the code within {PAIRING_MINUTES} minutes. Run the command again.")


def announce(user_id: int, name: str) -> int:
    print(f"Paired with {''.join(filter(str.isprintable, name))} (user id {user_id}).")
    return user_id


async def pair(api: Api, bot_name: str) -> int:
    show_link(bot_name, code := new_code())
    try:
        async with asyncio.timeout(PAIRING_MINUTES * 60):
            sent = await _await_code(api, code)
    except TimeoutError:
        raise nobody_came() from None
    with (
        contextlib.suppress(errors.TelegramError),
        wording.language.speaking(lambda: wording.language.nearest(sent.language)),
    ):
        await api.call("sendMessage", {"chat_id": sent.user_id, "text": wording.commands.paired()})
    return announce(sent.user_id, sent.name)


async def _await_code(api: Api, code: str) -> updates.Code:
    last_id = None
    while True:
        for update in await persist(partial(polling.poll, api, last_id, wait=True), _unless_conflict):
            last_id = update["update_id"]
            if (found := updates.code_in(update)) and found.text == code:
                # This confirms the code, and nothing after it.
                await persist(partial(polling.poll, api, last_id, wait=False), _unless_conflict)
                return found


def _unless_conflict(error: errors.TelegramError) -> None:
    if isinstance(error, errors.Conflict):
        raise Fatal(wording.problems.polling(error)) from None
