"""How `dsh-telegram allow` learns one more person's id from the running bridge, which alone gets the updates.

The command writes the code, and the bridge adds who sent it. Only the command changes who is allowed.
"""

import contextlib
import json
import secrets
import time
from pathlib import Path

from dsh_telegram import posix


class Invitation:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "invitation.json"

    def open(self, code: str, seconds: float) -> None:
        posix.write_private(self._path, json.dumps({"code": code, "until": time.time() + seconds}))

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def _read(self) -> dict[str, object]:
        with contextlib.suppress(OSError, ValueError):
            return dict(json.loads(self._path.read_bytes()))
        return {}

    def claim(self, code: str, user_id: int, name: str) -> bool:
        """It works once."""
        match self._read():
            case {"code": str(wanted), "until": float(until)} if time.time() < until:
                if secrets.compare_digest(wanted.encode(), code.encode(errors="replace")):
                    posix.write_private(self._path, json.dumps({"user": user_id, "name": name}))
                    return True
        return False

    def claimant(self) -> tuple[int, str] | None:
        match self._read():
            case {"user": int(user_id), "name": str(name)}:
                return user_id, name
        return None
