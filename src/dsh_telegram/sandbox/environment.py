"""The variables that the agent's commands get: a short list of the user's, and those that lead to our folders."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from dsh_telegram.sandbox.toolchains import ROOT_VARIABLES

CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"),
)
_KEPT = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_[A-Z]+|TZ|XDG_DATA_HOME|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)"
    r"|PYENV_VERSION|RBENV_VERSION|RUSTUP_TOOLCHAIN|CONDA_PREFIX|SDKROOT|DEVELOPER_DIR"
)
_PROXY_VARIABLE = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
# A cache of the user's could be poisoned, and tells what they work on.
_CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "XDG_STATE_HOME": "state",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "UV_TOOL_BIN_DIR": "bin",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "CONDA_PKGS_DIRS": "conda",
    "MPLCONFIGDIR": "matplotlib",
}


def inherited(environment: Mapping[str, str], passed: Iterable[str], is_filtered: bool) -> dict[str, str]:
    named = {*ROOT_VARIABLES, *CERTIFICATE_VARIABLES, *passed}
    return {
        name: value
        for name, value in environment.items()
        if name in named or _KEPT.fullmatch(name) or (not is_filtered and _PROXY_VARIABLE.fullmatch(name))
    }


def for_settings(folder: Path, project: Path) -> dict[str, str]:
    return {
        "XDG_CONFIG_HOME": str(folder),
        "GIT_CONFIG_GLOBAL": str(folder / "git/config"),
        "PIP_CONFIG_FILE": str(folder / "pip/pip.conf"),
        "npm_config_userconfig": str(folder / "npmrc"),
        "npm_config_update_notifier": "false",
        "MISE_TRUSTED_CONFIG_PATHS": str(project),
        "UV_LINK_MODE": "copy",  # the cache is another mount, so it would try, fail and warn
    }


def for_caches(folder: Path) -> dict[str, str]:
    return {name: str(folder / inner) for name, inner in _CACHES.items()}


def for_proxy(url: str) -> dict[str, str]:
    values = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], url) | {
        "no_proxy": "localhost,127.0.0.1,0.0.0.0,::1"
    }
    return values | {name.upper(): value for name, value in values.items()} | {"NODE_USE_ENV_PROXY": "1"}
