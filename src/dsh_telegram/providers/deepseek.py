"""DeepSeek's own API."""

import os
import re

from dsh_telegram.providers.asking import ask


async def check_key(key: str) -> None:
    """By asking for the balance, which costs nothing. Raises `NoAnswer`."""
    base = os.environ.get("DEEPSEEK_BASE_URL") or "https://api.deepseek.com"
    await ask(re.sub(r"(/anthropic)?(/v1)?/*$", "", base, count=1) + "/user/balance", key)
