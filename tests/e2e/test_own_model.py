"""A server of the user's own, scripted. `make test-local` has a real one."""

import pytest
import yaml

from tests.kit.model import Reply, bash
from tests.kit.terminal import Terminal


def serve(model, window, names=("qwen3",)):
    model.pages["/v1/models"] = {"data": [{"id": name} for name in names]}
    model.pages["/props"] = {"default_generation_settings": {"n_ctx": window}}


def test_setup_lists_the_servers_models_and_nothing_else_is_needed(bridge, telegram, model):
    del bridge.env["DEEPSEEK_API_KEY"]
    serve(model, 4096, ["llama", "org/qwen3"])
    assert "too small" in bridge.cli("setup", "--model-url", model.url, "--model", "llama").stderr
    serve(model, 8192, ["llama", "org/qwen3"])
    terminal = Terminal(bridge, "setup")
    for question, answer in {
        "workspace": "",
        "Bot token": "",
        "server of your own": "2",
        "address": f"127.0.0.1:{model.port}",
        "Which model?": "2",
        "ask you in the chat?": "",
        "scheduled jobs": "",
        "Keep the people": "",
    }.items():
        terminal.answer(question, answer)
    assert bridge.process.wait(30) == 0, terminal.screen
    bridge.settings = yaml.safe_load(bridge.config.read_text())
    assert (bridge.settings["modelUrl"], bridge.settings["model"]) == (f"{model.url}/v1", "org/qwen3")
    assert "called a tool" in bridge.cli("doctor").stdout
    model.passes_trial = False
    assert "called no tool" in bridge.cli("doctor").stdout

    bridge.start(streaming="off", approvals="ask")
    telegram.say("hello")
    request = model.expect("hello")
    assert set(request.tools) == {"bash", "read", "write", "edit", "glob", "grep", "present", "job_output"}
    assert (request.body["model"], request.body["max_completion_tokens"]) == ("org/qwen3", 1024)
    assert len(request.everything) < 12_000
    telegram.say("/status")
    telegram.expect("of 8,192")
    escape = bash("env", sandbox_permissions="danger-full-access", justification="To look")
    model.on("look", escape)
    telegram.say("look")
    telegram.press(telegram.expect("To look"), "Allow")
    variables = model.expect("look", 2).results[0]
    assert ("PATH=" in variables, "NODE_" in variables, "MALLOC" in variables) == (True, False, False)
    assert bridge.runtime.environ()["MALLOC_ARENA_MAX"] == "2"
    assert not list(bridge.root.glob(".cache/pkg/*/@deepseek-ai"))  # DSH was not unpacked for one addon


@pytest.mark.parametrize("way", ["modelUrl", pytest.param("a profile's row", marks=pytest.mark.slow)])
def test_a_long_conversation_stays_inside_the_window_even_if_no_summary_comes(bridge, telegram, model, way):
    serve(model, 8192)
    telegram.limits = None
    model.fallback = lambda request: Reply(
        "" if "summar" in request.prompt.lower() else f"echo: {request.prompt[:9]}"
    )
    bridge.inject(code="from dsh_telegram.telegram.budget import Budget; Budget.wait = lambda *_, **__: 0")
    if way == "modelUrl":
        bridge.start(modelUrl=model.url, model="qwen3", streaming="off")
    else:
        route = {"api": "openai-completions", "baseURL": f"{model.url}/v1", "apiKeyEnv": "LOCAL_API_KEY"}
        providers = {"local": route | {"models": [{"id": "qwen3"}]}}
        bridge.patch_profile([{"id": "llm-pi-ai", "config": {"providers": providers}}])
        bridge.env["LOCAL_API_KEY"] = "none"
        bridge.start(model="local/qwen3", streaming="off")
    for number in range(25):
        telegram.say(f"/queue turn {number:02}. {'word ' * 700}")
        telegram.expect(f"echo: turn {number:02}.")
    assert max(len(request.everything) for request in model.requests) < 8192 * 4
    assert min(request.body["max_completion_tokens"] for request in model.requests) == 1024


def test_a_server_that_tells_its_window_only_later_is_asked_again(bridge, telegram, model):
    model.pages["/v1/models"] = {"data": [{"id": "qwen3"}]}
    bridge.inject({"harness.window_finder.ASK_AGAIN_SECONDS": 0})
    bridge.start(modelUrl=model.url, model="qwen3", enableSchedules=True)
    telegram.say("first")
    assert "too small for reminders" in model.expect("first").everything
    model.pages["/api/ps"] = {"models": [{"name": "qwen3:latest", "context_length": 32768}]}
    telegram.say("/queue second")
    request = model.expect("second")
    assert (request.body["max_completion_tokens"], "memory" in request.tools) == (4096, True)


@pytest.mark.needs("bwrap")
def test_what_is_too_large_for_the_window_never_crowds_out_the_request(bridge, telegram, model):
    def strict(request):
        if len(request.everything.encode()) > 8192 * 3.5:
            return Reply("the request exceeds the available context size", status=400)
        return Reply("" if "summar" in request.prompt.lower() else f"echo: {request.prompt[:20]}")

    serve(model, 8192)
    model.fallback, telegram.limits = strict, None
    (bridge.workspace / "AGENTS.md").write_text("Be careful with the till.\n" * 1000)
    (bridge.workspace / "big.txt").write_text("一二三四五六七八九十\n" * 2000)
    steps = [Reply(tools=[bash(f"cat big.txt # {step}.{n}").tools[0] for n in range(4)]) for step in range(4)]
    model.on("compare", steps[0])
    bridge.start(modelUrl=model.url, model="qwen3", streaming="off")
    telegram.say("compare them")
    telegram.expect("echo: compare them")
    request = model.requests[-1]
    assert (len(request.results), request.everything.count("Read the file for the rest")) == (4, 1)

    model.on("go on", *steps[1:])
    telegram.say("/queue go on with ZEBRA")
    telegram.expect("has forgotten the earlier messages")
    bridge.settle()
    assert "go on with ZEBRA" in model.requests[-1].everything
    assert len(telegram.messages(containing="has forgotten")) == 1

    with telegram.at_once():
        for _ in range(4):
            telegram.say("word " * 810)
    telegram.expect("characters at most. Send it as a file")
    telegram.say("/status")
    telegram.expect("only the shell and files")
    model.fallback = lambda request: Reply("model not found", status=404)
    telegram.say("/queue gone")
    telegram.expect("The server does not have this model")
    model.down()
    telegram.say("/queue down")
    assert "history" not in telegram.expect("Check that it is running", seconds=90).text


def test_setup_again_keeps_what_it_is_not_told_and_gives_no_key_away(bridge, model):
    def setup(*arguments, **env):
        done = bridge.cli("setup", *arguments, **env)
        assert done.returncode == 0, done.stderr
        return yaml.safe_load(bridge.config.read_text())

    model.pages["/v1/models"] = model.pages["/other/models"] = {"data": [{"id": "a"}, {"id": "qwen3:latest"}]}
    first = setup("--model-url", model.url, "--model", "qwen3", MODEL_API_KEY="key-of-the-first")
    assert (first["model"], "contextWindow" in first) == ("qwen3:latest", False)
    bridge.configure(**first, contextWindow=32768, models=["server/a"])
    again = setup("--model-url", model.url, "--workspace", str(bridge.root / "work"))
    assert (again["model"], again["contextWindow"], again["cwd"]) == ("qwen3:latest", 32768, "~/work")
    assert "key-of-the-first" in str(model.other_requests[-1])
    assert setup("--model", "a")["model"] == "a"
    model.other_requests.clear()
    setup("--model-url", f"{model.url}/other", "--model", "a")
    assert "key-of" not in str(model.other_requests) + (bridge.data / "secrets.env").read_text()

    terminal = Terminal(bridge, "setup")
    for question in (
        "workspace",
        "Bot token",
        "of your own",
        "API key",
        "in the chat?",
        "jobs",
        "Keep the people",
    ):
        terminal.answer(question, "1" if question == "of your own" else "")
    assert bridge.process.wait(30) == 0, terminal.screen
    assert "ok    Model: deepseek" in bridge.cli("doctor").stdout
