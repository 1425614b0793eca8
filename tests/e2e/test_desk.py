"""Between the phone and DSH's real `web` profile, in Chromium."""

import time

import pytest

from tests.kit.bridge import Bridge
from tests.kit.browser import Browser
from tests.kit.host import Host
from tests.kit.model import Reply, bash, held, tool
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, USER

pytestmark = pytest.mark.needs("pnpm", "node", "chromium", "bwrap")

WHICH = tool(
    "ask_user_question", questions=[{"id": "q", "question": "Which?", "options": [{"label": "Red"}]}]
)


def escape(word):
    return bash(f"echo {word}", sandbox_permissions="danger-full-access", justification=f"To say {word}")


def entitle(model, title):
    """The web profile asks the model for each session's title."""
    model.fallback = lambda request, echo=model.fallback: echo(request) if request.tools else Reply(title)


def rang(telegram):
    return [m.text for m in telegram.sent if not m.params.get("disable_notification")]


@pytest.fixture
def browser(telegram):
    telegram.limits = None  # a bridge that is killed forgets its budget
    with Browser() as browser:
        yield browser


def test_the_phone_joins_a_desk_session_in_mid_turn_and_outlasts_kills(bridge, telegram, model, browser):
    (shop := bridge.root / "shop").mkdir()
    (canary := bridge.root / "canary").write_text("the desk may read this")
    bridge.allow(USER, FRIEND)
    host = Host(bridge, "web").add()
    host.configure(
        host.workspace(shop), deskSessions=True, model="deepseek-v4-pro", permissionPreset="read-only"
    )
    entitle(model, "Till")
    model.on("Fix the till", escape("one"), working := held("Half"))
    host.start()
    browser.visit(host.url)
    browser.say("Fix the till")
    browser.expect("To say one")

    telegram.say("/sessions", chat=FRIEND)
    telegram.expect("no earlier sessions", chat=FRIEND)
    telegram.say("/sessions")
    telegram.press(telegram.expect("1. Till\nshop · ⏳ running"), "Till")
    telegram.expect("the desk's permission, workspace-write")
    telegram.press(telegram.expect("To say one"), "Allow")
    browser.expect_gone("Allow once")
    telegram.expect_live("Half")
    host.python.kill()
    bridge.expect_log("Workspace ", count=2)
    working.gate.set()
    assert telegram.expect("Half").text.startswith("💻 Fix the till\n\nHalf")

    model.on("from the phone", bash(f"cat {canary} > made"), WHICH, last := held("Nearly"))
    telegram.say("from the phone")
    question = telegram.expect("Which?")
    browser.click("Red")
    browser.press("Submit")
    telegram.expect_edit(question, "Answered at the desk")
    request = model.expect("from the phone", 3)
    host.python.kill()
    bridge.expect_log("Workspace ", count=3)
    last.gate.set()
    telegram.expect("Nearly")
    assert (shop / "made").read_text() == "the desk may read this"
    assert (request.body["model"], "in Telegram" in request.everything) == ("deepseek-flash", False)
    assert len(model.seen("from the phone")) == 3

    rung = rang(telegram)
    browser.say("and at the desk")
    telegram.expect("💻 and at the desk\n\necho: and at the desk")
    assert rang(telegram) == rung
    telegram.say("/undo")
    telegram.expect("This session is the desk's")

    model.on("a long one", held(), staying := held("Stayed"))
    telegram.say("a long one")
    model.expect("a long one")
    bridge.kill()
    host.start()
    telegram.expect("cut off by a restart", seconds=90)
    telegram.say("a long one again")
    running = model.expect("a long one again")
    telegram.say("/new")
    telegram.expect("goes on at the desk")
    telegram.expect("Now in workspace, in a new session")
    staying.gate.set()
    wait_until(lambda: running.finished_at)
    telegram.say("/sessions")
    telegram.press(telegram.expect("shop · just now"), "Till")
    telegram.expect("Stayed")
    telegram.say("/status")
    telegram.press(telegram.expect("Sandbox: the desk's own (workspace-write)"), "at the desk")
    telegram.expect("choose “Till”, under shop")


@pytest.mark.slow
def test_a_session_that_the_web_host_holds_is_joined_under_our_sandbox(bridge, telegram, model, browser):
    (canary := bridge.root / "canary").write_text("canary text")
    host = Host(bridge, "web").add()
    host.configure(
        host.workspace(bridge.workspace), deskSessions=True, approvals="ask", model="deepseek-v4-pro"
    )
    entitle(model, "Tulips")
    host.start()
    telegram.say("Plant the tulips")
    telegram.expect("echo: Plant", seconds=90)
    telegram.say("/status")
    telegram.press(telegram.expect("Ready"), "at the desk")
    telegram.expect("choose “Tulips”")
    browser.visit(host.url)
    browser.click("Tulips")
    browser.expect("echo: Plant")
    telegram.say("/new")  # the page lives on
    bridge.settle()
    browser.say("water them")
    browser.expect("echo: water them")

    telegram.say("/sessions")
    telegram.press(telegram.expect("Which session?"), "Plant")
    telegram.expect("Back in")
    model.on("check", bash(f"cat {canary}"), tool("read", file_path=str(canary)), escape("two"), "Checked.")
    telegram.say("check")
    note = telegram.expect("Meanwhile, 1 message was sent at the desk:\n\nwater them\n\necho: water them")
    card = telegram.expect("To say two")
    browser.press("Allow once")
    telegram.expect_edit(card, "Answered at the desk")
    telegram.expect("Checked.")
    request = model.seen("check")[-1]
    assert ("canary text" in request.everything, request.results[-1].strip()) == (False, "two")
    assert (request.body["model"], "in Telegram" in request.everything) == ("deepseek-v4-pro", True)

    rung = rang(telegram)
    model.on("at the desk", escape("three"), "Said.")
    browser.say("at the desk")
    browser.press("Allow once")
    browser.expect("Said.")
    assert (rang(telegram), note.text in rung, telegram.messages(containing="Said.")) == (rung, False, [])

    model.on("serve", bash("exec sleep 31337", run_in_background=True), held())
    telegram.say("serve")
    running = model.expect("serve", 2)
    host.python.kill()
    telegram.expect("cut off by a restart")
    assert (running.dropped, [child for child in bridge.descendants() if child.name() == "sleep"]) == (
        True,
        [],
    )
    telegram.say("/new")
    bridge.settle()
    browser.say("alone again")
    assert "in Telegram" not in str(model.expect("alone again").body["messages"][-3:])


@pytest.mark.slow
def test_a_bridge_on_its_own_shares_the_sessions_of_a_web_host(bridge, telegram, model, browser):
    (canary := bridge.root / "canary").write_text("canary text")
    with Bridge(telegram, model) as web:
        host = Host(web, "web").add()
        grouping = {"workspacePath": str(bridge.workspace)}
        row = {"id": "group", "name": "dsh-telegram-bridge/workspace-reconciliation", "config": grouping}
        off = {"id": "telegram-bridge", "disabled": True}
        web.patch_profile([off, host.workspace(bridge.workspace), {"insert": [row]}], "web")
        host.start()
        browser.visit(host.url)
        browser.say("Fix the till")
        browser.expect("echo: Fix the till")
        model.on("and deploy", bash("touch deployed"), held())
        browser.say("and deploy")
        model.expect("and deploy", 2)
        assert telegram.calls == []

        bridge.inject({"conversation.session._HANDOVER_SECONDS": 0.5})
        bridge.start(dshHome=str(host.home), deskSessions=True, streaming="off")
        model.on("Plant the tulips", tool("subagent", description="Dig", prompt="child task"), "Started.")
        telegram.say("Plant the tulips")
        session, child = model.expect("Plant the tulips").session, model.expect("child task").session
        telegram.expect("echo: child task")

        def grouped():
            return "".join(
                file.read_text() for file in (host.home / "storages").glob("workspace*") if file.is_file()
            )

        wait_until(lambda: session in grouped(), grouped)
        assert child not in grouped()
        telegram.say("/status")
        telegram.press(telegram.expect("Ready"), "at the desk")
        telegram.expect("The session is free")
        bridge.restart()
        telegram.say("/status")
        telegram.expect("At the desk. Your next message")
        time.sleep(3)  # for one more pass of the grouping, in case the first came before the title
        browser.visit(host.url)
        assert "Ungrouped" not in browser.click("Plant the tulips")
        browser.expect("Started.")
        browser.say("water them")
        browser.expect("echo: water them")

        telegram.say("and the roses")
        telegram.press(telegram.expect("Another program holds this session"), "Continue on a copy")
        telegram.expect("Meanwhile, 1 message was sent at the desk")
        assert model.expect("and the roses").prompts[-2:] == ["water them", "and the roses"]
        telegram.expect("echo: and the roses")

        telegram.say("/sessions")
        telegram.press(telegram.expect("At the desk:"), "💻 1.")
        telegram.expect("so this is a copy of it")
        assert telegram.expect("💻 and deploy\n\nThis turn had not ended at the desk.").buttons == {}
        assert "cannot be shown" not in wait_until(lambda: telegram.receipts()[1:])[-1].text
        original = model.expect("Fix the till").session
        web.kill()
        telegram.say("/sessions")
        telegram.press(telegram.expect("At the desk:"), "💻 1.")
        telegram.expect("under the bridge's sandbox")
        assert "canary text" not in bridge.results_of(bash(f"cat {canary}"), prompt="go on")[0]
        assert model.expect("go on").session == original
        bridge.restart(deskSessions=False)
        telegram.say("still there?")
        telegram.expect("no longer open those to this chat")


def test_the_desk_neither_widens_our_session_nor_takes_the_phones_results(bridge, telegram, model, browser):
    (canary := bridge.root / "canary").write_text("canary text")
    (bridge.workspace / "report.txt").write_text("the report")
    host = Host(bridge, "web").add()
    host.configure(host.workspace(bridge.workspace), deskSessions=True, streaming="off")
    entitle(model, "Tulips")
    model.on("research", tool("subagent", description="Dig", prompt="child task"), "Started.")
    model.on("child task", digging := held("DUG UP"))
    model.on("DUG UP", bash(f"cat {canary}"), asking := held())
    asking.tools = bash("true").tools
    model.on("attach it", tool("present", files=[{"path": "report.txt"}]), "Here it is.")
    host.start()
    telegram.say("research")
    telegram.expect("Started.", seconds=90)
    telegram.say("/status")
    telegram.press(telegram.expect("Queue: "), "at the desk")
    telegram.expect("choose “Tulips”")
    browser.visit(host.url)
    browser.click("Tulips")
    browser.do("page.getByRole('button', {{name: /Access mode/}}).last().click()")
    browser.click("Full access")
    browser.do("page.getByRole('checkbox').last().check()")
    browser.press("Enable")
    browser.say("an aside")
    browser.expect("echo: an aside")

    digging.gate.set()
    assert "is private" in model.expect("DUG UP", 2).results[-1]
    browser.say("attach it", key="Control+Enter")
    browser.expect("attach it")
    time.sleep(1)  # until the host has it
    asking.gate.set()
    assert telegram.expect("Here it is.").text in rang(telegram)
    assert [m.file for m in telegram.sent if m.file] == [("report.txt", b"the report")]
