"""`make demo`: a chat in the terminal, through the emulator, with the real bridge and the real runtime."""

import os
import sys
import textwrap
import threading
import time

from tests.kit.bridge import Bridge
from tests.kit.model import Model, Reply, bash
from tests.kit.server import wait_until
from tests.kit.telegram import Telegram


def scripted(request):
    if any(block["type"] == "tool_result" for block in request.body["messages"][-1]["content"]):
        text = f"[scripted model] The command printed:\n\n```\n{request.results[-1].strip()}\n```"
    elif request.prompt.startswith("run "):
        return bash(request.prompt.removeprefix("run "))
    else:
        text = "[scripted model] I cannot think, but my tools are real. Try: `run uname`"
    return Reply([word + " " for word in text.split(" ")])


class Screen:
    def __init__(self, telegram):
        self._telegram = telegram
        self._shown = {}
        self.buttons = []
        self.lock = threading.Lock()

    def refresh(self):
        with self.lock:
            for message in list(self._telegram.sent):
                content = (message.text or f"(file: {message.file[0]})", list(message.buttons))
                if self._shown.get(message.id) != content and not message.deleted:
                    self._shown[message.id] = content
                    self._print(message, *content)

    def _print(self, message, text, labels):
        if message.is_live and not message.is_receipt:
            print("     " + " · ".join(text.splitlines()[-2:])[-100:], flush=True)
            return
        if labels:
            self.buttons = [(message, label) for label in labels]
            text += "\n" + "  ".join(f"[#{number} {label}]" for number, label in enumerate(labels, 1))
        print("bot> " + textwrap.indent(text, "     ").lstrip(), flush=True)

    def follow(self):
        while True:
            self.refresh()
            time.sleep(0.05)


def main():
    with Telegram() as telegram, Model() as model, Bridge(telegram, model) as bridge:
        model.fallback = scripted
        telegram.checks_schema = False  # it would hold up the exit for seconds
        if is_real := bool(os.environ.get("DEEPSEEK_API_KEY")):
            passed = ("DEEPSEEK_", "HTTPS_PROXY", "NO_PROXY", "SSL_", "NODE_EXTRA")
            bridge.env = {
                name: value for name, value in bridge.env.items() if not name.startswith("DEEPSEEK_")
            }
            bridge.env |= {
                name: value for name, value in os.environ.items() if name.upper().startswith(passed)
            }
        bridge.start(approvals="ask", enableSchedules=True)
        print("Model: DeepSeek." if is_real else "Model: scripted. Set DEEPSEEK_API_KEY for the real one.")
        print(
            "The workspace is temporary. Type a message, /help, or #1 to press a button. Ctrl-D ends the demo.\n"
        )
        screen = Screen(telegram)
        threading.Thread(target=screen.follow, daemon=True).start()
        try:
            for line in filter(None, map(str.strip, sys.stdin)):
                if not sys.stdin.isatty():
                    print(f"you> {line}", flush=True)
                if line[0] == "#" and line[1:].isdecimal() and 0 < int(line[1:]) <= len(screen.buttons):
                    telegram.press(*screen.buttons[int(line[1:]) - 1])
                else:
                    telegram.say(line)
                if not sys.stdin.isatty():
                    bridge.settle(seconds=600)
                    screen.refresh()
        except KeyboardInterrupt:
            wait_until(lambda: bridge.process.poll() is not None)  # it got the Ctrl-C too
        else:
            bridge.stop()


if __name__ == "__main__":
    main()
