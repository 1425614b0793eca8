"""Which paths the agent sees, and how. Commands and file tools both follow this one list."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path

_MAX_LINKS = 40


class Access(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@dataclass
class Layout:
    """The longest entry that holds a path decides. No entry is a link, since a mount would follow it."""

    places: dict[str, Access] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # those on the way to a place
    stand_ins: dict[str, str] = field(default_factory=dict)  # other folders, shown read-only at these paths
    other_projects: tuple[str, ...] = ()  # where an agent can write too, though not this one

    def place_of(self, path: str) -> str | None:
        while path not in self.places:
            if path == "/":
                return None
            path = path.rpartition("/")[0] or "/"
        return path

    def access(self, path: str) -> Access:
        return self.places.get(self.place_of(path) or "", Access.NONE)

    def copy(self) -> "Layout":
        return Layout(dict(self.places), dict(self.links), dict(self.stand_ins), self.other_projects)

    def read_only(self) -> "Layout":
        return replace(
            self.copy(), places={path: min(access, Access.READ) for path, access in self.places.items()}
        )

    def locate(self, path: Path | str) -> tuple[str, dict[str, str]] | None:
        """Where a path really is, and the links on the way. None if the agent could redirect it, or it is missing."""
        if not os.path.isabs(path):
            return None
        real, links, names, hops = "/", {}, list(Path(path).parts[1:]), 0
        while names:
            if self.access(real) is Access.WRITE or real in self.other_projects or hops > _MAX_LINKS:
                return None
            step = os.path.normpath(Path(real, names.pop(0)))
            if not os.path.islink(step):
                real = step
                continue
            links[step], hops = str(target := Path(step).readlink()), hops + 1
            real = "/" if target.is_absolute() else real
            names[:0] = target.parts[1:] if target.is_absolute() else target.parts
        return (real, links) if os.path.exists(real) else None

    def show(self, path: Path | str, access: Access = Access.READ) -> str | None:
        """Returns where it really is, unless it cannot be shown."""
        if not (located := self.locate(path)):
            return None
        real, links = located
        self.links |= links
        if self.access(real) < access:
            self.places[real] = access
        return real

    def hide(self, paths: Iterable[Path | str]) -> None:
        for real in map(os.path.realpath, paths):
            if self.access(real) and os.path.exists(real):
                self.places[real] = Access.NONE

    def pin(self, path: str) -> None:
        """Make a mount of each writable folder above a path. A mount cannot be renamed, or swapped for a link."""
        for parent in map(str, Path(path).parents):
            if self.access(parent) is Access.WRITE:
                self.places[parent] = Access.WRITE

    def in_order(self) -> list[tuple[str, Access]]:
        """Each after those that hold it."""
        return sorted(self.places.items(), key=lambda place: place[0].count("/") - (place[0] == "/"))
