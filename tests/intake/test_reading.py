import pytest

from dsh_telegram.conversation.skills import nearest
from dsh_telegram.harness.models import Model, named
from dsh_telegram.intake.reading import Command, command_in, is_stop_word


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("/new", Command("new", "", "")),
        ("/New@Test_Bot  write\n  a haiku ", Command("new", "test_bot", "write\n  a haiku")),
        ("／status", Command("status", "", "")),
        ("／ｐｌａｎ\u3000整理（全部）", Command("plan", "", "整理（全部）")),
        ("/etc/hosts is broken", None),
        ("/données", None),
        ("see /new", None),
        ("", None),
    ],
)
def test_commands(text, command):
    assert command_in(text) == command


@pytest.mark.parametrize(
    "text",
    ["stop", "Stop!", " STOP. ", "stop stop", "停", "停止！", "停停停", "Стоп", "ｓｔｏｐ", "**stop** 🛑"],
)
def test_stop_words(text):
    assert is_stop_word(text)


@pytest.mark.parametrize(
    "text", ["stop the server", "don't stop", "stop?", "`stop`", "stops", "不要停", "", "!", "stop 2"]
)
def test_what_is_no_stop_word(text):
    assert not is_stop_word(text)


NAMES = ["status", "stop", "new", "get", "reset", "compact", "goal", "help", "daily_report"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("stauts", "status"),
        ("stpo", "stop"),
        ("cmpct", "compact"),
        ("daily-reprot", "daily_report"),
        *((other, "") for other in ("retry", "undo", "ls", "test", "go", "deploy")),
    ],
)
def test_a_suggestion_is_within_two_typos(typed, meant):
    assert nearest(typed, NAMES) == meant


FLASH, PRO, LOCAL = Model("ds", "deepseek-flash"), Model("ds", "deepseek-v4-pro"), Model("local", "Qwen3")
EFFORTS = {FLASH: ["off", "high"], PRO: ["high", "max"], LOCAL: [], Model("local", "qwen3-coder"): []}


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        ("deepseek-v4-pro", PRO),
        ("Pro", PRO),
        ("v4 pro max", Model("ds", "deepseek-v4-pro", "max")),
        ("local/qwen3", LOCAL),
        ("qwen3", LOCAL),
        ("off", Model("ds", "deepseek-flash", "off")),
        *((other, None) for other in ("deepseek", "gpt", "flash max", "max", "pro write a haiku")),
    ],
)
def test_a_model_by_name(typed, model):
    assert named(typed, EFFORTS, FLASH) == model
