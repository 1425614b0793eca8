import argparse
import random
import sys
from collections import Counter

from tests.chaos import spells, undoing, year
from tests.chaos.evidence import REPEAT_LABEL, starts, timeline
from tests.chaos.storm import storm

parser = argparse.ArgumentParser("make chaos ARGS=")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--messages", type=int, default=1000)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--chats", type=int, default=8)
parser.add_argument(
    "--spells", type=int, default=len(spells.ALL), choices=range(len(spells.ALL) + 1), metavar="N"
)
parser.add_argument("--undos", type=int, default=20)
parser.add_argument("--days", type=int, default=365, help="of jobs and reminders; 0 leaves that out")
parser.add_argument("--only-days", action="store_true")
options = parser.parse_args()
chosen = random.Random(options.seed).sample(spells.ALL, options.spells)


def show_progress(run):
    print(f"\r{run.people.messages} messages, {run.kills.total()} kills", end="", file=sys.stderr)


in_the_year, report = (
    year.run(options.seed, options.days, options.days * 500 // 365) if options.days else ({}, [])
)
print(
    "",
    *report,
    *(f"{kind}: {len(cases)} {cases[:10] or ''}" for kind, cases in in_the_year.items()),
    sep="\n",
)
if options.only_days:
    sys.exit(any(in_the_year.values()))

half_done, undo_kills = undoing.run(options.seed, options.undos)
with storm(options.seed, options.chats) as run:
    broken = run.run(options.messages, options.kills, chosen, show_progress)
    broken["undos half done"] = half_done
    sent, acts, points = run.telegram.messages(), run.people.acts, run.points
    slots = [tag for tag in starts(run.model) if not tag.isdigit()]
    presses = Counter(act.kind for act in acts if act.query_id)
    expired = sum("expired" in text for text in run.telegram.acknowledged.values())
    print(
        f"\nseed {options.seed}: {run.people.messages} messages in {options.chats} chats, "
        f"{len(slots)} scheduled runs"
    )
    print(f"messages: {dict(Counter(act.kind for act in acts if act.message_id))}")
    print(f"presses: {presses.total()} {dict(presses)}, {expired} of them stale")
    print(f"files: {len(run.telegram.files)} in, {sum(bool(message.file) for message in sent)} out")
    print(f"tool calls with hostile arguments: {run.script.hostile_calls}")
    print(f"kills: {run.kills.total()} {dict(run.kills)}, {run.points_hit.total()} of them at a commit")
    print(f"power cuts that lost a commit: {run.lossy_cuts} of {run.kills['power cut']}")
    print(
        f"points around commits: {len(run.points_hit)} of {len(points)} hit; "
        f"not hit: {sorted(points - set(run.points_hit))}"
    )
    print(f"kills in an undo or a redo, by how they found the files: {dict(undo_kills)}")
    print(f"faults: {run.faults.total()} {dict(run.faults)}")
    unfelt = sorted(set(chosen) - set(run.spells.felt))
    print(f"lasting failures: {len(run.spells.felt)} of {len(chosen)} met a write {unfelt or ''}")
    print(f"turns reported as cut off: {sum('cut off' in message.text for message in sent)}")
    print(f"labelled as possible repeats: {sum(message.text.startswith(REPEAT_LABEL) for message in sent)}")
    for kind, cases in broken.items():
        print(f"{kind}: {len(cases)} {cases[:10] or ''}")
    for tag in broken["lost messages"][:3]:
        print(f"around {tag}:", *timeline(tag, acts, run.telegram, run.model), sep="\n")
    for traceback in run.tracebacks[:3]:
        print(traceback)
    sys.exit(any((broken | in_the_year).values()) or bool(run.tracebacks))
