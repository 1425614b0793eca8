"""The folders that the settings offer to work in. They are looked up when asked for, so a new one needs no restart."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from dsh_telegram.config.settings import Settings
from dsh_telegram.config.values import EACH_FOLDER


class Unfit(Enum):
    GONE = auto()
    HOLDS_OUR_DATA = auto()
    BEHIND_AGENTS_LINK = auto()
    NOT_OFFERED = auto()


@dataclass(frozen=True, slots=True)
class Offer:
    name: str
    path: Path  # with no link in it
    unfit: Unfit | None


def _expanded(entry: Path) -> list[Path]:
    if entry.name != EACH_FOLDER:
        return [entry]
    with contextlib.suppress(OSError):
        return sorted(
            each for each in entry.parent.iterdir() if each.is_dir() and not each.name.startswith(".")
        )
    return [entry.parent]  # to be named as gone


def offers(settings: Settings) -> list[Offer]:
    """`cwd` comes first."""
    written = [settings.cwd, *(path for entry in settings.projects for path in _expanded(entry))]
    by_real_path: dict[Path, Path] = {}
    for path in written:
        by_real_path.setdefault(path.resolve(), path)
    writable = {*by_real_path, *(path.resolve() for path in settings.writable_paths)}
    names = Counter(path.name for path in by_real_path.values())
    return [
        Offer(
            path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}",
            real,
            _why_unfit(settings, path, real, writable),
        )
        for real, path in by_real_path.items()
    ]


def _why_unfit(settings: Settings, written: Path, real: Path, writable: set[Path]) -> Unfit | None:
    links = (step.parent.resolve() / step.name for step in (written, *written.parents) if step.is_symlink())
    if any(not writable.isdisjoint(link.parents) for link in links):
        return Unfit.BEHIND_AGENTS_LINK
    if settings.private_place_overlapping(real):
        return Unfit.HOLDS_OUR_DATA
    return None if real.is_dir() else Unfit.GONE


def why_unfit(settings: Settings, project: Path) -> Unfit | None:
    if project == settings.cwd:
        return None if project.is_dir() else Unfit.GONE
    unknown = Unfit.NOT_OFFERED if project.is_dir() else Unfit.GONE
    return next((offer.unfit for offer in offers(settings) if offer.path == project), unknown)


def why_unfit_from_desk(settings: Settings, project: Path) -> Unfit | None:
    """The user has chosen it at the desk, so it need not be among the projects."""
    if settings.private_place_overlapping(project):
        return Unfit.HOLDS_OUR_DATA
    return None if project.is_dir() else Unfit.GONE


def named(typed: str, among: list[Offer]) -> Offer | None:
    """By its name or path, or by a start of its name that no other has."""
    word = typed.casefold().rstrip("/")
    for found in (
        [offer for offer in among if typed in (offer.name, str(offer.path))],
        [offer for offer in among if word in (offer.name.casefold(), offer.path.name.casefold())],
        [offer for offer in among if offer.path.name.casefold().startswith(word)],
    ):
        if found:
            return found[0] if len(found) == 1 else None
    return None
