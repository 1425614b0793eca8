"""The package mirrors that the user's own settings name, and settings that name them with no credentials."""

import configparser
import contextlib
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dsh_telegram.config.hosts import Target, target_of

_URL = re.compile(
    r"(?P<name>[\w.-]+=)?(?P<scheme>[a-z][a-z\d+]*://)(?:[^/?#]*@)?"
    r"(?P<place>(?:\[[\da-f:]+\]|[^/?#:@]*)(?::\d+)?(?:/[^?#]*)?)(?P<query>[?#].*)?",
    re.IGNORECASE,
)
# What is left of a login that has a slash in it. A path may have an @ too, as in Azure's feed@Release.
_STRAY_LOGIN = re.compile(r"@[^/]*[.:]|:[^/]*@")
_IN_PLACE_OF_A_URL = re.compile(r"(~?/|\.\.?/|\$\{\w+\})[\w./+-]*|direct|off")
_CREDENTIAL = re.compile(r"://\S*[@?]|_auth|password|token", re.IGNORECASE)
_URL_KEY = re.compile(r".*(index|url|links|registry|goproxy)", re.IGNORECASE)
_PIP_KEYS = ("index-url", "extra-index-url", "find-links", "trusted-host", "cert")
_UV_KEYS = ("index-url", "extra-index-url", "find-links", "native-tls", "allow-insecure-host")
_NPM_KEY = re.compile(r"(@[\w.-]+:)?registry|cafile|strict-ssl")
_VARIABLES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST"),
    *("UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_NATIVE_TLS"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY", "GOPROXY"),
)


@dataclass
class Mirrors:
    targets: set[Target] = field(default_factory=set)
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # by tool
    certificates: list[Path] = field(default_factory=list)
    with_credentials: list[Path] = field(default_factory=list)

    def clean(self, key: str, value: str) -> str:
        """Keep only what is known to belong there: a slip in a file can put a password anywhere in a value."""
        if key in ("cert", "cafile"):
            return value
        if _URL_KEY.fullmatch(key):
            return " ".join(filter(None, map(self._without_login, value.split())))
        return " ".join(word for word in value.split() if "@" not in word)

    def _without_login(self, word: str) -> str:
        """Notes the URL's host, and drops its query too."""
        if not (url := _URL.fullmatch(word)):
            return word if _IN_PLACE_OF_A_URL.fullmatch(word) else ""
        if _STRAY_LOGIN.search(url["place"] + (url["query"] or "")):
            return ""
        if (scheme := url["scheme"].lower().rpartition("+")[2]) in ("http://", "https://"):
            with contextlib.suppress(ValueError):
                self.targets.add(target_of(scheme + url["place"]))
        return (url["name"] or "") + url["scheme"] + url["place"]

    def note_certificate(self, path: str | None) -> None:
        with contextlib.suppress(ValueError):
            if path:
                self.certificates.append(Path(os.path.expanduser(path)))


def _toml(value: object) -> str:
    """For text, booleans and lists of them, which TOML writes as JSON does, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def toml_line(key: str, value: object) -> str:
    return f"{_toml(key)} = {_toml(value)}\n"


def read_mirrors(home: Path, environment: Mapping[str, str], is_trusted: Callable[[Path], bool]) -> Mirrors:
    """A file that the agent could have written is not trusted, and one that is broken names nothing."""
    mirrors = Mirrors()
    config = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    cargo = Path(environment.get("CARGO_HOME") or home / ".cargo")

    def texts(*paths: Path | str | None) -> Iterator[str]:
        for path in map(Path, filter(None, paths)):
            with contextlib.suppress(OSError, ValueError):
                if path.is_absolute() and is_trusted(path) and path.is_file():
                    if _CREDENTIAL.search(text := path.read_text("utf-8-sig", "replace")):
                        mirrors.with_credentials.append(path)
                    yield text

    pip_files = (
        *("/etc/xdg/pip/pip.conf", "/etc/pip.conf", home / ".pip/pip.conf", config / "pip/pip.conf"),
        home / "Library/Application Support/pip/pip.conf",
    )
    user_npmrc = environment.get("NPM_CONFIG_USERCONFIG") or environment.get("npm_config_userconfig")
    mirrors.files = {
        "pip": _pip(mirrors, texts(*pip_files, environment.get("PIP_CONFIG_FILE"))),
        "uv": _uv(
            mirrors,
            _tables(texts("/etc/uv/uv.toml", config / "uv/uv.toml", environment.get("UV_CONFIG_FILE"))),
        ),
        "npm": _npm(
            mirrors,
            texts("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", user_npmrc or home / ".npmrc"),
        ),
        "cargo": _cargo(mirrors, _tables(texts(cargo / "config", cargo / "config.toml"))),
        "mise": _mise(_tables(texts(config / "mise/config.toml"))),
    }
    for name in filter(environment.get, _VARIABLES):
        if name == "GOPROXY":  # a list, with commas or bars
            pairs = re.findall(r"([^,|]+)([,|]?)", environment[name])
            value = "".join(url + mark for each, mark in pairs if (url := mirrors.clean(name, each)))
        else:
            value = mirrors.clean(name, environment[name])
        if value:
            mirrors.variables[name] = value
    return mirrors


def _tables(texts: Iterator[str]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for text in texts:
        with contextlib.suppress(ValueError, RecursionError):
            merged |= tomllib.loads(text)
    return merged


def _pip(mirrors: Mirrors, texts: Iterator[str]) -> str:
    parser = configparser.RawConfigParser(strict=False)
    for text in texts:
        with contextlib.suppress(configparser.Error):
            parser.read_string(text)
    sections = (parser[name] for name in ("global", "install") if name in parser)
    values = {
        key.replace("_", "-"): " ".join(value.split()) for each in sections for key, value in each.items()
    }
    mirrors.note_certificate(values.get("cert"))
    cleaned = {key: mirrors.clean(key, values.get(key, "")) for key in _PIP_KEYS}
    return "[global]\n" + "".join(f"{key} = {value}\n" for key, value in cleaned.items() if value)


def _npm(mirrors: Mirrors, texts: Iterator[str]) -> str:
    pairs = (line.partition("=") for text in texts for line in text.splitlines())
    values = {
        key.strip(): re.split(r"\s[;#]", value)[0].strip().strip("\"'")
        for key, _, value in pairs
        if _NPM_KEY.fullmatch(key.strip())
    }
    mirrors.note_certificate(values.get("cafile"))
    return "".join(f"{key}={kept}\n" for key, value in values.items() if (kept := mirrors.clean(key, value)))


def _lines(mirrors: Mirrors, table: Any, keys: tuple[str, ...]) -> str:
    def clean(key: str, value: object) -> object:
        if isinstance(value, list):
            return [kept for item in value if isinstance(item, str) and (kept := mirrors.clean(key, item))]
        if isinstance(value, str):
            return mirrors.clean(key, value) or None
        return value if isinstance(value, bool) else None

    values = {key: clean(key, table.get(key)) for key in keys if isinstance(table, dict)}
    return "".join(toml_line(key, value) for key, value in values.items() if value is not None)


def _uv(mirrors: Mirrors, settings: dict[str, Any]) -> str:
    indexes = settings["index"] if isinstance(settings.get("index"), list) else []
    tables: list[tuple[str, Any, tuple[str, ...]]] = [
        ("[[index]]", index, ("name", "url", "default", "explicit")) for index in indexes
    ]
    tables.append(("[pip]", settings.get("pip"), _UV_KEYS[:3]))
    inner = (
        f"{header}\n{lines}" for header, table, keys in tables if (lines := _lines(mirrors, table, keys))
    )
    return _lines(mirrors, settings, _UV_KEYS) + "".join(inner)


def _cargo(mirrors: Mirrors, settings: dict[str, Any]) -> str:
    return "".join(
        f"[{kind}.{_toml(name)}]\n{lines}"
        for kind in ("source", "registries")
        if isinstance(settings.get(kind), dict)
        for name, table in settings[kind].items()
        if (lines := _lines(mirrors, table, ("registry", "replace-with", "index")))
    )


def _mise(settings: dict[str, Any]) -> str:
    """Its shims need the chosen versions. The rest of its file may hold secrets."""
    tools = settings["tools"] if isinstance(settings.get("tools"), dict) else {}
    lines = []
    for name, chosen in tools.items():
        listed = chosen if isinstance(chosen, list) else [chosen]
        versions = [each.get("version") if isinstance(each, dict) else each for each in listed]
        if versions := [version for version in versions if isinstance(version, str)]:
            lines.append(toml_line(name, versions))
    # A tool may be named by its URL.
    return "[tools]\n" + "".join(line for line in lines if not re.search(r"://.*[@?]", line))
