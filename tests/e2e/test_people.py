import re

from tests.kit.model import bash, held
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, GROUP, STRANGER, USER
from tests.kit.terminal import Terminal


def test_people_come_and_go_in_a_running_bridge_and_no_turn_is_cut_off(bridge, telegram, model):
    model.on("work", working := held("Still here."))
    bridge.start(streaming="off")
    telegram.say("work")
    model.expect("work")
    for number in range(30):
        telegram.say("a secret knock", chat=STRANGER + number // 2)
    bridge.expect_log(f"User {STRANGER} is not allowed. To change that, run")

    running, terminal = bridge.process, Terminal(bridge, "allow")
    inviting, bridge.process = bridge.process, running
    terminal.expect(f"Allowed users: {USER}")
    terminal.expect("Waiting")
    code = re.search(r"start=(\w+)", terminal.screen)[1]
    with telegram.at_once():
        telegram.say(f"/start {code}", chat=GROUP, user=STRANGER)
        telegram.say(f"/start {code}", chat=FRIEND)
        telegram.say(f"/start {code}", chat=STRANGER)
    telegram.expect("You are allowed", chat=FRIEND)
    terminal.expect(f"Allowed users: {USER}, {FRIEND}")
    assert (inviting.wait(30), "█" in terminal.screen) == (0, True)
    telegram.say("hello", chat=FRIEND)
    telegram.expect("echo: hello", chat=FRIEND)

    model.on("serve", bash("exec sleep 4321", run_in_background=True), "Serving.")
    model.on("keep going", held())
    telegram.say("serve", chat=FRIEND)
    telegram.expect("Serving.")
    telegram.say("/goal keep going", chat=FRIEND)
    goals_round = model.expect("keep going")
    assert bridge.cli("allow", str(GROUP)).returncode == bridge.cli("deny", str(FRIEND)).returncode == 0
    bridge.expect_log("Allowed users: 1. Groups: 1.")
    wait_until(lambda: goals_round.dropped and "sleep" not in [each.name() for each in bridge.descendants()])
    telegram.say("anyone?", chat=FRIEND)
    telegram.say("@test_bot in the group", chat=GROUP)
    telegram.expect("in the group", chat=GROUP)
    working.gate.set()
    telegram.expect("Still here.")
    assert "no user is allowed" in bridge.cli("deny", str(USER)).stderr
    assert "numeric Telegram id" in bridge.cli("allow", "@ada").stderr
    assert (bridge.log.count("is not allowed"), "knock" in bridge.log, model.seen("anyone?")) == (
        10,
        False,
        [],
    )
