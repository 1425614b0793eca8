import json
import re
import signal

import pytest
import yaml

from tests.kit.bridge import COMMAND
from tests.kit.model import KEY, Reply, bash
from tests.kit.rules import Refusal
from tests.kit.server import wait_until
from tests.kit.telegram import GROUP, STRANGER, USER
from tests.kit.terminal import Terminal


@pytest.mark.refusals("Unauthorized")
def test_a_first_run_goes_through_setup_and_pairs_with_whoever_sends_the_code(bridge, telegram):
    (bridge.data / "credentials.json").unlink()
    del bridge.env["DEEPSEEK_API_KEY"]
    telegram.webhook = "https://example.org/hook"
    terminal = Terminal(bridge)
    terminal.answer("workspace", "~")
    terminal.expect("overlaps")
    terminal.answer("workspace", "~/my work")
    terminal.answer("Bot token", "123:wrong")
    terminal.expect("does not accept")
    terminal.answer("Bot token", telegram.token)
    terminal.answer("Remove it?", "y")
    terminal.answer("server of your own", "")
    terminal.answer("DeepSeek API key", "sk-wrong")
    terminal.expect("does not accept that API key")
    terminal.answer("DeepSeek API key", KEY)
    terminal.answer("ask you in the chat?", "y")
    terminal.answer("scheduled jobs", "")
    terminal.expect("Waiting")
    code = re.search(r"https://t\.me/test_bot\?start=(\w+)", terminal.screen)[1]
    with telegram.at_once():
        telegram.say("/start guess", chat=STRANGER)
        telegram.say(f"/start {code}", chat=GROUP, user=STRANGER)
        telegram.say(f"/start {code}")
        telegram.say(f"/start {code}", chat=STRANGER)
        telegram.say("hello")
    telegram.expect("echo: hello")
    assert [message.chat for message in telegram.messages()] == [USER, USER]
    assert "█" in terminal.screen
    assert telegram.token not in terminal.screen
    assert KEY not in terminal.screen
    assert json.loads((bridge.data / "credentials.json").read_text()) == {
        "botToken": telegram.token,
        "allowedUserId": USER,
    }
    private = [
        bridge.data,
        bridge.data / "credentials.json",
        bridge.dsh_home / ".credentials.yaml",
        bridge.database,
    ]
    assert [path.stat().st_mode & 0o777 for path in private] == [0o700, 0o600, 0o600, 0o600]
    settings = yaml.safe_load(bridge.config.read_text())
    assert (settings["cwd"], settings["approvals"], settings["enableSchedules"]) == ("~/my work", "ask", True)


def test_setup_without_prompts(bridge, telegram):
    (bridge.data / "credentials.json").unlink()
    missing = bridge.cli("run")
    assert (missing.returncode, f"`{COMMAND} setup --config ~/config.yaml`" in missing.stderr) == (2, True)
    assert "TELEGRAM_BOT_TOKEN" in bridge.cli("setup").stderr
    done = bridge.cli("setup", "--user", str(USER), "--schedules", TELEGRAM_BOT_TOKEN=telegram.token)
    assert done.returncode == 0, done.stderr
    assert (
        "Allowed users: 1001, 1002"
        in bridge.cli("setup", "--user", "1002").stdout + bridge.cli("allow", "1002").stdout
    )
    del bridge.env["DEEPSEEK_API_KEY"]
    bridge.start()
    telegram.say("hello")
    telegram.expect("echo: hello")
    bridge.expect_log("A turn in chat 1001: completed")
    assert re.fullmatch(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*\n)+", bridge.log)
    assert "hello" not in bridge.log


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"streming": "off"}, "nearest known key is 'streaming'"),
        ({"provider": "nowhere"}, "provider: .*'nowhere'.*deepseek-official"),
        ({"reasoningEffort": "extreme"}, "reasoningEffort: .*high"),
        ({"agentPreset": "standard"}, "agentPreset: .*has none"),
    ],
)
def test_a_mistake_in_the_settings_exits_with_2(bridge, settings, words):
    bridge.configure(**settings)
    result = bridge.cli("run")
    assert result.returncode == 2
    assert re.match(f"{bridge.config}: .*{words}", result.stderr.splitlines()[-1])


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_everything_cleanly(bridge, telegram, model, number):
    model.on("work", bash("sleep 100"))
    bridge.patch_profile("# mine\n[]\n")
    bridge.start()
    telegram.say("work")
    telegram.expect_live("sleep 100")
    wait_until(lambda: any(process.name() == "sleep" for process in bridge.descendants()))
    assert bridge.stop(number) == 0
    telegram.expect_no_live()
    assert len(bridge.log.splitlines()) <= 5
    assert (bridge.dsh_home / "profiles/telegram/cordis.patch.yml").read_text() == "# mine\n[]\n"
    bridge.start()
    telegram.expect("cut off by a restart")


@pytest.mark.needs("bwrap")
def test_doctor_passes_beside_a_running_bridge_and_a_second_bridge_is_refused(bridge, telegram):
    bridge.start()
    result = bridge.cli("doctor")
    assert (result.returncode, "FAIL" in result.stdout) == (0, False)
    second = bridge.cli("run")
    assert (second.returncode, "already running" in second.stderr) == (1, True)
    telegram.say("hello")
    telegram.expect("echo: hello")


def test_doctor_names_each_failure_with_its_cure(bridge, telegram, model):
    telegram.webhook = "https://example.org/hook"
    model.fallback, model.passes_trial = lambda request: Reply(status=401), False
    bridge.data.chmod(0o755)
    bridge.database.write_bytes(b"garbage" * 1000)
    result = bridge.cli("doctor")
    failures = dict(re.findall(r"FAIL  ([\w ]+): (.*)", result.stdout))
    assert result.returncode == 1
    assert "chmod 700" in failures["File modes"]
    assert "deleteWebhook" in failures["Webhook"]
    assert "damaged" in failures["Database"]
    assert re.search("401.*setup", failures["Model"])
    bridge.configure(proxy=f"http://127.0.0.1:{model.port}")
    model.down()
    bridge.patch_profile("not: [valid")
    failures = dict(re.findall(r"FAIL  ([\w ]+): (.*)", bridge.cli("doctor").stdout))
    assert f"proxy http://127.0.0.1:{model.port}" in failures["Proxy"]
    assert "cordis.patch.yml" in failures["Runtime"]


@pytest.mark.slow
def test_setup_shares_the_desks_home_and_brings_the_chats_sessions_along(bridge, telegram, model):
    assert "no DSH home" in bridge.cli("setup", "--desk").stderr
    assert bridge.cli("setup").returncode == 0
    del bridge.env["DEEPSEEK_API_KEY"]
    bridge.start(streaming="off")
    telegram.say("before")
    telegram.expect("echo: before")
    (bridge.root / ".dsh/profiles").mkdir(parents=True)
    (bridge.root / ".dsh/AGENTS.md").write_text("Speak as the desk does.")
    assert "already running" in bridge.cli("setup", "--desk").stderr
    bridge.stop()
    assert bridge.cli("setup", "--desk").returncode == 0
    bridge.settings = yaml.safe_load(bridge.config.read_text())
    assert (bridge.settings["deskSessions"], bridge.settings["dshHome"]) == (True, "~/.dsh")
    bridge.start()
    telegram.say("after")
    request = model.expect("after")
    assert (request.prompts[0], "Speak as the desk does." in request.everything) == ("before", True)


def test_doctor_names_a_second_poller_and_privacy_mode_and_the_owner_is_told(bridge, telegram):
    bridge.allow(USER, GROUP)
    bridge.inject({"delivery.poller.LASTING_CONFLICT_SECONDS": 1.5})
    bridge.start()
    telegram.fail(
        "getUpdates", Refusal(409, "Conflict: terminated by other getUpdates request"), float("inf")
    )
    telegram.say("/help")
    telegram.expect("do not reach me. Another program is polling")
    bridge.diagnostics(lambda report: report["polling"]["problem"])
    failures = dict(re.findall(r"FAIL  ([\w -]+): (.*)", bridge.cli("doctor").stdout))
    assert (
        "Another program" in failures["Running bridge"],
        "privacy mode" in failures[f"Group {GROUP}"],
    ) == (True, True)
    assert len(telegram.messages(containing="do not reach me")) == 1
