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
        ({"a": {"url": "example.org/mcp"}}, "must start with https://"),
        ({"a": {"command": "x", "envFile": ".env"}}, "secrets.env"),
        ({"a": {"command": "x 'y"}}, "No closing quotation"),
        ({"a": {"command": "python ~/dsh-workspace/server.py"}}, "the agent can write to"),
        ({"a": {"command": "~/dsh-workspace/.venv/bin/python"}}, "the agent can write to"),
        ({"a": {"command": "npx", "cwd": "${HOME}/dsh-workspace"}}, "the agent can write to"),
        (
            {"a": {"command": "uv", "args": ["--directory", "~/dsh-workspace/x", "run"]}},
            "the agent can write to",
        ),
    ],
)
def test_a_mistake_is_named(servers, words, tmp_path):
    with pytest.raises(ConfigError, match=words):
        settings_with(servers, tmp_path)


def test_other_tools_spellings_work_and_a_server_may_serve_the_project(tmp_path):
    pasted = {
        "line": {"command": "npx -y 'a server' ~/dsh-workspace", "tools": ["*"], "disabledTools": []},
        "off": {"type": "sse", "url": "http://x/sse", "disabled": True},
        "asks": {"command": "x", "env": {"KEY": "${input:api-key}", "MODE": "${MODE:-a-b}"}},
    }
    line, _, asks = settings_with(pasted, tmp_path).mcp_servers.values()
    assert (line.command, line.args) == ("npx", ("-y", "a server", "~/dsh-workspace"))
    assert asks.variables == {"api-key", "MODE"}
