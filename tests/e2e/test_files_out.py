import os

import pytest

from tests.kit.images import MP4, picture, png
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
        "missing": "no such file",
        "empty": "it is empty",
        "huge": "For more than 50 MB, the server must run with --local",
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


def test_each_file_goes_in_the_form_that_shows_it_best(bridge, telegram, model):
    files = {
        "clip.mp4": MP4,
        "long.png": png(1280, 8000),
        "chart.png": png(),
        "a.gif": picture("gif"),
        "notes.png": b"text",
    }
    for name, content in files.items():
        (bridge.workspace / name).write_bytes(content)
    (bridge.root / "private.png").write_bytes(png(shade=1))
    presented = tool("present", files=[{"path": "clip.mp4"}, {"path": "long.png"}])
    shown = (
        "![Sales](chart.png) ![Again](./long.png) ![Fake](notes.png) ![Gone](gone.png) ![Out](../private.png)"
    )
    model.on("show", presented, shown)
    bridge.start(streaming="off")
    telegram.say("show")
    bridge.settle()
    telegram.say("/get a.gif")
    bridge.settle()
    sent = [(message.method, message.file and message.file[0]) for message in telegram.messages()]
    assert sent == [
        ("sendVideo", "clip.mp4"),
        ("sendDocument", "long.png"),
        ("sendMessage", None),
        ("sendPhoto", "chart.png"),
        ("sendDocument", "a.gif"),
    ]
    assert (telegram.sent[3].text, telegram.sent[-1].file[1]) == ("Sales", files["a.gif"])


def test_get_finds_the_file_that_was_meant(bridge, telegram, model):
    (bridge.workspace / "sub").mkdir()
    for name in ("my notes.txt", "a--b.txt", "x", "sub/x", "pkg__init__.py"):
        (bridge.workspace / name).write_text(name)
    model.on("move", tool("working_directory", cd="sub"), "Moved.")
    bridge.start(streaming="off")
    telegram.say("move")
    bridge.settle()
    bridge.restart()
    for typed in ("«my notes.txt»", "a—b.txt", "x", "pkg__init__.py"):
        telegram.say(f"/get {typed}")
        bridge.settle()
    assert [m.file[1] for m in telegram.sent if m.file] == [
        b"my notes.txt",
        b"a--b.txt",
        b"sub/x",
        b"pkg__init__.py",
    ]
