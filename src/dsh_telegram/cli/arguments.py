"""The command line. Each subcommand is imported only when it is used."""

import argparse
import importlib
import logging
import sys
from pathlib import Path

from dsh_telegram import __version__, advice
from dsh_telegram.cli.output import fit_to_show
from dsh_telegram.errors import ConfigError, Fatal

log = logging.getLogger(__name__)


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return fit_to_show(super().format(record))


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
    run = commands.add_parser("run", parents=[shared], help="run the bridge (the default)")
    run.add_argument("--launchd", action="store_true", help=argparse.SUPPRESS)
    setup = commands.add_parser(
        "setup",
        parents=[shared],
        help="choose a workspace, store the secrets, and pair with your Telegram account",
        epilog="Secrets are never arguments. With --no-input they come from TELEGRAM_BOT_TOKEN and DEEPSEEK_API_KEY.",
    )
    setup.add_argument("--no-input", action="store_true", help="ask nothing (the default with no terminal)")
    setup.add_argument("--workspace", type=Path, metavar="DIR", help="the agent's folder")
    setup.add_argument(
        "--user", action="append", metavar="ID", help="allow this user id too, and skip pairing"
    )
    setup.add_argument("--model-url", metavar="URL", help="an OpenAI-compatible server, instead of DeepSeek")
    setup.add_argument("--model", metavar="NAME", help="which of that server's models")
    setup.add_argument(
        "--approvals", choices=["reject", "ask"], help="what to do when the agent wants more access"
    )
    setup.add_argument("--schedules", action=argparse.BooleanOptionalAction, help="allow scheduled jobs")
    setup.add_argument("--desk", action=argparse.BooleanOptionalAction, help="share your own DSH's sessions")
    allow = commands.add_parser(
        "allow", parents=[shared], help="let a user or group in; alone, list them and invite one"
    )
    allow.add_argument("ids", nargs="*", metavar="ID")
    deny = commands.add_parser("deny", parents=[shared], help="stop hearing a user or group")
    deny.add_argument("ids", nargs="+", metavar="ID")
    commands.add_parser("doctor", parents=[shared], help="check everything that the bridge needs")
    service = commands.add_parser("service", parents=[shared], help="run the bridge in the background")
    service.add_argument("action", choices=["install", "uninstall", "status"])
    commands.add_parser("hosted", parents=[shared])  # how the DSH plugin starts us
    return parser


def run_subcommand() -> None:
    options = _parser().parse_args(namespace=argparse.Namespace(config=None, debug=False, launchd=False))
    advice.learn_invocation(options.config)
    module = {None: "run", "deny": "allow"}.get(options.command, options.command)
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("dsh_telegram").setLevel(logging.DEBUG if options.debug else logging.INFO)
    try:
        sys.exit(importlib.import_module(f"{__package__}.{module}").main(options))
    except Fatal as error:
        print(fit_to_show(str(error)), file=sys.stderr)
        # launchd starts again whatever fails, and only the user can mend a mistake in the settings.
        sys.exit(0 if options.launchd and isinstance(error, ConfigError) else error.exit_code)
    except (KeyboardInterrupt, EOFError):
        sys.exit(130)
    except Exception:
        log.exception("The bridge failed. This is a bug; nothing that it had stored is lost.")
        sys.exit(1)
