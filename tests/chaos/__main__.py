import argparse
import sys

from tests.chaos.checker import REPEAT_LABEL, tag_of
from tests.chaos.storm import storm

parser = argparse.ArgumentParser("make chaos ARGS=")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--messages", type=int, default=1000)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--chats", type=int, default=8)
options = parser.parse_args()

with storm(options.seed, options.chats) as run:
    broken = run.run(
        options.messages,
        options.kills,
        lambda run: print(f"\r{len(run.asked)} messages, {run.kills.total()} kills", end="", file=sys.stderr),
    )
    sent = run.telegram.messages()
    slots = {tag for request in run.model.requests if not (tag := tag_of(request.prompt)).isdigit()}
    print(
        f"\nseed {options.seed}: {len(run.asked)} messages in {options.chats} chats, {len(slots)} scheduled runs"
    )
    print(f"files: {len(run.telegram.files)} in, {sum(bool(message.file) for message in sent)} out")
    print(f"kills: {run.kills.total()} {dict(run.kills)}, {run.points_hit.total()} of them at a commit")
    print(
        f"points around commits: {len(run.points_hit)} of {len(run.points)} hit; "
        f"not hit: {sorted(run.points - set(run.points_hit))}"
    )
    print(f"faults: {run.faults.total()} {dict(run.faults)}")
    print(f"turns reported as cut off: {sum('cut off' in message.text for message in sent)}")
    print(f"labelled as possible repeats: {sum(message.text.startswith(REPEAT_LABEL) for message in sent)}")
    for kind, cases in broken.items():
        print(f"{kind}: {len(cases)} {cases[:10] or ''}")
    sys.exit(any(broken.values()))
