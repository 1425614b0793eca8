"""`dsh-telegram service`: a systemd user unit or a launchd agent. Secrets go in a private file instead."""

import os
import plistlib
import re
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from dsh_telegram import posix
from dsh_telegram.cli.output import say
from dsh_telegram.config import environment
from dsh_telegram.config.credentials import USERS_VARIABLE, load_credentials
from dsh_telegram.config.environment import settings_from
from dsh_telegram.config.settings import APP_NAME, TOKEN_VARIABLE, Settings
from dsh_telegram.errors import ConfigError, Fatal
from dsh_telegram.sandbox.environment import CERTIFICATE_VARIABLES
from dsh_telegram.sandbox.toolchains import ROOT_VARIABLES

# A service starts with a bare environment, and the agent needs the user's own tools.
_CARRIED = re.compile(
    r"PATH|LANG|LC_[A-Z]+|TZ|XDG_(CONFIG|DATA)_HOME|\w+_BASE_URL|HF_(ENDPOINT|HOME)|(?i:(https?|all|no)_proxy)"
)
_SECRET = re.compile(r"\w+_API_KEY|HF_TOKEN")
_HAS_LOGIN = re.compile(r"^(\w+://)?[^/@\s]+@")
_RESTART_SECONDS = 5
_STOP_SECONDS = 25


def _quoted(word: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return '"' + escaped.replace("%", "%%") + '"'


def systemd_unit(command: list[str], variables: dict[str, str]) -> str:
    lines = [
        "[Unit]",
        "Description=Telegram bridge for DeepSeek Harness",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        # The colon keeps systemd from expanding $ in the arguments.
        "ExecStart=" + " ".join(map(_quoted, [f":{command[0]}", *command[1:]])),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        "Restart=on-failure",
        f"RestartSec={_RESTART_SECONDS}",
        f"RestartPreventExitStatus={ConfigError.exit_code}",
        "KillMode=mixed",
        # Or one command that runs out of memory would stop the bridge too.
        "OOMPolicy=continue",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def launchd_agent(command: list[str], variables: dict[str, str], log: Path) -> str:
    agent = {
        "Label": APP_NAME,
        "ProgramArguments": [*command, "--launchd"],
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RESTART_SECONDS,
        "StandardErrorPath": str(log),
    }
    return plistlib.dumps(agent).decode()


@dataclass(frozen=True)
class Manager:
    file: Path
    start: list[list[str]]
    stop: list[str]
    status: list[str]
    advice: str


def _manager() -> Manager:
    if sys.platform == "darwin":
        file = Path.home() / "Library/LaunchAgents" / f"{APP_NAME}.plist"
        domain = f"gui/{os.getuid()}"
        start = [["launchctl", "bootstrap", domain, str(file)]]
        stop, status = (["launchctl", verb, f"{domain}/{APP_NAME}"] for verb in ("bootout", "print"))
        return Manager(file, start, stop, status, f"Its log is {_launchd_log()}.")
    unit, systemctl = f"{APP_NAME}.service", ["systemctl", "--user"]
    return Manager(
        platformdirs.user_config_path() / "systemd/user" / unit,
        [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", unit]],
        [*systemctl, "disable", "--now", unit],
        [*systemctl, "status", "--no-pager", unit],
        f"Read its log with `journalctl --user -u {APP_NAME}`. "
        "To keep it running when you log out, run `loginctl enable-linger`.",
    )


def _launchd_log() -> Path:
    return Path.home() / "Library/Logs" / f"{APP_NAME}.log"


def _call(command: list[str]) -> tuple[int, str]:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    except FileNotFoundError:
        return 1, f"{command[0]} is not installed"
    return done.returncode, done.stdout.strip()


def main(options: Namespace) -> int:
    manager = _manager()
    if options.action == "install":
        _install(manager, settings_from(options.config), options.config)
        return 0
    if not manager.file.exists():
        print("The service is not installed.")
        return 0 if options.action == "uninstall" else 3
    status, output = _call(manager.status if options.action == "status" else manager.stop)
    if options.action == "status":
        print(output)
        return status
    manager.file.unlink()
    print(f"Removed {manager.file}. Settings and data are kept.")
    if status:
        print(f"It could not be stopped: {output}")
    return 0


def sorted_variables(
    settings: Settings, variables: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Those that the service needs: for its own file, and for the private one."""
    asked_for = {
        *settings.pass_env,
        *(name for each in settings.mcp_servers.values() for name in each.variables),
    }
    plain, secret = {}, {}
    for name, value in variables.items():
        is_carried = _CARRIED.fullmatch(name) or name in (*CERTIFICATE_VARIABLES, *ROOT_VARIABLES)
        if is_carried and not _HAS_LOGIN.match(value):
            plain[name] = value
        elif is_carried or name in asked_for or _SECRET.fullmatch(name):
            secret[name] = value
    return plain, secret


def _stop(manager: Manager) -> None:
    """launchd returns before the old one has gone, and refuses a new one until then."""
    _call(manager.stop)
    give_up_at = time.monotonic() + _STOP_SECONDS
    while sys.platform == "darwin" and _call(manager.status)[0] == 0 and time.monotonic() < give_up_at:
        time.sleep(0.2)


def _install(manager: Manager, settings: Settings, config: Path | None) -> None:
    for variable in (TOKEN_VARIABLE, USERS_VARIABLE):
        os.environ.pop(variable, None)
    if not settings.credentials_path.exists():
        raise ConfigError(
            f"A service reads its token from {settings.credentials_path}. Run `dsh-telegram setup` first."
        )
    load_credentials(settings)
    carried, secrets = sorted_variables(settings, os.environ)
    if secrets := {
        name: value for name, value in secrets.items() if value != environment.stored(settings).get(name)
    }:
        environment.store(settings, secrets)
        say(f"Stored in {settings.secrets_path}, for the service: {', '.join(secrets)}.")
    command = [
        sys.executable,
        "-P",
        "-m",
        "dsh_telegram",
        "run",
        *(["--config", str(config.absolute())] if config else []),
    ]
    is_mac = sys.platform == "darwin"
    if manager.file.exists():
        _stop(manager)
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    posix.write_private(
        manager.file,
        launchd_agent(command, carried, _launchd_log()) if is_mac else systemd_unit(command, carried),
    )
    for step in manager.start:
        status, output = _call(step)
        if status:
            raise Fatal(f"Wrote {manager.file}, but `{' '.join(step)}` failed: {output}")
    print(f"Installed and started {manager.file}.\n{manager.advice}")
