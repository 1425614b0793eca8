"""Runs a command as an ordinary user. Root starts this in a mount namespace of its own.

Python may be installed in root's home folder, so such a folder is covered, and only what must run comes back.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

USER_ID = 65534


def _uncover(needed):
    closed = {
        path: next((p for p in path.parents[::-1] if not p.stat().st_mode & 1), None) for path in needed
    }
    handles = {path: os.open(path, os.O_PATH) for path, folder in closed.items() if folder}
    mount = shutil.which("mount", path=os.defpath)
    for folder in set(filter(None, closed.values())):
        subprocess.run([mount, "-t", "tmpfs", "-o", "mode=755", "none", folder], check=True)
    for path, handle in handles.items():
        source = Path(f"/proc/{os.getpid()}/fd/{handle}")
        (path if source.is_dir() else path.parent).mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch()
        subprocess.run([mount, "--no-canonicalize", "--bind", "-o", "ro", source, path], check=True)


if __name__ == "__main__":
    checkout = [Path(__file__).parents[2] / name for name in ("src", "tests", "package.json")]
    toolchains = [sys.base_prefix, sys.prefix, *os.environ.pop("KIT_TOOLCHAINS", "").split()]
    _uncover([Path(path).resolve() for path in (*toolchains, *checkout)])
    os.setgroups([])
    os.setgid(USER_ID)
    os.setuid(USER_ID)
    os.execvp(sys.argv[1], sys.argv[1:])
