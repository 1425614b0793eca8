"""Loaded into the bridge under test, when a test asks for it. The product has no hooks of its own.

KIT_CONSTANTS   JSON: {"module.NAME": value}, to shorten waits of minutes.
KIT_CODE        Python to run at start, as to inject a clock or take out a safeguard.
KIT_CRASH       JSON: {"step": N, "victims": [...]}. SIGKILL at the Nth durable step, where each commit
                counts as two: just before it and just after it.
"""

import importlib
import json
import os
import signal

for target, value in json.loads(os.environ.pop("KIT_CONSTANTS", "{}")).items():
    module_name, _, name = f"dsh_telegram.{target}".rpartition(".")
    module = importlib.import_module(module_name)
    getattr(module, name)
    setattr(module, name, value)

exec(os.environ.pop("KIT_CODE", ""))

if crash := json.loads(os.environ.pop("KIT_CRASH", "null")):
    import psutil

    from dsh_telegram.store.database import Database

    def step():
        crash["step"] -= 1
        if crash["step"] == 0:
            os.write(2, b"KIT: crash\n")
            if "runtime" in crash["victims"]:
                for child in psutil.Process().children():
                    child.kill()
            if "bridge" in crash["victims"]:
                os.kill(os.getpid(), signal.SIGKILL)

    def commit(database, real=Database._commit):
        step()
        real(database)
        step()

    Database._commit = commit
