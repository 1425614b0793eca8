"""One bad message, file, event or job harms only itself, and never again after a restart."""

import pytest

from tests.kit.clock import Clock
from tests.kit.model import Reply, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, USER

BUG = """
import importlib, inspect
owner = importlib.import_module("dsh_telegram.{module}")
*path, name = "{name}".split(".")
for step in path:
    owner = getattr(owner, step)
def buggy(*args, real=getattr(owner, name), **kwargs):
    if "cursed" in repr((args, kwargs, {also})):
        raise ZeroDivisionError
    return real(*args, **kwargs)
setattr(owner, name, buggy)
"""


def plant(bridge, module, name, also="None", code=""):
    """The function fails whenever it is given something cursed."""
    bridge.inject(code=code + BUG.format(module=module, name=name, also=also))


def goes_on_and_never_meets_it_again(bridge, telegram):
    telegram.say("the next message")
    telegram.expect("the next message")
    bridge.settle()
    bridge.kill()
    bridge.start()
    telegram.say("after a restart")
    telegram.expect("echo: after a restart")
    assert "Traceback" not in bridge.latest_log


@pytest.mark.bug
@pytest.mark.parametrize(
    ("module", "name", "also"),
    [
        ("telegram.updates", "parse", "None"),
        ("intake.reading", "Reader.prompt_of", "None"),
        ("conversation.queue", "load", "None"),
        ("conversation.handover", "prompt_text", "None"),
        ("harness.events", "parse", "None"),
        ("view.turn", "Turn.apply", "None"),
        ("view.answer", "Answer.render", "None"),
        ("delivery.outgoing", "Outgoing.params", "None"),
    ],
)
def test_a_bug_at_any_stage_costs_only_that_message(bridge, telegram, model, module, name, also):
    plant(bridge, module, name, also)
    bridge.start(streaming="off")
    telegram.say("cursed", topic=7)
    assert telegram.expect("inside the bridge").thread == 7
    telegram.say("same topic", topic=7)
    telegram.expect("echo: same topic")
    goes_on_and_never_meets_it_again(bridge, telegram)
    assert len(model.seen("cursed")) <= 1


@pytest.mark.bug
def test_a_bug_in_a_file_a_request_or_the_renderer(bridge, telegram, model):
    broken = """
from dsh_telegram.files import incoming, outgoing
from dsh_telegram.render import markdown
incoming.safe_name = outgoing.safe_name = markdown.render = None
"""
    (bridge.workspace / "file").write_text("x")
    model.on("show", tool("present", files=[{"path": "file"}]), "**Tried**")
    bridge.inject(code=broken)
    bridge.start()
    telegram.attach(b"x", "file.txt")
    telegram.expect("That failed inside the bridge")
    telegram.say("show")
    telegram.expect("Part of this turn failed")
    telegram.expect("**Tried**")
    assert "bridge failed" in model.requests[-1].results[0]


@pytest.mark.bug
def test_a_bug_in_opening_blocks_one_conversation_and_keeps_its_message(bridge, telegram):
    flag = bridge.root / "flag"
    flag.write_text("cursed")
    plant(
        bridge,
        "conversation.session",
        "Session._open_when_free",
        f"args[0]._conversation_id == 2 and open({str(flag)!r}).read()",
    )
    bridge.allow(USER, FRIEND)
    bridge.start()
    telegram.say("kept", chat=FRIEND)
    card = telegram.expect("failed inside the bridge", FRIEND)
    telegram.say("other")
    telegram.expect("echo: other")
    flag.write_text("")
    telegram.press(card, "Try again")
    telegram.expect("echo: kept")


@pytest.mark.bug
def test_a_job_that_fails_inside_is_paused_and_the_others_run(bridge, telegram):
    clock = Clock(bridge, "2027-01-04T06:00:00+00:00")
    plant(bridge, "schedule.scheduler", "due", code=clock.code)
    jobs = [{"id": name, "hour": 7, "prompt": name} for name in ("cursed", "fine")]
    bridge.start(enableSchedules=True, timeZone="UTC", jobs=jobs)
    telegram.expect("“cursed” failed inside the bridge, so I paused it")
    clock.set("2027-01-04T07:00:01+00:00")
    telegram.expect("⏰ fine")
    goes_on_and_never_meets_it_again(bridge, telegram)


def test_files_arrive_under_clean_names(bridge, telegram, model):
    names = {"alice\r.txt": "alice_.txt", 'a\nb"c\\': "a_b c_", "-\u202egpj.exe ": "_gpj.exe", "...": "file"}
    for name in names:
        (bridge.workspace / name).write_text("x")
    model.on("show", tool("present", files=[{"path": name} for name in names]), "Sent.")
    bridge.start(streaming="off")
    telegram.say("show")
    telegram.expect("Sent.")
    assert [message.file[0] for message in telegram.sent if message.file] == list(names.values())


def test_deeply_nested_arguments(bridge, telegram, model):
    def nested(name, start, depth):
        return Reply(tools=[(name, f'{{{start}, "deep": {"[" * depth}{"]" * depth}}}')])

    escape = '"command": "ls", "description": "d", "sandbox_permissions": "danger-full-access", "justification": "j"'
    model.on("deep", nested("glob", '"pattern": "x"', 1000), nested("bash", escape, 1000), "Survived.")
    model.on("abyss", nested("glob", '"pattern": "x"', 5000))
    policy = {"mode": "normal", "maxRetries": 0}
    bridge.patch_profile([{"id": "llm-deepseek", "config": {"retryPolicy": policy}}])
    bridge.start(approvals="ask")
    telegram.say("deep")
    telegram.expect("Survived.")
    telegram.say("abyss")  # DSH itself can no longer write a request with this in its history
    telegram.press(telegram.expect("may lie in this session's history"), "New session")
    telegram.say("next")
    telegram.expect("echo: next")


def test_a_card_that_is_redrawn_and_then_closed_twice_keeps_its_last_text(bridge, telegram, model):
    model.on("work", work := held("Done."))
    bridge.start(streaming="off")
    telegram.say("work")
    model.expect("work")
    telegram.say("/status")
    card = telegram.expect("Working")
    work.gate.set()
    telegram.expect("Done.")
    telegram.press(card, "Refresh")
    telegram.expect_edit(card, "Ready")
    with telegram.at_once():
        for label in ("Refresh", "New session", "New session"):
            telegram.press(card, label)
    telegram.expect("New session.")
    bridge.settle()
    wait_until(lambda: not card.buttons)
    assert card.text.startswith("🟢 Ready")
    assert card.text.endswith("🆕 New session")
    assert len(telegram.texts()) == 3
