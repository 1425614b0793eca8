import pytest

from dsh_telegram.config.credentials import MissingCredentials, load_credentials
from dsh_telegram.config.secrets import store_key, stored_keys
from dsh_telegram.errors import ConfigError


@pytest.fixture
def read(load):
    settings = load("dataDir: data")
    settings.data_dir.mkdir()

    def read(content=None, encoding="utf-8", mode=0o600):
        if content is not None:
            settings.credentials_path.write_text(content, encoding)
            settings.credentials_path.chmod(mode)
        return load_credentials(settings)

    return read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ids_as_strings_in_a_windows_file(read, encoding):
    found = read(
        '{"botToken": " 12:ab ",\r\n"allowedUserId": "5", "allowedChatIds": ["-7", 6]}\r\n', encoding
    )
    assert (found.bot_token, found.bot_id, found.users, found.groups) == ("12:ab", 12, [5, 6], [-7])
    assert "12:ab" not in repr(found)


def test_variables_stand_in_for_the_file(read, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "12:ab")
    with pytest.raises(MissingCredentials, match="TELEGRAM_ALLOWED_USER_IDS"):
        read()
    monkeypatch.setenv("TELEGRAM_ALLOWED_USER_IDS", "1, 2")
    assert read().users == [1, 2]


def test_a_file_that_others_can_read_is_refused(read):
    with pytest.raises(ConfigError, match=r"chmod 600 .*credentials\.json"):
        read('{"botToken": "12:ab", "allowedUserId": 5}', mode=0o640)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"botToken": "12:hush"}', "no user is allowed"),
        ('{"botToken": "12:hush", "allowedChatIds": [-5]}', "no user is allowed"),
        ('{"botToken": "hush", "allowedUserId": 5}', "botToken: not a bot token"),
        ('{"botToken": "12:hush", "allowedUserId": "@me"}', "allowedUserId: expected a numeric"),
        ('{"botToken": "12:hush", "allowedUserId": true}', "allowedUserId: expected a numeric"),
        ('{"botToken": "12:hush", "allowedUser": 5}', "nearest known key is 'allowedUserId'"),
        ('{"botToken": "12:hush",}', "line 1: not valid JSON"),
        ("[]", "expected"),
    ],
)
def test_a_mistake_is_named_without_the_token(read, content, words):
    with pytest.raises(ConfigError, match=words) as raised:
        read(content)
    assert "hush" not in str(raised.value)


def test_storing_a_key_keeps_the_others(load):
    settings = load("dataDir: data")
    store_key(settings, "OTHER_KEY", "007")
    store_key(settings, "DEEPSEEK_API_KEY", "sk: #1")
    assert stored_keys(settings) == {"OTHER_KEY": "007", "DEEPSEEK_API_KEY": "sk: #1"}
