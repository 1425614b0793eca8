"""`dsh-telegram service`: a systemd user unit or a launchd agent. Neither holds a secret."""

import os
import plistlib
import re
import subprocess
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from dsh_telegram import posix
from dsh_telegram.config.credentials import USERS_VARIABLE, load_credentials
from dsh_telegram.config.secrets import DEEPSEEK_KEY, stored_keys
from dsh_telegram.config.settings import APP_NAME, TOKEN_VARIABLE, Settings, load_settings
from dsh_telegram.errors import ConfigError, Fatal

# A service starts with a bare environment, and the agent needs the user's own tools.
_CARRIED = re.compile(r"PATH|LANG|TZ|XDG_(CONFIG|DATA)_HOME|DEEPSEEK_BASE_URL|(?i:(https?|all|no)_proxy)")
_HAS_LOGIN = re.compile(r"^(\w+://)?[^/@\s]+@")
_RESTART_SECONDS = 5


def _quoted(word: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return '"' + escaped.replace("%", "%%") + '"'


def systemd_unit(command: list[str], environment: dict[str, str]) -> str:
    lines = [
        "[Unit]",
        "Description=Telegram bridge for DeepSeek Harness",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        # The colon keeps systemd from expanding $ in the arguments.
        "ExecStart=" + " ".join(map(_quoted, [f":{command[0]}", *command[1:]])),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
        "Restart=on-failure",
        f"RestartSec={_RESTART_SECONDS}",
        f"RestartPreventExitStatus={ConfigError.exit_code}",
        "KillMode=mixed",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def launchd_agent(command: list[str], environment: dict[str, str], log: Path) -> str:
    agent = {
        "Label": APP_NAME,
        "ProgramArguments": command,
        "EnvironmentVariables": environment,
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
        _install(manager, load_settings(options.config), options.config)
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


def _install(manager: Manager, settings: Settings, config: Path | None) -> None:
    for variable in (TOKEN_VARIABLE, USERS_VARIABLE):
        os.environ.pop(variable, None)
    if not settings.credentials_path.exists():
        raise ConfigError(
            f"A service reads its token from {settings.credentials_path}. Run `dsh-telegram setup` first."
        )
    load_credentials(settings)
    carried = {name: value for name, value in os.environ.items() if _CARRIED.fullmatch(name)}
    for name in [name for name, value in carried.items() if _HAS_LOGIN.match(value)]:
        del carried[name]
        print(f"{name} holds a login, so the service does not get it. For Telegram, use the proxy setting.")
    if DEEPSEEK_KEY in os.environ and DEEPSEEK_KEY not in stored_keys(settings):
        print(f"The service does not get {DEEPSEEK_KEY}. Run `dsh-telegram setup` to store the key.")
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
        _call(manager.stop)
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
