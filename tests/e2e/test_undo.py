"""Seeing what a turn changed, taking it back, and running it again."""

import time

import pytest

from tests.chaos.undoing import tree
from tests.kit.bot_api import BOT_ID
from tests.kit.images import png
from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until

pytestmark = pytest.mark.needs("bwrap", "git")


def receipt_with(telegram, words):
    return wait_until(lambda: next((each for each in telegram.receipts() if words in each.text), None), words)


def undo(telegram):
    telegram.say("/undo")
    telegram.press(card := telegram.expect("Undo the last turn?"), "Undo")
    return card, telegram.expect("Undone")


def test_what_git_clean_destroyed_comes_back_and_the_conversation_goes_back(bridge, telegram, model, home):
    workspace = bridge.workspace
    bridge.shell("git init -q; echo .env > .gitignore; echo 1 > app.py; git add -A; git commit -qm first")
    bridge.shell("echo KEY > .env; chmod 600 .env; printf 'draft\\r\\n' > notes.txt")
    bridge.start(streaming="edit")
    telegram.say("earlier")
    bridge.settle()
    before = tree(workspace)
    tidying = "git clean -fdx; echo 2 > app.py; echo new > mine.txt; git commit -qam second; echo kept > /tmp/scratch"
    tidying += "; sleep 1"
    bridge.results_of(bash(tidying), prompt="tidy up")
    receipt = receipt_with(telegram, "4 files +2 −3")
    telegram.press(receipt, "Diff")
    assert "-1\n+2" in telegram.expect("app.py").text
    (workspace / "mine.txt").write_text("edited at the desk")
    telegram.press(receipt, "Undo")
    card = telegram.expect("Undo the last turn?")
    assert (
        "To be put back:\n• .env\n• app.py\n• notes.txt\n\nChanged after the turn, so left alone:\n• mine.txt"
        in card.text
    )
    assert "It made a commit" in card.text
    assert not (workspace / ".env").exists()
    telegram.press(card, "Undo")
    done = telegram.expect("I put back 3 files")
    assert all(tree(workspace)[name] == before[name] for name in (".env", "app.py", "notes.txt"))
    assert (workspace / "mine.txt").read_text() == "edited at the desk"
    telegram.press(done, "Redo")
    telegram.expect("Redone")
    assert not (workspace / ".env").exists()
    undo(telegram)
    bridge.restart()
    assert bridge.results_of(bash("cat /tmp/scratch"), prompt="and now") == ["kept\n"]
    assert model.requests[-1].prompts == ["earlier", "and now"]
    assert len(telegram.messages(containing="echo: earlier")) == 1
    telegram.press(receipt, "Undo")
    telegram.expect("no longer the last turn")


def test_it_can_be_repeated_and_takes_in_what_subagents_did_between_turns(bridge, telegram, model):
    model.on("delegate", tool("subagent", description="Write", prompt="child task"), "Started.")
    model.on("child task", bash("sleep 1; echo x > by-child"), "Wrote it.")
    bridge.start(streaming="off")
    telegram.say("/plan")
    telegram.say("/plan off")
    bridge.results_of(tool("write", file_path="first", content="1"), prompt="write one")
    telegram.say("delegate")
    telegram.expect("Wrote it.")
    receipt_with(telegram, "1 file +1")
    for name in ("by-child", "first"):
        assert f"To be deleted:\n• {name}\n" in undo(telegram)[0].text
    assert tree(bridge.workspace) == {}
    telegram.say("/undo")
    telegram.expect("no turn to go back on")
    telegram.say("afresh")
    assert model.expect("afresh").prompts == ["afresh"]


def test_a_long_diff_is_a_page(bridge, telegram, model):
    bridge.start(streaming="off")
    bridge.results_of(bash("seq 500 > numbers"))
    telegram.say("/diff")
    assert "numbers" in telegram.expect("changes.html").text
    name, content = wait_until(
        lambda: next((message.file for message in telegram.sent if message.file), None)
    )
    assert (name, b"500" in content) == ("changes.html", True)


def test_retry_runs_the_same_prompt_with_its_image_and_asks_first_if_files_would_change(
    bridge, telegram, model
):
    model.on(
        "draw", Reply(status=402), bash("echo 1 >> runs"), "Drawn.", bash("echo 2 >> runs"), "Drawn again."
    )
    bridge.start(streaming="off")
    telegram.say("/plan")
    telegram.expect("Plan mode on")
    telegram.attach(png(), kind="photo", caption="draw this")
    telegram.press(telegram.expect("out of credit"), "Retry")
    telegram.expect("Drawn.")
    request = model.expect("draw", 2)
    assert (request.prompts, len(request.blocks("image"))) == (model.requests[0].prompts, 1)
    telegram.say("/retry pro")
    telegram.press(telegram.expect("The model becomes deepseek-v4-pro"), "Cancel")
    telegram.say("/status")
    telegram.expect("Model: deepseek-flash")
    telegram.say("/retry pro")
    telegram.press(telegram.expect("To be deleted:\n• runs"), "Retry")
    telegram.expect("Drawn again.")
    assert (model.requests[-1].body["model"], (bridge.workspace / "runs").read_text()) == (
        "deepseek-v4-pro",
        "2\n",
    )
    telegram.say("/status")
    telegram.expect("Plan mode: on")


def test_editing_the_last_prompt_offers_to_run_it_again_even_in_mid_turn(bridge, telegram, model):
    model.on("a tpyo", bash("touch wrong"), held())
    bridge.start(streaming="off")
    sent = telegram.say("with a tpyo")
    model.expect("a tpyo", 2)
    telegram.edit(sent, "with no typo")
    card = telegram.expect("with the new text?")
    assert "The running turn is stopped." in card.text
    telegram.press(card, "Retry")
    telegram.expect("echo: with no typo")
    assert (model.requests[-1].prompts, tree(bridge.workspace)) == (["with no typo"], {})
    telegram.edit(sent, "third wording")
    outdated = telegram.expect("with the new text?")
    telegram.edit(sent, "fourth wording")
    telegram.press(telegram.expect("with the new text?"), "Cancel")
    bridge.settle()
    assert outdated.deleted
    assert not model.seen("third")


def test_after_the_content_filter_the_conversation_goes_on_from_before_it(bridge, telegram, model):
    (bridge.workspace / "news").write_text("RISKY")
    model.on("read it", tool("read", file_path="news"))
    refusal = Reply(status=400, text="Content Exists Risk")
    model.fallback = lambda request: refusal if "RISKY" in request.everything else Reply("Fine.")
    bridge.start(streaming="off")
    model.on("hello", Reply(status=402))
    for text, answer in {
        "hello": "credit",
        "read it": "content filter",
        "anything": "content filter",
    }.items():
        telegram.say(text)
        card = telegram.expect(answer)
    telegram.press(card, "Go on from before it")
    telegram.say("and now")
    telegram.expect("Fine.")
    assert model.requests[-1].prompts == ["hello", "and now"]


@pytest.mark.parametrize("trouble", ["damaged", "too many"])
def test_a_turn_goes_ahead_when_it_cannot_be_recorded(bridge, telegram, model, trouble):
    (bridge.workspace / "there").touch()
    if trouble == "damaged":
        (bridge.data / f"snapshots-{BOT_ID}.db").write_bytes(b"not a database" * 500)
    else:
        bridge.inject({"snapshots.limits.MAX_FILES": 1})
    bridge.start(streaming="off")
    bridge.results_of(bash("touch a b"))
    receipt = receipt_with(
        telegram,
        "2 files" if trouble == "damaged" else "cannot be shown or undone: the project has too many files",
    )
    assert bool(receipt.buttons) == (trouble == "damaged")
    undo(telegram)
    assert (bridge.workspace / "a").exists() == (trouble == "too many")


def test_what_others_wrote_during_a_turn_is_left_alone_unless_asked_for(bridge, telegram, model):
    model.on("slow one", bash("touch mine"), held())
    bridge.start(streaming="off")
    telegram.say("slow one")
    model.expect("slow one", 2)
    model.on("other topic", bash("touch theirs"), "Theirs is made.")
    telegram.say("other topic", topic=8)
    telegram.expect("Theirs is made.")
    telegram.say("/sh touch by-hand; echo by hand")
    telegram.expect("by hand\n")
    telegram.attach(b"precious", name="up.txt", caption="use this too")
    wait_until((bridge.workspace / "telegram-files/up.txt").exists)
    telegram.say("/undo")
    card = telegram.expect("Undo the last turn?")
    assert "“slow one”\n\nTo be deleted:\n• mine\n\nDoubtful" in card.text
    assert "• by-hand\n• theirs\n\n" in card.text
    telegram.press(card, "doubtful files too")
    telegram.expect("I deleted 3 files")
    assert [path.name for path in bridge.workspace.iterdir()] == ["telegram-files"]
    assert (bridge.workspace / "telegram-files/up.txt").read_text() == "precious"


@pytest.mark.parametrize("is_killed", [True, False])
def test_what_was_done_at_the_desk_while_the_bridge_was_off_stays(bridge, telegram, model, is_killed):
    model.on("slow one", bash("touch mine"), held())
    bridge.start(streaming="off")
    telegram.say("slow one")
    model.expect("slow one", 2)
    bridge.kill() if is_killed else bridge.stop()
    (bridge.workspace / "desk").touch()
    bridge.start()
    telegram.expect("cut off")
    undo(telegram)
    assert (bridge.workspace / "desk").exists()
    assert (bridge.workspace / "mine").exists() == is_killed


def test_a_retry_goes_ahead_of_what_waits_and_its_prompt_can_still_be_edited(bridge, telegram, model):
    model.on("first", bash("touch wrong"), held(), "Second try.", held())
    bridge.start(streaming="off")
    sent = telegram.say("first")
    model.expect("first", 2)
    telegram.say("/queue waiting")
    telegram.say("/retry")
    telegram.press(telegram.expect("run it again?"), "Retry")
    telegram.expect("echo: waiting")
    assert (model.requests[-1].prompts, tree(bridge.workspace)) == (["first", "waiting"], {})
    undo(telegram)
    telegram.edit(sent, "changed")
    telegram.expect("with the new text?")


def test_a_retry_after_an_undo_runs_what_was_undone_and_plan_mode_stays_on(bridge, telegram, model):
    bridge.start(streaming="off")
    for text in ("older", "newer", "/plan"):
        telegram.say(text)
        bridge.settle()
    undo(telegram)
    telegram.say("/retry")
    assert model.expect("newer", 2).prompts == [
        "older",
        "The user switched this session to plan mode.",
        "newer",
    ]
    telegram.say("/status")
    telegram.expect("Plan mode: on")


def test_a_card_from_the_middle_of_a_turn_is_brought_up_to_date(bridge, telegram, model):
    model.on("two files", bash("touch a; until [ -e /tmp/go ]; do sleep 0.05; done; touch b"), "Both made.")
    bridge.start(streaming="off")
    telegram.say("two files")
    wait_until((bridge.workspace / "a").exists)
    telegram.say("/undo")
    card = telegram.expect("• a\n\n")
    telegram.say("/sh touch /tmp/go")
    telegram.expect("Both made.")
    telegram.press(card, "Undo")
    telegram.expect("• b")
    assert (bridge.workspace / "a").exists()


def test_a_file_that_runs_by_itself_does_not_come_back_unchecked(bridge, telegram, model):
    # A snapshot is to find it before the guard does, and no dying command is to cover the undo.
    late = {"sandbox.guard._LOOK_EVERY_SECONDS": 60, "sandbox.project._HEAD_START_SECONDS": 60}
    bridge.inject(late | {"sandbox.box._DYING_SECONDS": 0})
    bridge.start(streaming="off")
    planting = "until [ -e go ]; do sleep 0.05; done; echo planted > .envrc; sleep 60"
    bridge.results_of(bash(planting, run_in_background=True), prompt="plant")
    (bridge.workspace / "go").touch()
    wait_until((bridge.workspace / ".envrc").exists)
    bridge.results_of(bash("true"), prompt="next")
    telegram.say("/stop")
    bridge.settle()
    time.sleep(1)
    assert "To be put back:\n• .envrc\n" in undo(telegram)[0].text
    assert sorted(tree(bridge.workspace)) == [".envrc.disabled", "go"]
