"""What is typed into a client, and what the agent gets."""

from tests.kit.server import wait_until


def test_the_agent_and_commands_get_what_was_typed(bridge, telegram, model):
    typed = "edit pkg/__init__.py, src/**/*.py and tests/**/*.py; ~~drop~~ a || b || c\n```sh\nls `pwd`\n```"
    (bridge.workspace / "__init__.py").write_text("typed")
    bridge.start()
    assert telegram.say(typed)["text"].startswith("edit pkg/init.py, src//*.py")
    assert model.expect("edit pkg").prompt == typed
    bridge.settle()
    telegram.attach(b"x", "notes.txt", caption="move it to __pycache__")
    model.expect("move it to __pycache__")
    telegram.say("/get __init__.py")
    assert wait_until(lambda: [m.file for m in telegram.sent if m.file]) == [("__init__.py", b"typed")]
