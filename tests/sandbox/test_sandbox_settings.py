import pytest

from dsh_telegram.config.settings import load_settings
from dsh_telegram.errors import ConfigError

JOB = "jobs:\n  - id: news\n    prompt: go\n    hour: 7\n    "


@pytest.fixture
def load(make):
    return lambda content: load_settings(make("settings/config.yaml", content))


@pytest.mark.parametrize(
    ("content", "key", "expected"),
    [
        ("allowedHosts: a.org, *.b.org c.org:81", "allowed_hosts", ("a.org", "*.b.org", "c.org:81")),
        ("allowedHosts:\n- https://a.org/x\n- '*'", "allowed_hosts", ("https://a.org/x", "*")),
        ("allowedHosts:", "allowed_hosts", ()),
        ("hostPorts: 5432, 6379", "host_ports", (5432, 6379)),
        ("publishPorts: [3000, '8080']", "publish_ports", (3000, 8080)),
        ("passEnv: DATABASE_URL my_key", "pass_env", ("DATABASE_URL", "my_key")),
        ("network: open", "network", "open"),
        ("", "network", "filtered"),
    ],
)
def test_lists_may_be_typed_in_any_usual_way(load, content, key, expected):
    assert getattr(load(content), key) == expected


def test_a_job_has_hosts_of_its_own(load):
    settings = load(JOB + "allowedHosts: a.org, b.org")
    assert (settings.jobs[0].allowed_hosts, settings.allowed_hosts) == (("a.org", "b.org"), ())


def test_paths_keep_their_spaces_and_links(load, make, home):
    make("link", to="elsewhere")
    settings = load("readablePaths: ~/My Notes, old\nwritablePaths: [~/link, out]")
    assert settings.readable_paths == (home / "My Notes, old",)
    assert settings.writable_paths == (home / "link", home / "settings/out")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("allowedHosts:\n- *.a.org", "put quotes"),
        ("allowedHosts: [a.org, 192.168.0.0/16]", "allowedHosts: item 2: write"),
        (JOB + "allowedHosts: .a.org", "news: allowedHosts"),
        ("hostPorts: localhost:5432", "hostPorts.*integer"),
        ("publishPorts: 70000", "publishPorts.*65536"),
        ("hostPorts: 80\npublishPorts: 80", "only one way"),
        ("passEnv: KEY=value", "passEnv"),
        ("passEnv: TELEGRAM_BOT_TOKEN", "never passed"),
        ("network: off", "'filtered' or 'open'"),
        ("writablePaths: ~/", "writablePaths.*overlaps"),
        ("readablePaths:\n- ~", "readablePaths.*write ~/"),
        ("readablePaths:\n- ~/notes\n-", "readablePaths.*empty"),
    ],
)
def test_a_slip_is_named(load, content, words):
    with pytest.raises(ConfigError, match=words):
        load(content)
