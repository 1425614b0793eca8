"""Moving the bridge into the user's own DSH home, so that the two see each other's sessions."""

import os
import shutil
from pathlib import Path

from dsh_telegram.config.secrets import store_key, stored_keys
from dsh_telegram.config.settings import Settings


def desks_home(settings: Settings) -> Path | None:
    home = Path(os.environ.get("DSH_HOME") or "~/.dsh").expanduser().resolve()
    return settings.dsh_home or (home if (home / "profiles").is_dir() else None)


def bring_along(old: Settings, new: Settings) -> None:
    """Copy what the bridge's own home holds. Nothing is overwritten, and the old home stays."""

    def copy_if_new(source: str, target: str) -> None:
        if not os.path.lexists(target):
            shutil.copy2(source, f"{target}.part")
            Path(f"{target}.part").replace(target)

    for name in ("sessions", "attachments", "skills", f"profiles/{old.profile}"):
        if (old.home / name).is_dir():
            shutil.copytree(old.home / name, new.home / name, copy_function=copy_if_new, dirs_exist_ok=True)
    for name, key in stored_keys(old).items():
        if name not in stored_keys(new):
            store_key(new, name, key)
