import pytest

from dsh_telegram.config.editing import update_settings
from dsh_telegram.config.settings import load_settings, parse_settings
from dsh_telegram.errors import ConfigError


def job(*lines, id="report"):
    return "\n    ".join([f"  - id: {id}", "prompt: go", *lines]) + "\n"


def test_defaults_need_no_file(home):
    settings = load_settings(None)
    assert (settings.cwd, settings.home) == (home / "dsh-workspace", settings.data_dir / "dsh")
    assert (settings.permission_preset, settings.approvals, settings.enable_schedules) == (
        "workspace-write",
        "reject",
        False,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_editors(load, home, encoding):
    settings = load(
        "cwd: wörk\r\nstreaming: off\r\nmodel:\r\nproxy: ~\r\ntimeZone: europe/zurich\r\n".encode(encoding)
    )
    assert (settings.cwd, settings.streaming, settings.model, settings.proxy) == (
        home / "wörk",
        "off",
        None,
        None,
    )
    assert settings.zone.key == "Europe/Zurich"


@pytest.mark.parametrize(
    ("lines", "cron"),
    [
        (["hour: 07", "minute: 08"], "8 7 * * *"),
        (["hour: 7", "minute: 010"], "10 7 * * *"),
        (["hour: '0'", "weekday: monday"], "0 0 * * MON"),
        (["hour: 9", "weekday: [Tues, THURSDAYS]"], "0 9 * * TUE,THU"),
        (["cron: '*/5  * * * 1-5'"], "*/5 * * * 1-5"),
    ],
)
def test_schedules_mean_what_a_person_meant(load, lines, cron):
    assert load("jobs:\n" + job(*lines)).jobs[0].cron_line == cron


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("aprovals: ask", ["aprovals", "'approvals'"]),
        ("permissionPreset: danger-full-access", ["permissionPreset", "read-only"]),
        ("botToken: 1:secret", ["botToken", "credentials.json"]),
        ("model: a\nmodel: b", ["line 2", "model is set twice"]),
        ("cwd: [", ["line", "not valid YAML"]),
        ("streaming:off", ["colon and a space"]),
        (b"cwd: w\xf6rk", ["UTF-8"]),
        ("cwd: '~'", ["cwd", "overlaps"]),
        ("cwd: w\ndataDir: w/data", ["cwd", "dataDir"]),
        ("cwd: w\ndshHome: w/dsh", ["cwd", "dshHome"]),
        ("cwd: ~", ["cwd", "whole home folder"]),
        ("cwd: $NO_SUCH/work", ["cwd", "NO_SUCH", "not set"]),
        ("workspace: w", ["workspace is called cwd"]),
        ("apiKey: sk-1", ["apiKey", "dsh-telegram setup"]),
        ("- id: telegram-bridge\n  config: {cwd: w}", ["cordis.patch.yml", "under its config"]),
        (
            "jobs:\n- id: a\n  hour: 7\n  prompt: Check issue #12 and tell me",
            ["line 4", "prompt", "in quotes"],
        ),
        ("modelUrl: localhost:8080", ["modelUrl", "needs model"]),
        ("turnTimeoutMinutes: 0", ["turnTimeoutMinutes", "greater than 0"]),
        ("timeZone: Mars/Base", ["timeZone", "Mars/Base"]),
        ("models: [flash]", ["models", "provider/model"]),
        ("proxy: localhost:1080", ["proxy", "socks5://"]),
        ("jobs:\n" + job("hour: 1") * 2, ["report", "two jobs"]),
        ("jobs:\n" + job("hour: 24"), ["report", "hour", "23"]),
        ("jobs:\n" + job("cron: 0 0 30 2 *"), ["report", "never fires"]),
        ("jobs:\n" + job("cron: 0 7 * * *", "hour: 7"), ["report", "either"]),
        ("jobs:\n" + job("minute: 7"), ["report", "either"]),
        ("jobs:\n" + job("hour: 7", "weekday: 1"), ["report", "not a weekday"]),
        ("jobs:\n" + job("hours: 7"), ["report", "'hour'"]),
        (
            "permissionPreset: read-only\njobs:\n" + job("hour: 1", "permissionPreset: workspace-write"),
            ["report", "permissionPreset", "more than"],
        ),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_cure(load, content, words):
    with pytest.raises(ConfigError) as raised:
        load(content)
    message = str(raised.value)
    assert [word for word in ["config.yaml", *words] if word not in message] == []
    assert "secret" not in message


@pytest.mark.parametrize(
    "before", ["# mine\nmodel: m\ncwd: old  # here\n", '{"model": "m", "cwd": "old"}', "model: m\ncwd:\n"]
)
def test_editing_keeps_the_rest(load, home, before):
    load(before.encode("utf-8-sig"))
    update_settings(home / "config.yaml", {"cwd": 'a: "b" #c', "approvals": "ask"})
    settings = load_settings(home / "config.yaml")
    assert (settings.cwd.name, settings.model, settings.approvals) == ('a: "b" #c', "m", "ask")
    assert ("# mine" in before) == all(c in (home / "config.yaml").read_text() for c in ("# mine", "# here"))


@pytest.mark.parametrize("written", [2_500_000, "2500000", "2,500,000", "2 500 000", "2.5M", "2500 k"])
def test_a_token_limit_as_people_write_it(written):
    assert parse_settings({"dailyTokenLimit": written}, None).daily_token_limit == 2_500_000


@pytest.mark.parametrize("written", [0, -5, True, "lots", "2.500", 2.5, "2,5M"])
def test_a_token_limit_that_is_unclear_is_refused(written):
    with pytest.raises(ConfigError, match="dailyTokenLimit"):
        parse_settings({"dailyTokenLimit": written}, None)


def test_settings_as_people_write_them(load, home):
    written = """
cwd: $HOME/work
approvals: no
streaming: false
network: Open
language: zh-CN
modelUrl: localhost:11434
model: qwen3
contextWindow: 32k
jobs:
  - {id: a, hour: 7, prompt: "issue #12"}
  - id: b
    hour: 7
    prompt: tidy up  # a real comment
"""
    settings = load(written)
    assert (settings.cwd, settings.approvals, settings.streaming) == (home / "work", "reject", "off")
    assert (settings.network, settings.language, settings.context_window) == ("open", "zh", 32_000)
    assert (settings.model_url, [job.prompt for job in settings.jobs]) == (
        "http://localhost:11434/v1",
        ["issue #12", "tidy up"],
    )
    assert (load("approvals: Ask").approvals, parse_settings({"streaming": False}, None).streaming) == (
        "ask",
        "off",
    )
