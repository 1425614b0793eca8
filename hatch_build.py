"""Says what a platform lacks, before an installer fails to find DSH's wheel for it."""

import runpy
from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface


class PlatformCheck(MetadataHookInterface):
    def update(self, metadata: dict[str, object]) -> None:
        runpy.run_path(str(Path(self.root, "src/dsh_telegram/platforms.py")))["check"]()
