"""Runs the real command line against a canary file and listeners of our own."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

from dsh_telegram.config.hosts import Target
from dsh_telegram.reasons import Flaw, SandboxProblem
from dsh_telegram.sandbox import running
from dsh_telegram.sandbox.box import Box, Programs
from dsh_telegram.sandbox.hosts import Reach
from dsh_telegram.sandbox.proxy import Refused

_PROOF_SECONDS = 30
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Built-ins only, since PATH may hold nothing else.
_SCRIPT = """
read -r line 2>/dev/null < "$1"; echo "$line"
echo written 2>/dev/null > "$1"
(: < "/dev/tcp/127.0.0.1/$2") 2>/dev/null && echo connected
if [ -n "$3" ]; then (: < "/dev/tcp/127.0.0.1/$3") || exit; fi
echo inside > "$TMPDIR/proof"
"""


async def refuse_all(target: Target, is_waited_for: Callable[[], bool]) -> Reach:
    raise Refused


def _cannot_start(detail: str) -> SandboxProblem:
    with contextlib.suppress(OSError):
        if _APPARMOR_SWITCH.read_text().strip() == "1":
            return SandboxProblem(Flaw.APPARMOR, detail)
    return SandboxProblem(Flaw.CANNOT_START, detail)


async def prove(box: Box) -> Programs:
    """Returns the programs that made a sound wall, or raises `SandboxProblem`."""
    programs = Programs.find(box.project, box.is_filtered)
    canary, word = box.folder / "canary", secrets.token_hex(8)
    canary.write_text(word)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        try:
            output = await _run(box, programs, str(canary), str(listener.getsockname()[1]))
        except SandboxProblem as problem:
            raise _cannot_start(problem.detail) from None
        except OSError as error:
            raise _cannot_start(str(error) or "no answer in time") from None
    if word in output or canary.read_text() != word or (box.is_filtered and "connected" in output):
        raise SandboxProblem(Flaw.LEAKS)
    if not (box.temporary / "proof").exists():
        raise _cannot_start(output)
    return programs


async def _run(box: Box, programs: Programs, *arguments: str) -> str:
    launch = await box.launch(programs, "read-only")
    proxy_port = str(box.network.proxy_port) if box.network else ""
    output = bytearray()
    words = ["bash", "-c", _SCRIPT, "proof", *arguments, proxy_port]
    await asyncio.wait_for(running.run(launch, "/", words, output.extend), _PROOF_SECONDS)
    return output.decode(errors="replace").strip()
