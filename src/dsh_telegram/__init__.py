"""Drive your own DeepSeek Harness agent from Telegram."""

import json
from pathlib import Path

# npm needs the version in the bundle's manifest, so it stands there alone. A wheel carries a copy.
_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE.parents[1] if _PACKAGE.parent.name == "src" else _PACKAGE
__version__: str = json.loads((_ROOT / "package.json").read_bytes())["version"]
