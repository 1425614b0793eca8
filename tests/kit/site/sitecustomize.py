"""Loaded into the bridge under test, when a test asks for it. The product has no hooks of its own.

KIT_CONSTANTS   JSON: {"module.NAME": value}, to shorten waits of minutes.
KIT_CODE        Python to run at start, as to inject a clock or take out a safeguard.
KIT_CRASH       JSON: {"point": ..., "victims": [...]}. A point is just before or just after one place
                that commits to the database. Each point passed is logged; the named one gets SIGKILL.
"""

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

    def pass_point(point):
        if point not in seen:
            seen.add(point)
            os.write(2, f"KIT passed {point}\n".encode())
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
        real(database)
        pass_point(f"after:{site}")

    Database._commit = commit
