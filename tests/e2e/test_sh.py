import time

import pytest

from tests.kit.model import KEY, held
from tests.kit.server import wait_until

pytestmark = pytest.mark.needs("bwrap")


def test_it_runs_in_the_sandbox_beside_a_turn_and_never_from_a_forward(bridge, telegram, model, home):
    (home / "private").write_text("not for the chat")
    (bridge.workspace / "key").write_text(KEY)
    model.fallback = lambda request: held()
    bridge.start()
    telegram.say("work")
    model.expect("work")
    sent = telegram.say(f"/sh false || echo __a__ || b; cat key {home}/private")
    answer = telegram.expect("✗ Exit status 1")
    assert answer.text.startswith(f"__a__\n{'*' * len(KEY)}cat: {home}/private: No such file")
    assert answer.reply_to == sent["message_id"]
    telegram.forward("/sh touch forwarded")
    telegram.say(r"/sh printf 'one\rtwo'")
    telegram.expect("one\ntwo\n✓")
    telegram.say("/sh seq 100000")
    assert "99999\n100000\n✓ Exit status 0" in telegram.expect("output.txt").text
    file = wait_until(lambda: next((message.file for message in telegram.sent if message.file), None))
    assert file[1].split() == [b"%d" % number for number in range(1, 100_001)]
    assert (len(model.requests), (bridge.workspace / "forwarded").exists()) == (1, False)


@pytest.mark.parametrize("way", ["button", "stop", "/stop", "kill"])
def test_it_can_be_stopped_and_runs_at_most_once(bridge, telegram, model, way):
    bridge.start()
    telegram.say("/sh echo once >> runs; echo begun; sleep 1000")
    live = telegram.expect_live("\nbegun")
    telegram.say("/sh echo next")
    wait_until(lambda: telegram.reactions)
    if way == "kill":
        bridge.kill()
        bridge.start()
    else:
        telegram.press(live, "Stop") if way == "button" else telegram.say(way)
    telegram.expect("I won't repeat it" if way == "kill" else "begun\n⏹ Stopped before it finished.")
    telegram.expect("Dropped 1 waiting" if way == "/stop" else "next\n✓ Exit status 0")
    telegram.expect_no_live()
    time.sleep(0.3)
    assert not any(process.name() == "sleep" for process in bridge.descendants())
    assert ((bridge.workspace / "runs").read_text(), model.requests) == ("once\n", [])
