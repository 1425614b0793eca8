"""Providers' keys in DSH's credential store, and the masking of every secret that we know."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from dsh_telegram import posix
from dsh_telegram.config.parsing import read_yaml
from dsh_telegram.config.settings import TOKEN_VARIABLE, Settings
from dsh_telegram.errors import ConfigError

DEEPSEEK_KEY = "DEEPSEEK_API_KEY"
# Placeholder keys such as "ollama" are ordinary words, and masking them would garble answers.
SHORTEST_KEY = 12
_SECRET_NAME = re.compile(r"(API_?KEY|SECRET_?(ACCESS_)?KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_TELLING_START = 4
_LIKELY_SECRET = re.compile(
    r"""(?:api[_-]?key|secret(?:_(?:access_)?key)?|token|passw(?:or)?d|_pass|_pwd)["']?\ ?[=:]\ ?(?!["']?[$({<])
        (?:"(?P<quoted>[^"\n]{1,200}+)"|'(?P<single_quoted>[^'\n]{1,200}+)'|(?P<value>[^\s"']{6,}+))
      | (?:\bBearer|--(?:password|token|api-key))\ (?![$-])(?P<argument>[^\s"']{6,}+)
      | (?:\bmysql\w*+\ [^\n]{0,200}?(?<=\ )-p|\ (?:-u|--user)\ [\w.@-]{1,100}+:)(?P<login>[^\s"']{4,}+)
      | ://[^\s:/@]{0,100}+:(?P<password>[^\s/@]{1,200}+)@
      | \b(?-i:sk-|gh[oprsu]_|github_pat_|glpat-|xox[abp]-|AKIA|eyJ)(?P<key>[\w.-]{16,}+)
      | ^(?![0-9a-f]++$)(?P<line_of_key_file>[a-z0-9+/]{60,}+=*+)$""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)


def key_store(settings: Settings) -> Path:
    return settings.home / ".credentials.yaml"


def stored_keys(settings: Settings) -> dict[str, str]:
    path = key_store(settings)
    document = read_yaml(path) if path.exists() else {}
    if not isinstance(document, dict) or not isinstance(keys := document.get("refs") or {}, dict):
        raise ConfigError(f"{path}: not a DSH credential store. Mend it, or remove it and run setup.")
    return {name: key for name, key in keys.items() if isinstance(key, str)}


def store_key(settings: Settings, name: str, key: str) -> None:
    path = key_store(settings)
    keys = stored_keys(settings) | {name: key}
    document: dict[str, Any] = (yaml.safe_load(path.read_bytes()) if path.exists() else None) or {}
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    posix.write_private(path, yaml.safe_dump(document | {"version": 1, "refs": keys}, sort_keys=False))


def provider_keys(settings: Settings) -> list[str]:
    """The secrets that DSH itself holds. The bot token is not among them."""
    inherited = [v for k, v in os.environ.items() if _SECRET_NAME.search(k) and k != TOKEN_VARIABLE]
    for server in settings.mcp_servers.values():
        inherited += server.secrets(os.environ, _SECRET_NAME)
    return [key for key in [*stored_keys(settings).values(), *inherited] if len(key) >= SHORTEST_KEY]


class Masker:
    """Hides secrets. The text keeps its length, so that offsets into it stay right."""

    def __init__(self) -> None:
        self._secrets: list[str] = []

    def add(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted({*self._secrets, *filter(None, secrets)}, key=len, reverse=True)

    def add_token(self, token: str) -> None:
        # Only the part after the colon is secret, and it is the same in an escaped URL.
        secret = token.partition(":")[2]
        self.add([secret if len(secret) >= SHORTEST_KEY else token])

    def add_settings(self, settings: Settings) -> None:
        self.add(provider_keys(settings))
        if settings.proxy and (password := urlsplit(settings.proxy).password):
            self.add([f":{password}@"])

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "*" * len(secret))
        return text

    def unfinished(self, text: str) -> str:
        """For text that is still growing, and may end in the start of a secret."""
        text = self(text)
        for secret in self._secrets:
            start = text.rfind(secret[:_TELLING_START], -len(secret))
            if start >= 0 and secret.startswith(text[start:]):
                text = text[:start].ljust(len(text), "*")
        return text


# One for the process, since logging is process-wide too.
mask = Masker()


def mask_likely(text: str) -> str:
    """Also what only looks like a secret. For glimpses of commands and output, which nobody chose to show."""

    def hidden(found: re.Match[str]) -> str:
        start, end = (at - found.start() for at in found.span(found.lastgroup or 0))
        return f"{found[0][:start]}******{found[0][end:]}"

    return _LIKELY_SECRET.sub(hidden, mask(text))
