import os
import subprocess
import sys

import pytest

from tests.kit.bridge import REPOSITORY
from tests.kit.model import KEY


def demo(typed, **env):
    command = [sys.executable, "-m", "tests.kit.demo"]
    env |= {"PATH": os.environ["PATH"]}
    return subprocess.run(
        command, input=typed, env=env, cwd=REPOSITORY, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.needs("bwrap")
def test_with_no_key_the_model_is_scripted_and_says_so():
    screen = demo("run echo $((6 * 7))\n/status\n#4\n")
    assert all(
        words in screen for words in ("Model: scripted", "[scripted model]", "42", "bot> 🆕 New session.")
    )


def test_with_a_key_the_demo_uses_the_provider(model):
    assert "bot> echo: hello" in demo("hello\n", DEEPSEEK_API_KEY=KEY, DEEPSEEK_BASE_URL=model.url)
