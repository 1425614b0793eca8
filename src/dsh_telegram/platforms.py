"""Where the bridge can run. The build reads this too, so it imports nothing of ours."""

import platform
import sys

# Those of the wheels of DSH's runtime.
OLDEST_GLIBC, OLDEST_MACOS = (2, 28), (14,)
_MACHINES = ("x86_64", "aarch64", "arm64")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".") if part.isdigit())


def what_is_needed(system: str, machine: str, version: str) -> str | None:
    """`version` is that of macOS, or of glibc, and empty with another C library."""
    if system == "Windows":
        return "dsh-telegram does not run on Windows itself. Install it inside WSL 2 (wsl --install)."
    if system not in ("Linux", "Darwin") or machine not in _MACHINES:
        return f"dsh-telegram needs Linux or macOS on x86-64 or arm64, and this is {system} on {machine}."
    if system == "Darwin" and _numbers(version) < OLDEST_MACOS:
        return f"dsh-telegram needs macOS 14 or later, as DSH does, and this is {version}."
    if system == "Linux" and _numbers(version) < OLDEST_GLIBC:
        return "dsh-telegram needs glibc 2.28 or later, as DSH does. Debian 10 has it; Alpine does not."
    return None


def check() -> None:
    library, version = platform.libc_ver()
    version = platform.mac_ver()[0] or (version if library == "glibc" else "")
    if line := what_is_needed(platform.system(), platform.machine(), version):
        sys.exit(line)
