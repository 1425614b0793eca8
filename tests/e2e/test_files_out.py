import os

import pytest

from tests.kit.images import png
from tests.kit.model import tool
from tests.kit.server import wait_until


def files(telegram):
    return [(message.method, *message.file, message.text) for message in telegram.sent if message.file]


@pytest.mark.refusals("PHOTO_INVALID_DIMENSIONS")
def test_presented_files_are_sent_as_photos_where_they_fit(bridge, telegram, model):
    contents = {"chart.png": png(), "strip.png": png(4000, 10), "отчёт.csv": b"a\tb\r\n"}
    for name, content in contents.items():
        (bridge.workspace / name).write_bytes(content)
    model.on(
        "show",
        tool("present", files=[{"path": name, "description": f"*{name}*"} for name in contents]),
        "Sent.",
    )
    bridge.start()
    telegram.say("show")
    telegram.expect("Sent.")
    methods = ["sendPhoto", "sendDocument", "sendDocument"]
    assert files(telegram) == [
        (m, name, content, f"*{name}*") for m, (name, content) in zip(methods, contents.items(), strict=True)
    ]
    assert list(bridge.data.glob("files-*/*")) == []


def test_a_file_is_sent_as_it_was_when_presented_even_after_a_crash(bridge, telegram, model):
    write = [tool("write", file_path="report.txt", content=text) for text in ("as presented", "changed")]
    model.on("show", write[0], tool("present", files=[{"path": "report.txt"}]), write[1], "Sent.")
    fault = telegram.fail("sendDocument", 403, times=99)
    bridge.start(streaming="off")
    telegram.say("show")
    model.expect("show", 4)
    wait_until(lambda: len(bridge.query("SELECT 1 FROM outbox WHERE body LIKE '%Sent.%'")) == 1)
    bridge.kill()
    fault.times = 0
    bridge.start()
    telegram.expect("Sent.")
    assert (bridge.workspace / "report.txt").read_text() == "changed"
    assert [file[1:3] for file in files(telegram)] == [("report.txt", b"as presented")]


@pytest.mark.refusals("Too Large")
def test_only_regular_files_inside_the_workspace_leave(bridge, telegram, model):
    workspace = bridge.workspace
    outside = bridge.root / "outside.txt"
    outside.write_text("outside")
    (workspace / "my notes.txt").write_text("inside")
    (workspace / "inner").symlink_to("my notes.txt")
    (workspace / "link").symlink_to(outside)
    (workspace / "up").symlink_to(bridge.root)
    (workspace / "empty").touch()
    (workspace / "huge").write_bytes(bytes(51 * 2**20))
    os.mkfifo(workspace / "pipe")
    model.on("show", tool("present", files=[{"path": "up/outside.txt"}]), "Tried.")
    bridge.start(streaming="off")
    for name in (
        "../outside.txt",
        "link",
        "up/outside.txt",
        "pipe",
        str(bridge.data / "credentials.json"),
    ):
        telegram.say(f"/get {name}")
        telegram.expect("only regular files inside the workspace")
    for name, words in {
        ".": "is a folder",
        "missing": "No such file",
        "empty": "it is empty",
        "huge": "limit of 50 MB",
    }.items():
        telegram.say(f"/get {name}")
        telegram.expect(words)
    telegram.say("show")
    telegram.expect("Tried.")
    assert "is private" in model.requests[-1].results[0]
    assert files(telegram) == []
    telegram.say('/get "my notes.txt"')
    telegram.say("/get inner")
    wait_until(lambda: len(files(telegram)) == 2)
    assert {file[2] for file in files(telegram)} == {b"inside"}
