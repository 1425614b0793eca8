"""Secret variables, in a private file that a service can read too."""

import io
import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.config.parsing import read_bytes
from dsh_telegram.config.settings import Settings, load_settings
from dsh_telegram.errors import ConfigError


def stored(settings: Settings) -> dict[str, str]:
    if not (path := settings.secrets_path).exists():
        return {}
    if not posix.is_private(path):
        raise ConfigError(f"{path}: other users can read it. Run: chmod 600 {shlex.quote(str(path))}")
    import dotenv  # kept off the path to the first poll

    try:
        values = dotenv.dotenv_values(
            stream=io.StringIO(read_bytes(path).decode("utf-8-sig"), None), interpolate=False
        )
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: is not readable as text. Save it as UTF-8.") from None
    return {name: value for name, value in values.items() if value}


def load(settings: Settings) -> None:
    """A variable that is set already wins."""
    os.environ.update(stored(settings) | os.environ)


def settings_from(file: Path | None) -> Settings:
    """With the secret variables that go with them."""
    load(settings := load_settings(file))
    return settings


def store(settings: Settings, variables: Mapping[str, str]) -> None:
    import dotenv

    posix.make_private_folder(settings.data_dir)
    settings.secrets_path.touch(mode=0o600)
    for name, value in variables.items():
        dotenv.set_key(settings.secrets_path, name, value)
