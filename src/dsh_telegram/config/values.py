"""The kinds of value in the settings, as people write them."""

import os
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from dsh_telegram.config.parsing import listed, one_or_many

EACH_FOLDER = "*"
_AMOUNT = re.compile(r"(\d{1,3}(?:[, '_]\d{3})+|\d+|\d+\.\d+(?= ?\D)) ?([kmb]?)", re.IGNORECASE | re.ASCII)
# In the middle of a name, a dollar sign is more likely the name's own.
_VARIABLE = re.compile(r"^\$\{?([A-Za-z_]\w*)")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def _absolute(path: Path, info: ValidationInfo) -> Path:
    """Relative paths start at the settings file, so that they mean the same from any folder."""
    base: Path = (info.context or {}).get("folder") or Path.home()
    if unset := [name for name in _VARIABLE.findall(str(path)) if name not in os.environ]:
        raise ValueError(f"{path} names the variable {unset[0]}, which is not set")
    try:
        return base / Path(os.path.expandvars(path)).expanduser()
    except RuntimeError:
        raise ValueError(f"{path} names no known home folder; write ~/ before a folder of yours") from None


def _url(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"expected a URL that starts with {' or '.join(f'{s}://' for s in schemes)}")
        return url.rstrip("/")

    return AfterValidator(check)


def server_url(typed: str) -> str:
    """As people copy it: with no scheme, with no /v1, or with the name of a call."""
    parts = urlsplit(typed if "://" in typed else f"http://{typed}")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
        raise ValueError("expected a URL such as http://127.0.0.1:11434/v1, with no login in it")
    path = re.sub(r"(/chat/completions|/models)?/*$", "", parts.path, count=1)
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"


def _variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"write {name[:60]!r} as one variable's whole name, such as DATABASE_URL")
    return name


def _amount(value: object) -> object:
    """As people write a large number: 2,000,000 or 2M."""
    if isinstance(value, bool):
        raise ValueError("write a number of tokens, such as 2M, or leave the key out")
    if found := _AMOUNT.fullmatch(str(value).strip()):
        return int(Decimal(re.sub(r"[^\d.]", "", found[1])) * _UNITS[found[2].lower()])
    return value


def _language(value: object) -> str:
    """zh-CN and ru_RU are written too."""
    return re.split("[-_]", str(value).strip().lower())[0]


def _paths(value: object) -> list[object]:
    """An empty one would mean the settings' own folder."""
    if "" in (paths := one_or_many(value)):
        raise ValueError("an item is empty. YAML reads a bare ~ as nothing, so write ~/ for the home folder")
    return paths


def _only_last_star(paths: tuple[Path, ...]) -> tuple[Path, ...]:
    for path in paths:
        if EACH_FOLDER in str(path.parent if path.name == EACH_FOLDER else path):
            raise ValueError(f"{path}: a * can stand only for the whole last name, as in ~/code/*")
    return paths


Folder = Annotated[Path, AfterValidator(_absolute), AfterValidator(Path.resolve)]
# Left with their links, since the sandbox must not follow one that the agent could have made.
Paths = Annotated[tuple[Annotated[Path, AfterValidator(_absolute)], ...], BeforeValidator(_paths)]
Ports = Annotated[tuple[Annotated[int, Field(gt=0, lt=65536)], ...], BeforeValidator(listed)]
Variables = Annotated[tuple[Annotated[str, AfterValidator(_variable)], ...], BeforeValidator(listed)]
WebUrl = Annotated[str, _url("https", "http")]
ProxyUrl = Annotated[str, _url("http", "https", "socks5", "socks5h", "socks4")]
Projects = Annotated[Paths, AfterValidator(_only_last_star)]
ServerUrl = Annotated[str, AfterValidator(server_url)]
Amount = Annotated[int, BeforeValidator(_amount)]
Language = Annotated[Literal["en", "zh", "ru"], BeforeValidator(_language)]
