import os
import shutil
import subprocess

import pytest

from dsh_telegram.sandbox.git import Git


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path.resolve() / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in list(os.environ):
        if name.startswith(("XDG_", "GIT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return home


@pytest.fixture
def make(home):
    """Makes a file in the home folder, or with `to` a link."""

    def make(name, content="", *, to=None):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if to:
            path.symlink_to(home / to)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            path.chmod(0o755)
        return path

    return make


@pytest.fixture
def git(home):
    return Git(shutil.which("git"), os.environ)


@pytest.fixture
def run_git(home):
    def run_git(folder, *words):
        options = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "protocol.file.allow=always"]
        subprocess.run(["git", *options, *words], cwd=home / folder, check=True, capture_output=True)

    return run_git
