from pathlib import Path

import pytest

from dsh_telegram.config.secrets import provider_keys
from dsh_telegram.config.servers import MissingVariable
from dsh_telegram.config.settings import parse_settings
from dsh_telegram.errors import ConfigError

LONG = "0123456789abcdef"


def settings_with(servers, tmp_path):
    return parse_settings({"mcpServers": servers, "dataDir": str(tmp_path / "data")}, None)


def test_a_pasted_block_is_understood_and_its_secrets_are_known(tmp_path, monkeypatch):
    monkeypatch.setenv("WIKI", f"wiki{LONG}")
    local = {"command": "~/bin/db", "args": ["--port", 5, "${MODE:-safe}"], "autoApprove": ["drop"]}
    remote = {"serverUrl": "https://example.org/mcp", "headers": {"Authorization": "Bearer ${env:WIKI}"}}
    pasted = {"github.com/a b": local | {"env": {"DB_PASSWORD": LONG, "FAST": True}}, "wiki": remote}
    settings = settings_with({"mcpServers": pasted}, tmp_path)
    db, wiki = (
        each.client_config(name, {"WIKI": "w"}, Path("/data")) for name, each in settings.mcp_servers.items()
    )
    assert (db["serverName"], db["command"], db["cwd"]) == (
        "github_com_a_b",
        f"{Path.home()}/bin/db",
        "/data",
    )
    assert (db["args"], db["env"]["FAST"]) == (["--port", "5", "safe"], "true")
    assert (wiki["transport"], wiki["headers"]) == ("streamable-http", {"Authorization": "Bearer w"})
    assert {LONG, f"wiki{LONG}"} <= set(provider_keys(settings))
    with pytest.raises(MissingVariable, match="WIKI"):
        settings.mcp_servers["wiki"].client_config("wiki", {}, Path("/data"))


@pytest.mark.parametrize(
    ("servers", "words"),
    [
        ({"a": {"args": ["x"]}}, "mcpServers: a: give either command"),
        ({"a": {"url": "http://x/sse", "type": "sse"}}, "does not speak sse"),
        ({"a": {"comand": "x"}}, "nearest known key is 'command'"),
        ({"a b": {"command": "x"}, "a.b": {"command": "x"}}, "too alike"),
        ({"mcpServers": "x"}, "mcpServers"),
        (["a"], "mcpServers"),
    ],
)
def test_a_mistake_is_named(servers, words, tmp_path):
    with pytest.raises(ConfigError, match=words):
        settings_with(servers, tmp_path)
