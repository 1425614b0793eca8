"""What the chat sees of a turn while it runs, and what is left of it afterwards."""

import time

import pytest

from tests.kit.model import KEY, Reply, bash, held, tool
from tests.kit.server import wait_until

UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"


@pytest.mark.needs("bwrap")
def test_the_live_message_shows_the_work_and_stays_as_its_receipt(bridge, telegram, model):
    (bridge.workspace / "key").write_text(KEY)
    thinking = held("Let me test.")
    thinking.reasoning, thinking.pace = ["The user wants tests.\nWhich suite", "?"], 1
    thinking.tools, thinking.tokens = bash(f"seq 9; cat key; {UNTIL_GO}; exit 3").tools, (1000, 9000, 50)
    thinking.gate.set()
    model.on("test it", thinking, "One test fails.")
    bridge.start()
    telegram.say("test it")
    live = telegram.expect_live("💭 Which suite")
    telegram.expect_edit(live, "7\n8\n9\n*****")
    (bridge.workspace / "go").touch()
    answer = telegram.expect("One test fails.")
    telegram.expect_edit(live, "1 step (1 failed) · 10k tokens (89% cached)")
    assert (answer.text, answer.rings, live.deleted) == ("One test fails.", True, False)
    assert list(live.buttons) == ["📄 Diff", "↩️ Undo"]  # for the file that let the command go on
    assert live.styled("expandable_blockquote") == [
        f"Let me test.\n✗ bash seq 9; cat key; {UNTIL_GO}; exit 3 (exit 3)"
    ]
    telegram.say("/export")
    exported = wait_until(lambda: next((m.file[1].decode() for m in telegram.sent if m.file), None))
    assert "> 💭 The user wants tests.\n> Which suite?\n\nLet me test." in exported
    assert "    ↳ 1\n    2\n" in exported
    assert KEY not in exported


@pytest.mark.refusals("message to edit not found", "message to delete not found")
@pytest.mark.parametrize("trouble", ["no live message", "deleted", "slow update", "kill"])
def test_a_receipt_arrives_whatever_became_of_the_live_message(bridge, telegram, model, trouble):
    model.on("look", tool("glob", "A remark.", pattern="none"), last := held("Nothing there."))
    bridge.start(streaming="off" if trouble == "no live message" else "edit")
    telegram.round_trip_seconds = 1.5 * (trouble == "slow update")
    telegram.say("look")
    model.expect("look", 2)
    if trouble in ("deleted", "kill"):
        telegram.expect_live("Nothing there.").deleted = trouble == "deleted"
    if trouble == "kill":
        bridge.kill()
        bridge.start()
    time.sleep(0.2)
    last.gate.set()
    bridge.settle()
    (receipt,) = wait_until(telegram.receipts)
    assert (receipt.text.splitlines()[1:], receipt.rings) == (["A remark.", "✓ glob none"], False)
    telegram.expect_no_live()


@pytest.mark.needs("bwrap")
def test_subagents_show_between_turns_and_only_the_last_report_rings(bridge, telegram, model):
    calls = [tool("subagent", description=f"Check {name}", prompt=f"task {name}") for name in "AB"]
    model.on("delegate", *calls, "Both are at it.")
    model.on("task A", bash(UNTIL_GO), "Report A")
    model.on("task B", second := held("Report B"))
    bridge.start()
    telegram.say("delegate")
    telegram.expect("Both are at it.")
    bridge.settle()
    assert "🤖 Check B: thinking" in telegram.expect_live("🤖 Check A: bash until").text
    (bridge.workspace / "go").touch()
    assert not telegram.expect("Report A").rings
    second.gate.set()
    assert telegram.expect("Report B").rings
    telegram.expect_no_live()


@pytest.mark.needs("bwrap")
def test_status_names_background_work_and_shows_or_ends_it_with_no_model_call(bridge, telegram, model):
    server = bash("echo listening on 3000; sleep 1000", run_in_background=True)
    model.on("serve", server, tool("subagent", description="Review", prompt="child task"), "Serving.")
    model.on("child task", tool("glob", "Reading first.", pattern="none"), held())
    bridge.start(streaming="off")
    telegram.say("serve")
    telegram.expect("Serving.")
    child, calls = model.expect("child task", 2), len(model.requests)
    telegram.say("/plan")
    telegram.expect("Plan mode on")
    telegram.say("/status")
    card = telegram.expect("Working in the background")
    assert "1. echo listening on 3000; sleep 1000\n2. 🤖 Review: thinking" in card.text
    assert "Project: workspace\nModel: deepseek-flash (high)\nPlan mode: on" in card.text
    for label, words in {
        "Output of 1": "\nlistening on 3000",
        "Output of 2": "Reading first.",
        "End 2": "Ended Review",
    }.items():
        telegram.press(card, label)
        telegram.expect(words)
    telegram.say("/status")
    card = telegram.expect("🟢 Ready")
    assert ("Background: 1 command" in card.text, "🗜 Compact" in card.buttons) == (True, True)
    for words in ("Ended echo listening", "already ended"):
        telegram.press(card, "End 1")
        telegram.expect(words)
    time.sleep(1)
    assert (len(model.requests), child.dropped) == (calls, True)
    telegram.say("what happened?")
    told = " ".join(model.expect("what happened?").prompts)
    assert ("The user ended the background job" in told, "was stopped" in told) == (True, True)


def test_a_goals_rounds_do_not_ring(bridge, telegram, model):
    model.fallback = lambda request: Reply("A round.", wait=0.3)
    bridge.start(streaming="off")
    telegram.say("/goal tidy up")
    assert not (telegram.expect("A round.").rings or telegram.expect("A round.").rings)


_SLOW_NETWORK = """
import time
from dsh_telegram.sandbox.network import Network
make, close = Network._make_namespace, Network.close
def slowly(self, bwrap):
    print("making a network", flush=True)
    time.sleep(1)
    return make(self, bwrap)
def noisily(self):
    print("closing a network, made:", bool(self.namespace), flush=True)
    close(self)
Network._make_namespace, Network.close = slowly, noisily
"""


@pytest.mark.needs("bwrap")
def test_a_command_that_is_stopped_while_its_network_is_made_leaves_none_behind(bridge, telegram):
    bridge.inject(code=_SLOW_NETWORK)
    bridge.start(streaming="off")
    telegram.say("/sh true")
    wait_until(lambda: bridge.log.count("making a network") == 2)  # the first is the proof's
    telegram.say("/stop")
    wait_until(lambda: bridge.log.count("closing a network") == 2)
    assert "made: False" not in bridge.log
