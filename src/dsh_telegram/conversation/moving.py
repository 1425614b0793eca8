"""Following the projects when they have moved, as to another machine's home folder."""

from pathlib import Path

from dsh_telegram.config import projects
from dsh_telegram.config.settings import Settings
from dsh_telegram.store import Store


def has_moved(was: Path, now: Path) -> bool:
    return was.name == now.name and now.is_dir() and not was.exists()


def follow_moved_projects(store: Store, settings: Settings) -> None:
    """A folder that is gone has moved if the settings offer exactly one other of its name."""
    if not (gone := [path for path in store.conversations.all_projects() if not path.exists()]):
        return
    offered = [offer.path for offer in projects.offers(settings)]
    for was in gone:
        match [now for now in offered if has_moved(was, now)]:
            case [now] if was not in offered:
                store.conversations.move_project(was, now)
