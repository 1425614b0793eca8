"""A command on a real terminal."""

import contextlib
import os
import pty
import subprocess
import threading

from tests.kit.server import wait_until


class Terminal:
    def __init__(self, bridge, *arguments):
        self._master, slave = pty.openpty()
        self.screen = ""
        self._read_up_to = 0
        command = [*bridge.command, *arguments, "--config", str(bridge.config)]
        streams = {"stdin": slave, "stdout": slave, "stderr": slave}
        bridge.process = subprocess.Popen(command, env=bridge.env, start_new_session=True, **streams)
        os.close(slave)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._master, 4096):
                self.screen += data.decode(errors="replace")
        os.close(self._master)

    def expect(self, text):
        wait_until(lambda: text in self.screen[self._read_up_to :], lambda: f"{text!r} on:\n{self.screen}")
        self._read_up_to = self.screen.index(text, self._read_up_to) + len(text)

    def answer(self, question, line):
        self.expect(question)
        os.write(self._master, line.encode() + b"\n")
