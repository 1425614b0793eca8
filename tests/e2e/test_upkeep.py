import os
import re
import shutil

import pytest

from tests.kit.bridge import COMMAND, REPOSITORY, Bridge
from tests.kit.model import bash, tool


def live_at_home(bridge):
    """With the default folders."""
    bridge.config = bridge.root / ".config/dsh-telegram/config.yaml"
    bridge.data, bridge.workspace = bridge.root / ".local/share/dsh-telegram", bridge.root / "dsh-workspace"
    bridge.settings = {"telegramApiUrl": bridge.telegram.url, "streaming": "off"}
    bridge.env["PATH"] += os.pathsep + str(COMMAND.parent)
    return bridge


@pytest.mark.needs("bwrap")
def test_the_page_on_backing_up_and_moving(bridge, telegram, model):
    back_up, unpack = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/upkeep.md").read_text(), re.S)
    with live_at_home(Bridge(telegram, model)) as old:
        for folder in (old.config.parent, old.data.parent):
            folder.mkdir(parents=True)
        old.allow(1001)
        old.start()
        calls = bash("mkdir notes; echo kept > notes/a"), tool("memory", action="remember", text="Likes tea")
        old.results_of(*calls, prompt="before")
        old.settle()
        old.stop()
        old.shell(back_up)
        shutil.move(old.root / "dsh-telegram.tar.gz", bridge.root)
    live_at_home(bridge).shell(unpack, bridge.root)
    telegram.say("written during the move")
    bridge.start()
    telegram.expect("echo: written during the move")
    assert bridge.results_of(bash("pwd; cat notes/a"))[0].split() == [str(bridge.workspace), "kept"]
    assert model.requests[-1].prompts[0] == "before"
    telegram.say("/memory")
    telegram.expect("1. Likes tea")
    assert telegram.messages(containing="⚠️") == []
