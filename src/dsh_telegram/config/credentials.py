"""The bot token, and who may use the bot."""

import json
import os
import re
import shlex
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from dsh_telegram import posix
from dsh_telegram.config.parsing import Section, listed, read_bytes, validate
from dsh_telegram.config.settings import TOKEN_VARIABLE, Settings
from dsh_telegram.errors import ConfigError

USERS_VARIABLE = "TELEGRAM_ALLOWED_USER_IDS"
_ID_KEYS = ("allowedUserId", "allowedUserIds", "allowedChatIds")


class MissingCredentials(ConfigError):
    """Setup has not been run."""


def check_token(token: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]*:[A-Za-z0-9_-]+", token):
        raise ValueError("not a bot token; copy all of it from @BotFather, like 123456:AbC-dEf")
    return token


def numeric_id(value: object) -> int:
    if not re.fullmatch(r"-?[1-9][0-9]{0,17}", str(value).strip()):
        raise ValueError("expected a numeric Telegram id in digits alone, such as 123456789")
    return int(str(value))


ChatId = Annotated[int, BeforeValidator(numeric_id)]
UserId = Annotated[int, Field(gt=0), BeforeValidator(numeric_id)]


class Credentials(Section):
    bot_token: str = Field(repr=False)
    allowed_user_id: UserId | None = None
    allowed_user_ids: Annotated[tuple[UserId, ...], BeforeValidator(listed)] = ()
    allowed_chat_ids: Annotated[tuple[ChatId, ...], BeforeValidator(listed)] = ()

    _token = field_validator("bot_token")(check_token)

    @model_validator(mode="after")
    def _somebody_is_allowed(self) -> Self:
        if not self.users:
            raise ValueError(
                "no user is allowed (a group's id alone allows nobody). Give your own numeric id as "
                f"allowedUserId or in {USERS_VARIABLE}, or run `dsh-telegram setup`"
            )
        return self

    @property
    def bot_id(self) -> int:
        return int(self.bot_token.partition(":")[0])

    @property
    def users(self) -> list[int]:
        ids = [self.allowed_user_id or 0, *self.allowed_user_ids, *self.allowed_chat_ids]
        return [user for user in dict.fromkeys(ids) if user > 0]

    @property
    def groups(self) -> list[int]:
        return [chat for chat in dict.fromkeys(self.allowed_chat_ids) if chat < 0]


def read_stored(settings: Settings) -> dict[str, Any]:
    """The credentials file as it is, unchecked. Empty if there is none."""
    path = settings.credentials_path
    if not path.exists():
        return {}
    try:
        data = json.loads(read_bytes(path))
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}: line {error.lineno}: not valid JSON: {error.msg}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: is not readable as text. Save it as UTF-8.") from None
    if not isinstance(data, dict):
        raise ConfigError(f'{path}: expected {{"botToken": "…", "allowedUserId": 123}}.')
    return data


def load_credentials(settings: Settings) -> Credentials:
    """Read the file. Each variable that is set replaces its part of it."""
    path = settings.credentials_path
    if path.exists() and not posix.is_private(path):
        raise ConfigError(f"{path}: other users can read it. Run: chmod 600 {shlex.quote(str(path))}")
    data = read_stored(settings)
    sources = [str(path)] if data else []
    if token := os.environ.get(TOKEN_VARIABLE):
        data["botToken"] = token
        sources.append(TOKEN_VARIABLE)
    if users := os.environ.get(USERS_VARIABLE):
        data |= {"allowedUserId": None, "allowedUserIds": users}
        sources.append(USERS_VARIABLE)
    if not path.exists() and not (token and users):
        raise MissingCredentials(
            f"No credentials: {path} does not exist. Run `dsh-telegram setup`, "
            f"or set both {TOKEN_VARIABLE} and {USERS_VARIABLE}."
        )
    return validate(Credentials, data, " and ".join(sources) or path)


def ids_in(typed: list[str]) -> list[int]:
    return [numeric_id(word) for each in typed for word in listed(each)]


def checked(stored: dict[str, Any]) -> Credentials:
    return validate(Credentials, stored, "Nothing has changed")


def with_ids(stored: dict[str, Any], ids: list[int]) -> dict[str, Any]:
    """At the very end, so that the first user stays the first."""
    known = [str(id) for key in _ID_KEYS for id in listed(stored.get(key) or [])]
    new = [id for id in ids if str(id) not in known]
    return stored | {"allowedChatIds": [*listed(stored.get("allowedChatIds") or []), *new]}


def without_ids(stored: dict[str, Any], ids: list[int]) -> dict[str, Any]:
    kept = {
        key: [id for id in listed(stored.get(key) or []) if numeric_id(id) not in ids] for key in _ID_KEYS
    }
    return stored | kept | {"allowedUserId": next(iter(kept["allowedUserId"]), None)}


def has_ids(stored: dict[str, Any]) -> bool:
    return any(map(stored.get, _ID_KEYS))


def check_job_chats(settings: Settings, credentials: Credentials) -> None:
    for job in settings.jobs:
        if job.chat_id is not None and job.chat_id not in credentials.users + credentials.groups:
            raise ConfigError(
                f"{settings.source}: jobs: {job.id}: chatId: {job.chat_id} is not an allowed chat. "
                f"Add it to allowedChatIds in {settings.credentials_path}, or change or remove the job."
            )


def save_credentials(settings: Settings, credentials: Credentials) -> None:
    posix.make_private_folder(settings.data_dir)
    text = credentials.model_dump_json(by_alias=True, exclude_defaults=True, indent=2)
    posix.write_private(settings.credentials_path, text + "\n")
