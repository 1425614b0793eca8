"""A file that the agent presents comes before the words that follow it."""

from tests.kit.model import tool
from tests.kit.server import wait_until


def test_a_failing_get_does_not_let_text_overtake_a_presented_file(bridge, telegram, model):
    for name in ("fetched.txt", "presented.txt"):
        (bridge.workspace / name).write_text("content")
    model.on("show", tool("present", files=[{"path": "presented.txt"}]), "It is above.")
    bridge.start(streaming="off")
    telegram.fail("sendDocument", "hang", when=lambda params: params["document"][0] == "fetched.txt")
    telegram.say("/get fetched.txt")
    wait_until(lambda: telegram.calls_to("sendDocument"), "the upload")
    telegram.say("show")
    telegram.expect("It is above.")
    assert [m.file[0] if m.file else m.text for m in telegram.messages()] == ["presented.txt", "It is above."]
