"""A network namespace for one session, so that a server which one command starts is reached by the next."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

from dsh_telegram.reasons import Flaw, SandboxProblem

_HOLDER_SECONDS = 20


class Namespace:
    """It lasts as long as our descriptors do. Making one blocks."""

    def __init__(self, bwrap: str) -> None:
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_HOLDER_SECONDS)
        self._asking = threading.Lock()
        # No --dev: bubblewrap would then nest a second user namespace, which an ordinary user cannot enter.
        command = [bwrap, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "--chdir", "/", "--"]
        command += [sys.executable, "-I", "-S", str(Path(__file__).with_name("holder.py"))]
        with theirs:
            self._holder = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
        self._descriptors: list[int] = []
        with contextlib.suppress(OSError):
            self._descriptors = socket.recv_fds(self._channel, 1, 2)[1]
        if len(self._descriptors) != 2:
            self._holder.kill()
            raise SandboxProblem(Flaw.CANNOT_START, self.dismiss_holder())

    @property
    def nsenter_options(self) -> list[str]:
        user, net = (f"/proc/{os.getpid()}/fd/{descriptor}" for descriptor in self._descriptors)
        return [f"--user={user}", f"--net={net}", "--preserve-credentials"]

    def new_socket(self, family: socket.AddressFamily = socket.AF_INET) -> socket.socket:
        with self._asking:
            self._channel.sendall(b"6" if family == socket.AF_INET6 else b"4")
            if not (descriptors := socket.recv_fds(self._channel, 1, 1)[1]):
                raise ConnectionError("the namespace's holder has ended")
        return socket.socket(fileno=descriptors[0])

    async def connect(self, port: int) -> socket.socket | None:
        """To a server inside, which may listen on either kind of loopback."""
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            with contextlib.suppress(OSError), contextlib.ExitStack() as on_failure:
                inside = on_failure.enter_context(await asyncio.to_thread(self.new_socket, family))
                inside.setblocking(False)
                await asyncio.get_running_loop().sock_connect(inside, (host, port))
                on_failure.pop_all()
                return inside
        return None

    def dismiss_holder(self) -> str:
        """No more sockets can be had after this. Returns what it complained of."""
        self._channel.close()
        if self._holder.returncode is not None:
            return ""
        return self._holder.communicate()[1].decode(errors="replace").strip()

    def close(self) -> None:
        self.dismiss_holder()
        while self._descriptors:
            os.close(self._descriptors.pop())
