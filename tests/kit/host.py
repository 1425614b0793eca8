"""A user's own DSH, with this repository added to it as a bundle."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import yaml

from tests.kit.bridge import COMMAND, REPOSITORY
from tests.kit.server import wait_until

DSH = str(Path(sys.executable).with_name("dsh"))
# How this machine reaches its package registries.
INSTALLER_ENV = {
    k: v
    for k, v in os.environ.items()
    if k.upper().startswith(("PIP_", "NPM_", "SSL_", "NODE_EXTRA", "REQUESTS_"))
}
if (pip_config := Path.home() / ".config/pip/pip.conf").exists():
    INSTALLER_ENV.setdefault("PIP_CONFIG_FILE", str(pip_config))

# Plays the person at DSH's own interface, who answers approvals.
_APPROVER = """
import fs from 'node:fs'
export function apply(ctx, { folder }) {
  ctx.on('approval/request', ({ reason }) => {
    fs.appendFileSync(`${folder}/asked`, `${reason}\\n`)
    return fs.readFileSync(`${folder}/verdict`, 'utf8')
  })
}
"""
# Adds the workspace as the user would have, in the web interface.
_ADD_WORKSPACE = """
export const inject = ['workspaceRegistry']
export const apply = (ctx, { path }) => void ctx.workspaceRegistry.create(path, 'Desk work')
"""


def snapshot_repository(folder):
    """A git repository of the working tree as it is, tagged `v-test`."""
    ignored = shutil.ignore_patterns(".*", "__pycache__", "node_modules", "dist")
    shutil.copytree(REPOSITORY, folder, ignore=ignored)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m", "snapshot"], ["tag", "v-test"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return f"git+{folder.as_uri()}"


class Host:
    def __init__(self, bridge, profile):
        self.bridge, self.profile = bridge, profile
        self.home = bridge.dsh_home = bridge.root / "dsh-home"
        self.folder = self.home / "profiles" / profile
        self.command, self.stdout = DSH, []
        self._ids = itertools.count(1)
        tools = str(REPOSITORY / ".tools/node_modules/.bin")
        path = [
            folder
            for folder in bridge.env["PATH"].split(os.pathsep)
            if not Path(folder, COMMAND.name).exists()
        ]
        bridge.env |= {
            "DSH_HOME": str(self.home),
            "DSH_TELEMETRY_DISABLED": "1",
            "PATH": os.pathsep.join([tools, *path]),
        }

    def dsh(self, *arguments):
        done = subprocess.run(
            [self.command, *arguments],
            env=self.bridge.env | INSTALLER_ENV,
            cwd=self.bridge.root,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add(self, source=f"link:{REPOSITORY}"):
        self.dsh("plugin", "--profile", self.profile, "add", source)
        return self

    def configure(self, *rows, command=str(COMMAND), **settings):
        config = self.bridge.settings | settings | ({"command": command} if command else {})
        (self.folder / "cordis.patch.yml").write_text(
            yaml.safe_dump([{"id": "telegram-bridge", "config": config}, *rows])
        )

    def approver(self, verdict):
        (self.folder / "approver.mjs").write_text(_APPROVER)
        (self.bridge.root / "verdict").write_text(verdict)
        return {
            "insert": [
                {"id": "approver", "name": "./approver.mjs", "config": {"folder": str(self.bridge.root)}}
            ]
        }

    def workspace(self, path):
        (self.folder / "add.mjs").write_text(_ADD_WORKSPACE)
        return {"insert": [{"id": "add", "name": "./add.mjs", "config": {"path": str(path)}}]}

    @property
    def url(self):
        return wait_until(
            lambda: re.search(r"http://127\.0\.0\.1:\S+", "".join(self.stdout)), "the address", 90
        )[0]

    @property
    def asked(self):
        path = self.bridge.root / "asked"
        return path.read_text().splitlines() if path.exists() else []

    def start(self):
        web = ["--no-open", "--port", "0"] if self.profile == "web" else []
        if web:
            self.bridge.env["NODE_OPTIONS"] = f'--require "{REPOSITORY}/tests/kit/mend-web-profile.cjs"'
        self.stdout.clear()
        self.bridge.spawn(
            [self.command, "--profile", self.profile, *web], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        threading.Thread(target=self._read, args=[self.bridge.process], daemon=True).start()
        if self.profile == "sdk":
            self.call(
                "initialize",
                cwd=str(self.bridge.workspace),
                provider="deepseek-official",
                model="deepseek-flash",
            )

    def _read(self, process):
        with process.stdout, process.stdin:
            for line in process.stdout:
                self.stdout.append(line.decode())

    def call(self, method, **params):
        """The `sdk` profile's own protocol."""
        id = next(self._ids)
        self.bridge.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode() + b"\n"
        )
        self.bridge.process.stdin.flush()
        reply = wait_until(
            lambda: next((f for f in map(json.loads, self.stdout) if f.get("id") == id), None), method, 90
        )
        assert "error" not in reply, reply
        return reply["result"]

    def run_tools(self, *calls):
        """Have a session that is not the bridge's make these calls, and return their results."""
        session = f"someone-{next(self._ids)}"
        self.bridge.model.on(session, *calls, "done")
        self.call("session/prompt", sessionId=session, contentBlocks=[{"type": "text", "text": session}])
        self.call("session/wait", sessionId=session)
        return self.bridge.model.seen(session)[-1].results

    @property
    def python(self):
        def find():
            return next(
                (p for p in self.bridge.descendants() if p.status() != "zombie" and "hosted" in p.cmdline()),
                None,
            )

        return wait_until(find, "the bridge's process")
