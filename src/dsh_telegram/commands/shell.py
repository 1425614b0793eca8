"""/sh."""

import re

from dsh_telegram import wording
from dsh_telegram.commands.request import Request
from dsh_telegram.conversation.work import ShellCommand

_AS_CODE = re.compile(r"```(?:\w*\n)?(.*?)\n?```|`([^`]*)`", re.DOTALL)
_PLAIN_OR_SMART = re.compile(
    r"""(?P<plain>"[^"]*+"|'[^']*+')|[“„«](?P<double>[^“„«”»]*+)[”“»]|‘(?P<single>[^‘’]*+)’|(?<!\S)(?P<dash>[—–])"""
)


def as_meant(typed: str) -> str:
    """Sent as code, it is exact. Otherwise the quotes and dashes that a phone's keyboard made are made plain."""
    if as_code := _AS_CODE.fullmatch(typed):
        return as_code[1] or as_code[2] or ""
    return _PLAIN_OR_SMART.sub(_made_plain, typed)


def _made_plain(found: re.Match[str]) -> str:
    if found["double"] is not None:
        return f'"{found["double"]}"'
    if found["single"] is not None:
        return f"'{found['single']}'"
    return "--" if found["dash"] else found[0]


async def run(request: Request) -> None:
    if command := as_meant(request.prompt.text).strip():
        request.enqueue(ShellCommand.of(request.prompt, text=command, files=()))
    else:
        request.reply(wording.activity.sh_usage())


async def stop(request: Request) -> None:
    with request.settling():
        request.conversation.shell.stop()
