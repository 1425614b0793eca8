"""MCP servers, in the shape that people paste from other tools."""

import itertools
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, model_validator

from dsh_telegram.config.parsing import Section, one_or_many

_VARIABLE = re.compile(r"\$\{(?:env:|input:)?([\w-]+?)(?::-([^}]*))?\}")
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)
_OTHER_NAMES = {"serverUrl": "url", "httpUrl": "url", "transport": "type", "transportType": "type"}
# Approval is the chat's to give, so a pasted list of approved tools has no effect.
_OTHER_TOOLS_KEYS = (
    "autoApprove",
    "alwaysAllow",
    "tools",
    "disabledTools",
    "trust",
    "description",
    "timeout",
)
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".php", ".jar")
_FOLDER_OPTIONS = ("--directory", "--project", "--prefix")
_LONGEST_NAME = 32
_FOR_EVER = 10**9


class MissingVariable(Exception):
    pass


def _texts(values: object) -> object:
    if not isinstance(values, dict):
        return values
    return {name: str(value).lower() if isinstance(value, bool) else value for name, value in values.items()}


Texts = Annotated[dict[str, str], BeforeValidator(_texts)]


class McpServer(Section):
    misplaced_keys: ClassVar = {"envFile": "is not read. Put its lines in secrets.env, and name them in env"}

    type: str = ""
    command: str = ""
    args: Annotated[tuple[str, ...], BeforeValidator(one_or_many)] = ()
    env: Texts = {}  # noqa: RUF012
    cwd: str = ""
    url: str = ""
    headers: Texts = {}  # noqa: RUF012
    disabled: bool = False

    @model_validator(mode="before")
    @classmethod
    def _as_pasted(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        data = {
            _OTHER_NAMES.get(key, key): value for key, value in data.items() if key not in _OTHER_TOOLS_KEYS
        }
        # Some tools take the whole command line there.
        if isinstance(line := data.get("command"), str) and not (
            data.get("args") or shutil.which(_from_home(line))
        ):
            data["command"], *data["args"] = shlex.split(line) or [""]
        return data

    @model_validator(mode="after")
    def _one_way_to_it(self) -> Self:
        if self.disabled:
            return self
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command, with args and env if you like, or url, with headers")
        if self.url and not self.url.startswith(("http://", "https://", "${")):
            raise ValueError("url: it must start with https:// or http://")
        if self.type.lower() == "sse":
            raise ValueError(
                "type: DSH does not speak sse. Use the server's HTTP address, which often ends in /mcp"
            )
        return self

    @property
    def code_paths(self) -> list[Path]:
        """Where its own code lies, as far as its command line tells."""
        words = [self.command, self.cwd, *(word for word in self.args if word.endswith(_SCRIPTS))]
        words += [word for option, word in itertools.pairwise(self.args) if option in _FOLDER_OPTIONS]
        paths = (Path(os.path.expandvars(_from_home(word))) for word in words)
        return [] if self.disabled else [path for path in paths if path.is_absolute()]

    @property
    def variables(self) -> set[str]:
        return {found[1] for found in _VARIABLE.finditer(self.model_dump_json())}

    def secrets(self, variables: Mapping[str, str], secret_name: re.Pattern[str]) -> list[str]:
        """What its telling names stand for. Of a header such as "Bearer abc", that is the last word."""
        values = [value for name, value in self.env.items() if secret_name.search(name)]
        values += [value for name, value in self.headers.items() if _SECRET_HEADER.search(name)]
        filled = (_VARIABLE.sub(lambda found: variables.get(found[1], ""), value) for value in values)
        return [value.rpartition(" ")[2] for value in filled]

    def client_config(self, name: str, variables: Mapping[str, str], folder: Path) -> dict[str, Any]:
        """For DSH's client. It never starts in a project, where the agent could leave what `npx` would run."""

        def filled(text: str) -> str:
            return _VARIABLE.sub(lambda found: _value_of(found, variables), text)

        common = {"serverName": name, "reconnect": {"maxAttempts": _FOR_EVER}}
        if self.url:
            headers = {key: filled(value) for key, value in self.headers.items()}
            return common | {"transport": "streamable-http", "url": filled(self.url), "headers": headers}
        return common | {
            "transport": "stdio",
            "command": _from_home(filled(self.command)),
            "args": [_from_home(filled(argument)) for argument in self.args],
            "env": {key: filled(value) for key, value in self.env.items()},
            "cwd": _from_home(filled(self.cwd)) or str(folder),
        }


def _value_of(found: re.Match[str], variables: Mapping[str, str]) -> str:
    if (value := variables.get(found[1]) or found[2]) is None:
        raise MissingVariable(found[1])
    return value


def _from_home(word: str) -> str:
    return str(Path.home()) + word[1:] if word.startswith("~/") else word


def _by_plain_names(servers: object) -> object:
    """A name is part of its tools' names, where DSH allows only some characters."""
    if not isinstance(servers, dict):
        return servers
    given = servers["mcpServers"] if isinstance(servers.get("mcpServers"), dict) else servers
    renamed = {
        re.sub(r"[^\w-]", "_", str(name), flags=re.ASCII)[-_LONGEST_NAME:]: each
        for name, each in given.items()
    }
    if len(renamed) < len(given):
        raise ValueError("two servers' names are too alike. Use letters, digits, - and _, and at most 32")
    return renamed


McpServers = Annotated[dict[str, McpServer], BeforeValidator(_by_plain_names)]
