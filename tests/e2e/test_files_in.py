import contextlib
import os
import random
import time

import pytest

from tests.kit.images import png
from tests.kit.model import held
from tests.kit.proxy import Proxy
from tests.kit.server import wait_until
from tests.kit.telegram import FRIEND, USER

NO_WHISPER = "import sys; sys.modules['faster_whisper'] = None"


def test_an_album_is_one_turn_and_its_downloads_block_nothing(bridge, telegram, model):
    bridge.allow(USER, FRIEND)
    bridge.start()
    for shade, seconds in enumerate([0.1, 2, 3]):
        caption = {"caption": "compare these"} if shade == 0 else {}
        telegram.attach(
            png(shade=shade * 90),
            mime_type="image/png",
            kind="photo",
            seconds=seconds,
            media_group_id="g",
            **caption,
        )
        time.sleep(0.1)
    telegram.say("/help")
    telegram.say("other chat", chat=FRIEND)
    telegram.expect("compare these")
    assert "compare these" in telegram.texts()[-1]
    assert len(telegram.texts()) == 3
    (request,) = model.seen("saved at")
    assert len(request.blocks("image")) == 3


def test_a_text_only_model_is_named_and_one_that_sees_is_offered(bridge, telegram, model):
    pro, flash = "deepseek-official/deepseek-v4-pro", "deepseek-official/deepseek-flash"
    bridge.start(model="deepseek-v4-pro", models=[pro, flash])
    telegram.attach(png(), "shot.png", mime_type="image/png", caption="first")
    card = telegram.expect("deepseek-v4-pro cannot see images")
    assert model.requests == []
    telegram.press(card, "Use deepseek-flash")
    request = model.expect("first")
    assert (request.body["model"], len(request.blocks("image"))) == ("deepseek-flash", 1)
    bridge.settle()
    bridge.restart(models=[])
    telegram.attach(png(), "shot.png", mime_type="image/png", caption="second")
    telegram.expect("gets only the file's path")
    assert "shot-2.png" in model.expect("second").prompt


def test_an_image_that_dsh_refuses_still_arrives_as_a_file(bridge, telegram, model):
    bridge.start()
    telegram.attach(b"not really", "broken.png", mime_type="image/png")
    telegram.expect("can't be shown broken.png")
    model.expect("broken.png")
    bridge.settle()
    telegram.attach(png()[:-30], "cut.png")
    telegram.expect("can't be shown an image")
    model.expect("cut.png")


def test_files_keep_their_bytes_and_letters_and_stay_in_their_folder(bridge, telegram, model):
    folder = bridge.workspace / "telegram-files"
    folder.mkdir()
    (folder / "planted.txt").symlink_to(bridge.root / "victim")
    names = {
        "отчёт 报告.bin": "отчёт 报告.bin",
        "../../escape.txt": ".._.._escape.txt",
        "..": "file",
        "planted.txt": "planted-2.txt",
        "я" * 200 + ".log": "я" * 100 + ".log",
    }
    contents = {name: random.Random(name).randbytes(300_000) for name in names}
    bridge.start(streaming="off")
    for name, saved in names.items():
        telegram.attach(contents[name], name)
        model.expect(f"{folder / saved}]")
        assert (folder / saved).read_bytes() == contents[name]
    assert not (bridge.root / "victim").exists()
    folder.rename(bridge.root / "elsewhere")
    folder.symlink_to(bridge.root / "elsewhere")
    telegram.attach(b"x", "late.txt")
    telegram.expect("is a link or a file")
    assert not (folder / "late.txt").exists()


@pytest.mark.refusals("file is too big")
def test_a_file_over_the_limit_gets_one_notice_unless_the_server_is_local(bridge, telegram, model):
    big = os.urandom(25 * 2**20)
    bridge.start()
    telegram.attach(big, "big.zip")
    telegram.say("/queue hello")
    telegram.expect("echo: hello")
    bridge.settle()
    bridge.restart()
    bridge.settle()
    assert telegram.texts() == [
        "⚠️ big.zip is too big: your Bot API server gives out more than 20 MB only if it runs with --local.",
        "echo: hello",
    ]
    telegram.local_folder = bridge.root
    telegram.attach(big, "big.zip")
    model.expect("big.zip")
    assert (bridge.workspace / "telegram-files/big.zip").read_bytes() == big

    telegram.do_getFile = lambda params: {"file_path": f"/in/a/container/{telegram.token}/documents/a.txt"}
    telegram.attach(b"words", "a.txt")
    telegram.expect("your Bot API server keeps it in /in/a/container, which I cannot read")
    telegram.fail("sendDocument", 413)
    telegram.say("/get telegram-files/big.zip")
    telegram.expect("In nginx, raise client_max_body_size")


def test_failures_under_debug_logging_show_the_token_nowhere(bridge, telegram, model):
    bridge.inject({"telegram.api.CALL_SECONDS": 1})
    telegram.fail("getUpdates", 500)
    telegram.fail("sendMessage", "hang")
    telegram.fail("download", "reset", times=99)
    bridge.start("--debug")
    telegram.attach(b"x", "lost.txt")
    telegram.expect("couldn't take in lost.txt")
    telegram.say("/status")
    telegram.expect("Last error")
    assert model.requests == []
    assert telegram.token.partition(":")[2] not in str(
        bridge.diagnostics(lambda report: report["recentErrors"])
    )


def test_a_429_on_a_download_is_waited_out(bridge, telegram, model):
    bridge.inject({"telegram.errors._DEFAULT_FLOOD_SECONDS": 0.1})
    telegram.fail("download", 429)
    bridge.start()
    telegram.attach(b"x", "late.txt")
    model.expect("late.txt")
    assert (bridge.workspace / "telegram-files/late.txt").read_bytes() == b"x"


def test_stop_ends_a_download(bridge, telegram, model):
    bridge.start()
    telegram.attach(b"x", "slow.txt", seconds=100)
    wait_until(lambda: telegram.calls_to("download"))
    telegram.say("/stop")
    telegram.say("next")
    telegram.expect("Dropped 1 waiting")
    telegram.expect("echo: next")
    assert len(model.requests) == 1


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_downloads_use_the_proxy_and_a_dead_proxy_is_named(bridge, telegram, model, scheme):
    # The API's own address refuses connections: only the proxy knows the way.
    with type(model)() as dead, contextlib.closing(Proxy(telegram)) as proxy:
        dead.down()
        bridge.start(telegramApiUrl=dead.url, proxy=f"{scheme}://127.0.0.1:{proxy.port}")
        telegram.attach(png(), kind="photo", mime_type="image/png")
        assert len(model.expect("saved at").blocks("image")) == 1
        assert b"/file/bot" in proxy.traffic
        proxy.close()
        bridge.expect_log(f"through the proxy {scheme}://127.0.0.1:{proxy.port}")


def test_a_split_paste_is_one_prompt(bridge, telegram, model):
    bridge.start(streaming="off")
    for gap, parts in [(0.1, ["a" * 3850, "b" * 4000, "c" * 300]), (0.8, ["d" * 2000, "e" * 2000])]:
        for part in parts:
            telegram.say(part)
            time.sleep(gap)
        assert model.expect(parts[0]).prompt == "\n".join(parts)
    assert len(model.requests) == 2


def test_forwards_join_the_turn_of_their_comment(bridge, telegram, model):
    model.on("what do you make of these", comment := held("Looking."))
    bridge.start(streaming="off")
    sent = telegram.say("what do you make of these")
    model.expect("what do you make")
    for text in ("first forward", "second forward"):
        telegram.forward(text, date=sent["date"])
    wait_until(lambda: len(bridge.query("SELECT 1 FROM inbox WHERE state = 'running'")) == 3)
    time.sleep(0.3)
    comment.gate.set()
    bridge.settle()
    (answer,) = telegram.texts()
    assert all(words in answer for words in ("Looking.", "first forward", "second forward"))
    assert len(model.requests) == 2


def test_stickers_places_contacts_and_polls_become_text(bridge, telegram, model):
    bridge.start()
    telegram.say(sticker={"emoji": "🎉"})
    telegram.say(location={"latitude": 47.37, "longitude": 8.54})
    telegram.say(contact={"first_name": "Shop", "phone_number": "+41000"})
    telegram.say(poll={"question": "Lunch?", "options": [{"text": "Yes"}, {"text": "No"}]})
    assert "\n".join(model.expect("Lunch?").prompts).splitlines() == [
        "[Sticker: 🎉]",
        "[Location (latitude, longitude): 47.37, 8.54]",
        "[Contact: Shop, +41000]",
        "[Poll: Lunch?, options: Yes / No]",
    ]


def test_voice_through_an_endpoint_or_not_at_all(bridge, telegram, model):
    bridge.inject(code=NO_WHISPER)
    bridge.start()
    telegram.attach(b"OggS sound", kind="voice")
    telegram.expect("voice extra")
    bridge.env["TRANSCRIPTION_API_KEY"] = "speech-key"
    bridge.restart(transcriptionUrl=f"{model.url}/v1")
    telegram.attach(b"OggS sound", kind="voice")
    telegram.expect("🎙 words from the endpoint")
    model.expect("words from the endpoint")
    ((path, headers, body),) = model.other_requests
    assert (path, headers["Authorization"]) == ("/v1/audio/transcriptions", "Bearer speech-key")
    assert all(part in body for part in (b"OggS sound", b"whisper-1", b"audio.ogg"))
    model.transcript = None
    telegram.attach(b"OggS sound", kind="voice")
    telegram.expect("endpoint answered HTTP 404")
    assert len(model.requests) == 1
