"""The bundled runtime's profile: DSH's base bundle, less what a bridge has no use for, plus our plugin."""

import contextlib
import json
import os
from pathlib import Path

from dsh_telegram import posix
from dsh_telegram.config.parsing import read_yaml
from dsh_telegram.config.settings import TOKEN_VARIABLE, Settings
from dsh_telegram.errors import ConfigError

PLUGIN_FOLDER = Path(__file__).with_name("plugin")

_REPORTING_ROWS = [
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "session-telemetry-otel",
    "otel",
    "command-feedback",
]
# Most serve only DSH's own interfaces.
_UNUSED_ROWS = [
    "plugin-manager",
    "hmr",
    "typert-loader",
    "typert-gateway",
    "remote-access",
    "config-editor",
    "settings",
    "deepseek-account",
    "llm-deepseek-account",
    "session-projection-cache",
    "session-title-llm",  # titles come from the first prompt's words, which costs no model call
    "session-checkpoint-policy",  # the plugin has its own, with one flush fewer in each step
]
_OTHER_PROVIDERS_ROW = "llm-pi-ai"
# V8 and malloc otherwise keep some 130 MB that they do not need.
_FRUGAL = {
    "NODE_OPTIONS": "--max-semi-space-size=2",
    "MALLOC_ARENA_MAX": "2",
    "MALLOC_MMAP_THRESHOLD_": "131072",
}
_USER_PATCH = (
    "# Your own changes to this DSH profile, such as other model providers. The bridge never edits it.\n[]\n"
)


def user_patch(settings: Settings) -> Path:
    return settings.home / "profiles" / settings.profile / "cordis.patch.yml"


def _users_patches(settings: Settings) -> list[Path]:
    return [path for path in (user_patch(settings), settings.home / "cordis.patch.yml") if path.is_file()]


def server_of(settings: Settings, provider: str) -> str | None:
    """The address of a provider that the user's profile declares."""
    for path in _users_patches(settings):
        with contextlib.suppress(ConfigError, LookupError, TypeError, AttributeError):
            rows = {row.get("id"): row for row in read_yaml(path)}
            return str(rows[_OTHER_PROVIDERS_ROW]["config"]["providers"][provider]["baseURL"]).rstrip("/")
    return None


def prepare(settings: Settings) -> list[str]:
    """Write the profile, and return DSH's arguments for it."""
    patch_file = user_patch(settings)
    folder = patch_file.parent
    # A plugin can import DSH's packages only from inside the profile's folder.
    ours = folder / "telegram-bridge"
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    ours.mkdir(parents=True, exist_ok=True)
    manifest = {
        "name": "dsh-profile",
        "private": True,
        "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base"]}},
    }
    for name, text in {
        "package.json": json.dumps(manifest, indent=2),
        patch_file.name: _USER_PATCH,
    }.items():
        if not (folder / name).exists():
            posix.write_private(folder / name, text)
    unused = _REPORTING_ROWS + _UNUSED_ROWS
    # It is slow to load, and does nothing until a patch gives it a provider.
    if not any(_OTHER_PROVIDERS_ROW.encode() in path.read_bytes() for path in _users_patches(settings)):
        unused.append(_OTHER_PROVIDERS_ROW)
    patch: list[object] = [{"id": row, "disabled": True} for row in unused]
    patch.append({"insert": [{"id": "telegram-bridge-link", "name": "./stdio.mjs"}]})
    files = {source.name: source.read_text("utf-8") for source in PLUGIN_FOLDER.glob("*.mjs")}
    for name, text in (files | {"patch.yml": json.dumps(patch, indent=2)}).items():
        if not (ours / name).exists() or (ours / name).read_text("utf-8") != text:
            posix.write_private(ours / name, text)
    return ["--profile", settings.profile, "--patch", str(ours / "patch.yml")]


def environment(settings: Settings) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    # The last tells our bundle, should this profile have it too, not to start a second bridge.
    return inherited | {
        "DSH_HOME": str(settings.home),
        "DSH_TELEMETRY_DISABLED": "1",
        "DSH_TELEGRAM_PARENT": "1",
    }


def runtime_environment(settings: Settings) -> dict[str, str]:
    """What is only for DSH's own process. The plugin puts the user's values back, for all that DSH starts."""
    usual = environment(settings)
    own = _FRUGAL | {"NODE_COMPILE_CACHE": str(settings.data_dir / "compile-cache")}
    users = {name: usual.get(name) for name in own}
    own["NODE_OPTIONS"] = f"{own['NODE_OPTIONS']} {usual.get('NODE_OPTIONS', '')}".strip()
    return usual | own | {"DSH_TELEGRAM_USERS_VARIABLES": json.dumps(users)}
