import socket
import subprocess
import sys

import pytest

from tests.kit.bridge import REPOSITORY
from tests.kit.clock import Clock
from tests.kit.host import Host
from tests.kit.model import tool
from tests.kit.server import wait_until

SERVER = str(REPOSITORY / "tests/kit/mcp_server.py")
SECRET = "notes-0123456789abcdef"
NOTES = {"command": sys.executable, "args": [SERVER], "env": {"NOTES_TOKEN": "${MY_NOTES}"}}


def look_up(word, server="notes"):
    return tool(f"mcp__{server}__look_up", word=word)


def test_each_tool_needs_leave_and_a_job_has_only_its_own(bridge, telegram, model):
    bridge.env["MY_NOTES"] = SECRET
    clock = Clock(bridge, "2027-01-04T06:00Z")
    job = {"id": "report", "hour": 7, "prompt": "write the report"}
    bridge.start(
        mcpServers={"notes": NOTES},
        permissionPreset="read-only",
        enableSchedules=True,
        timeZone="UTC",
        jobs=[job],
    )
    resource = tool("read_mcp_resource", server="notes", uri="notes://all")
    model.on(
        "find",
        look_up("cat"),
        look_up("dog"),
        resource,
        tool("subagent", description="Dig", prompt="dig"),
        "Found.",
    )
    model.on("dig", look_up("mole"))
    telegram.say("find")
    telegram.press(telegram.expect('use notes: look_up.\n\n{"word":"cat"}'), "Always")
    telegram.press(telegram.expect("notes: (resources)"), "Deny")
    cat, dog, refused, _ = model.expect("find", 5).results
    assert (cat, "dog is in" in dog) == (f"cat is in {bridge.dsh_home}, with the key [secret]", True)
    assert ("has not allowed it" in refused, "mole is in" in model.expect("dig", 2).results[0]) == (
        True,
        True,
    )

    model.on("write the report", look_up("owl"), "None.", look_up("owl"), "One.")
    clock.set("2027-01-04T07:00Z")
    telegram.press(telegram.expect("tried to use notes: look_up, and was refused"), "Allow for this job")
    telegram.expect("None.")
    bridge.settle()
    clock.set("2027-01-05T07:00Z")
    assert "owl is in" in model.expect("2027-01-05", 2).results[0]
    telegram.expect("One.")

    telegram.say("/access")
    access = telegram.expect("• notes: look_up, always\n• notes: look_up, for the job “report”")
    telegram.press(access, "Take back")
    wait_until(lambda: "always\n" not in access.text)
    model.on("once more", look_up("cat"))
    telegram.say("once more")
    telegram.expect("use notes: look_up")
    telegram.say("stop")
    telegram.expect("Stopped the turn")
    telegram.say("/status")
    telegram.expect("Ready")


@pytest.mark.slow
def test_a_server_that_fails_is_named_and_one_in_the_profile_asks_too(bridge, telegram, model):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    row = {"transport": "stdio", "serverName": "old", "command": sys.executable, "args": [SERVER]}
    bridge.patch_profile([{"insert": [{"id": "old", "name": "@deepseek-ai/dsh-mcp-client", "config": row}]}])
    servers = {
        "my web": {"type": "http", "url": f"http://127.0.0.1:{port}/mcp"},
        "notes": NOTES,
        "typo": {"command": "/no/such"},
    }
    bridge.configure(mcpServers=servers)
    report = bridge.cli("doctor").stdout
    assert "FAIL  MCP server: The MCP server typo fails (Error: spawn /no/such ENOENT)" in report
    assert "notes is off, since the variable MY_NOTES is not set" in report
    bridge.start()
    bridge.expect_log("The MCP server my_web fails")
    telegram.say("/status")
    telegram.expect("The MCP server typo fails")
    bridge.diagnostics(lambda report: "my_web" in report["runtime"]["failingMcpServers"])
    with subprocess.Popen([sys.executable, SERVER, str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(
                lambda: "my_web" not in bridge.diagnostics()["runtime"]["failingMcpServers"], seconds=60
            )
            model.on("find", look_up("cat", "my_web"), look_up("dog", "old"), look_up("x", "none"), "Found.")
            telegram.say("find")
            telegram.press(telegram.expect("use my_web: look_up"), "Allow")
            telegram.press(telegram.expect("use old: look_up"), "Allow")
            telegram.expect("Found.")
            assert [result[:9] for result in model.requests[-1].results] == [
                "cat is in",
                "dog is in",
                "Error: un",
            ]
        finally:
            server.kill()


@pytest.mark.needs("pnpm")
@pytest.mark.slow
def test_as_a_plugin_other_sessions_do_not_get_the_bridges_servers(bridge, telegram, model):
    bridge.env["MY_NOTES"] = SECRET
    host = Host(bridge, "sdk").add()
    host.configure(mcpServers={"notes": NOTES})
    host.start()
    telegram.say("ours")
    assert "mcp__notes__look_up" in model.expect("ours").tools
    assert "look_up" in host.run_tools(look_up("cat"))[0]
    assert not [name for name in model.requests[-1].tools if "mcp" in name]
