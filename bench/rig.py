"""What the measurements share."""

import contextlib
import json
import queue
import re
import statistics
import subprocess
import threading
import time

import psutil

from tests.kit.bridge import Bridge
from tests.kit.host import DSH
from tests.kit.model import Model
from tests.kit.telegram import Telegram

PERSONS_PACE_SECONDS = 1.2
# For the scale runs only, where waiting out one message a second would measure nothing.
NO_BUDGET = """
from dsh_telegram.telegram.budget import Budget
Budget.wait = lambda *args, **kwargs: 0
"""
# One pass of the event loop, however many callbacks it has, is how long new input must wait.
STALL_MONITOR = """
import os, selectors, time
def timed(selector, timeout=None, select=selectors.DefaultSelector.select, woke=[0]):
    if woke[0] and (ms := (time.perf_counter() - woke[0]) * 1000) > 5:
        os.write(2, f"STALL {ms:.0f}\\n".encode())
    try:
        return select(selector, timeout)
    finally:
        woke[0] = time.perf_counter()
selectors.DefaultSelector.select = timed
"""


def report(measure, value):
    print(f"| {measure} | {value} |", flush=True)


def ms(samples):
    return statistics.median(samples) * 1000


@contextlib.contextmanager
def rig():
    with Telegram() as telegram, Model() as model, Bridge(telegram, model) as bridge:
        telegram.checks_schema = (
            False  # it would put aiogram into this process, and its collections into the timings
        )
        yield bridge, telegram, model
        assert "Traceback" not in bridge.log, bridge.log


def answer_seconds(telegram, text, expected=None, **fields):
    start = time.monotonic()
    telegram.say(text, **fields)
    time.sleep(0.15)  # leaves both cores to what is being measured
    return telegram.expect(expected or f"echo: {text}", seconds=120).at - start


def floods(telegram):
    return sum(call.status == 429 for call in telegram.calls)


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


class Stalls:
    """The longest that the event loop was held, from now on."""

    def __init__(self, bridge):
        self._bridge, self._start = bridge, len(bridge.log)

    def __str__(self):
        longest = max(map(int, re.findall(r"STALL (\d+)", self._bridge.log[self._start :])), default=0)
        return f"longest stall {longest} ms" if longest else "no stall over 5 ms"


class Bare:
    """DSH's stock `sdk` profile, over stdio."""

    def __init__(self, bridge):
        env = bridge.env | {"DSH_HOME": str(bridge.root / "bare"), "DSH_TELEMETRY_DISABLED": "1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([DSH, "--profile", "sdk"], env=env, cwd=bridge.root, **pipes)
        self._ended, self._ready = queue.Queue(), threading.Event()
        threading.Thread(target=self._read, daemon=True).start()
        self._send(
            "initialize", cwd=str(bridge.workspace), provider="deepseek-official", model="deepseek-flash"
        )
        assert self._ready.wait(60)

    def _send(self, method, **params):
        self._process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        )
        self._process.stdin.flush()

    def _read(self):
        for line in self._process.stdout:
            self._ready.set()
            if b'"type":"turn/end"' in line:
                assert b'"completed"' in line, line
                self._ended.put(time.monotonic())

    def answer_seconds(self, text, sessions=("main",)):
        start = time.monotonic()
        for session in sessions:
            self._send("session/prompt", sessionId=session, contentBlocks=[{"type": "text", "text": text}])
        return max(self._ended.get(timeout=120) for _ in sessions) - start

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
