"""A layout, as bubblewrap's options."""

import os
from pathlib import Path

from dsh_telegram.sandbox.layout import Access, Layout

_TEMPORARY = ("/tmp", "/var/tmp")


def options(layout: Layout, temporary: Path, has_network: bool) -> list[str]:
    # With any capability, a command run as root could take the mounts away.
    words = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    if not has_network:
        words.append("--unshare-net")
    places = layout.in_order()
    shown = [path for path, _ in places] + [path for path in layout.links if not layout.access(path)]
    # What lies in the machine's /tmp is mounted on a folder that is not the agent's to swap for a link.
    covers = {
        f"{t}/{Path(p).relative_to(t).parts[0]}" for t in _TEMPORARY for p in shown if p.startswith(f"{t}/")
    }
    covers -= layout.places.keys() | layout.links.keys()
    if layout.places.get("/"):
        words += ["--ro-bind", "/", "/"]
    words += ["--dev", "/dev", "--proc", "/proc"]
    for path in _TEMPORARY:
        words += ["--bind", str(temporary), path]
    for path in covers:
        words += ["--tmpfs", path]
    for path, access in places:
        if path == "/":
            continue
        if path in layout.stand_ins:
            # Writable at first, so that mount points can be made in it.
            words += ["--bind", layout.stand_ins[path], path]
            covers.add(path)
        elif access:
            words += ["--bind-try" if access is Access.WRITE else "--ro-bind-try", path, path]
        elif os.path.isdir(path):
            words += ["--tmpfs", path]
            covers.add(path)
        elif os.path.exists(path):
            words += ["--ro-bind", "/dev/null", path]
    for path, target in layout.links.items():
        if not layout.access(path) and str(Path(path).parent) not in _TEMPORARY:
            words += ["--symlink", target, path]
    # Or a write to the home folder would succeed, and vanish.
    for path in [*covers, "/"]:
        words += ["--remount-ro", path]
    return words
