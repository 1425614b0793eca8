"""What the plugin keeps from the agent."""

import os
import re
from pathlib import Path

from dsh_telegram.config.secrets import provider_keys
from dsh_telegram.config.settings import Settings

# The parts of DSH's home that are meant for the agent.
_FOR_THE_AGENT = ("skills", "attachments", "AGENTS.md")


def guard(settings: Settings, bot_id: int) -> dict[str, object]:
    private = [settings.data_dir, settings.credentials_path, settings.home, settings.file]
    # Named one by one as well, since each may be a link to somewhere else.
    private += [
        home / name
        for home in (settings.home, Path.home() / ".dsh")
        for name in (".credentials.yaml", "sessions")
    ]
    if runtime_dir := os.environ.get("XDG_RUNTIME_DIR"):
        # Through these sockets a command could have systemd run another one outside the sandbox.
        private += [Path(runtime_dir, "bus"), Path(runtime_dir, "systemd")]
    real = {path.resolve() for path in private if path}
    outermost = [path for path in real if not real.intersection(path.parents)]
    # DSH is told the shape of the token, never the token.
    patterns = [rf"{bot_id}:[\w-]{{20,}}", *map(re.escape, provider_keys(settings))]
    return {
        "hidden": sorted(map(str, outermost)),
        "shown": [str(settings.home / name) for name in _FOR_THE_AGENT],
        "secretPattern": "|".join(patterns),
    }
