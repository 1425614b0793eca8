"""Kills in the middle of an undo or a redo. The files and the conversation must end up on the same side."""

import random
import time
from collections import Counter

from tests.chaos import power
from tests.kit.bridge import Bridge
from tests.kit.model import Model, bash
from tests.kit.server import wait_until
from tests.kit.telegram import Telegram

FILES = 150
# It changes, deletes and adds files, and gives one another mode.
TURN = "sed -i 's/$/+/' keep/*; rm -r old; mkdir new{n}; seq {files} | split -l1 - new{n}/; chmod u+x keep/0"


def tree(workspace):
    found = {}
    for path in workspace.rglob("*"):
        found[str(path.relative_to(workspace))] = path.is_file() and (path.read_bytes(), path.stat().st_mode)
    return found


def _fill(folder):
    folder.mkdir(exist_ok=True)
    for number in range(FILES):
        (folder / str(number)).write_text(f"{number}\n")
        (folder / str(number)).chmod(0o644)


def _tap_and_kill(bridge, card, label, chance, sides):
    """Returns where the kill found the files."""
    workspace, way = bridge.workspace, chance.choice(["at once", "under way", "under way", "power cut"])
    watched = [workspace, workspace / "keep"]
    seen = [folder.stat().st_mtime_ns for folder in watched]
    bridge.telegram.press(card, label)
    if way != "at once":
        wait_until(lambda: [folder.stat().st_mtime_ns for folder in watched] != seen)
    time.sleep(chance.uniform(0, 0.03))
    bridge.kill()
    if way == "power cut":
        power.cut(bridge.database)
    found = "whole" if tree(workspace) in sides else "in between"
    bridge.start()
    bridge.settle()
    return found


def run(seed, rounds, code=""):
    """Returns the rounds that went wrong, and how often a kill found the files in each state."""
    chance, wrong, kills = random.Random(seed), [], Counter()
    with Telegram() as telegram, Model() as model, Bridge(telegram, model) as bridge:
        telegram.limits = None
        bridge.inject(code=code, crash={"point": None, "victims": []})
        bridge.start(streaming="off")
        for number in range(rounds):
            _fill(bridge.workspace / "keep")
            _fill(bridge.workspace / "old")
            before, prompt = tree(bridge.workspace), f"change {number}."
            bridge.results_of(bash(TURN.format(n=number, files=FILES)), prompt=prompt)
            sides = before, tree(bridge.workspace)
            telegram.say("/undo")
            kills[_tap_and_kill(bridge, telegram.expect("Undo the last turn?"), "Undo", chance, sides)] += 1
            is_right, is_redone = tree(bridge.workspace) == before, chance.random() < 0.5
            if is_right and is_redone:
                kills[
                    _tap_and_kill(bridge, telegram.messages(containing="Undone")[-1], "Redo", chance, sides)
                ] += 1
                is_right = tree(bridge.workspace) == sides[1]
            telegram.say(f"probe {number}.")
            if not is_right or model.expect(f"probe {number}.").prompts.count(prompt) != is_redone:
                wrong.append(f"round {number}")
            bridge.settle()
        assert "Traceback" not in bridge.log, bridge.log
    return wrong, kills
