import os
import shutil

import pytest
from hypothesis import settings

from tests.kit.bot_api import TOKEN
from tests.kit.bridge import REPOSITORY, Bridge
from tests.kit.model import KEY, Model
from tests.kit.telegram import Telegram
from tests.kit.web import Web

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): skipped without them, or failed when CI is set")
    config.addinivalue_line("markers", "slow: left to `make test-slow`, so that CI stays short")
    config.addinivalue_line("markers", "bug: the test plants one in the bridge, which must log it")
    config.addinivalue_line("markers", "refusals(*words): refusals that the test means Telegram to make")


def pytest_runtest_setup(item):
    path = os.pathsep.join([str(REPOSITORY / ".tools/node_modules/.bin"), os.environ["PATH"]])
    for program in (program for mark in item.iter_markers("needs") for program in mark.args):
        if not shutil.which(program, path=path):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


@pytest.fixture
def telegram():
    with Telegram() as telegram:
        yield telegram


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def bridge(request, telegram, model):
    """Not yet started. Every test that uses it also checks what must hold always."""
    with Bridge(telegram, model) as bridge:
        yield bridge
        log = bridge.log
    print(log)
    assert ("Traceback" in log) == bool(request.node.get_closest_marker("bug"))
    visible = log + "".join(text for message in telegram.sent for _, text in message.history)
    assert TOKEN.partition(":")[2] not in visible
    assert KEY not in visible
    meant = [words for mark in request.node.iter_markers("refusals") for words in mark.args]
    assert [refusal for refusal in telegram.refusals if not any(words in refusal[1] for words in meant)] == []


@pytest.fixture
def home(bridge):
    """An ordinary user's home folder, which the bridge runs in."""
    bridge.be_ordinary_user().configure(streaming="off")
    bridge.shell("git config --global user.name Ada; git config --global user.email ada@example.org")
    return bridge.root


@pytest.fixture
def web(bridge):
    with Web(bridge) as web:
        yield web
