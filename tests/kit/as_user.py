"""Runs a command as an ordinary user. Root starts this in a mount namespace of its own.

Python may be installed in root's home folder, so such a folder is covered, and only the toolchains come back.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

USER_ID = 65534


def _uncover(needed):
    closed = {path: next((p for p in path.parents if not p.stat().st_mode & 1), None) for path in needed}
    handles = {path: os.open(path, os.O_PATH) for path, folder in closed.items() if folder}
    mount = shutil.which("mount", path=os.defpath)
    for folder in set(filter(None, closed.values())):
        subprocess.run([mount, "-t", "tmpfs", "-o", "mode=755", "none", folder], check=True)
    for path, handle in handles.items():
        path.mkdir(parents=True, exist_ok=True)
        source = f"/proc/{os.getpid()}/fd/{handle}"
        subprocess.run([mount, "--no-canonicalize", "--bind", "-o", "ro", source, path], check=True)


if __name__ == "__main__":
    toolchains = [sys.base_prefix, Path(__file__).parents[2], *os.environ.pop("KIT_TOOLCHAINS", "").split()]
    _uncover([Path(path).resolve() for path in toolchains])
    os.setgroups([])
    os.setgid(USER_ID)
    os.setuid(USER_ID)
    os.execvp(sys.argv[1], sys.argv[1:])
