"""The installed command and the real DSH runtime, in a home folder of their own."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import yaml

from tests.kit import as_user
from tests.kit.model import KEY
from tests.kit.rules import FloodLimits
from tests.kit.server import wait_until
from tests.kit.telegram import USER

COMMAND = Path(sys.executable).with_name("dsh-telegram")
REPOSITORY = Path(__file__).parents[2]


class Bridge:
    def __init__(self, telegram, model):
        self.telegram, self.model = telegram, model
        # Not in /tmp, which the sandbox replaces: hiding a secret there would prove nothing.
        self.root = Path(tempfile.mkdtemp(prefix="dsh-telegram-", dir="/var/tmp")).resolve()
        self.workspace, self.data = self.root / "workspace", self.root / "data"
        self.config, self.log_path = self.root / "config.yaml", self.root / "bridge.log"
        self.dsh_home = self.data / "dsh"
        self.workspace.mkdir()
        self.log_path.touch()
        self.command = [str(COMMAND)]
        self.process = None
        self._as_user = []
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "LANG": "C.UTF-8",
            "DEEPSEEK_API_KEY": KEY,
            "DEEPSEEK_BASE_URL": model.url,
            "DEEPSEEK_SEARCH_BASE_URL": model.url,
            "DEEPSEEK_WEB_API_BASE_URL": model.url,
        }
        self.settings = {
            "cwd": str(self.workspace),
            "dataDir": str(self.data),
            "telegramApiUrl": telegram.url,
        }
        self.configure()
        self.allow(USER)

    def configure(self, **settings):
        self.settings |= settings
        self.config.write_text(yaml.safe_dump(self.settings))

    def allow(self, *chats):
        self.data.mkdir(mode=0o700, exist_ok=True)
        path = self.data / "credentials.json"
        path.touch(mode=0o600)
        path.write_text(json.dumps({"botToken": self.telegram.token, "allowedChatIds": chats}))

    def inject(self, constants=None, code=None, crash=None):
        """See site/sitecustomize.py."""
        self.env |= {
            "PYTHONPATH": str(Path(__file__).with_name("site")),
            "KIT_CONSTANTS": json.dumps(constants or {}),
            "KIT_CODE": code or "",
            "KIT_CRASH": json.dumps(crash),
        }

    def patch_profile(self, rows, profile="telegram"):
        folder = self.dsh_home / "profiles" / profile
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "cordis.patch.yml").write_text(rows if isinstance(rows, str) else yaml.safe_dump(rows))

    def be_ordinary_user(self):
        """Root may do what an ordinary user may not, which hides faults of the sandbox."""
        if os.geteuid() == 0:
            self._as_user = [shutil.which("unshare"), "--mount", sys.executable, "-I", as_user.__file__]
        return self

    def _handed_over(self, command):
        if self._as_user:
            subprocess.run(["chown", "-R", f"{as_user.USER_ID}:{as_user.USER_ID}", self.root], check=True)
        return [*self._as_user, *command]

    def shell(self, script, folder=None):
        """The user's own, outside the sandbox."""
        command = self._handed_over(["bash", "-ec", script])
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 90}
        done = subprocess.run(command, env=self.env, cwd=folder or self.workspace, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def results_of(self, *calls, prompt=None):
        """What each of the agent's tool calls returned."""
        prompt = prompt or f"try these ({len(self.model.requests)})"
        self.model.on(prompt, *calls, f"finished {prompt}")
        self.telegram.say(prompt)
        self.telegram.expect(f"finished {prompt}", seconds=120)
        return self.model.seen(prompt)[-1].results[-len(calls) :]

    def cli(self, *arguments, **env):
        command = self._handed_over([*self.command, *arguments, "--config", str(self.config)])
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 90}
        return subprocess.run(command, env=self.env | env, cwd=self.root, **options)

    def spawn(self, command, stdin=subprocess.DEVNULL, stdout=None):
        assert not self.process or self.process.poll() is not None
        # The bridge keeps its budget in memory, so a quick restart may draw a 429, which it then obeys.
        self.telegram.limits = self.telegram.limits and FloodLimits()
        self._log_start = self.log_path.stat().st_size
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self._handed_over(command),
                env=self.env,
                cwd=self.root,
                stdin=stdin,
                stdout=stdout or log,
                stderr=log,
            )

    def launch(self, *arguments, **settings):
        self.configure(**settings)
        self.spawn([*self.command, "run", "--config", str(self.config), *arguments])

    def start(self, *arguments, **settings):
        self.launch(*arguments, **settings)
        self.expect_log("Workspace ")
        return self

    def restart(self, **settings):
        self.stop()
        self.start(**settings)

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    @property
    def latest_log(self):
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def expect_log(self, text, count=1, seconds=60):
        def is_over():
            return self.latest_log.count(text) >= count or self.process.poll() is not None

        wait_until(is_over, lambda: f"{text!r} in the log:\n{self.log}", seconds)
        assert self.latest_log.count(text) >= count, self.log

    def descendants(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    @property
    def runtime(self):
        def find():
            """Not a helper of the sandbox's, nor one that was killed, whose command line is empty."""
            with contextlib.suppress(psutil.Error):
                children = psutil.Process(self.process.pid).children()
                return next((child for child in children if "--profile" in child.cmdline()), None)

        return wait_until(find, "the runtime's process")

    def stop(self, number=signal.SIGTERM):
        """Signal the bridge alone, and check that nothing it started outlives it."""
        children = self.descendants()
        self.process.send_signal(number)
        status = self.process.wait(30)
        wait_until(lambda: not any(map(is_alive, children)), lambda: f"{children} to end")
        return status

    def kill(self):
        self.stop(signal.SIGKILL)

    def diagnostics(self, condition=lambda report: True):
        path = self.data / ".tg-bridge-diag.json"

        def read():
            return path.exists() and condition(report := json.loads(path.read_text())) and report

        return wait_until(read, lambda: f"diagnostics; they are {path.exists() and path.read_text()}")

    @property
    def database(self):
        return self.data / f"bot-{self.telegram.token.partition(':')[0]}.db"

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.database)) as connection, connection:
            return connection.execute(sql).fetchall()

    def settle(self, seconds=60):
        """Wait until all that was sent has been handled, and all that came of it delivered."""
        busy = """SELECT 1 FROM inbox WHERE state IN ('new', 'waiting', 'running')
                  UNION SELECT 1 FROM outbox WHERE state = 'pending'"""

        async def unconfirmed():
            return self.telegram.updates

        wait_until(
            lambda: not self.telegram.run(unconfirmed()) and not self.query(busy),
            "the bridge to settle",
            seconds,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            children = self.descendants()
            self.process.kill()
            self.process.wait()
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
        shutil.rmtree(self.root, ignore_errors=True)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
