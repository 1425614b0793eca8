"""`make bench`, or `make bench ARGS="answers crowd"` for some parts."""

import os
import platform
import sys

from bench import activity, latency, sandbox, scale, undo

PARTS = [latency.answers, latency.streaming, latency.commands, latency.crowd]
PARTS += [scale.big_answers, scale.long_sessions, scale.big_databases, scale.files, scale.images, scale.jobs]
PARTS += [
    scale.memory,
    scale.memory_in_use,
    scale.odd_inputs,
    scale.backlogs,
    sandbox.shell_commands,
    sandbox.proxy,
    sandbox.sessions,
]
PARTS += [activity.answers_in_a_row, activity.progress, activity.long_turns, activity.usage]
PARTS += [undo.snapshots, undo.snapshot_store]
by_name = {part.__name__: part for part in PARTS}
if unknown := set(sys.argv[1:]) - set(by_name):
    sys.exit(f"Unknown: {', '.join(unknown)}. The parts are: {', '.join(by_name)}.")

print(
    f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}\n"
)
print("| Measure | Result |\n|---|---|")
for name in sys.argv[1:] or by_name:
    by_name[name]()
