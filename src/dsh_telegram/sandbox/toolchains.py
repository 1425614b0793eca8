"""The system's programs and the user's own toolchains, without the credentials that lie beside them."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from dsh_telegram.sandbox.layout import Access, Layout

# With no /run, /home or /var, the sockets of local services do not exist.
_SYSTEM = (
    *("/usr", "/etc", "/opt", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"),
    *("/nix/store", "/snap", "/var/lib/ca-certificates"),
)
_SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/letsencrypt"),
    *("/etc/NetworkManager/system-connections", "/etc/wireguard", "/etc/apt/auth.conf.d", "/etc/environment"),
)
# Root's files seem to be nobody's in the sandbox, and ssh refuses a configuration of nobody's.
_SSH_SETTINGS = "/etc/ssh"
# Homebrew's services keep their data and sockets here.
_SERVICE_DATA = ("/usr/local/var", "/opt/homebrew/var")

# What version managers run, where that is not beside the folder that is on PATH.
_IN_HOME = (".pyenv", ".nvm", ".rustup/toolchains", ".rustup/settings.toml", ".asdf", ".rbenv", ".volta")
_DEFAULT_VERSIONS = (".tool-versions", ".python-version", ".nvmrc")
_IN_DATA_HOME = ("mise", "uv/python", "uv/tools", "pipx/venvs", "fnm")
ROOT_VARIABLES = (
    *("PYENV_ROOT", "NVM_DIR", "RUSTUP_HOME", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "VOLTA_HOME"),
    *("JAVA_HOME", "GOROOT", "DOTNET_ROOT", "UV_PYTHON_INSTALL_DIR"),
)
# A folder with one of these is an installation and nothing else.
_MARKS = ("pyvenv.cfg", "conda-meta", "shims", "Cellar", "pkg/tool", "lib/modules")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "install/global")
_CREDENTIALS = (
    *(".condarc", "condarc", "condarc.d", ".npmrc", "etc/npmrc", "pip.conf"),
    *("credentials", "credentials.toml", "var"),
)
# Each version or environment that a manager keeps may have settings of its own.
_INNER_INSTALLATIONS = ("versions/*", "versions/node/*", "installs/*/*", "envs/*")
# pipx and uv note the index that each tool came from.
_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml", "*/pipx_metadata.json", "*/uv-receipt.toml")
_LOGIN = re.compile(rb"://[^/\s]*@")


def show_system(layout: Layout, home: Path) -> None:
    for path in _SYSTEM:
        layout.show(path)
    readable = (path for path in _SYSTEM_SECRETS if os.access(path, os.R_OK))
    layout.hide([home, _SSH_SETTINGS, *_SERVICE_DATA, *readable])


def show_toolchains(layout: Layout, home: Path, environment: Mapping[str, str]) -> None:
    data_home = Path(environment.get("XDG_DATA_HOME") or home / ".local/share")
    known = [home / name for name in _IN_HOME + _DEFAULT_VERSIONS] + [
        data_home / name for name in _IN_DATA_HOME
    ]
    for path in known + [Path(environment[name]) for name in ROOT_VARIABLES if environment.get(name)]:
        _show_installation(layout, home, path)
    for entry in dict.fromkeys(environment.get("PATH", "").split(os.pathsep)):
        if Path(entry).is_absolute() and (folder := _show_programs(layout, home, Path(entry))):
            _show_linked_programs(layout, home, folder)


def _is_too_wide(path: Path, home: Path) -> bool:
    """It would show far more than a toolchain."""
    real = Path(os.path.realpath(path))
    shared = (home / ".local", home / ".local/share", home / ".config")
    return home.is_relative_to(real) or len(real.parts) < 3 or real in shared


def _show_installation(layout: Layout, home: Path, path: Path) -> None:
    if path.is_absolute() and not _is_too_wide(path, home) and (real := layout.show(path)):
        _hide_credentials(layout, Path(real))


def _hide_credentials(layout: Layout, root: Path) -> None:
    with contextlib.suppress(OSError):
        layout.hide(root / name for name in _CREDENTIALS)
        for inner in (folder for pattern in _INNER_INSTALLATIONS for folder in root.glob(pattern)):
            layout.hide(inner / name for name in _CREDENTIALS)
        receipts = (file for pattern in _RECEIPTS for file in root.glob(pattern) if file.is_file())
        layout.hide(file for file in receipts if _LOGIN.search(file.read_bytes()))


def _show_programs(layout: Layout, home: Path, folder: Path) -> Path | None:
    """A folder of programs, with the libraries beside it. Returns where it is, unless it is the system's."""
    if not (located := layout.locate(folder)):
        return None
    real = Path(located[0])
    is_systems = layout.place_of(str(real)) in _SYSTEM and real != Path("/usr/local/bin")
    prefix, is_bin = real.parent, real.name in ("bin", "sbin", "shims", "condabin")
    # Also for the system's: /opt/conda is seen anyway, but its credentials must not be.
    if is_bin and any(os.path.lexists(prefix / mark) for mark in _MARKS):
        _show_installation(layout, home, prefix)
    if is_systems or _is_too_wide(real, home):
        layout.links |= located[1]
        return None
    if is_bin:
        # The `share` beside ~/.local/bin holds key rings and histories.
        for name in _BESIDE_BIN if _is_too_wide(prefix, home) else (*_BESIDE_BIN, "share"):
            if not _is_too_wide(prefix / name, home):
                layout.show(prefix / name)
    layout.show(folder)
    return real


def _show_linked_programs(layout: Layout, home: Path, folder: Path) -> None:
    """pipx, uv and many installers put only a link on PATH."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for link in [entry.path for entry in entries if entry.is_symlink()]:
            if (located := layout.locate(link)) and os.access(link, os.X_OK) and Path(link).is_file():
                real, links = located
                # A link may lead through a virtual environment, whose own folder then counts too.
                for hop in (Path(path).parent for path in [*links, real] if path != link):
                    if hop.name == "bin" and layout.access(str(hop)) is Access.NONE:
                        _show_programs(layout, home, hop)
                layout.show(link)
