"""The `dsh-telegram` command."""

from dsh_telegram import platforms


def main() -> None:
    platforms.check()  # before anything that needs POSIX is imported
    from dsh_telegram.cli.arguments import run_subcommand

    run_subcommand()
