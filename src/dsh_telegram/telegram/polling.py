"""The calls by which anything listens as the bot: the bridge, pairing, and the checks before either."""

from collections.abc import Callable
from typing import Any

from dsh_telegram.telegram import errors
from dsh_telegram.telegram.access import UPDATE_KINDS
from dsh_telegram.telegram.api import Api

POLL_SECONDS = 25
POLL_GRACE_SECONDS = 10
BATCH_SIZE = 100


async def bot_name(api: Api) -> str:
    return str((await api.call("getMe", seconds=POLL_GRACE_SECONDS))["username"])


async def identify(api: Api, may_remove_webhook: Callable[[], bool] = lambda: False) -> str:
    """Check that a token is fit for polling, and return its bot's name."""
    name = await bot_name(api)
    if (await api.call("getWebhookInfo")).get("url"):
        if not may_remove_webhook():
            raise errors.WebhookSet
        await api.call("deleteWebhook")
    return name


async def poll(api: Api, after_id: int | None, wait: bool) -> list[Any]:
    """Confirm the updates up to this id, and fetch those after it."""
    seconds = POLL_SECONDS if wait else 0
    params = {"timeout": seconds, "limit": BATCH_SIZE, "allowed_updates": UPDATE_KINDS}
    offset = {} if after_id is None else {"offset": after_id + 1}
    return list(await api.call("getUpdates", params | offset, seconds + POLL_GRACE_SECONDS))
