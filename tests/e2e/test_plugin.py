"""The bridge inside a user's own DSH, added with the real `dsh plugin` command."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from importlib import metadata

import pytest

from dsh_telegram import __version__
from tests.kit.bridge import COMMAND, REPOSITORY, is_alive
from tests.kit.host import INSTALLER_ENV, Host, snapshot_repository
from tests.kit.model import Reply, bash, held, tool
from tests.kit.telegram import FRIEND, USER

pytestmark = pytest.mark.needs("pnpm", "git")


def install(**arguments):
    return tool("install_telegram_bridge", **arguments)


def test_the_installed_package_has_the_bundles_version():
    assert metadata.version("dsh-telegram-bridge") == __version__


@pytest.mark.slow
def test_from_a_git_url_it_installs_its_own_python_side_and_can_be_removed(bridge, telegram, model):
    host = Host(bridge, "telegram").add(snapshot_repository(bridge.root / "repo") + "#v-test")
    host.configure(command=None)
    (bridge.root / "bin").mkdir()
    (bridge.root / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    bridge.env |= INSTALLER_ENV | {"PATH": f"{bridge.root}/bin:{bridge.env['PATH']}"}
    host.start()
    telegram.say("hello")
    telegram.expect("echo: hello", seconds=180)
    assert {"ask_user_question", "present"} <= set(model.requests[0].tools)
    assert "Time sampled" in model.expect("hello").everything
    assert str(host.home) in host.python.cmdline()[0]
    sockets = host.python.net_connections() + host.python.parent().net_connections()
    assert "LISTEN" not in [socket.status for socket in sockets]
    bridge.stop()
    host.dsh("plugin", "--profile", "telegram", "remove", "dsh-telegram-bridge")
    (host.folder / "cordis.patch.yml").write_text("[]")
    assert "telegram-bridge" not in host.dsh("--profile", "telegram", "--dump-config")


@pytest.mark.slow
def test_a_crashed_bridge_comes_back_and_a_reload_replaces_it(bridge, telegram, model):
    host = Host(bridge, "telegram").add()
    host.configure(command=None)
    bridge.env["PATH"] += f":{COMMAND.parent}"
    model.on("first", held("Half"))
    host.start()
    telegram.say("first")
    telegram.expect_live("Half")
    telegram.say("second")
    host.python.kill()
    telegram.expect("cut off by a restart")
    telegram.expect("echo: second")
    old = host.python
    host.configure(command=None, permissionPreset="read-only")
    bridge.expect_log("(read-only)")
    assert not is_alive(old)
    telegram.say("third")
    assert model.expect("third").prompts == ["first", "second", "third"]
    bridge.kill()


@pytest.mark.needs("bwrap")
def test_in_the_sdk_profile_other_sessions_and_stdout_are_left_alone(bridge, telegram, model):
    host = Host(bridge, "sdk").add()
    host.configure(host.approver("allowed-once"), model="deepseek-v4-pro")
    (secret := bridge.data / "canary").write_text("canary text")
    reads = [tool("read", file_path=str(secret)), bash(f"cat {secret}")]
    escape = bash("echo escaped", sandbox_permissions="danger-full-access", justification="Please")
    host.start()
    model.on("ours", *reads, escape, install(allowed_chat_ids=[FRIEND]), "Finished.")
    telegram.say("ours")
    telegram.expect("Finished.")
    ours = model.requests[-1]
    assert not any(leak in "".join(ours.results) for leak in ("canary text", "escaped\n"))
    assert "install_telegram_bridge" not in ours.tools
    assert host.asked == []

    theirs = host.run_tools(*reads, escape)
    assert ["canary text" in theirs[0], "canary text" in theirs[1], "escaped" in theirs[2]] == [True] * 3
    assert len(host.asked) == 1
    assert model.requests[-1].body["model"] == "deepseek-flash"
    assert not any(
        words in model.requests[-1].everything for words in ("in Telegram", "Time sampled", '"present"')
    )
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in host.stdout)
    assert len(telegram.texts()) == 2


@pytest.mark.slow
def test_in_the_web_profile_presets_work_with_compaction(bridge, telegram, model):
    host = Host(bridge, "web").add()
    host.configure(agentPreset="standrd")
    host.start()
    bridge.expect_log("agentPreset: this DSH profile does not have 'standrd'. Use one of: standard")
    bridge.stop()
    host.configure(agentPreset="standard", streaming="off")
    host.start()
    model.on(
        "end",
        tool("write", file_path="made", content="x"),
        tool("read", file_path=str(bridge.database)),
        "Made.",
    )
    telegram.say("words " * 300 + "end")
    telegram.expect("Made.", seconds=90)
    request = model.seen("end")[-1]
    assert (bridge.workspace / "made").exists()
    assert "is private" in request.results[-1]
    assert request.everything.count("Time sampled") == 1
    assert "schedule_create" not in request.tools
    model.on("ask me", tool("ask_user_question", questions=[{"id": "q", "question": "Which?"}]), "Thanks.")
    telegram.say("ask me")
    telegram.press(telegram.expect("Which?"), "Skip")
    telegram.expect("Thanks.")
    model.fallback = lambda request: Reply("Summary.")
    telegram.say("/compact")
    telegram.expect("tokens saved")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {
                "command": [
                    sys.executable,
                    "-c",
                    "import dsh_telegram as d; d.__version__ = '0.0.9'; import dsh_telegram.__main__",
                ]
            },
            "started is 0.0.9",
        ),
        ({"command": "/no/such/program"}, "Cannot run /no/such/program"),
        ({"aprovals": "ask"}, "nearest known key is 'approvals'"),
    ],
)
def test_a_mistake_is_reported_once_and_by_the_tool(bridge, settings, words):
    host = Host(bridge, "sdk").add()
    host.configure(**settings)
    host.start()
    bridge.expect_log(words)
    assert words in host.run_tools(install(allowed_chat_ids=[USER]))[0]
    assert bridge.log.count(words) == 1


# It has its settings, but is not yet ready for the tool when that is first called.
SLOW_START = """
import asyncio, pathlib
from dsh_telegram.harness.link import Link
async def call(link, method, real=Link.call, **params):
    result = await real(link, method, **params)
    while method == "host" and not pathlib.Path({flag!r}).exists():
        await asyncio.sleep(0.05)
    return result
Link.call = call
import dsh_telegram.__main__
"""


@pytest.mark.refusals("Unauthorized")
def test_the_install_tool(bridge, telegram, model):
    credentials, flag = bridge.data / "credentials.json", bridge.root / "go"
    credentials.unlink()
    host = Host(bridge, "sdk").add()
    command = [sys.executable, "-c", SLOW_START.format(flag=str(flag))]
    host.configure(host.approver("rejected"), command=command, streaming="off")
    threading.Thread(target=lambda: (model.expect("someone"), time.sleep(1), flag.touch())).start()
    host.start()
    call = install(bot_token=telegram.token, allowed_chat_ids=[str(USER)])
    no_token, refused = host.run_tools(install(allowed_chat_ids=USER), call)
    assert ("bot_token is needed" in no_token, "Approval was not given" in refused) == (True, True)
    assert re.search(f"{USER}.*@test_bot", host.asked[0])
    assert (credentials.exists(), telegram.calls_to("getUpdates"), bridge.log) == (False, [], "")

    host.approver("allowed-once")
    (text,) = host.run_tools(call)
    result = json.loads(text)
    assert telegram.token not in text
    assert "passed through the model" in result.pop("note")
    assert result == {
        "plugin_id": "telegram-bridge",
        "package_id": "dsh-telegram-bridge",
        "bot_name": "@test_bot",
    }
    assert credentials.stat().st_mode & 0o777 == 0o600
    telegram.say("one")
    telegram.expect("echo: one")

    before = credentials.read_bytes()
    (bridge.data / "bot-8000002.db").write_bytes(b"garbage" * 1000)
    bad_token, bad_id = host.run_tools(
        install(bot_token="5:wrong", allowed_chat_ids=[USER]), install(allowed_chat_ids=["@me"])
    )
    assert ("does not accept" in bad_token, "numeric" in bad_id) == (True, True)
    assert credentials.read_bytes() == before
    telegram.say("two")
    telegram.expect("echo: two")

    assert "passed through" not in host.run_tools(install(allowed_chat_ids=[FRIEND]))[0]
    telegram.say("no longer allowed")
    telegram.say("three", chat=FRIEND)
    telegram.expect("echo: three")

    bridge.stop()
    bridge.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    host.start()
    telegram.say("four", chat=FRIEND)
    telegram.expect("echo: four")
    asked = host.asked
    first_token, telegram.token = telegram.token, "8000002:AnotherSecret_0123456789"
    assert "damaged" in host.run_tools(install(bot_token=telegram.token, allowed_chat_ids=[USER]))[0]
    assert first_token in credentials.read_text()
    (bridge.data / "bot-8000002.db").unlink()
    host.run_tools(install(bot_token=telegram.token, allowed_chat_ids=[USER]))
    telegram.say("five")
    telegram.expect("echo: five")
    assert (host.asked, model.seen("no longer allowed")) == (asked, [])


def test_the_bundle_lets_an_older_dsh_start_and_says_what_it_needs(bridge, telegram):
    old = bridge.root / "old"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", old]
    subprocess.run([*pip, "deepseek-harness-runtime-bin==0.1.5rc1"], check=True)
    host = Host(bridge, "sdk")
    host.command, bridge.env["PYTHONPATH"] = str(old / "bin/dsh"), str(old)
    host.add().configure()
    host.start()
    (line,) = bridge.log.splitlines()
    assert re.match(r"telegram-bridge: It is off: it needs DSH 0\.2\.1.*on its own", line)
    assert telegram.calls == []


def test_nor_do_settings_that_it_cannot_use_keep_dsh_from_starting(bridge):
    host = Host(bridge, "sdk").add()
    host.configure(command="no\0program")
    host.start()
    assert host.run_tools(tool("glob", pattern="*"))
    assert bridge.log.count("It is off") == 1


@pytest.mark.needs("node")
def test_the_versions_that_the_bundle_takes():
    versions = {
        "0.2.1-rc.2": True,
        "0.2.1": True,
        "0.2.12": True,
        "0.2.1-rc.1": False,
        "0.3.0": False,
        "0.2.0": False,
    }
    guard = (REPOSITORY / "src/dsh_telegram/harness/plugin/guard.mjs").as_uri()
    script = f"import('{guard}').then((guard) => console.log(JSON.stringify({list(versions)}.map(guard.isSupported))))"
    assert json.loads(subprocess.check_output(["node", "-e", script])) == list(versions.values())
