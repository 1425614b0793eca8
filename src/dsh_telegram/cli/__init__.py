"""The `dsh-telegram` command. Each subcommand is imported only when it is used."""

import argparse
import importlib
import logging
import sys
from pathlib import Path

from dsh_telegram import __version__
from dsh_telegram.config.secrets import mask
from dsh_telegram.errors import Fatal

log = logging.getLogger(__name__)


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))


def _parser() -> argparse.ArgumentParser:
    # Suppressed defaults let these options stand before or after the subcommand.
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    shared.add_argument("--config", type=Path, metavar="FILE", help="the settings file")
    shared.add_argument("--debug", action="store_true", help="log more")
    parser = argparse.ArgumentParser(
        "dsh-telegram", description="Drive your own DeepSeek Harness agent from Telegram.", parents=[shared]
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.add_parser("run", parents=[shared], help="run the bridge (the default)")
    setup = commands.add_parser(
        "setup",
        parents=[shared],
        help="choose a workspace, store the secrets, and pair with your Telegram account",
        epilog="Secrets are never arguments. With --no-input they come from TELEGRAM_BOT_TOKEN and DEEPSEEK_API_KEY.",
    )
    setup.add_argument("--no-input", action="store_true", help="ask nothing (the default with no terminal)")
    setup.add_argument("--workspace", type=Path, metavar="DIR", help="the agent's folder")
    setup.add_argument("--user", action="append", metavar="ID", help="allow this user id, and skip pairing")
    setup.add_argument(
        "--approvals", choices=["reject", "ask"], help="what to do when the agent wants more access"
    )
    setup.add_argument("--schedules", action=argparse.BooleanOptionalAction, help="allow scheduled jobs")
    setup.add_argument("--desk", action=argparse.BooleanOptionalAction, help="share your own DSH's sessions")
    commands.add_parser("doctor", parents=[shared], help="check everything that the bridge needs")
    service = commands.add_parser("service", parents=[shared], help="run the bridge in the background")
    service.add_argument("action", choices=["install", "uninstall", "status"])
    commands.add_parser("hosted", parents=[shared])  # how the DSH plugin starts us
    return parser


def main() -> None:
    options = _parser().parse_args(namespace=argparse.Namespace(config=None, debug=False))
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("dsh_telegram").setLevel(logging.DEBUG if options.debug else logging.INFO)
    try:
        sys.exit(importlib.import_module(f"{__name__}.{options.command or 'run'}").main(options))
    except Fatal as error:
        print(mask(str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
    except (KeyboardInterrupt, EOFError):
        sys.exit(130)
    except Exception:
        log.exception("The bridge failed. This is a bug; nothing that it had stored is lost.")
        sys.exit(1)
