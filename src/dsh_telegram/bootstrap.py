"""Starts the bridge from a DSH bundle where it is not installed: `python -I bootstrap.py FOLDER`.

It runs before any dependency exists, and must parse on an old Python in order to find a newer one.
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
BUNDLE = SOURCE.parent
MISCONFIGURED = 2


def requirements() -> "list[str]":
    import tomllib

    project = tomllib.loads((BUNDLE / "pyproject.toml").read_text("utf-8"))["project"]
    # The DSH that starts us is the runtime.
    return [entry for entry in project["dependencies"] if not entry.startswith("deepseek-harness-runtime")]


def install(environment: Path) -> None:
    """Built aside and then renamed, so that an environment that exists is whole."""
    print(f"Installing the bridge into {environment}. This happens once.", file=sys.stderr)
    environment.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=environment.parent) as scratch:
        draft = Path(scratch, "environment")
        pip = [str(draft / "bin/python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        pins = ["--constraint", str(BUNDLE / "constraints.txt")]
        for command in ([sys.executable, "-m", "venv", str(draft)], [*pip, *pins, *requirements()]):
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
        packages = sysconfig.get_path("purelib", "venv", {"base": str(draft)})
        Path(packages, "dsh_telegram.pth").write_text(f"{SOURCE}\n", "utf-8")
        if not environment.exists():  # another DSH may have been quicker
            draft.rename(environment)


def switch_to_newer_python() -> None:
    for minor in range(11, 16):
        python = shutil.which(f"python3.{minor}")
        # A version manager's stand-in is on PATH even when its version is not in use.
        if python and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            os.execv(python, [python, "-I", *sys.argv])
    print("The bridge needs Python 3.11 or later. Install it, or set `command`.", file=sys.stderr)
    sys.exit(MISCONFIGURED)


def main(folder: Path) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        switch_to_newer_python()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinds, which ends pip too
    identity = [sys.version, str(SOURCE), (BUNDLE / "constraints.txt").read_text("utf-8"), *requirements()]
    environment = folder / hashlib.sha256("\n".join(identity).encode()).hexdigest()[:12]
    try:
        if not environment.exists():
            install(environment)
    except subprocess.CalledProcessError:
        sys.exit("Could not install the bridge. It needs Python's venv module, and PyPI.")
    python = str(environment / "bin/python")
    os.execv(python, [python, "-I", "-m", "dsh_telegram", "hosted"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
