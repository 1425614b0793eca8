"""Installing the standalone bridge, and running it as a service."""

import plistlib
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from dsh_telegram.cli import service
from dsh_telegram.cli.service import launchd_agent
from dsh_telegram.config.environment import stored
from dsh_telegram.config.settings import parse_settings
from tests.kit.bridge import REPOSITORY
from tests.kit.host import snapshot_repository
from tests.kit.model import KEY


def pip(python, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.needs("git")
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_runs_a_chat_away_from_the_checkout(bridge, telegram, source):
    target = snapshot_repository(bridge.root / "repo")
    environment = bridge.root / "environment"
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    if source == "wheel":
        pip(python, "wheel", "--no-deps", "--wheel-dir", bridge.root, bridge.root / "repo")
        pip(python, "install", "--no-deps", *bridge.root.glob("*.whl"))
        # The dependencies are borrowed, to save time. The git install below gets its own.
        site = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    else:
        pip(
            python,
            "install",
            "--no-compile",
            "--constraint",
            REPOSITORY / "constraints.txt",
            f"{target}@v-test",
        )
    (bridge.root / "repo").rename(bridge.root / "moved")
    where = subprocess.check_output(
        [python, "-c", "import dsh_telegram; print(dsh_telegram.__file__)"], text=True
    )
    assert where.startswith(str(environment))
    bridge.command = [str(environment / "bin/dsh-telegram")]
    bridge.start()
    telegram.say("hello")
    telegram.expect("echo: hello")


@pytest.mark.needs("systemd-analyze")
def test_the_systemd_unit(bridge, telegram):
    # No user manager runs under the tests, so systemctl is a recorder. The unit is checked by the real tool.
    (bridge.root / "bin").mkdir()
    recorder = bridge.root / "bin/systemctl"
    recorder.write_text('#!/bin/sh\necho "$@" | tee -a "$HOME/calls"\n')
    recorder.chmod(0o755)
    bridge.config = bridge.config.rename(bridge.root / 'my 100% "odd" $HOME\nExecStartPre=x.yaml')
    bridge.env |= {"PATH": f"{recorder.parent}:{bridge.env['PATH']}", "TELEGRAM_BOT_TOKEN": telegram.token}
    bridge.env["https_proxy"] = "http://user:hunter2@127.0.0.1:1"
    bridge.env |= {
        "OPENAI_API_KEY": "it's $odd #1",
        "HF_ENDPOINT": "http://127.0.0.1:2",
        "UNRELATED_TOKEN": "x",
    }
    assert bridge.cli("service", "status").returncode == 3

    installed = bridge.cli("service", "install")
    assert installed.returncode == 0, installed.stderr
    unit = bridge.root / ".config/systemd/user/dsh-telegram.service"
    assert not any(
        secret in unit.read_text() for secret in (telegram.token, KEY, "hunter2", "\nExecStartPre")
    )
    assert (
        '"HF_ENDPOINT=http://127.0.0.1:2"' in unit.read_text(),
        "OOMPolicy=continue" in unit.read_text(),
    ) == (True, True)
    private = stored(parse_settings(bridge.settings, None))
    assert private == {
        name: bridge.env[name] for name in ("DEEPSEEK_API_KEY", "https_proxy", "OPENAI_API_KEY")
    }
    env = bridge.env | {"XDG_RUNTIME_DIR": str(bridge.root)}
    verify = ["systemd-analyze", "--user", "verify", unit]
    verdict = subprocess.run(verify, env=env, capture_output=True, text=True)
    assert (verdict.returncode, unit.name in verdict.stderr) == (0, False), verdict.stderr
    parsed = subprocess.run(
        verify, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True
    ).stdout
    assert r"my 100% \"odd\" \$HOME\nExecStartPre=x.yaml" in parsed

    assert "status" in bridge.cli("service", "status").stdout
    assert bridge.cli("service", "uninstall").returncode == 0
    assert not unit.exists()
    verbs = [line.split()[1] for line in (bridge.root / "calls").read_text().splitlines()]
    assert verbs == ["daemon-reload", "enable", "status", "disable"]


def test_the_launchd_agent_keeps_odd_text_as_text():
    command = ["/a b/python", "--config", "</string>&.yaml"]
    agent = plistlib.loads(launchd_agent(command, {"PATH": "/bin"}, Path("/log")).encode())
    assert (agent["ProgramArguments"], agent["KeepAlive"]) == (
        [*command, "--launchd"],
        {"SuccessfulExit": False},
    )


def test_under_launchd_a_mistake_is_not_tried_again_and_a_reinstall_waits_for_the_old_one(
    bridge, monkeypatch
):
    bridge.configure(streming="off")
    assert [bridge.cli("run", *option).returncode for option in ([], ["--launchd"])] == [2, 0]
    calls, statuses = [], iter([0, 0, 0, 113])
    monkeypatch.setattr(service.sys, "platform", "darwin")
    monkeypatch.setattr(service, "_call", lambda command: (calls.append(command[1]), (next(statuses), ""))[1])
    service._stop(service._manager())
    assert calls == ["bootout", "print", "print", "print"]
