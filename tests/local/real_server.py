"""A real model on a real llama.cpp server. `make test-local` prepares the model and runs this."""

import json
import os
import random
import socket
import subprocess
import urllib.request

import pytest
import yaml

from tests.kit.server import wait_until

WINDOW = 8192
TOWNS = ["Bern", "Lyon", "Porto", "Graz", "Turin", "Ghent", "Split", "Malmö"]
GOODS = ["apples", "nails", "books", "lamps", "chairs", "boots", "clocks", "kettles"]


def ask(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode())
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)
    except OSError:
        return None


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} -c {WINDOW} -np 1 --jinja --alias smollm2 --seed 1 --log-disable"
    )
    one_sentence = ["-r", ".", "-r", "\n\n"]  # so small a model would ramble for minutes
    command = ["llama-server", "-m", os.environ["GGUF_MODEL"], *options.split(), *one_sentence]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: ask(f"http://127.0.0.1:{port}/health"), "llama-server", 120)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def orders(chance):
    lines = (
        f"The shop in {chance.choice(TOWNS)} ordered {chance.randint(2, 900)} {chance.choice(GOODS)}."
        for _ in range(120)
    )
    return f"{' '.join(lines)}\nIn one short sentence, what is this list about?"


def tokens_of(text, server):
    return len(ask(f"{server}/tokenize", {"content": text})["tokens"])


def test_hi_costs_at_most_3000_tokens(bridge, telegram, model, server):
    """This model's template leaves the tools out, so the whole request is caught and given to its tokenizer."""
    bridge.start(modelUrl=model.url, model="smollm2", contextWindow=WINDOW)
    telegram.say("hi")
    body = model.expect("hi").body
    parts = [*(message["content"] for message in body["messages"]), *map(json.dumps, body["tools"])]
    tokens = tokens_of("\n".join(parts), server)
    print(f"\nIt costs {tokens:,} tokens.")
    assert tokens <= 3000


@pytest.mark.timeout(3600)
def test_a_conversation_three_times_the_window_has_every_turn_answered(bridge, telegram, server):
    def answer_to(prompt):
        turns = bridge.log.count("A turn in chat")
        telegram.say(prompt)
        bridge.expect_log("A turn in chat", turns + 1, seconds=900)
        bridge.settle()
        return telegram.messages()[-1].text

    del bridge.env["DEEPSEEK_API_KEY"]
    assert "window of 8,192" in bridge.cli("setup", "--model-url", server).stdout
    bridge.settings = yaml.safe_load(bridge.config.read_text())
    bridge.start(streaming="off")

    chance, said, turns = random.Random(1), 0, 0
    while said < 3 * WINDOW:
        answer = answer_to(prompt := orders(chance))
        said, turns = said + tokens_of(prompt, server), turns + 1
        print(f"{said:,} tokens: {answer[:100]!r}")
        assert not answer.startswith(("⚠️", "The agent finished without"))
    assert bridge.log.count(": completed, ") == turns
    print(
        f"{turns} turns were answered; {len(telegram.messages(containing='has forgotten'))} summaries failed."
    )
