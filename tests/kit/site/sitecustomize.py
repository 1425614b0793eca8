"""Loaded into the bridge under test, when a test asks for it. The product has no hooks of its own.

KIT_CONSTANTS   JSON: {"module.NAME": value}, to shorten waits of minutes.
KIT_CODE        Python to run at start, as to inject a clock or take out a safeguard.
KIT_CRASH       JSON: {"point": ..., "victims": [...]}. A point is just before or just after one place
                that commits to the database. Each point passed is logged; the named one gets SIGKILL.
                How much of the database's log is synced is noted beside it, for tests/chaos/power.py.
"""

import functools
import importlib
import json
import os
import signal
import sys

for target, value in json.loads(os.environ.pop("KIT_CONSTANTS", "{}")).items():
    module_name, _, name = f"dsh_telegram.{target}".rpartition(".")
    module = importlib.import_module(module_name)
    getattr(module, name)
    setattr(module, name, value)

exec(os.environ.pop("KIT_CODE", ""))

if crash := json.loads(os.environ.pop("KIT_CRASH", "null")):
    import psutil

    from dsh_telegram.store.database import Database

    seen = set()

    def log_once(line):
        if line not in seen:
            seen.add(line)
            os.write(2, f"KIT {line}\n".encode())

    @functools.cache
    def descriptor(path):
        # Never closed: that would release SQLite's locks on the file.
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def index_header(database):
        return os.pread(descriptor(f"{database._path}-shm"), 48, 0)

    def pass_point(point):
        log_once(f"passed {point}")
        if point == crash["point"]:
            crash["point"] = None
            os.write(2, f"KIT crashed {point}\n".encode())
            if "runtime" in crash["victims"]:
                for child in psutil.Process().children():
                    child.kill()
            if "bridge" in crash["victims"]:
                os.kill(os.getpid(), signal.SIGKILL)

    def commit(database, real=Database._commit):
        frame = sys._getframe(1)
        while frame.f_globals["__name__"].startswith(("dsh_telegram.store", "contextlib")):
            frame = frame.f_back
        site = f"{frame.f_code.co_qualname}:{frame.f_lineno}"
        pass_point(f"before:{site}")
        earlier = index_header(database)
        real(database)
        if database.value("PRAGMA synchronous") < 2:
            log_once(f"unsynced after:{site}")
        elif (header := index_header(database)) != earlier:  # a commit that wrote no page syncs nothing
            os.pwrite(descriptor(f"{database._path}-synced"), header, 0)
        pass_point(f"after:{site}")

    Database._commit = commit
