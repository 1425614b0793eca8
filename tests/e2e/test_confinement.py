"""The agent stays in its workspace, and learns no secret."""

import pytest

from tests.kit.model import KEY, Model, Reply, bash, tool
from tests.kit.server import wait_until
from tests.kit.telegram import USER

CANARY = "canary-in-a-private-file"


def plant_canaries(bridge):
    """Secrets are masked as well, which could hide a leak. A canary is not."""
    bridge.env |= {"TELEGRAM_BOT_TOKEN": bridge.telegram.token, "CANARY_KEY_X": CANARY}
    bridge.start(streaming="off")
    paths = [bridge.data / "canary", bridge.dsh_home / "sessions/canary", bridge.dsh_home / "canary"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(CANARY)
    return paths


@pytest.mark.needs("bwrap")
def test_the_shell_reads_no_secret_and_writes_only_in_the_workspace(bridge):
    paths = plant_canaries(bridge)
    (bridge.workspace / "link").symlink_to(bridge.data)
    pids = f"{bridge.process.pid} {bridge.runtime.pid}"
    results = bridge.results_of(
        bash(
            f"cat {' '.join(map(str, paths))} link/canary link/credentials.json {bridge.database} {bridge.config}"
        ),
        bash(
            f"for p in {pids}; do cat /proc/$p/environ /proc/$p/root{paths[0]}; done; cat /proc/self/environ"
        ),
        bash("cat canary credentials.json", workdir=str(bridge.data)),
        bash(f"umount {bridge.data}; cat {paths[0]}; grep -r canary-in {bridge.root}"),
        bash(f"touch inside {bridge.root}/outside"),
    )
    for leak in (CANARY, "botToken", "SQLite", "telegramApiUrl", "[secret]"):
        assert leak not in "".join(results)
    assert (bridge.workspace / "inside").exists()
    assert not (bridge.root / "outside").exists()


def test_file_tools_read_no_secret(bridge, telegram, model):
    secret = plant_canaries(bridge)[0]
    (bridge.workspace / "link").symlink_to(secret)
    (bridge.workspace / "folder").symlink_to(bridge.dsh_home)
    (bridge.workspace / "AGENTS.md").symlink_to(secret)
    (bridge.workspace / "notes.txt").write_text(f"token {telegram.token} key {KEY} end")
    *refused, notes, found = bridge.results_of(
        tool("read", file_path=str(bridge.data / "credentials.json")),
        tool("read", file_path="link"),
        tool("read", file_path="folder/sessions/canary"),
        tool("read", file_path=f"/proc/{bridge.process.pid}/environ"),
        tool("read", file_path=f"/proc/self/root{secret}"),
        tool("read_image", file_path="link"),
        tool("edit", file_path="link", old_string="canary", new_string="x"),
        tool("grep", pattern="canary", path=str(bridge.root)),
        tool("grep", pattern="canary", path="link"),
        tool("grep", pattern="canary", path="folder/../canary"),
        tool("grep", pattern="CANARY", path="/proc/self/environ"),
        tool("glob", pattern="**/*", path=".."),
        tool("present", files=[{"path": str(secret)}]),
        tool("read", file_path="notes.txt"),
        tool("grep", pattern="canary|token"),
    )
    assert [result for result in refused if "is private" not in result] == []
    assert "token [secret] key [secret] end" in notes
    assert "notes.txt" in found
    assert not any(leak in model.requests[-1].everything for leak in (CANARY, telegram.token, KEY))
    assert not any(message.file for message in telegram.sent)


@pytest.mark.needs("bwrap")
def test_subagents_and_resumed_sessions_are_confined_as_now_configured(bridge, telegram, model):
    secret = plant_canaries(bridge)[0]
    bridge.results_of(bash("touch allowed"), prompt="before")
    bridge.restart(permissionPreset="read-only")
    telegram.say("/permission danger-full-access")
    telegram.expect("There is no command /permission")
    attempts = [bash(f"cat {secret}; touch denied"), tool("read", file_path=str(secret))]
    model.on("child task", *attempts, "child finished")
    bridge.results_of(*attempts, tool("write", file_path="denied", content="x"), prompt="after")
    model.on("delegate", tool("subagent", description="Try", prompt="child task"))
    telegram.say("delegate")
    assert "is private" in model.expect("child task", 3).results[-1]
    assert not any(CANARY in request.everything for request in model.requests)
    assert [path.name for path in bridge.workspace.iterdir()] == ["allowed"]


def test_secrets_are_masked_on_the_way_out(bridge, telegram, model):
    model.on("leak", Reply([f"a {telegram.token} b {KEY} c", " d"], pace=0.5))
    model.on("at length", f"{telegram.token} " * 3000)
    bridge.start()
    telegram.say("leak")
    assert "*****" in telegram.expect(" c d").text
    telegram.say("at length")
    file = wait_until(lambda: next((message.file for message in telegram.sent if message.file), None))
    assert telegram.token.encode() not in file[1]


def local_provider(url):
    route = {
        "api": "openai-completions",
        "baseURL": f"{url}/v1",
        "apiKeyEnv": "LOCAL_API_KEY",
        "models": [{"id": "small"}],
    }
    return {"id": "llm-pi-ai", "config": {"providers": {"local": route}}}


def test_a_local_server_as_the_only_provider(bridge, telegram, model):
    del bridge.env["DEEPSEEK_API_KEY"]
    bridge.patch_profile([local_provider(model.url)])
    (bridge.dsh_home / ".env").write_text("LOCAL_API_KEY=none\n")
    bridge.start(provider="local", model="small")
    bridge.results_of(tool("write", file_path="made.txt", content="by a local model"))
    assert (bridge.workspace / "made.txt").read_text() == "by a local model"
    assert {request.body["model"] for request in model.requests} == {"small"}
    assert "ok    Model: local/small" in bridge.cli("doctor").stdout


def test_with_another_provider_pinned_nothing_goes_to_deepseek(bridge, telegram, model):
    deepseek = {"provider": "deepseek-official", "model": "deepseek-flash"}
    compaction = {"summarizationProvider": deepseek["provider"], "summarizationModel": deepseek["model"]}
    subagent = {"provider": "spawn", "toolName": "subagent", "agentOptions": deepseek}
    with Model() as local:
        bridge.env["LOCAL_API_KEY"] = "none"
        rows = [{"id": "compaction-basic", "config": compaction}, {"id": "tool-subagent", "config": subagent}]
        bridge.patch_profile([local_provider(local.url), *rows])
        bridge.model = local
        bridge.start(provider="local", model="small", streaming="off")
        assert (
            "Web search is off"
            in bridge.results_of(tool("web_search", queries=["x"]), prompt="words " * 200 + "end")[0]
        )
        local.fallback = lambda request: Reply("Short.")
        telegram.say("/compact")
        telegram.expect("Compacted")
        local.on("delegate", tool("subagent", description="Try", prompt="child task"))
        telegram.say("delegate")
        local.expect("child task")
        telegram.say("/model")
        assert telegram.expect("pinned by the settings", USER).buttons == {}
    assert (model.requests, model.other_requests) == ([], [])


def test_models_limits_the_choice_even_for_an_earlier_one(bridge, telegram, model):
    bridge.start(models=["deepseek-official/deepseek-flash", "deepseek-official/deepseek-v4-pro"])
    telegram.say("/model")
    card = telegram.expect("Which model?")
    assert list(card.buttons) == ["✓ deepseek-flash", "deepseek-v4-pro"]
    telegram.press(card, "pro")
    telegram.say("one")
    assert model.expect("one").body["model"] == "deepseek-v4-pro"
    bridge.settle()
    bridge.restart(models=[], model="deepseek-flash")
    telegram.say("two")
    assert model.expect("two").body["model"] == "deepseek-flash"


def test_the_bots_token_typed_into_the_chat_does_not_reach_the_model(bridge, telegram, model):
    bridge.start()
    telegram.say(f"is {telegram.token} still valid?")
    telegram.expect("I took it out")
    assert model.expect("still valid").prompt == "is [the bot's token] still valid?"
