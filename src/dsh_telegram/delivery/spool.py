"""Private copies of files on their way in or out."""

import contextlib
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dsh_telegram import posix
from dsh_telegram.config.secrets import mask
from dsh_telegram.errors import Fatal
from dsh_telegram.render.text import mend_surrogates

# A younger file may be one that is still being written.
_ABANDONED_AFTER_SECONDS = 3600


class Spool:
    def __init__(self, folder: Path) -> None:
        posix.make_private_folder(folder)
        self._folder = folder

    def path(self, name: str) -> Path:
        return self._folder / name

    def new_path(self) -> Path:
        return self.path(secrets.token_hex(12))

    @contextlib.contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """A new file, which is on disk when the block ends, and gone if the block fails."""
        path = self.new_path()
        try:
            with path.open("xb") as file:
                yield file
            posix.sync_to_disk(path, self._folder)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def keep_text(self, content: str) -> str:
        """Store text that must not be lost, and return its name."""
        try:
            with self.writing() as file:
                file.write(mask(mend_surrogates(content)).encode())
        except OSError as error:
            raise Fatal(
                f"Cannot write to dataDir ({error.strerror}). Free some disk space, then start again."
            ) from None
        return Path(file.name).name

    def sweep(self, keep: set[str]) -> None:
        for path in self._folder.iterdir():
            with contextlib.suppress(FileNotFoundError):  # it has just been sent
                if path.name not in keep and path.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                    path.unlink()
